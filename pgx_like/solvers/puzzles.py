"""Exact answers for any puzzle that fits in memory: shortest lines, optima and counts."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import jax
import numpy as np
from jax import lax

from pgx_like import expansion, rng
from pgx_like.blocks import at, batch_of_one, stacked
from pgx_like.core import safe_apply, select
from pgx_like.errors import InputError
from pgx_like.game import Array, Game, Position, is_scrambled
from pgx_like.solvers.answers import EXHAUSTED, Answer, PuzzleSolver
from pgx_like.solvers.breadth_first import Search, undoes_in_one
from pgx_like.solvers.levels import LimitError, Limits, distances

TRIAL = 300_000
"""So many positions are searched before it asks whether the rest would fit."""
WALKS = 4096


class TooLarge(InputError):
    pass


class Solver(PuzzleSolver):
    """One search serves all the positions that it is given together, if they fit."""

    def __init__(self, game: Game, limits: Limits | None = None, seconds: None = None) -> None:
        if seconds is not None:
            raise InputError("`seconds` needs a `run`; exact search is limited by `memory_gb`")
        self.game, self.limits = game, limits or Limits()

    def solve_all(self, positions: list[Position]) -> Iterator[Answer]:
        try:
            search, moves, left = self._search(stacked(positions))
        except TooLarge:
            if len(positions) == 1:
                raise
            yield from map(self.solve, positions)
            return
        for number in search.starts.tolist():
            line = []
            while 0 < left[number] < np.inf:
                first, last = moves.indptr[number : number + 2]
                move = first + left[moves.indices[first:last]].argmin()
                line.append(int(moves.data[move]))
                number = moves.indices[move]
            yield Answer(False, [], EXHAUSTED) if left[number] else Answer(True, [line])

    def optima(self, starts: Position) -> list[int | None]:
        """The fewest moves that win from each of a batch; None where none do."""
        each = [at(starts, i) for i in range(len(jax.tree.leaves(starts)[0]))]
        return [len(x.lines[0]) if x.solvable else None for x in self.solve_all(each)]

    def _search(self, starts: Position) -> tuple[Search, Any, np.ndarray]:
        """It ends once each start has a line no longer than the search is deep, as it then knows
        every shorter one. It gives the moves, and each position's distance to a win."""
        search = Search(self.game, expansion.look(self.game, starts), self.limits, True)
        must_fit, looked_at = _Forecast(search, starts), 0
        moves = left = np.zeros(0)

        def is_settled() -> bool:
            nonlocal moves, left, looked_at
            is_due = search.is_whole or len(search) >= 1.5 * looked_at
            if not is_due or not (search.is_whole or search.each("won").any()):
                return False
            moves, looked_at = search.moves, len(search)
            left = distances(moves, search.each("won"))
            return search.is_whole or left[search.starts].max() < len(search.sizes)

        _spread(search, None, lambda: is_settled() or must_fit())
        if search.is_whole:
            is_settled()
        return search, moves, left


def count(game: Game, position: Position, limits: Limits, depth: int | None) -> dict[str, Any]:
    """Positions by the level where they are first reached. Only a goal to start from is played on
    from, and no other finished one."""
    starts = expansion.look(game, batch_of_one(position))
    search = Search(game, starts.reopened() if is_scrambled(game) else starts, limits)
    if game.num_players == 2 and depth is None:
        search.spread_whole(math.inf, game.horizon)
    else:
        _spread(search, depth, _Forecast(search, starts.positions) if depth is None else bool)
    return {"levels": search.sizes, "total": len(search)}


def _spread(search: Search, depth: int | None, stops: Any) -> None:
    try:
        search.spread(depth, stops)
    except LimitError:
        if depth is not None:
            raise
        raise _too_large(search) from None


class _Forecast:
    """Refuses early a search that would not fit, by mark and recapture: if it has met n of all N
    positions, it has met about n / N of those where long random walks end.
    That needs moves that can be undone."""

    def __init__(self, search: Search, starts: Position) -> None:
        self._search, self._starts, self._ends = search, starts, None

    def __call__(self) -> bool:
        search, game = self._search, self._search.game
        if len(search) < TRIAL or not (game.is_reversible or undoes_in_one(game)):
            return False
        if self._ends is None:
            starts = at(jax.device_get(self._starts), np.arange(WALKS) % len(search.starts))
            self._ends = expansion.look(game, _walk(game, starts)).codes
        room = search.limits.memory_gb * 1e9 / search.bytes_each
        least = WALKS * len(search) / room  # of them that it has met, if all would fit
        if least > 8 and (search.numbers(self._ends) >= 0).sum() < least / 4:
            raise _too_large(search)
        return False


@partial(jax.jit, static_argnums=0)
def _walk(game: Game, starts: Position) -> Position:
    def step(positions: Position, seed: Array) -> tuple[Position, None]:
        action = rng.legal_action(seed, jax.vmap(game.legal_action_mask)(positions))
        after = jax.vmap(partial(safe_apply, game))(positions, action)
        return select(jax.vmap(game.outcome)(after).terminated, positions, after), None

    return lax.scan(step, starts, rng.bits(0, (min(4 * game.time_limit, 1000),)))[0]


def _too_large(search: Search) -> TooLarge:
    return TooLarge(
        f"{type(search.game).__name__} has too many positions to search them all in "
        f"{search.limits.memory_gb:g} GB (`memory_gb`). For short lines with no proof, learn it "
        "with hopjax train, and give hopjax solve that --run"
    )
