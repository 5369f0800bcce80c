"""Connect Four positions as people type them, and the board that they are taken to be for."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_connect_four import FULL, GRID, SMALL, after

import hopjax as api
from pgx_like.errors import InputError
from pgx_like.notation.connect_four import read_positions


@pytest.mark.parametrize(
    "text",
    [
        "3324",
        "3 3 2 4\r\n",
        "Openings to try\n\n```\n3,3,2,4\n```\n",
        "3324 0\n",
        "3-3-2-4",
        GRID,
        GRID.lower().replace("\n", " \r\n"),
        "My game\n1 2 3 4 5\n" + "".join(f"| {' '.join(row)} |\n" for row in GRID.split()),
        "".join("\t".join(row) + "\n\n" for row in GRID.split()),
    ],
)
def test_a_position_reads_the_same_however_it_is_typed(text):
    assert read_positions(text, "test", SMALL) == [("1", SMALL, after(SMALL, "3324"))]


def test_the_whole_file_decides_the_size_or_the_user_is_asked(hopjax, refusal, tmp_path):
    with pytest.raises(InputError, match="fit both"):
        api.solve("connect-four", "4455")
    (tmp_path / "p.txt").write_text("4455\n3\n")
    for command in "solve", "count", "play":
        assert "--rows 6 --columns 7 or --rows 4" in refusal(command, "connect-four", "p.txt")
    for telling in "16", "11111":  # a sixth column, and a fifth row
        assert [game for _, game, _ in read_positions(f"4455\n{telling}", "", None)] == [FULL] * 2
    assert read_positions(GRID, "test", None)[0][1] == SMALL


@pytest.mark.parametrize(
    "first",
    [
        "Game A: 3 3 2 4",
        "Game 1: 44",
        "mine = 4",
        "Opening 3-3",
        "Opening 4",
        "me 3,3 (lost)",
        "A game: 3 (easy)",
    ],
)
def test_moves_beside_words_are_never_dropped_as_a_title(first):
    with pytest.raises(InputError, match="line 1: words are not moves"):
        read_positions(f"{first}\n332\n", "test", SMALL)


@pytest.mark.parametrize(
    "title",
    ["Level 12", "Connect 4 openings", "My 3 best", "Games of 2026", "Week 3", "Exercises 2024-25"],
)
def test_a_title_may_have_a_number(title):
    assert len(read_positions(f"{title}\n332\n", "test", SMALL)) == 1


@pytest.mark.parametrize("size", [{"rows": 6}, {"columns": 7}])
def test_half_of_the_standard_size_does_not_settle_what_moves_mean(size):
    with pytest.raises(InputError, match="give both `rows` and `columns`"):
        api.solve("connect-four", "4455", **size)


def test_columns_that_are_numbered_from_0_answer_in_those_numbers():
    solution = api.solve("connect-four", "0 1 2 3 4\n.....\nXO...\nXO...\nXO...\n")
    assert solution.moves == ["0"] and solution.best == [0]
    assert solution.to_json()["labels"] == {"columns": list("01234")}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("12\n1236", "line 2: move 4, '6', is not a column"),
        ("120", "move 3, '0'"),
        ("12x", "move 3, 'x'"),
        ("11111", "move 5, '1', is into a full column"),
        ("12121213", "move 8, '3', comes after the end"),
        ("3324 2", "add no score"),
        (".....\n..X..\n.....\n..O..\n", "line 2, column 3: this disc in column 3 floats"),
        (".....\n.....\n.....\nXXXO.\n", "3 of X and 1 of O"),
        (".....\n.....\nOOO..\nXXXXO\n", "X has four in a line, yet O has moved since"),
        (".....\n.....\nX....\nO....\n", "O moved last"),
        (".....\n.....\n..X..\n", "--rows 3 --columns 5"),
        (".....\n.....\n.....\nXXRO.\n", "is a fourth symbol"),
        ("XO...\nXO...\nXO...\nXO..X\n", "both X and O"),
        ("", "no position"),
    ],
)
def test_a_bad_position_is_refused_by_its_place(refusal, tmp_path, text, words):
    (tmp_path / "p.txt").write_text(text)
    size = () if "." in text else ("--rows", 4, "--columns", 5)
    assert words in refusal("solve", "connect-four", "p.txt", *size)


@given(st.text("0123456XOxo. \n#-,|[]", max_size=60) | st.text(max_size=30))
def test_any_text_gives_positions_or_a_message(text):
    try:
        assert read_positions(text, "test", None)
    except InputError as error:
        assert str(error).startswith("test")
