import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgx_like import GameOptions
from pgx_like.errors import InputError
from pgx_like.geometry.pegboard import ENGLISH, NAMED, Pegboard
from pgx_like.registry import options_of
from pgx_like.render.solitaire import draw_text
from pgx_like.solitaire import Solitaire

ROWS = ["  O..  ", "  .OO  ", "OO.O..O", ".OOO.O.", "..O.OO.", "  OO.  ", "  ..O  "]
CLEAN = "\n".join(row.rstrip() for row in ROWS) + "\n"
PEGS = [cell == "O" for row in ROWS for cell in row if cell != " "]
GRID = np.array([[{"O": 1, ".": 0, " ": -1}[cell] for cell in row] for row in ROWS])


def drawn(symbols, gap="", labels=None, indent=True):
    rows = [gap.join(row.translate(str.maketrans("O. ", symbols))) for row in ROWS]
    if labels:
        header = "   " + gap.join(labels[0])
        rows = [header, *(f"{label}  {row}" for label, row in zip(labels[1], rows, strict=True))]
    return "\n".join(row.rstrip() if indent else row.strip() for row in rows)


def pegs_of(text, peg=None, **options):
    [(_, game, position)] = GameOptions(**options).problems(text, peg=peg)
    return game.unpack(position).tolist()


@pytest.mark.parametrize("indent", [True, False])
@pytest.mark.parametrize("gap", ["", " "])
@pytest.mark.parametrize(
    "symbols", ["O. ", "·o ", "*. ", "*O.", "x. ", "X. ", "●○ ", "10 ", "O..", "o..", "100", "O.#"]
)
def test_common_symbols_need_no_flag(symbols, gap, indent):
    assert pegs_of(drawn(symbols, gap, indent=indent)) == PEGS


@pytest.mark.parametrize("gap", ["", " "])
@pytest.mark.parametrize(
    "symbols", ["XO ", "ox#", "xo ", "o. ", ".o ", "O· ", "Oo ", "xX ", "○· ", ".○ ", "0. "]
)
def test_ambiguous_symbols_ask_for_peg_and_take_it(symbols, gap):
    with pytest.raises(InputError, match=r"could be the peg; give `peg`"):
        pegs_of(drawn(symbols, gap))
    assert pegs_of(drawn(symbols, gap), peg=symbols[0]) == PEGS
    assert pegs_of(drawn(symbols, gap), peg=symbols[1]) == [not peg for peg in PEGS]


FORMS = {
    "the DQN reference": "\n" + drawn("O..", " ", ("0123456", "0123456")) + "\n\nPegs left: 17\n",
    "the Haskell game": drawn(".o ", " ", ("1234567", "ABCDEFG")),
    "labelled": drawn("●○ ", " ", ("abcdefg", "1234567")),
    "labelled and tight": drawn("O. ", "", ("abcdefg", "1234567")),
    "labelled digits": drawn("10 ", " ", ("0123456", "0123456")),
    "array": str(GRID),
    "array of floats": repr(GRID.clip(0).astype(np.float32)),
    "array of truths": str(GRID > 0),
    "observation": repr(GRID.clip(0).ravel().astype(np.float32)),
    "nested list": str(GRID.tolist()),
    "assigned list": "board = " + json.dumps(GRID.tolist()).replace("], ", "],\n"),
    "list of characters": str([list(row) for row in ROWS]),
    "list of rows": str(ROWS),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": drawn("O. ", "\t").replace(" ", ""),
    "commas": drawn("O. ", ",").replace(" ", ""),
    "trailing spaces": CLEAN.replace("\n", "   \n"),
    "double spaced": CLEAN.replace("\n", "\n\n"),
    "titled": "Where I got stuck\n\n" + CLEAN,
    "fenced": f"```text\n{CLEAN}```\n",
    "framed": "+-------+\n" + "".join(f"|{row}|\n" for row in ROWS) + "+-------+",
}


@pytest.mark.parametrize("form", FORMS)
def test_boards_as_people_paste_them(form):
    assert pegs_of(FORMS[form]) == PEGS


def test_an_opening_settles_what_a_dot_means():
    opening = "...\n...\n.......\n...o...\n.......\n...\n..."
    swapped = opening.translate(str.maketrans(".o", "o."))
    assert pegs_of(opening.replace("o", "○")) == pegs_of(opening)
    assert pegs_of(opening) == pegs_of(swapped) == [hole != 16 for hole in range(33)]


def test_a_lone_middle_dot_or_capital_is_not_guessed_at():
    opening = "ooo\nooo\nooooooo\nooo·ooo\nooooooo\nooo\nooo"
    for text in opening, opening.translate(str.maketrans("o·", "·O")):
        with pytest.raises(InputError, match="could be the peg"):
            pegs_of(text)


def test_a_row_of_dashes_is_a_row_and_a_numbered_heading_is_a_name():
    text = "#10\n---\n-O-\n---O---\n-------\n-------\n---\n---\n"
    [(name, game, position)] = GameOptions().problems(text)
    assert (name, game.count_pegs(position)) == ("10", 2)


@pytest.mark.parametrize(
    ("drawing", "first", "holes"),
    [
        ("O O O O O\nO O . O O\n# O O O O\n", "a1", 14),
        ("# O O O\nO O . O O\n", "b1", 8),
        ("   OOO\n   OOO\nOOOOOOO\nOOO.OOO\nOOOOOOO\n   OOO\n   OOO\n", "d1", 33),
    ],
)
def test_a_shape_keeps_every_row_and_indent(drawing, first, holes):
    names = GameOptions(board=drawing).build_game().board.names
    assert (names[0], len(names)) == (first, holes)


def test_names_and_numbers():
    walled = drawn("O.#", " ")
    text = f"# first one\n{CLEAN}\n{CLEAN}# 10\n{walled}\n\n{walled}\n\n# \x1b[31m\n\n{CLEAN}"
    problems = GameOptions().problems(text)
    assert [problem.name for problem in problems] == ["first one", "2", "10", "4", "\ufffd[31m"]


@given(st.sampled_from(list(NAMED)), st.data())
def test_our_own_picture_reads_back_on_the_board_that_it_shows(name, data):
    game = GameOptions(board=name).build_game()
    holes = len(game.board.holes)
    pegs = data.draw(st.lists(st.booleans(), min_size=holes, max_size=holes).filter(any))
    [problem] = GameOptions().problems(draw_text(game, game.pack(np.array(pegs))).plain)
    assert (problem.game, game.unpack(problem.position).tolist()) == (game, pegs)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "line 1, column 1: there is no board"),
        ("# only a name\n\n", "no board"),
        (CLEAN.replace("OO.O..O", "OO.O.O"), "line 3, column 6: this row has 6 cells"),
        (CLEAN.replace("OO.O..O", "OO.O..OO"), "line 3, column 8: this row has 8 cells"),
        (
            "# mine\n" + CLEAN.replace(".OOO", ".OZO"),
            r"line 5, column 3 \(mine\): unknown symbol 'Z'",
        ),
        (CLEAN.replace(".OOO", ".O*O"), "line 4, column 3"),
        (CLEAN + "  OOO\n", "line 8, column 3: the board has 7 rows, and this drawing has 8"),
        (CLEAN.replace("O", "."), "no pegs"),
        (drawn("O..").replace(".", "O", 1), "line 1, column 1: 'O' is off the board"),
        (f"{CLEAN}\n{CLEAN.replace('O', 'P')}\n{CLEAN}", "line 9, column 3: unknown symbol 'P'"),
        (CLEAN.replace(".OOO.O.", ".OOO.O. stuck here"), "line 4, column 9: unknown symbol"),
        ("O" * 5000, "line 1, column 4000"),
    ],
)
def test_a_bad_board_is_placed_and_explained(text, words):
    with pytest.raises(InputError, match=words):
        GameOptions().problems(text)


@pytest.mark.parametrize(
    "drawing",
    [
        " OO\nOO.O\nOOO\n",
        "  o o\no o x o\no o o\n",
        "#OO#\nOO.O\nOOO#\n",
        ".**.\n**O*\n***.\n",
        ",O,O,\nO,O,.,O\nO,O,O,\n",
        "[[-1, 1, 1, -1], [1, 1, 0, 1], [1, 1, 1, -1]]\n",
    ],
)
def test_a_drawn_shape_gives_the_holes_and_the_start(drawing):
    game = GameOptions(board=drawing).build_game()
    assert " ".join(game.board.names) == "b1 c1 a2 b2 c2 d2 a3 b3 c3"
    assert (game.board.names[game.vacancy], game.finish) == ("c2", None)


@pytest.mark.parametrize("rows", ["OOO OOO OOOOOOO OOO.OOO", "..OOO.. ..OOO.. OOOOOOO OOO.OOO"])
def test_a_drawn_english_opening_is_the_english_game(rows):
    rows = rows.split()
    assert GameOptions(board="\n".join(rows + rows[-2::-1])).build_game() == Solitaire(ENGLISH)


@given(st.sets(st.tuples(st.integers(0, 11), st.integers(0, 5)), max_size=50), st.data())
def test_any_shape_survives_being_saved_as_options(cells, data):
    board = Pegboard(tuple(sorted(cells | {(0, 0), (0, 1), (0, 2)})))
    holes = st.integers(0, len(board.holes) - 1)
    game = Solitaire(board, data.draw(holes), data.draw(st.none() | holes))
    assert GameOptions(**options_of(game)).build_game() == game


@pytest.mark.parametrize(
    ("drawing", "words"),
    [
        ("OOOOOOOOO\n" * 9, "line 8, column 2: a board has at most 64 holes"),
        ("O" * 27 + "\n", "line 1, column 27"),
        ("O O O\n O O O\n", "line 2, column 2: this cell does not line up"),
        ("OOOO\nO..O\nOOOO\n", "line 2, column 2: this may be a hole or off the board"),
        ("XOOOX\nOO.OO\nXOOOX\n", "line 2, column 3: '.' is on a hole"),
        ("OO\nOO\n", "no peg could jump"),
        (".OOO.\nOO.OO\n.OOO.\n", "line 2, column 3: this may be a hole or off the board"),
    ],
)
def test_a_bad_shape_is_placed_and_explained(drawing, words):
    with pytest.raises(InputError, match=words):
        GameOptions(board=drawing)


@settings(max_examples=400)
@given(
    st.sampled_from([CLEAN, "", *FORMS.values()]),
    st.integers(0, 200),
    st.integers(0, 9),
    st.text("Oox.·*01 \t\n#[],'|-~aZ²"),
)
def test_any_text_gives_a_board_or_a_clear_error(base, where, cut, noise):
    text = base[:where] + noise + base[where + cut :]
    with suppress(InputError):
        assert all(game.count_pegs(position) for _, game, position in GameOptions().problems(text))
    with suppress(InputError):
        assert GameOptions(board=text + "\n").build_game().num_actions
