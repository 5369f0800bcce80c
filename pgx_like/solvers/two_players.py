"""Exact answers for any game of two without chance, by retrograde analysis.

A breadth-first search lists all that can follow. Then wins spread back from the ends: a player has
won a position if it has a move to one that it has won, or if the other has no move to any other.
What neither has won is drawn, endless play included. A player may move several times running.
"""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like import expansion
from pgx_like.blocks import at, batch_of_one, in_blocks, stacked
from pgx_like.core import Env, codes_of, safe_apply
from pgx_like.errors import InputError
from pgx_like.game import Array, Game, Position
from pgx_like.opponent import Choice
from pgx_like.problems import Labelled
from pgx_like.random_games import random_games
from pgx_like.solvers.answers import Verdict
from pgx_like.solvers.breadth_first import Search
from pgx_like.solvers.levels import LimitError, Limits, distances, require_seconds
from pgx_like.solvers.perfect import best_of
from pgx_like.tally import Tally, pays_early, tallied, with_tallies

WIN = 2**24
"""A win scores this less the moves that it takes, and a loss the negative."""
SECONDS, WHOLE_GAME_SECONDS = 10.0, 60.0
NONE = Labelled(None, np.zeros(0, bool), [])


class Solved:
    """All that follows some positions. It raises `LimitError` at a limit of either kind."""

    def __init__(self, game: Game, starts: Position, limits: Limits, seconds: float) -> None:
        self.game = game
        self._search = search = Search(game, expansion.look(game, starts), limits, True)
        search.spread_whole(seconds)
        moves, mover, result = search.moves, search.each("mover"), search.each("result")
        search.close()
        first, second = (distances(moves, result == 1 - 2 * x, mover != x) for x in (0, 1))
        wins = [np.where(x < np.inf, WIN - x, 0).astype(np.int32) for x in (first, second)]
        self._scores = wins[0] - wins[1]  # for player 0

    def knows(self, positions: Position) -> bool:
        return bool((self._search.numbers(expansion.look(self.game, positions).codes) >= 0).all())

    def move_scores(self, positions: Position) -> np.ndarray:
        """int32[boards, num_actions], for the mover. An illegal move's is below any other."""
        return self.look_up(
            *in_blocks(partial(_children, self.game), positions, sizes=(1, 64, 512))
        )

    def look_up(self, keys: Array, is_move: Array, mover: Array) -> np.ndarray:
        """A position that it does not hold counts as drawn. Compiled games ask of such, on boards
        whose answers they throw away."""
        keys, is_move, mover = map(np.asarray, (keys, is_move, mover))
        scores = np.full(is_move.shape, -2 * WIN, np.int32)
        numbers, sign = self._search.numbers(codes_of(keys[is_move])), 1 - 2 * mover
        scores[is_move] = self._scores[numbers] * (numbers >= 0) * sign[np.nonzero(is_move)[0]]
        return scores


def _keeps_value(scores: np.ndarray) -> np.ndarray:
    """bool, for each of `move_scores`, of unfinished positions."""
    values = np.where(scores < -WIN, -2, np.sign(scores))
    return values == values.max(axis=-1, keepdims=True)


class Solver:
    """It keeps its last search, which often holds the next position too."""

    def __init__(self, game: Game, limits: Limits | None = None, seconds: float = SECONDS) -> None:
        require_seconds(seconds)
        self.game, self.limits, self.seconds = tallied(game), limits or Limits(), seconds
        self._last: Solved | None = None

    def solved(self, board: Position) -> Solved:
        if self._last is None or not self._last.knows(board):
            self._last = None  # so that only one is held
            self._last = Solved(self.game, board, self.limits, self.seconds)
        return self._last

    def solve(self, position: Position) -> Verdict:
        """Its line is the fastest win and the slowest loss, up to the time limit."""
        board = expansion.look(self.game, with_tallies(self.game, batch_of_one(position)))
        if pays_early(self.game.rules) and not (
            isinstance(position, Tally) or self._is_start(board)
        ):
            raise InputError("this game pays before its end, so a position does not tell who leads")
        if board.over[0]:
            return Verdict(int(board.result[0]) * (1 - 2 * int(board.mover[0])), [], [[]])
        try:
            solved = self.solved(board.positions)
        except LimitError as error:
            return Verdict(None, None, [], str(error))
        [scores], line = solved.move_scores(board.positions), list[int]()
        best = np.flatnonzero(_keeps_value(scores)).tolist()
        while not board.over[0] and len(line) < self.game.time_limit:
            line.append(int(solved.move_scores(board.positions).argmax()))
            board = expansion.moved(self.game, board.positions, np.array(line[-1:], np.int32))
        longest = np.flatnonzero(scores == scores.max()).tolist() if scores.max() < 0 else None
        return Verdict(int(np.sign(scores.max())), best, [line], None, longest)

    def _is_start(self, board: expansion.Boards) -> bool:
        if not self.game.has_fixed_starts:
            return False
        return bool(board.codes[0] in expansion.look(self.game, self.game.starts).codes)

    def solve_all(self, positions: list[Position]) -> Any:
        return map(self.solve, positions)


def labelled(game: Game, positions: list[Position], seconds: float) -> Labelled:
    """Those that are unfinished, and can each be solved in so many seconds."""
    solver, kept = Solver(game, seconds=seconds), []
    for position in positions:
        if best := solver.solve(position).best:
            kept.append((position, np.isin(np.arange(game.num_actions), best)))
    if not kept:
        return NONE
    boards, keeps = stacked(kept)
    return Labelled(with_tallies(solver.game, boards), keeps, [""] * len(kept))


def late_positions(game: Game, seconds: float) -> tuple[Labelled, int]:
    """Those of some random games in which a move can be wrong, from as early a move on as can be
    solved in the time; and that move's number, from 0."""
    game, deadline = tallied(game), time.monotonic() + seconds
    states = random_games(Env(game)).states
    moves, boards = np.nonzero(~(states.terminated | states.truncated))
    found, first, step = NONE, int(moves.max()) + 1, max(int(moves.max()) // 16, 1)
    with suppress(LimitError):
        while first:
            is_late = moves >= first - step
            late = at(states.position, (moves[is_late], boards[is_late]))
            distinct = np.unique((seen := expansion.look(game, late)).codes, return_index=True)[1]
            seen = at(seen, distinct)
            solved = Solved(game, seen.positions, Limits(), deadline - time.monotonic())
            keeps, first = _keeps_value(solved.move_scores(seen.positions)), max(first - step, 0)
            can_err = (seen.legal & ~keeps).any(axis=1)
            found = Labelled(at(seen.positions, can_err), keeps[can_err], [""] * can_err.sum())
    return found, first


@dataclass(frozen=True)
class PerfectPlayer:
    """It takes the fastest win or the slowest loss, and breaks ties at random."""

    game: Game
    starts: Position = field(default=None, compare=False)
    """Where play begins, if not at the game's own."""

    @cached_property
    def solved(self) -> Solved:
        """When first needed, so that a run that met this player opens at once."""
        if self.starts is None and not self.game.has_fixed_starts:
            raise InputError("a perfect player needs a game whose starts are not random")
        try:
            with jax.core.eval_context():  # that may be in the middle of a trace
                starts = self.game.starts if self.starts is None else self.starts
                return Solved(self.game, starts, Limits(), WHOLE_GAME_SECONDS)
        except LimitError:
            raise InputError(
                f"{self.game.env_id} is too large to solve, and so has no perfect player"
            ) from None

    def choose(self, game: Game, positions: Position, seeds: Array) -> Choice:
        if not isinstance(seeds, jax.core.Tracer):
            if not self.solved.knows(positions):
                raise InputError("the perfect player knows only positions that play can lead to")
            return best_of(self.solved.move_scores(positions), seeds)
        shape = jax.ShapeDtypeStruct((len(seeds), self.game.num_actions), np.int32)
        children = _children(self.game, positions)
        scores = jax.pure_callback(self.solved.look_up, shape, *children, vmap_method="sequential")
        return best_of(scores, seeds)


@lru_cache(maxsize=1)
def perfect_player(game: Game) -> PerfectPlayer:
    return PerfectPlayer(tallied(game))


@partial(jax.jit, static_argnums=0)
def _children(game: Game, positions: Position) -> tuple[Array, Array, Array]:
    """[boards, actions]: the key after each, and whether it is a move; and each board's mover."""

    def of_board(position: Position) -> tuple[Array, Array, Array]:
        after = jax.vmap(partial(safe_apply, game, position))(jnp.arange(game.num_actions))
        is_move = game.legal_action_mask(position) & ~game.outcome(position).terminated
        keys = jax.vmap(partial(expansion.whole_key, game))(after)
        return keys, is_move, jnp.int32(game.current_player(position))

    return jax.vmap(of_board)(positions)
