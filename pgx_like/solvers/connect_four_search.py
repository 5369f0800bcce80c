"""One thread's questions to the alpha-beta search: bounds, values and exact scores, in time."""

import math
import time
from collections.abc import Callable, Iterator
from functools import lru_cache
from threading import Event, Lock
from typing import Any, NamedTuple

import numpy as np

from pgx_like.connect_four import ConnectFour, Discs, fours, playable, safe_cells, threats
from pgx_like.geometry import bitboard
from pgx_like.solvers import alpha_beta
from pgx_like.solvers.alpha_beta import BUCKETS, STRIDE, UNFINISHED, YES
from pgx_like.solvers.connect_four_levels import whole_game

TABLE_BYTES = 16 * BUCKETS
COMPILED_NODES, INTERPRETED_NODES = 200_000, 200
"""Between two looks at the clock: about a hundredth of a second."""
PATIENCE = 0.5
"""Seconds that a process searches in plain Python. Loading the compiled search takes as long."""

_loading = Lock()


class OutOfTimeError(Exception):
    pass


class Node(NamedTuple):
    """A position in Python's integers, with `STRIDE` bits a column."""

    mover: int
    filled: int


def node_of(game: ConnectFour, position: Discs) -> Node:
    return Node(*(_respaced(bitboard.to_int(bits), game.stride, STRIDE) for bits in position))


def position_of(game: ConnectFour, node: Node) -> Discs:
    return Discs(*(game.narrow(np.uint64(_respaced(x, STRIDE, game.stride))) for x in node))  # type: ignore[arg-type]


def table_of(game: ConnectFour) -> Callable[[Node], int | None]:
    """The score of any position that can arise on a small board."""
    keys, scores = whole_game(game)

    @lru_cache(maxsize=1024)
    def look_up(node: Node) -> int | None:
        key = _respaced(node.mover + node.filled, STRIDE, game.stride)
        key = min(key, game.mirror(key))
        place = keys.searchsorted(np.uint32(key))
        return int(scores[place]) if place < len(keys) and keys[place] == key else None

    return look_up


def _respaced(bits: int, old: int, new: int) -> int:
    """From so many bits a column to so many."""
    return bits if old == new else sum((bits >> i * old) % (1 << old) << i * new for i in range(8))


class Searcher:
    """It raises `OutOfTimeError` past its deadline, or once `stop` is set."""

    patience = PATIENCE
    """What is left of it, in this process."""

    def __init__(self, game: ConnectFour) -> None:
        self.cells, self.stop, self.deadline = game.time_limit, Event(), math.inf
        self.columns = sorted(range(game.columns), key=lambda c: abs(2 * c + 1 - game.columns))
        """From the centre outward."""
        self.look_up: Callable[[Node], int | None] = lambda node: None
        """A position's score, where that is known without a search."""
        self._every, self._top_cells, lines = _geometry(game.rows, game.columns)
        self._bottom = alpha_beta.BOTTOM & self._every
        shapes = 2 * BUCKETS, (2, 64), (self.cells + 1, 6), (self.cells + 1, game.columns, 3), 4
        self._arrays = lines, *(np.zeros(shape, np.int64) for shape in shapes)
        self._views: tuple[Any, ...] = tuple(array.data for array in self._arrays)

    def begin(self, seconds: float) -> None:
        """For a new question. A table that is full of another's costly entries is emptied."""
        self.deadline = time.monotonic() + seconds
        _, table, history, _, _, cursor = self._arrays
        if cursor[alpha_beta.NODES] > BUCKETS:
            table[:] = cursor[:] = 0
        history[:] = 0

    def free(self, node: Node) -> int:
        return self.cells - node.filled.bit_count()

    def is_over(self, node: Node) -> bool:
        return bool(fours(node.mover ^ node.filled, STRIDE)) or not self.free(node)

    def legal(self, node: Node) -> list[int]:
        return self._columns_of(self._playable(node))

    def safe(self, node: Node) -> list[int]:
        """The columns that let the other player no win at once."""
        return self._columns_of(safe_cells(self._playable(node), self._danger(node)))

    def after(self, node: Node, column: int) -> Node:
        cell = self._playable(node) & 255 << column * STRIDE
        return Node(node.mover ^ node.filled, node.filled | cell)

    def value(self, node: Node) -> int:
        return 1 if self.reaches(node, 1) else 0 if self.reaches(node, 0) else -1

    def score(self, node: Node, value: int) -> int:
        """Given its value. The quickest ends are tried first, as they are the cheapest to try."""
        if not value:
            return 0
        end = self.free(node) + (value < 0)  # free cells before the winning move
        while self.reaches(node, end if value > 0 else 1 - end) != (value > 0):
            end -= 2
        return value * end

    def keeping(self, node: Node, target: int) -> Iterator[int]:
        """The columns whose score is at least the target, from the centre outward."""
        return (c for c in self.legal(node) if not self.reaches(self.after(node, c), 1 - target))

    def reaches(self, node: Node, target: int) -> bool:
        """Whether the score is at least the target."""
        (mover, filled), free = node, self.free(node)
        cells, danger = self._playable(node), self._danger(node)
        if fours(mover ^ filled, STRIDE):
            return -1 - free >= target
        if cells & threats(mover, STRIDE):
            return free >= target
        if not safe_cells(cells, danger):
            return min(1 - free, 0) >= target
        if (score := self.look_up(node)) is not None:
            return score >= target
        *_, stack, _, cursor = self._views
        stack[free, alpha_beta.MOVER], stack[free, alpha_beta.FILLED] = node
        stack[free, alpha_beta.DANGER] = danger
        cursor[alpha_beta.ROOT] = cursor[alpha_beta.FREE] = free
        cursor[alpha_beta.TARGET] = target
        while time.monotonic() < self.deadline and not self.stop.is_set():
            if (answer := self._search_on()) != UNFINISHED:
                return answer == YES
        raise OutOfTimeError

    def _playable(self, node: Node) -> int:
        return playable(node.filled, self._every, self._bottom)

    def _danger(self, node: Node) -> int:
        """The free cells where the other player would have four."""
        return threats(node.mover ^ node.filled, STRIDE) & (self._every ^ node.filled)

    def _columns_of(self, cells: int) -> list[int]:
        return [column for column in self.columns if cells >> column * STRIDE & 255]

    def _search_on(self) -> int:
        board: Any = self._every, self._top_cells
        nodes = self._views[-1][alpha_beta.NODES]
        began = time.monotonic()
        if Searcher.patience > 0:
            answer = alpha_beta.search(*(*board, *self._views, nodes + INTERPRETED_NODES))
            Searcher.patience -= time.monotonic() - began
            return answer
        with _loading:
            search = alpha_beta.compiled()
        self.deadline += time.monotonic() - began  # which is no part of any position's time
        return search(*board, *self._arrays, nodes + COMPILED_NODES)


@lru_cache(maxsize=8)
def _geometry(rows: int, columns: int) -> tuple[int, int, np.ndarray]:
    """Every cell; every second row from the top; and how many lines of four each cell is in."""
    cells = [(column * STRIDE + row, row) for column in range(columns) for row in range(rows)]
    every, lines = sum(1 << place for place, _ in cells), np.zeros(64, np.int64)
    for place, _ in cells:
        for step in (1, STRIDE - 1, STRIDE, STRIDE + 1):
            line = range(place, place + 4 * step, step)
            if all(every >> cell & 1 for cell in line):
                lines[line] += 1
    return every, sum(1 << place for place, row in cells if (rows - row) % 2), lines
