"""Connect Four grids in any symbols: gravity shows the empty one, and the counts who moves."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pgx_like.connect_four import ConnectFour, Discs
from pgx_like.errors import InputError
from pgx_like.game import Array
from pgx_like.geometry.labels import Labels
from pgx_like.notation.cells import BLANK, Mark
from pgx_like.notation.drawings import Drawing, SizeError, find_drawings, read_drawings, symbols_in

USUALLY_EMPTY = BLANK, ".", "·", "_", "-", "none", "null", "⚪", "⬜", "0"
USUAL_ORDERS = ("x", "o"), ("1", "2"), ("1", "-1")
"""Of the players, where the counts are equal, unless the text says that the second is to move."""
_MOVER = re.compile(
    r"(?<!last.)(?:mark|play|turn|to.?move|next|current)\w*[ \t\"':=]+(-?\w+)|(\w+) (?:to |moves)"
)

Found = tuple[str, ConnectFour, Discs]


class _Hints(NamedTuple):
    first: str | None
    usual_orders: list[tuple[str, str]]
    mover: Mark | None = None  # on a line of its own, next to the grid


def is_grid(text: str, games: list[ConnectFour]) -> bool:
    """Whether it begins with rows of a few symbols, not all of which are columns' numbers."""
    head = "\n".join(text[:20_000].splitlines()[:200])
    symbols = symbols_in(head) | {*"-_,"}
    for shape in ((game.rows, game.columns) for game in games):
        with suppress(InputError):
            drawing = next(find_drawings(head, "", symbols, shape)).filled(*shape)
            usual = dict(Counter(mark.symbol.lower() for mark in drawing.marks).most_common(3))
            is_few = sum(usual.values()) > 0.8 * len(drawing.marks)
            if len(drawing.rows) > 1 and is_few and not usual.keys() <= set("12345678"):
                return not re.search(r"(?m)^\d{2,}[ \t,]+-?\d+\s*$", head)  # moves and a score
    return False


def read_grids(text: str, source: str, games: list[ConnectFour], first: str | None) -> list[Found]:
    """Each on the first of the `games` that it fits. `first` is the first player's symbol."""
    symbols, movers = symbols_in(text), {"".join(x) for x in _MOVER.findall(text.lower())}
    # A line of dashes or commas is a rule or a gap, or else a row of empty cells.
    ways = [(symbols | {*more}, (g.rows, g.columns)) for more in ("", "-_", ",") for g in games]
    usual = [order for order in USUAL_ORDERS if order[1] not in movers]
    return read_drawings(text, source, ways, partial(_read_grid, games, _Hints(first, usual)))


def _read_grid(games: list[ConnectFour], hints: _Hints, drawing: Drawing, number: int) -> Found:
    for end in 0, -1:
        line, others = drawing.layout[end], drawing.layout[1:] if end == 0 else drawing.layout[:-1]
        if len(line.marks) == 1 and not line.span and len(others) in {g.rows for g in games}:
            drawing, hints = replace(drawing, layout=others), hints._replace(mover=line.marks[0])
    for game in games:
        drawing = drawing.filled(game.rows, game.columns)
    rows = drawing.rows
    for count, row in enumerate(rows, start=1):
        if len(row) != len(rows[0]):
            problem = f"row {count} has {len(row)} cells, not {len(rows[0])}"
            drawing.refuse(row[-1], problem, SizeError)
    if (shape := (len(rows), len(rows[0]))) == (1, 1):
        problem = "one symbol is no board; if it is the player to move, put it right under its grid"
        drawing.refuse(rows[0][0], problem, SizeError)
    if not (fitting := [game for game in games if (game.rows, game.columns) == shape]):
        size = "`rows` {} `columns` {}".format(*shape)
        problem = f"this board is of another size; draw every row, or give {size}"
        drawing.refuse(rows[0][0], problem, SizeError)
    game, header = fitting[0], drawing.column_labels
    is_numbered = len(header) == game.columns and set(header) <= set("0123456789")
    columns = header if is_numbered else game.labels.columns

    kinds, pieces = _pieces(drawing)
    is_disc = np.isin(kinds, list(pieces))
    for i, j in np.argwhere(is_disc[:-1] & ~is_disc[1:]):
        drawing.refuse(rows[i][j], f"this disc in column {columns[j]} floats over an empty cell")
    order = _order(game, drawing, kinds, pieces, hints)
    players = tuple(pieces.get(kind, kind) for kind in order)
    players = () if order == ("x", "o")[: len(order)] else players
    if len(players) == 1:  # the other has no disc yet, and so no symbol
        players += ("X" if order == ("o",) else "O",)
    if (labels := Labels((), columns, players)) != game.labels:
        game = replace(game, own_labels=labels)
    return drawing.name or str(number), game, game.pack(_numbered(kinds, order))


def _pieces(drawing: Drawing) -> tuple[np.ndarray, dict[str, str]]:
    """The grid by kinds of symbol; and the players' kinds, each with a spelling that was used."""
    kinds = np.array([[mark.symbol for mark in row] for row in drawing.rows])
    if len(set(kinds.flat)) > 3 or len(set(np.strings.lower(kinds).flat)) == len(set(kinds.flat)):
        kinds = np.strings.lower(kinds)
    if len(set(kinds.flat)) > 3:
        kinds[np.isin(kinds, ["·", "_"])] = "."
    counts = Counter(flat := kinds.ravel().tolist())
    spelt = dict(zip(flat, drawing.marks, strict=True))
    if len(counts) > 3:
        odd = spelt[counts.most_common()[-1][0]]
        drawing.refuse(odd, f"{odd.symbol!r} is a fourth symbol, beside the players and the empty")

    def fitness(empty: str) -> tuple[bool, bool, int]:
        a, b, *_ = *(n for kind, n in counts.items() if kind != empty), 0, 0
        floats = ((kinds[:-1] != empty) & (kinds[1:] == empty)).any()
        return not floats and abs(a - b) < 2, empty in USUALLY_EMPTY, (kinds[0] == empty).sum()

    empty = max([*counts, *[""] * (len(counts) == 2)], key=fitness)  # a full board has none
    return kinds, {kind: spelt[kind].symbol for kind in counts if kind != empty}


def _order(
    game: ConnectFour, drawing: Drawing, kinds: Array, pieces: dict[str, str], hints: _Hints
) -> tuple[str, ...]:
    """The players' kinds, the first to move first."""
    counts, at = {kind: int((kinds == kind).sum()) for kind in pieces}, drawing.marks[0]
    order = tuple(sorted(pieces, key=counts.__getitem__, reverse=True))
    most, least, *_ = *map(counts.__getitem__, order), 0, 0
    tally = " and ".join(f"{counts[kind]} of {pieces[kind]}" for kind in order)
    if most - least > 1:
        drawing.refuse(at, f"there are {tally}, but the players take turns")
    orders = [order, order[::-1]] if most == least > 0 else [order]
    if (first := hints.first) is not None and order:
        named = first if first in counts else first.lower()
        if not (orders := [x for x in orders if x[0] == named]):
            drawing.refuse(at, f"there are {tally}, so `first` cannot be {first[:20]}")
    if (mark := hints.mover) is not None and order:
        named = mark.symbol if mark.symbol in counts else mark.symbol.lower()
        is_new = len(order) == 1 and named not in kinds  # that player has no disc yet
        if not (is_new or (orders := [x for x in orders if x[most - least :][:1] == (named,)])):
            drawing.refuse(mark, f"there are {tally}, so {mark.symbol} cannot be next to move")
    orders = [x for x in orders if x in hints.usual_orders] or orders
    faults = {x: _fault(game, _numbered(kinds, x), [pieces[kind] for kind in x]) for x in orders}
    if not (sound := [x for x in orders if not faults[x]]):
        drawing.refuse(at, faults[orders[0]])
    if len(sound) > 1:
        flags = " or ".join(f"`first` {pieces[kind]}" for kind in order)
        drawing.refuse(at, f"there are {tally}, so either could be next to move; give {flags}")
    return sound[0]


def _numbered(kinds: np.ndarray, order: tuple[str, ...]) -> np.ndarray:
    return sum((side * (kinds == x) for side, x in enumerate(order, 1)), np.zeros(kinds.shape, int))


def _fault(game: ConnectFour, grid: np.ndarray, players: list[str]) -> str:
    """Why no game leads here, if that is plain. The last move must be a disc on top of a column."""
    (mover, filled), last = game.pack(grid), (np.count_nonzero(grid) + 1) % 2
    if game.has_four(mover) and game.has_four(mover ^ filled):
        return f"both {players[0]} and {players[1]} have four in a line"
    if game.has_four(mover):
        return f"{players[1 - last]} has four in a line, yet {players[last]} has moved since"
    for cell in np.argwhere(((grid > 0).cumsum(axis=0) == 1) & (grid == last + 1)):
        before = grid.copy()
        before[tuple(cell)] = 0
        if not game.has_four(game.pack(before).mover):
            return ""
    return f"{players[last]} moved last, yet none on top can be that move" if players else ""
