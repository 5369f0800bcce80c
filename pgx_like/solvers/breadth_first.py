"""Breadth-first search in any game without chance, from its rules alone.

A position is known by a 64-bit hash. Among ten million, two share one in about a search of 400,000.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import jax
import numpy as np

from pgx_like import expansion
from pgx_like.blocks import at, joined
from pgx_like.core import Env, computed, start_all
from pgx_like.expansion import Boards
from pgx_like.game import Game
from pgx_like.random_games import random_games
from pgx_like.solvers import levels
from pgx_like.solvers.levels import Limits

BLOCK_BYTES = 2**25
"""The most that the moves made at once may lead to."""
FEW = 10_000
"""A search of no more is mostly compiling, and is never stopped for time."""
STARTS = 2048
"""Drawn for a census to search from; as many more show whether it has met what play will."""


class Search:
    """Positions are numbered as they are found, so each level is a range of numbers."""

    def __init__(
        self, game: Game, starts: Boards, limits: Limits, keeps_moves: bool = False
    ) -> None:
        self.game, self.limits = game, limits
        self._codes, self._numbers = starts.codes[:0], np.zeros(0, np.int32)  # sorted by code
        self._moves: list[tuple[np.ndarray, ...]] | None = [] if keeps_moves else None
        self._facts: list[Boards] = []
        self._move_count, self._on_block = 0, lambda: None
        self.starts, self._newest = self._add(starts)
        self.sizes = [len(self)]
        """Of the levels."""
        self.is_whole = False

    def __len__(self) -> int:
        return len(self._codes)

    def spread(self, depth: int | None = None, stops: Callable[[], bool] = bool) -> None:
        """Adds so many levels, or all that there are, unless it `stops` before one."""

        def step(level: np.ndarray, *_: int) -> np.ndarray:
            return level[:0] if stops() else self._next_level()

        levels.search(self._newest.won, step, depth)

    def spread_whole(self, seconds: float, depth: int | None = None) -> None:
        """It raises `LimitError` when the time is up, or it looks set to pass its memory."""
        deadline = time.monotonic() + seconds

        def require_time() -> None:
            if time.monotonic() > deadline and len(self) > FEW:
                raise levels.LimitError(
                    f"it is too large to solve in {max(seconds, 0):.3g} s; raise --seconds"
                )

        def require_room() -> bool:
            newest = _bytes(self._newest) / max(len(self._newest.won), 1)
            if self.would_pass(int(self.limits.memory_gb * 1e9 / (26 + 2 * newest))):
                self.limits.require(2**62)
            return False

        self._on_block = require_time
        self.spread(depth, require_room)

    def would_pass(self, most: int) -> bool:
        """Whether the next level would make it so large, if it grew as the last did."""
        return len(self.sizes) > 1 and len(self) + self.sizes[-1] ** 2 / self.sizes[-2] > most

    def close(self) -> None:
        """Frees all but what `numbers` and `depths` need."""
        self._newest, self._moves, self._facts = at(self._newest, []), None, []

    def numbers(self, codes: np.ndarray) -> np.ndarray:
        """-1 for a position that it has not met."""
        places = self._codes.searchsorted(codes).clip(max=len(self) - 1)
        return np.where(self._codes[places] == codes, self._numbers[places], -1)

    def depths(self, codes: np.ndarray) -> np.ndarray:
        """Likewise."""
        numbers = self.numbers(codes)
        return np.where(numbers < 0, -1, np.cumsum(self.sizes).searchsorted(numbers, "right"))

    def each(self, fact: str) -> np.ndarray:
        """A field of `Boards`, such as won, for every position."""
        return np.concatenate([getattr(some, fact) for some in self._facts])

    @property
    def moves(self) -> Any:
        """As `levels.distances` takes them. The newest level has none yet."""
        kinds = (len(self._newest.won), np.int32), (0, np.int16), (0, np.int32)
        return levels.as_moves(*joined([*(self._moves or ()), tuple(np.zeros(*x) for x in kinds)]))

    @property
    def bytes_each(self) -> float:
        """Its arrays are copied as they grow, and its moves again to be turned round."""
        return 30 + 18 * self._move_count / len(self)

    def _next_level(self) -> np.ndarray:
        level, parts, held = self._newest, [], _bytes(self._newest)
        size = max(BLOCK_BYTES * len(level.won) // (held * self.game.num_actions), 1)
        for first in range(0, len(level.won), size):
            block = at(level, slice(first, first + size))
            moves = block.moves()
            children = expansion.after(self.game, block, *moves)
            numbers, new = self._add(children)
            parts.append(new)
            if self._moves is not None:
                counts = np.bincount(moves[0], minlength=len(block.won)).astype(np.int32)
                self._moves.append((counts, moves[1].astype(np.int16), numbers))
                self._move_count += len(numbers)
            self._on_block()
            held += 2 * _bytes(new)
            self.limits.require(held + 3 * _bytes(children) + int(self.bytes_each * len(self)))
        self._newest = joined(parts)
        self.is_whole = not len(self._newest.won)
        self.sizes += [len(self._newest.won)] * (not self.is_whole)
        return self._newest.won

    def _add(self, boards: Boards) -> tuple[np.ndarray, Boards]:
        """Each one's number; and those that are new, in the order of theirs."""
        codes, inverse = np.unique(boards.codes, return_inverse=True)
        numbers = self.numbers(codes) if len(self) else np.full(len(codes), -1, np.int32)
        new, one_of_each = np.flatnonzero(numbers < 0), np.empty(len(codes), np.intp)
        one_of_each[inverse] = np.arange(len(inverse))
        numbers[new] = len(self) + np.arange(len(new))
        places = self._codes.searchsorted(codes[new])
        self._codes = np.insert(self._codes, places, codes[new])
        self._numbers = np.insert(self._numbers, places, numbers[new])
        boards = at(boards, one_of_each[new])
        self._facts.append(boards._replace(positions=None, codes=None, legal=None))
        return numbers[inverse], boards


def count_positions(game: Game, most: int, whenever: bool = False) -> int | None:
    """Those that play can meet within the horizon, or `whenever`. None if there are more, or if
    new starts lead to other ones."""
    sizes, is_whole = _census(game, most)
    has_ended = is_whole or (len(sizes) > game.horizon and not whenever)
    count = sum(sizes if whenever else sizes[: game.horizon + 1])
    return count if has_ended and count <= most else None


@lru_cache(maxsize=4)
def _census(game: Game, most: int) -> tuple[list[int], bool]:
    is_fixed, draw = game.has_fixed_starts, partial(start_all, game, np.uint32(0), 2 * STARTS)
    starts = expansion.look(game, game.starts if is_fixed else computed(draw))
    # Among `most` positions, 8 pairs of so many starts would be alike; none, once in 4,000 times.
    if not is_fixed and len(np.unique(starts.codes)) == 2 * STARTS >= (16 * most) ** 0.5:
        return [], False
    search = Search(game, starts if is_fixed else at(starts, slice(STARTS)), Limits(2))
    with suppress(levels.LimitError):
        search.spread(4 * game.horizon, lambda: len(search) > most or search.would_pass(8 * most))
    is_all = (search.numbers(starts.codes) >= 0).mean() >= 0.99
    return (search.sizes, search.is_whole) if is_all else ([], False)


@lru_cache(maxsize=4)
def undoes_in_one(game: Game) -> bool:
    """Whether each move of some random games is undone by a single other."""
    states = random_games(Env(game)).states
    steps, boards = np.nonzero(~(states.terminated | states.truncated)[1:])
    pairs = slice(0, None, len(steps) // 1024 + 1)
    before, now = (
        expansion.look(game, at(states.position, (steps[pairs] + i, boards[pairs]))) for i in (0, 1)
    )
    which, actions = now.moves()
    is_back = expansion.after(game, now, which, actions).codes == before.codes[which]
    return bool(np.isin(np.flatnonzero(now.codes != before.codes), which[is_back]).all())


def _bytes(boards: Boards) -> int:
    return sum(x.nbytes for x in jax.tree.leaves(boards))
