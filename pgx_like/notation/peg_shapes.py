"""The shape of a peg solitaire board, from a drawing. Here a row's indent counts."""

from collections import Counter
from itertools import islice, pairwise

import numpy as np

from pgx_like.errors import InputError
from pgx_like.geometry.pegboard import MAX_HOLES, MAX_SIDE, NAMED, Cell, Pegboard
from pgx_like.notation.drawings import Drawing, Mark, find_drawings
from pgx_like.notation.peg_boards import OFF, SYMBOLS, check_symbols, check_two_kinds, fit, kinds_of


def read_shape(text: str, source: str) -> tuple[Pegboard, int | None]:
    """A board's shape, and the hole that is drawn unlike all the others, if there is one."""
    drawing, *others = islice(find_drawings(text, source, SYMBOLS, None), 2)
    if others:
        others[0].refuse(others[0].marks[0], "a second board starts here; `board` takes one shape")
    check_symbols(drawing, SYMBOLS)
    board, marks = _named_shape(drawing) or _drawn_shape(drawing)
    check_two_kinds(drawing, marks)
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
    grid = np.full(board.shape, "~")
    grid[tuple(np.transpose(board.holes))] = "O"
    grid[board.holes[vacancy]] = "."
    return "".join(" ".join(row) + "\n" for row in grid)


def _named_shape(drawing: Drawing) -> tuple[Pegboard, list[Mark]] | None:
    """A named board, where a drawing with no indents is plainly its opening or its outline."""
    if len({row[0].x for row in drawing.rows}) > 1:
        return None
    for board in NAMED.values():
        try:
            marks, off = fit(drawing, board)
        except InputError:
            continue
        if sum(mark.symbol.lower() == off for mark in marks) <= 1:
            return board, marks
    return None


def _drawn_shape(drawing: Drawing) -> tuple[Pegboard, list[Mark]]:
    cells, off = _place(drawing), _off_symbols(drawing)
    holes = {cell: mark for cell, mark in cells.items() if mark.symbol not in off}
    if not holes:
        drawing.refuse(drawing.marks[0], "this board has no holes; draw them as O")
    top, side = (min(axis) for axis in zip(*holes, strict=True))
    for count, ((row, column), mark) in enumerate(holes.items(), start=1):
        if count > MAX_HOLES or max(row - top, column - side) >= MAX_SIDE:
            drawing.refuse(mark, f"a board has at most {MAX_HOLES} holes and {MAX_SIDE} to a side")
    if off != OFF and len(set(kinds_of(drawing.marks))) == 2:
        # The symbol may as well be an empty hole, unless it reaches a corner of the drawing.
        doubtful = cells.keys() - holes.keys()
        bottom, right = max(cells)
        reached = doubtful & {(0, 0), (0, right), (bottom, 0), (bottom, right)}
        while reached:
            doubtful -= reached
            steps = (0, 1), (1, 0), (0, -1), (-1, 0)
            reached = doubtful & {(r + dr, c + dc) for r, c in reached for dr, dc in steps}
        if doubtful:
            problem = "this may be a hole or off the board; draw holes as O, the outside as #"
            drawing.refuse(cells[min(doubtful)], problem)
    return Pegboard(tuple((r - top, c - side) for r, c in holes)), list(holes.values())


def _place(drawing: Drawing) -> dict[Cell, Mark]:
    left = min(mark.x for mark in drawing.marks)
    pitch = min((b.x - a.x for row in drawing.rows for a, b in pairwise(row)), default=1) or 1
    cells: dict[Cell, Mark] = {}
    for row, marks in enumerate(drawing.rows):
        for mark in marks:
            column, astray = divmod(mark.x - left, pitch)
            if astray or (row, column) in cells:
                drawing.refuse(mark, "this cell does not line up with the other rows' columns")
            cells[row, column] = mark
    return cells


def _off_symbols(drawing: Drawing) -> str:
    """In a drawing that fills its rectangle, some symbol may stand for the cells off the board."""
    kinds = Counter(kinds_of(drawing.marks))
    if kinds.keys() == {"#", "."}:
        drawing.refuse(drawing.marks[0], "either # or . could be the holes; draw the holes as O")
    if len(kinds) == 1 or kinds.keys() & set(OFF) or len({len(row) for row in drawing.rows}) > 1:
        return OFF
    return next((symbol for symbol in "-_.0" if kinds[symbol] > 1), OFF)
