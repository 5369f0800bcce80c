"""Prioritised replay (Schaul and others, 2016): a move is drawn by a power of its last error.

Priorities are float32[num_envs, capacity], and 0 where replay is empty. None is uniform replay.
"""

import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like import rng
from pgx_like.game import Array
from train.data.replay import Index, Replay
from train.data.replay import draw as uniformly

FLOOR = np.float32(0.01)
"""Added to each error, so that every move can be drawn."""
CORRECTION = np.float32(0.5)
"""How much of the bias the loss's weights undo."""


def add(priorities: Array, replay: Replay, like: Array) -> Array:
    """Call it before `replay.add`. A new move counts as an error of 1, the most that counts."""
    if priorities is None:
        return None
    return lax.dynamic_update_slice_in_dim(priorities, jnp.ones_like(like), replay.cursor, 1)


def draw(
    priorities: Array, replay: Replay, seed: Array, shape: tuple[int, ...]
) -> tuple[Index, Array]:
    """Places in replay, and their weights in the loss, which have a mean of 1."""
    if priorities is None:
        return uniformly(replay, seed, shape), jnp.ones(shape, jnp.float32)
    # A row, then a column: float32 cannot tell apart a million moves in one running sum.
    across = jnp.cumsum(priorities, axis=1)
    down = jnp.cumsum(across[:, -1])
    row = jnp.searchsorted(down, (1 - rng.uniform(rng.fold(seed, 0), shape)) * down[-1])
    wanted = (1 - rng.uniform(rng.fold(seed, 1), shape)) * across[row, -1]
    column = jnp.zeros_like(row)
    for bit in reversed(range(across.shape[1].bit_length())):  # a binary search in each row
        further = jnp.minimum(column + 2**bit, across.shape[1])
        column = jnp.where(across[row, further - 1] < wanted, further, column)
    weights = jnp.maximum(priorities[row, column], FLOOR) ** -CORRECTION
    return (row.astype(jnp.int32), column.astype(jnp.int32)), weights / weights.mean()


def revise(priorities: Array, index: Index, errors: Array, exponent: float) -> Array:
    """Of a move that was drawn twice, the larger error counts, on any device."""
    if priorities is None:
        return None
    new = jnp.minimum(jnp.abs(errors) + FLOOR, 1) ** np.float32(exponent)
    return priorities.at[index].set(0).at[index].max(new)
