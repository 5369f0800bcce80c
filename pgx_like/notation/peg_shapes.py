"""The shape of a peg solitaire board, from a drawing. Here a row's indent counts."""

import math
from collections import Counter
from contextlib import suppress
from itertools import islice, pairwise

import numpy as np

from pgx_like.errors import InputError
from pgx_like.geometry.pegboard import MAX_HOLES, MAX_SIDE, NAMED, STEPS, Cell, Lattice, Pegboard
from pgx_like.notation.cells import BLANK, Mark
from pgx_like.notation.drawings import Drawing, SizeError, find_drawings, symbols_in

PEGS = frozenset((*"●•⬤*@1", "true"))
SURELY_OFF = "-1", "none", "null", "nan"
HOLES = frozenset((*"○◯◦0_-", BLANK, "false", *SURELY_OFF))
OFF = frozenset("#~")
OFTEN_OFF = *SURELY_OFF, "2", "-", "_", ".", "0"


def symbols_of(text: str, peg: str | None) -> frozenset[str]:
    if peg is not None and peg.split() != [peg]:
        raise InputError(f"`peg` takes the symbol that stands for a peg, not {peg!r}")
    return PEGS | HOLES | OFF | symbols_in(text) | {*".·", peg or BLANK}


def read_shape(text: str, source: str, peg: str | None = None) -> tuple[Pegboard, int | None]:
    """A board's shape, and the hole that is drawn unlike all the others, if there is one."""
    drawing, *others = islice(find_drawings(text, source, symbols_of(text, peg), None), 2)
    if others:
        others[0].refuse(others[0].marks[0], "a second board starts here; `board` takes one shape")
    board, marks = _named_shape(drawing) or outline(drawing, peg)
    if not len(board.jumps):
        drawing.refuse(marks[0], "no three holes are in line, so no peg could jump")
    if drawing.own_labels(*board.shape):
        problem = "a shape's rows count from 1 at the top, and its columns from a; drop its labels"
        drawing.refuse(marks[0], problem)
    kinds = kinds_of(marks)
    odd = [hole for hole, kind in enumerate(kinds) if kinds.count(kind) == 1]
    return board, odd[0] if len(odd) == 1 else None


def write_shape(board: Pegboard, vacancy: int) -> str:
    """A drawing that `read_shape` reads back."""
    is_square, width = board.lattice != "triangular", board.shape[1]
    lines = [list(" ".join("~" * width) * is_square) for _ in range(board.shape[0])]
    for hole, (row, column) in enumerate(board.holes):
        x = board.half_columns(row, column)
        lines[row] += " " * (x + 1 - len(lines[row]))
        lines[row][x] = "." if hole == vacancy else "O"
    return "".join("".join(line) + "\n" for line in lines)


def fit(drawing: Drawing, board: Pegboard) -> tuple[list[Mark], str | None]:
    """The mark on each hole, and the symbol drawn off the board, if any is. A row gives either its
    holes alone, however indented, or every cell of the grid."""
    (height, width), rows, on, off = board.shape, drawing.rows, list[Mark](), list[Mark]()

    def refuse(mark: Mark, problem: str) -> None:
        drawing.refuse(mark, f"{problem}; mend it, or for another shape give `board`", SizeError)

    if len(rows) != height:
        refuse(rows[: height + 1][-1][0], f"the board has {height} rows, and this has {len(rows)}")
    for number, row in enumerate(rows):
        is_hole = [(number, column) in board.index for column in range(width)]
        if len(row) not in (holes := sum(is_hole), width):
            refuse(row[: holes + 1][-1], f"this row has {len(row)} cells, for {holes} holes")
        for mark, hole in zip(row, is_hole, strict=False):
            (on if hole or len(row) == holes else off).append(mark)
    filler = Counter(mark.symbol for mark in off).most_common(1)[0][0] if off else ""
    is_whole_square = filler.isalpha() and sum(mark.symbol != filler for mark in on) == 1
    for mark in off:
        if mark.symbol != filler or filler in PEGS or is_whole_square:
            refuse(mark, f"{mark.symbol!r} is off the board")
    _check_two_kinds(drawing, on)
    return on, filler.lower() or None


def kinds_of(marks: list[Mark]) -> list[str]:
    """The symbols in lower case, unless case is all that tells them apart."""
    symbols = [mark.symbol for mark in marks]
    folded = [symbol.lower() for symbol in symbols]
    return symbols if len(set(folded)) == 1 < len(set(symbols)) else folded


def _check_two_kinds(drawing: Drawing, on_holes: list[Mark]) -> None:
    kinds = kinds_of(on_holes)
    usual = [kind for kind, _ in Counter(kinds).most_common(2)]
    for mark, kind in zip(on_holes, kinds, strict=True):
        if kind not in usual:
            what = "a blank" if kind == BLANK else repr(mark.symbol)
            drawing.refuse(mark, f"{what} is on a hole; use one symbol for pegs, one for holes")


def _named_shape(drawing: Drawing) -> tuple[Pegboard, list[Mark]] | None:
    """A named board, where a drawing with no indents is plainly its opening or its outline."""
    if len({row[0].x for row in drawing.rows}) > 1:
        return None
    for board in NAMED.values():
        with suppress(InputError):
            marks, off = fit(drawing, board)
            if sum(mark.symbol.lower() == off for mark in marks) <= 1:
                return board, marks
    return None


def outline(drawing: Drawing, peg: str | None) -> tuple[Pegboard, list[Mark]]:
    """The board that a drawing shows, and the mark on each hole."""
    if len(drawing.layout) == 1 and (side := math.isqrt(len(drawing.layout[0].span))) > 2:
        drawing = drawing.filled(side, side)
    (cells, lattice), off = _place(drawing), _off_symbols(drawing, peg)
    holes = {cell: mark for cell, mark in cells.items() if mark.symbol.lower() not in off}
    if not holes:
        drawing.refuse(drawing.marks[0], "this board has no holes; draw them as O")
    top, side = (min(axis) for axis in zip(*holes, strict=True))
    for count, ((row, column), mark) in enumerate(holes.items(), start=1):
        if count > MAX_HOLES or max(row - top, column - side) >= MAX_SIDE:
            drawing.refuse(mark, f"a board has at most {MAX_HOLES} holes and {MAX_SIDE} to a side")
    if not off <= {*OFF, *SURELY_OFF, BLANK} and len(set(kinds_of(drawing.marks))) == 2:
        # The symbol may as well be an empty hole, unless it reaches a corner of the drawing.
        doubtful, (bottom, right) = cells.keys() - holes.keys(), max(cells)
        reached = doubtful & {(0, 0), (0, right), (bottom, 0), (bottom, right)}
        while reached:
            doubtful -= reached
            reached = doubtful & {(r + i, c + j) for r, c in reached for i, j in STEPS["square"]}
        if doubtful:
            problem = "this may be a hole or off the board; draw holes as O, the outside as #"
            drawing.refuse(cells[min(doubtful)], problem)
    _check_two_kinds(drawing, marks := list(holes.values()))
    board = Pegboard(tuple((r - top, c - side) for r, c in holes), lattice)
    if lattice == "square" and all(mark.symbol != "~" for mark in drawing.marks):
        grid = np.zeros(board.shape, bool)
        grid[*np.transpose(board.holes)] = True
        for turns in range(4):  # a triangle that is drawn flush left or right, either way up
            if np.array_equal(np.rot90(grid, turns), stairs := np.tri(len(grid))):
                cells_in = np.argwhere(stairs.T if grid[0].all() else stairs).tolist()
                return Pegboard(tuple((r, c) for r, c in cells_in), "triangular"), marks
    return board, marks


def _place(drawing: Drawing) -> tuple[dict[Cell, Mark], Lattice]:
    """Where every second row stands half a cell aside, the lattice is triangular."""
    rows = drawing.rows
    if len(set(map(len, rows))) == 1 and any(len(mark.symbol) > 1 for mark in drawing.marks):
        rows = [[mark._replace(x=x) for x, mark in enumerate(row)] for row in rows]
    pitch = min((b.x - a.x for row in rows for a, b in pairwise(row)), default=1) or 1
    shifts = {2 * (b[0].x - a[0].x) % (2 * pitch) for a, b in pairwise(rows)}
    shear = pitch // 2 if shifts == {pitch} and len(rows) > 2 else 0
    left, cells = min(row[0].x + i * shear for i, row in enumerate(rows)), {}
    for row, marks in enumerate(rows):
        for mark in marks:
            column, astray = divmod(mark.x + row * shear - left, pitch)
            if astray or (row, column) in cells:
                drawing.refuse(mark, "this cell does not line up with the other rows' columns")
            cells[row, column] = mark
    return cells, "triangular" if shear else "square"


def _off_symbols(drawing: Drawing, peg: str | None) -> set[str]:
    """In a drawing that fills its rectangle, one in its corners may stand for what is outside."""
    kinds, rows = Counter(kinds_of(drawing.marks)), drawing.rows
    on, off = {*PEGS, (peg or "1").lower()}, {*OFF, BLANK} - {peg}
    if kinds.keys() == {"#", "."} and peg not in kinds:
        problem = "either # or . could be the holes; draw the holes as O, or give `peg`"
        drawing.refuse(drawing.marks[0], problem)
    if len(kinds) == 1 or kinds.keys() & off or len(set(map(len, rows))) > 1:
        return off
    corners = Counter(rows[i][j].symbol.lower() for i in (0, -1) for j in (0, -1))
    if len(kinds) == 2:
        likely = [x for x in OFTEN_OFF if kinds[x] > (x not in SURELY_OFF)]
    else:
        likely = [x for x, count in corners.most_common() if count > 2 or x in OFTEN_OFF]
        likely = [x for x in likely if kinds[x] > 1] or [x for x in OFTEN_OFF if x in likely]
    return off | set([x for x in likely if x not in on][:1])
