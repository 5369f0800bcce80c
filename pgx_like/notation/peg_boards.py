"""Peg solitaire positions, from the many ways that people draw them."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from pgx_like.errors import InputError
from pgx_like.geometry.labels import Labels
from pgx_like.geometry.pegboard import NAMED, Pegboard
from pgx_like.notation.cells import Mark
from pgx_like.notation.drawings import Drawing, SizeError, read_drawings
from pgx_like.notation.peg_shapes import HOLES, PEGS, fit, kinds_of, outline, symbols_of


class Reading(NamedTuple):
    name: str
    board: Pegboard
    pegs: np.ndarray  # bool[holes]
    own_labels: Labels | None


def read_positions(
    text: str, source: str, board: Pegboard | None, peg: str | None = None
) -> list[Reading]:
    """Each position in a text. With no `board`, each is on the one that its outline shows."""
    boards, symbols = [board] if board else list(NAMED.values()), symbols_of(text, peg)
    ways = [(symbols, board.shape) for board in boards]
    return read_drawings(text, source, ways, partial(_read, boards, peg))


def _read(boards: Sequence[Pegboard], peg: str | None, drawing: Drawing, number: int) -> Reading:
    board, marks, off = _fit_any(drawing, boards, peg)
    pegs = _pegs(drawing, marks, off, peg)
    return Reading(drawing.name or str(number), board, pegs, drawing.own_labels(*board.shape))


def _fit_any(
    drawing: Drawing, boards: Sequence[Pegboard], peg: str | None
) -> tuple[Pegboard, list[Mark], str | None]:
    """A board after the first is taken only if the drawing shows its outline. One that has no name
    must have all the symmetries of a square or a triangle, or it may be a named one, mistyped."""
    complaints = []
    for board in boards:
        for version in drawing, drawing.filled(*board.shape):
            try:
                marks, off = fit(version, board)
                if board is boards[0] or all(mark.symbol.lower() != off for mark in marks):
                    return board, marks, off
            except InputError as complaint:
                complaints.append(complaint)
    for board in boards:  # a margin is passed over only if it cannot be the holes of a larger board
        try:
            marks, off = fit(drawing.unpadded(), board)
            if all(mark.symbol.lower() != off for mark in marks):
                return board, marks, off
        except InputError as complaint:
            complaints.append(complaint)
    if len(boards) > 1:
        with suppress(InputError):
            board, marks = outline(drawing, peg)
            if len(board.symmetries) >= 6 and len(board.jumps) and len(set(kinds_of(marks))) > 1:
                return board, marks, None
    raise max(complaints, key=lambda complaint: not isinstance(complaint, SizeError))


def _pegs(drawing: Drawing, marks: list[Mark], off: str | None, peg: str | None) -> np.ndarray:
    kinds = kinds_of(marks)
    if peg is None:
        peg = _peg_symbol(drawing, marks, Counter(kinds), off)
    elif peg.lower() == off:
        drawing.refuse(marks[0], f"`peg` {peg} is also drawn off the board; name the other symbol")
    elif peg not in kinds:
        peg = peg.lower()
    if peg not in kinds:
        drawing.refuse(marks[0], "this board has no pegs; name their symbol with `peg`")
    return np.array(kinds) == peg


def _peg_symbol(
    drawing: Drawing, marks: list[Mark], counts: Counter[str], off: str | None
) -> str | None:
    certain = [symbol for symbol in counts if symbol in PEGS and counts.keys() != {"1", "2"}]
    possible = certain or [symbol for symbol in counts if symbol not in HOLES and symbol != off]
    if possible in (["."], ["·"]) and len(counts) == 2 and off not in counts:
        # Dots are as often the holes, and rings the pegs. Only an opening tells.
        if counts[possible[0]] == len(marks) - 1:
            return possible[0]
        possible = list(counts)
    if len(possible) < 2:
        return possible[0] if possible and counts.keys() != {"."} else None
    pair = set(possible)
    capital = any(mark.symbol == "O" for mark in marks)
    if "x" in pair and pair & {".", "·"}:
        return "x"
    if pair == {"o", "·"} and not capital and counts["·"] > 1:
        return "·"
    if pair == {"o", "."} and capital != "".join(drawing.row_labels).isalpha():
        return "o" if capital else "."  # dots are pegs in the one source that letters its rows
    is_unsettled = pair == {"o", "."} or not pair <= {*"ox.·"}
    if is_unsettled and min(counts.values()) == 1:
        return counts.most_common(1)[0][0]  # an opening
    first, second = (marks[kinds_of(marks).index(kind)].symbol for kind in possible)
    problem = f"either {first} or {second} could be the peg; give `peg` {first} or `peg` {second}"
    drawing.refuse(marks[0], problem)
