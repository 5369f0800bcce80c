import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgx_like import GameOptions
from pgx_like.errors import InputError
from pgx_like.geometry.pegboard import ENGLISH, NAMED, STEPS, Pegboard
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
    [(_, game, position)] = GameOptions(peg=peg, **options).problems(text)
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
    "braces": "int board[7][7] = " + str((GRID % 3).tolist()).translate({91: 123, 93: 125}) + ";",
    "tuples": str(tuple(map(tuple, GRID.tolist()))),
    "JSON": json.dumps(
        {"size": [7, 7], "board": np.where(GRID < 0, None, GRID).tolist()}, indent=2
    ),
    "-1 for a hole": str(np.choose(GRID + 1, [0, -1, 1])),
    "saved by NumPy": "\n".join(" ".join(f"{x:e}" for x in row) for row in GRID),
    "blank holes in a frame": "".join(f"|{row}|\n" for row in ROWS).replace(".", " "),
    "blank holes in boxes": "".join(f"| {' | '.join(row)} |\n" for row in ROWS).replace(".", " "),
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
            r"line 5, column 3 \(mine\): 'Z' is on a hole",
        ),
        (CLEAN.replace(".OOO", ".O*O"), "line 4, column 3"),
        (CLEAN + "  OOO\n", "line 8, column 3: the board has 7 rows, and this has 8"),
        (CLEAN.replace("O", "."), "no pegs"),
        (drawn("O..").replace(".", "O", 1), "line 1, column 1: 'O' is off the board"),
        (f"{CLEAN}\n{CLEAN.replace('O', 'P')}\n{CLEAN}", "line 9, column 3: either P or . could"),
        (CLEAN.replace(".OOO.O.", ".OOO.O. stuck here"), "line 4, column 9: this row has 16"),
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
        "{{0, 2, 2, 0}, {2, 2, 1, 2}, {2, 2, 2, 0}}\n",
        "-1 1 1 -1\n1 1 0 1\n1 1 1 -1\n",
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
    lattice, cells = data.draw(st.sampled_from(list(STEPS))), cells | {(0, 0), (0, 1), (0, 2)}
    if lattice == "triangular":  # which shows only in three rows or more, none of them empty
        cells |= {(row, 1) for row in range(max(max(cells)[0], 2) + 1)}
    board = Pegboard(tuple(sorted(cells)), lattice)
    holes = st.integers(0, len(board.holes) - 1)
    finishes = st.none() | holes | st.just((0, 2) if len(cells) > 3 else None)
    game = Solitaire(board, data.draw(holes), data.draw(finishes))
    assert GameOptions(**options_of(game)).build_game() == game


@pytest.mark.parametrize(
    ("drawing", "words"),
    [
        ("OOOOOOOOO\n" * 9, "line 8, column 2: a board has at most 64 holes"),
        ("O" * 27 + "\n", "line 1, column 27"),
        ("O O O\n O O O\n", "line 2, column 2: this cell does not line up"),
        ("OOOO\nO..O\nOOOO\n", "line 2, column 2: this may be a hole or off the board"),
        ("XOOOO\nOO.OO\nOOOOX\n", "line 2, column 3: '.' is on a hole"),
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


@pytest.mark.parametrize("side", [4, 5, 6, 8])
@pytest.mark.parametrize("gap", ["", " ", "   "])
@pytest.mark.parametrize("is_centred", [False, True])
def test_a_triangle_is_known_as_a_position_and_as_a_shape(side, gap, is_centred):
    rows = [
        gap.join("." if row == 2 and i == 1 else "X" for i in range(row + 1)) for row in range(side)
    ]
    text = "".join(row.center(len(rows[-1]) * (is_centred and bool(gap))) + "\n" for row in rows)
    [(_, game, position)] = GameOptions().problems(text)
    shaped = GameOptions(board=text).build_game()
    assert game.board == shaped.board == Pegboard.triangle(side)
    assert (position == shaped.start()).all() and shaped.names[shaped.vacancy] == "b3"
    assert len(game.board.jumps) == 3 * (side - 1) * (side - 2)


@pytest.mark.parametrize("text", ["O O O O\n O O O\n  O O\n   .\n", "OOOO\nOOO\nOO\n.\n"])
def test_a_triangle_may_stand_on_its_point(text):
    board = GameOptions(board=text).build_game().board
    assert (len(board.jumps), len(board.symmetries)) == (18, 6)


def test_a_staircase_that_a_run_has_saved_keeps_its_square_jumps():
    assert len(GameOptions(board=". ~ ~\nO O ~\nO O O\n").build_game().board.jumps) == 4


@pytest.mark.parametrize("peg", [None, "+"])
def test_a_row_of_plus_signs_is_no_frame_where_they_are_pegs(peg):
    text = "##++++++##\n++++++++++\n++++.+++++\n##++++++##\n"
    assert len(GameOptions(board=text, peg=peg).build_game().board.holes) == 32


def test_peg_settles_what_is_off_a_shape():
    with pytest.raises(InputError, match="either # or"):
        GameOptions(board=".##.\n####\n.##.\n")
    assert len(GameOptions(board=".##.\n####\n.##.\n", peg="#").build_game().board.holes) == 8


def test_ones_and_twos_are_told_apart_only_in_an_opening():
    opening = np.where(GRID < 0, 0, 1)
    opening[3, 3] = 2
    assert pegs_of(str(opening)) == pegs_of(str(-opening % 3)) == [i != 16 for i in range(33)]
    with pytest.raises(InputError, match="either 1 or 2 could be the peg"):
        pegs_of(str(np.choose(GRID + 1, [0, 2, 1])))


def test_an_outline_without_a_name_is_taken_only_if_it_is_fully_symmetric():
    assert sum(pegs_of("OOOOOOO\n" * 3 + "OOO.OOO\n" + "OOOOOOO\n" * 3)) == 48
    assert len(pegs_of("..*..\n.***.\n**o**\n.***.\n..*..\n")) == 13
    with pytest.raises(InputError, match="give `board`"):
        pegs_of(CLEAN.replace(".OOO.O.\n", ""))


@pytest.mark.parametrize("text", [".....\n.XXX.\n.XXX.\n.XXX.\n.....\n", "XXX\nX X\nXXX\n"])
def test_an_outline_is_never_taken_to_have_no_empty_hole(text):
    with pytest.raises(InputError, match="give `board`"):
        pegs_of(text)


@pytest.mark.parametrize(
    "text", ["[[0], [1, 1], [1, 1, 1], [1, 1, 1, 1]]\n", "   .\n  XX\n XXX\nXXXX\n"]
)
def test_a_triangle_may_be_a_list_or_flush_right(text):
    assert GameOptions(board=text).build_game() == Solitaire(Pegboard.triangle(4), 0, None)


def test_a_drawn_finish_with_one_odd_symbol_has_one_peg():
    assert GameOptions(board="triangle", finish="o\n..\n...\n....\n.....").build_game().finish == 0
