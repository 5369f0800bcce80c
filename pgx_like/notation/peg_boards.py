"""Peg solitaire positions, from the many ways that people draw them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pgx_like.errors import InputError
from pgx_like.geometry.labels import Labels
from pgx_like.geometry.pegboard import Pegboard
from pgx_like.notation.drawings import Drawing, Mark, read_drawings

PEGS = "●•⬤*@1"
HOLES = "○◯◦0_-"
EITHER = "oOxX.·"
"""Pegs in some sources and holes in others."""
OFF = "#~"
SYMBOLS = PEGS + HOLES + EITHER + OFF


class Reading(NamedTuple):
    name: str
    board: Pegboard
    pegs: np.ndarray  # bool[holes]
    own_labels: Labels | None


def read_positions(
    text: str, source: str, boards: Sequence[Pegboard], peg: str | None = None
) -> list[Reading]:
    """Each position in a text, on the first of `boards` that it fits. `peg` is the peg's symbol."""
    if peg is not None and (len(peg) != 1 or peg.isspace()):
        raise InputError(f"`peg` takes the one symbol that stands for a peg, not {peg!r}")
    symbols = SYMBOLS + (peg or "")

    def read(drawings: Iterator[Drawing]) -> list[Reading]:
        readings = []
        for number, drawing in enumerate(drawings, start=1):
            check_symbols(drawing, symbols)
            board, marks, off = _fit_any(drawing, boards)
            pegs = _pegs(drawing, marks, off, peg)
            labels = drawing.own_labels(*board.shape)
            readings.append(Reading(drawing.name or str(number), board, pegs, labels))
        return readings

    return read_drawings(text, source, symbols, [board.shape[0] for board in boards], read)


def check_symbols(drawing: Drawing, symbols: str) -> None:
    for mark in drawing.marks:
        if len(mark.symbol) != 1 or mark.symbol not in symbols:
            drawing.refuse(
                mark,
                f"unknown symbol {mark.symbol[:20]!r}; draw O and ., or name the peg's with `peg`",
            )


def fit(drawing: Drawing, board: Pegboard) -> tuple[list[Mark], str | None]:
    """The mark on each hole, and the symbol drawn off the board, if any is.

    A row gives either its holes alone, however indented, or every cell of the grid.
    """
    height, width = board.shape
    if len(drawing.rows) != height:
        mark = drawing.rows[min(height, len(drawing.rows) - 1)][0]
        drawing.refuse(
            mark,
            f"the board has {height} rows, and this drawing has {len(drawing.rows)}; "
            "for another shape, give `board`",
        )
    on: list[Mark] = []
    off: list[Mark] = []
    for number, row in enumerate(drawing.rows):
        is_hole = [(number, column) in board.index for column in range(width)]
        if len(row) == sum(is_hole):
            on += row
        elif len(row) == width:
            for mark, hole in zip(row, is_hole, strict=True):
                (on if hole else off).append(mark)
        else:
            drawing.refuse(
                row[min(sum(is_hole), len(row) - 1)],
                f"this row has {len(row)} cells, and the board's has {sum(is_hole)} holes; "
                "mend it, or give `board`",
            )
    filler = Counter(mark.symbol for mark in off).most_common(1)[0][0] if off else None
    for mark in off:
        if mark.symbol != filler or filler in PEGS:
            drawing.refuse(
                mark, f"{mark.symbol!r} is off the board; for another shape, give `board`"
            )
    check_two_kinds(drawing, on)
    return on, filler and filler.lower()


def _fit_any(
    drawing: Drawing, boards: Sequence[Pegboard]
) -> tuple[Pegboard, list[Mark], str | None]:
    """A board after the first is taken only if the drawing shows its outline."""
    complaints = []
    for board in boards:
        try:
            marks, off = fit(drawing, board)
        except InputError as complaint:
            complaints.append(complaint)
            continue
        if board is boards[0] or all(mark.symbol.lower() != off for mark in marks):
            return board, marks, off
    raise complaints[0]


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
    certain = [symbol for symbol in counts if symbol in PEGS]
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
    if pair == {"o", "."} and capital != drawing.has_lettered_rows:
        return "o" if capital else "."  # dots are pegs in the one source that letters its rows
    if pair == {"o", "."} and min(counts.values()) == 1:
        return counts.most_common(1)[0][0]  # an opening
    first, second = (marks[kinds_of(marks).index(kind)].symbol for kind in possible)
    drawing.refuse(
        marks[0],
        f"either {first} or {second} could be the peg; give `peg` {first} or `peg` {second}",
    )


def kinds_of(marks: list[Mark]) -> list[str]:
    """The symbols in lower case, unless case is all that tells them apart."""
    symbols = [mark.symbol for mark in marks]
    folded = [symbol.lower() for symbol in symbols]
    return symbols if len(set(folded)) == 1 < len(set(symbols)) else folded


def check_two_kinds(drawing: Drawing, on_holes: list[Mark]) -> None:
    kinds = kinds_of(on_holes)
    usual = [kind for kind, _ in Counter(kinds).most_common(2)]
    for mark, kind in zip(on_holes, kinds, strict=True):
        if kind in OFF or kind not in usual:
            drawing.refuse(
                mark, f"{mark.symbol!r} is on a hole; use one symbol for pegs, one for holes"
            )
