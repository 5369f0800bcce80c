"""Playing many boards at once, with a new episode wherever one ends."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like import rng
from pgx_like.core import select
from pgx_like.game import Array, Game, Position


class Boards(NamedTuple):
    """The episodes in progress, one an environment. All zeros is a valid start."""

    position: Position  # [num_envs, ...], ignored where no move is made yet
    length: Array  # int32[num_envs], moves so far
    earned: Array  # float32[num_envs], reward so far


class Moves(NamedTuple):
    """Transitions. Every field has the same leading axes."""

    position: Position
    action: Array  # int32
    reward: Array  # float32
    next_position: Position  # the real successor, never the board after a reset
    terminated: Array  # bool
    ended: Array  # bool, terminated or cut by the time limit
    length: Array  # int32, the episode's moves up to and with this one
    earned: Array  # float32, and their reward

    @property
    def after(self) -> Boards:
        return Boards(self.next_position, self.length, self.earned)

    @property
    def onward(self) -> Boards:
        """As `after`, but ready for `begin` where the episode has ended."""
        return Boards(self.next_position, *select(self.ended, (0, 0.0), (self.length, self.earned)))


def start_positions(game: Game, seed: Array, count: int) -> Position:
    return jax.vmap(game.start)(rng.keys(seed, count))


def begin(boards: Boards, starts: Position) -> Boards:
    """Puts a start on each board that has no episode in progress."""
    return boards._replace(position=select(boards.length == 0, starts, boards.position))


def step(game: Game, boards: Boards, action: Array, seed: Array, time_limit: int) -> Moves:
    """One legal move on each board."""
    next_position = jax.vmap(game.apply)(boards.position, action, rng.keys(seed, len(action)))
    outcome = jax.vmap(game.outcome)(next_position)
    reward, length = outcome.rewards[:, 0], boards.length + 1
    return Moves(
        position=boards.position,
        action=action.astype(jnp.int32),
        reward=reward,
        next_position=next_position,
        terminated=outcome.terminated,
        ended=outcome.terminated | (length >= time_limit),
        length=length,
        earned=boards.earned + reward,
    )


def collect(
    game: Game,
    boards: Boards,
    starts: Position,
    choose: Callable[[Position, Array], Array],
    seed: Array,
    steps: int,
    time_limit: int,
) -> tuple[Boards, Moves]:
    """Plays `choose(positions, seed)` on each board. The moves are [num_envs, steps]."""

    def play(boards: Boards, seed: Array) -> tuple[Boards, Moves]:
        boards = begin(boards, starts)
        action = choose(boards.position, rng.fold(seed, 1))
        moves = step(game, boards, action, rng.fold(seed, 2), time_limit)
        return moves.onward, moves

    boards, moves = lax.scan(play, boards, rng.bits(seed, (steps,)))
    return boards, jax.tree.map(lambda x: x.swapaxes(0, 1), moves)


def episode_figures(game: Game, last: Boards) -> dict[str, Array]:
    """The results of episodes that end on these boards, under the names of their averages."""
    won = jax.vmap(game.outcome)(last.position).won
    figures = {"win_rate": won, "mean_return": last.earned, "mean_steps": last.length}
    return figures | jax.vmap(game.figures)(last.position)


def sum_episodes(game: Game, moves: Moves) -> tuple[Array, dict[str, Array]]:
    """How many episodes end among moves with two axes, and the sums of their figures."""
    figures = jax.vmap(lambda row: episode_figures(game, row))(moves.after)
    stacked = jnp.stack([figure.astype(jnp.float32) for figure in figures.values()])
    sums = (stacked * moves.ended).sum(axis=(1, 2))
    return moves.ended.sum(dtype=jnp.int32), dict(zip(figures, sums, strict=True))


def remember_returns(returns: Array, moves: Moves) -> Array:
    """The last episodes' returns, oldest first, after moves [steps, num_envs]."""
    ended = moves.ended.ravel()
    count = ended.sum(dtype=jnp.int32)
    place = len(returns) - 1 - count + jnp.cumsum(ended, dtype=jnp.int32)
    place = jnp.where(ended & (place >= 0), place, len(returns))
    return jnp.roll(returns, -count).at[place].set(moves.earned.ravel(), mode="drop")


def empty_boards(game: Game, count: int) -> Boards:
    return jax.tree.map(lambda x: x[:, 0], empty_moves(game, count, 1).after)


def empty_moves(game: Game, rows: int, columns: int) -> Moves:
    """Zeros [rows, columns], in NumPy, which needs no compiling."""
    like = _any_move.eval_shape(game)
    return jax.tree.map(lambda x: np.zeros((rows, columns, *x.shape[1:]), x.dtype), like)


@partial(jax.jit, static_argnums=0)
def _any_move(game: Game) -> Moves:
    seed, zero = jnp.uint32(0), jnp.zeros(1, jnp.int32)
    boards = Boards(start_positions(game, seed, 1), zero, zero.astype(jnp.float32))
    return step(game, boards, zero, seed, game.time_limit)
