"""Replay on the device: each environment's recent transitions, in order."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like import rng
from pgx_like.game import Array, Game
from train.data.rollout import Transition, empty_transitions

type Index = tuple[Array, Array]
"""Rows and columns of replay."""


class Replay(NamedTuple):
    """One ring of transitions an environment."""

    transitions: Any  # [num_envs, capacity]: `Transition`s, or any named tuple with an `action`
    cursor: Array  # int32[], the column to write next
    filled: Array  # int32[], columns that hold transitions

    @property
    def shape(self) -> tuple[int, int]:
        return self.transitions.action.shape

    def holds(self, count: int) -> Array:
        return self.filled >= -(-count // self.shape[0])


class Batch(NamedTuple):
    transitions: Transition
    discount: Array  # float32, for the value of the next position
    mc_return: Array  # float32, the discounted return from the move on; -inf if it is not known
    weight: Array  # float32, in the loss
    drawn_from: Index


def capacity(size: int, num_envs: int, steps: int) -> int:
    """The columns that hold so many transitions, where `add` brings `steps` columns at a time."""
    return -(-size // (num_envs * steps)) * steps


def empty(game: Game, size: int, num_envs: int, steps: int) -> Replay:
    transitions = empty_transitions(game, num_envs, capacity(size, num_envs, steps))
    return Replay(transitions, np.int32(0), np.int32(0))


def add(replay: Replay, transitions: Any) -> Replay:
    """Appends transitions [num_envs, steps], where `steps` divides the capacity."""
    steps, columns = transitions.action.shape[1], replay.shape[1]
    return Replay(
        jax.tree.map(
            lambda old, new: lax.dynamic_update_slice_in_dim(old, new, replay.cursor, axis=1),
            replay.transitions,
            transitions,
        ),
        cursor=(replay.cursor + steps) % columns,
        filled=jnp.minimum(replay.filled + steps, columns),
    )


def sample(replay: Replay, seed: Array, shape: tuple[int, ...], gamma: Array) -> Batch:
    return look_up(replay, draw(replay, seed, shape), gamma)


def draw(replay: Replay, seed: Array, shape: tuple[int, ...]) -> Index:
    """Uniformly, with replacement."""
    num_envs, columns = replay.shape
    row = rng.below(rng.fold(seed, 0), shape, num_envs)
    newer = rng.below(rng.fold(seed, 1), shape, replay.filled)
    return row, (replay.cursor - 1 - newer) % columns


def look_up(replay: Replay, index: Index, gamma: Array, horizon: int = 1, steps: int = 1) -> Batch:
    """The transitions there, with the returns that are known within `horizon` moves."""
    newer = (replay.cursor - 1 - index[1]) % replay.shape[1]
    return read_on(replay.transitions, *index, newer, gamma, horizon, steps)


def read_on(
    transitions: Transition,
    row: Array,
    column: Array,
    newer: Array,
    gamma: Array,
    horizon: int,
    steps: int = 1,
) -> Batch:
    """The transitions at (row, column), each with `newer` more after it in its row.

    For n-step returns, up to `steps` transitions of an episode are joined into one.
    """
    ahead, columns = jnp.arange(max(horizon, steps), dtype=jnp.int32), transitions.action.shape[1]
    future = take(transitions, row[..., None], (column[..., None] + ahead) % columns)
    is_last = future.done | (ahead >= newer[..., None])
    end = jnp.where(is_last, ahead, len(ahead)).min(axis=-1, keepdims=True)
    rewards = future.reward * gamma**ahead * (ahead <= end)
    is_known = (future.terminated & (ahead == end)).any(axis=-1)
    mc_return = jnp.where(is_known, rewards.sum(axis=-1), -jnp.inf)
    first, ones = take(transitions, row, column), jnp.ones(row.shape, jnp.float32)
    if steps == 1:
        return Batch(first, gamma * ones, mc_return, ones, (row, column))
    joined = jnp.minimum(end[..., 0] + 1, steps)
    whole = take(transitions, row, (column + joined - 1) % columns)._replace(
        position=first.position, action=first.action, reward=rewards[..., :steps].sum(axis=-1)
    )
    return Batch(whole, gamma**joined, mc_return, ones, (row, column))


def take[Moves](transitions: Moves, row: Array, column: Array) -> Moves:
    return jax.tree.map(lambda x: x[row, column], transitions)
