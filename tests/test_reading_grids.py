"""Connect Four grids in any symbols and layout, JumpIN' in frames, and people's own files."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hopjax as api
from pgx_like import GameOptions
from pgx_like.connect_four import ConnectFour
from pgx_like.errors import InputError
from pgx_like.notation.connect_four import read_positions
from pgx_like.render.connect_four import draw_text

FULL = ConnectFour(6, 7)
SYMBOLS = [
    ".XO", ".OX", "012", "021", ("0", "1", "-1"), ("0.0", "-1.0", "1.0"), ("-1", "0", "1"), "-RY",
    "ERY", "_#@", "⚪🔴🟡", ("⚫\ufe0f", "🔴", "🔵"), " XO", " 12",
    (":white:", ":red:", ":yellow:"),
]  # fmt: skip


def boxed(rows):
    rule = "+---" * len(rows[0]) + "+\n"
    return rule + "".join(f"| {' | '.join(row)} |\n{rule}" for row in rows)


def listed(rows):
    return [[cell.strip() or None for cell in row] for row in rows]


LAYOUTS = {
    "spaced": lambda rows: "\n".join(" ".join(row) for row in rows),
    "commas": lambda rows: "\r\n".join(",".join(row) for row in rows),
    "framed": lambda rows: "\n".join(f"| {' '.join(row)} |" for row in rows) + "\n" + "=" * 17,
    "boxed": boxed,
    "headed": lambda rows: "My game\n" + " ".join("1234567"[: len(rows[0])]) + "\n" + boxed(rows),
    "box drawing": lambda rows: (
        boxed(rows).translate(str.maketrans("+|", "┼│")).replace("---", "───")
    ),
    "list": lambda rows: f"board = {rows}",
    "braces": lambda rows: "{\n" + "".join(f"  {{{str(row)[1:-1]}}},\n" for row in rows) + "}",
    "flat": lambda rows: str([cell for row in rows for cell in row]),
    "JSON": lambda rows: json.dumps(
        {"moves": [1, 2], "board": listed(rows)}, indent=1, ensure_ascii=False
    ),
}


def grid_after(moves, game=FULL):
    return game.unpack(read_positions(moves, "", game)[0][2])


def cells(grid, symbols):
    return [[symbols[side] for side in row] for row in grid]


def read(text, **options):
    return [game.unpack(x).tolist() for _, game, x in read_positions(text, "test", None, **options)]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("moves", ["4", "112233567", "5554224333234511764415115", "33243"])
def test_any_symbols_in_any_layout(layout, moves):
    grid = grid_after(moves, ConnectFour() if moves == "33243" else FULL)
    for symbols in SYMBOLS:
        if symbols[0] != " " or layout not in ("spaced", "commas"):  # blanks need a frame
            text = LAYOUTS[layout](cells(grid, symbols))
            assert read(text) == [grid.tolist()], text
            assert read(f"{text}\n\n{text}") == [grid.tolist()] * 2, text


def test_printed_arrays_and_run_together_cells():
    grid = grid_after("4453362")
    signed, rows = np.choose(grid, [0, 1, -1]), cells(grid, " XO")
    for text in (
        str(signed.astype(float)),
        repr(signed.astype(np.float32)),
        str(signed).replace("-", "−"),
        "".join(map(str, grid.flat)),
        json.dumps({"step": 7, "board": grid.ravel().tolist(), "mark": 2}),
        "\n".join("".join(row) for row in cells(grid, "012")),
        "\n".join("".join(row) for row in cells(grid, "⚪🔴🟡")),
        "\n".join(f"|{''.join(row)}|" for row in rows),
        "\n".join("".join(f"[{cell}]" for cell in row) for row in rows),
    ):
        assert read(text) == [grid.tolist()], text
    flat = str(grid.ravel().tolist()) + "\n"
    for text in flat * 7, str(np.stack([grid] * 7)), str([grid.tolist()] * 7):
        assert read(text) == [grid.tolist()] * 7


@pytest.mark.parametrize("symbols", SYMBOLS[:12])
def test_an_answer_is_drawn_in_the_symbols_of_its_question_and_reads_back(symbols):
    [(_, game, position)] = read_positions(boxed(cells(grid_after("445"), symbols)), "", None)
    assert all(x.replace(".0", "") == y for x, y in zip(symbols[1:], game.players, strict=True))
    assert read_positions(draw_text(game, position).plain, "", None) == [("1", game, position)]


def test_equal_counts_ask_who_is_first_unless_the_symbols_or_the_discs_tell():
    grid, swapped = grid_after("1122"), np.choose(grid_after("1122"), [0, 2, 1])
    level = grid_after("1526")
    with pytest.raises(InputError, match=r"2 of R and 2 of Y, so either .* `first` R or `first` Y"):
        read(boxed(cells(level, ".RY")))
    assert read(boxed(cells(level, ".RY")), first="r") == [level.tolist()]
    assert read(boxed(cells(level, ".OX")), first="O") == [level.tolist()]
    assert read(boxed(cells(level, ".12"))) == read(boxed(cells(level, ".XO"))) == [level.tolist()]
    assert read(boxed(cells(swapped, ".RY"))) == [grid.tolist()]  # only R is on top
    with pytest.raises(InputError, match="`first` cannot be Y"):
        read(boxed(cells(grid_after("152"), ".RY")), first="Y")
    assert (
        api.solve("connect-four", boxed(cells(level, ".RY")), first="Y", value_only=True).value
        is not None
    )


def test_json_that_names_the_mover_is_not_overruled():
    level = grid_after("1526")
    assert read(json.dumps({"board": level.tolist(), "mark": 1})) == [level.tolist()]
    with pytest.raises(InputError, match="either could be next"):
        read(json.dumps({"board": level.tolist(), "mark": 2}))


def test_a_full_board_and_an_empty_one():
    full = np.array([[1, 2, 1, 2, 1], [1, 2, 1, 2, 1], [2, 1, 2, 1, 2], [2, 1, 2, 1, 2]])
    assert read(boxed(cells(full, ".XO"))) == [full.tolist()]
    for symbols in ".", "0", " ", "-":
        assert read(boxed(cells(0 * full, symbols))) == [(0 * full).tolist()]


@settings(max_examples=150)
@given(st.sampled_from(list(LAYOUTS)), st.integers(0, 400), st.text("RY. \n|[]{},'", max_size=3))
def test_a_message_names_no_symbol_that_was_not_written(layout, where, noise):
    text = LAYOUTS[layout](cells(grid_after("4453362"), ".RY"))
    try:
        read(text[:where] + noise + text[where + 1 :])
    except InputError as error:
        assert not set("XO~") & set(str(error))


@pytest.mark.parametrize("join", ["".join, " ".join, " | ".join])
def test_blank_cells_in_a_frame_are_empty_in_jumpin(join):
    rows = ["     ", " B HH", "  M  ", "     ", "M    "]
    framed = "+-----+\n" + "".join(f"|{join(row)}|\n" for row in rows) + "+-----+\n"
    dotted = "\n".join(rows).replace(" ", ".")
    assert GameOptions(game="jumpin", puzzles=framed) == GameOptions(game="jumpin", puzzles=dotted)


def test_an_o_is_an_empty_burrow_only_on_a_burrow():
    assert api.solve("jumpin", "O...O\nM....\nB.O..\n.....\nO...O\n").moves == ["a3-a1"]
    with pytest.raises(InputError, match="b1: unknown symbol 'O'"):
        api.solve("jumpin", ".O...\nM....\nB....\n.....\n.....\n")


@pytest.mark.parametrize(
    ("names", "flags", "expected"),
    [
        ("c4_numbers c4_red_yellow c4_emoji c4_flat_list c4_boxed", "", {"best": [6]}),
        ("c4_o_moved_first c4_with_score", "", {"value": 1, "best": [6]}),
        ("c4_dots_and_numbers", "--value-only", {"value": 1}),
        ("jumpin_blanks_in_frame", "", {"moves": 9}),
        ("jumpin_burrows_drawn", "", {"moves": 1}),
        ("peg_0_off_2_hole peg_braces", "", {"moves": 31}),
        ("peg_triangle_centred peg_triangle_left", "", {"moves": 13}),
        ("peg_diagonal_diamond", "--diagonal", {"moves": 11}),
        ("peg_plus_signs", "--peg + --board", {"moves": 37}),
    ],
)
def test_files_that_people_have_brought(hopjax, data, names, flags, expected):
    for name in names.split():
        game = {"c": "connect-four", "j": "jumpin", "p": "solitaire"}[name[0]]
        done = hopjax("solve", game, "--json", *flags.split(), data / "cases" / f"{name}.txt")
        answer = json.loads(done.stdout)
        assert (answer | {"moves": len(answer["moves"] or ())}).items() >= expected.items()


LEVEL = ".......\n" * 3 + "X.....O\n" * 3


@pytest.mark.parametrize("remark", ["O to move", "Player O's turn", "Next: O"])
def test_a_stated_mover_is_not_overruled(remark):
    for text in f"{remark}\n{LEVEL}", f"{LEVEL}{remark}":
        with pytest.raises(InputError, match="either could be next"):
            read(text)
        assert api.solve("connect-four", text, first="O").moves == ["7"]


@pytest.mark.parametrize(
    "text",
    [
        f"{LEVEL}Valid moves: [1, 2, 3, 4, 5, 6, 7]\n",
        f"#######\n{LEVEL}#######\n",
        f"Board 1\n{LEVEL}Board 2\n{LEVEL}",
        "".join(f"> {row}\n" for row in LEVEL.split()),
        "".join(",".join(row).replace(".", "") + "\n" for row in LEVEL.split()),
        json.dumps({"board": LEVEL.strip()}),
        json.dumps({"board": LEVEL.replace("\n", "")}),
        json.dumps([{"board": LEVEL.split()}] * 2),
        'Games\nid,Moves\n\n1,"1,7,1,7,1,7"\r\n2,171717\n',
    ],
)
def test_what_stands_around_a_board_is_passed_over(text):
    assert all(grid == grid_after("171717").tolist() for grid in read(text))


@pytest.mark.parametrize("form", ["{grid}\n{mover}", "{mover}\n{grid}"])
def test_a_lone_symbol_beside_a_grid_is_the_player_to_move(form):
    def read(mover):
        text = form.format(grid=".....\n.....\n.....\nRY...", mover=mover)
        return GameOptions(game="connect-four").problems(text)[0].game.players

    assert (read("R"), read("Y")) == (("R", "Y"), ("Y", "R"))
    with pytest.raises(InputError, match="so Y cannot be next to move"):
        GameOptions(game="connect-four").problems(
            form.format(grid=".....\n" * 3 + "YRY..", mover="Y")
        )


def test_numbered_pieces_are_one_cell_each():
    def position(text):
        return GameOptions(game="jumpin").problems(text)[0].position.tolist()

    numbered = "o o o o o\no f1 f1 o o\nb0 m0 o o o\no o o o o\no o o m1 b1"
    assert position(numbered) == position(".....\n.HH..\nBM...\n.....\n...MB")


def test_a_margin_around_a_peg_board_is_passed_over():
    def position(rows, margin):
        rows = ["." * 7] * margin + rows + ["." * 7] * margin
        return GameOptions().problems("\n".join(f"{row:.^{7 + 2 * margin}}" for row in rows))[0]

    rows = ["..○○○..", "..○●○..", "○○○●○○○", "○○○○○○○", "○○○○○○○", "..○○○..", "..○○○.."]
    assert position(rows, 1).position.tolist() == position(rows, 0).position.tolist()
    with pytest.raises(InputError, match="'◎' is on a hole"):
        position([*rows[:3], "○○○◎○○○", *rows[4:]], 2)
