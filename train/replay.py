"""Replay on the device: each environment's recent moves."""

from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
from jax import lax

from pgx_like import rng
from pgx_like.game import Array
from train.collector import Moves

Places: TypeAlias = tuple[Array, Array]
"""Rows and columns of replay."""


class Replay(NamedTuple):
    """One ring of moves an environment. All zeros is an empty one."""

    moves: Moves  # [num_envs, capacity]
    cursor: Array  # int32[], the column to write next
    filled: Array  # int32[], columns that hold moves

    @property
    def shape(self) -> tuple[int, int]:
        return self.moves.action.shape


class Sample(NamedTuple):
    moves: Moves
    obtained: Array  # float32, the discounted return from the move on; -inf if it is not known
    discount: Array  # float32, for the value of the next position
    weight: Array  # float32, in the loss


def add(replay: Replay, moves: Moves) -> Replay:
    """Appends moves [num_envs, steps], where `steps` divides the capacity."""
    steps, capacity = moves.action.shape[1], replay.shape[1]
    return Replay(
        jax.tree.map(
            lambda old, new: lax.dynamic_update_slice_in_dim(old, new, replay.cursor, axis=1),
            replay.moves,
            moves,
        ),
        cursor=(replay.cursor + steps) % capacity,
        filled=jnp.minimum(replay.filled + steps, capacity),
    )


def draw(replay: Replay, seed: Array, shape: tuple[int, ...]) -> Places:
    """Evenly, with replacement."""
    num_envs, capacity = replay.shape
    row = rng.below(rng.fold(seed, 0), shape, num_envs)
    newer = rng.below(rng.fold(seed, 1), shape, replay.filled)
    return row, (replay.cursor - 1 - newer) % capacity


def look_up(replay: Replay, places: Places, gamma: Array, horizon: int, steps: int = 1) -> Sample:
    """The moves there, with the returns that are known within `horizon` moves."""
    newer = (replay.cursor - 1 - places[1]) % replay.shape[1]
    return read_on(replay.moves, *places, newer, gamma, horizon, steps)


def read_on(
    moves: Moves,
    row: Array,
    column: Array,
    newer: Array,
    gamma: Array,
    horizon: int,
    steps: int = 1,
) -> Sample:
    """The moves at (row, column), each with `newer` moves after it in its row.

    Multi-step returns: up to `steps` moves of an episode are joined into one.
    """
    ahead, capacity = jnp.arange(max(horizon, steps), dtype=jnp.int32), moves.action.shape[1]
    future = take(moves, row[..., None], (column[..., None] + ahead) % capacity)
    is_last = future.ended | (ahead >= newer[..., None])
    end = jnp.where(is_last, ahead, len(ahead)).min(axis=-1, keepdims=True)
    rewards = future.reward * gamma**ahead * (ahead <= end)
    known = (future.terminated & (ahead == end)).any(axis=-1)
    obtained = jnp.where(known, rewards.sum(axis=-1), -jnp.inf)
    first, ones = take(moves, row, column), jnp.ones(row.shape, jnp.float32)
    if steps == 1:
        return Sample(first, obtained, gamma * ones, ones)
    joined = jnp.minimum(end[..., 0] + 1, steps)
    whole = take(moves, row, (column + joined - 1) % capacity)._replace(
        position=first.position, action=first.action, reward=rewards[..., :steps].sum(axis=-1)
    )
    return Sample(whole, obtained, gamma**joined, ones)


def take(moves: Moves, row: Array, column: Array) -> Moves:
    return jax.tree.map(lambda x: x[row, column], moves)
