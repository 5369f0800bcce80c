"""Dyna (Sutton, 1990) with exploring starts, which makes a table optimal from every position.

The learner remembers where each move that it has tried led, and what it paid. Episodes begin at
positions that it has met and that have an untried move. When there are none left, its model is the
whole game, and value iteration on that model gives exact values.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like import backend
from pgx_like.core import position_shapes
from pgx_like.game import Array, Position, unpack_words
from train.data.hash_table import Trace

UNTRIED = np.int32(-1)
LOSS = np.float32(1e6)
"""The cost of an end that is no win. Where each move costs, a quick loss would else pay best."""


class Model(NamedTuple):
    """By the table's rows. It leaves out any row past its own last."""

    is_met: Array  # bool[rows]: play has reached it, and it may have an untried move
    next_row: Array  # int32[rows, num_actions], or UNTRIED
    reward: Array  # float32[rows, num_actions]
    frontier: Array  # int32[num_envs], rows with an untried move
    frontier_size: Array  # int32[], how many of those are in use
    is_planned: Array  # bool[]


def empty(rows: int, num_actions: int, num_envs: int) -> Model:
    moves = np.full((rows, num_actions), UNTRIED), np.zeros((rows, num_actions), np.float32)
    return Model(np.zeros(rows, bool), *moves, np.zeros(num_envs, np.int32), np.int32(0), np.False_)


def positions_of(game: Any, keys: Array) -> Position:
    if hasattr(game, "from_key"):
        return game.from_key(keys)
    return jax.vmap(partial(unpack_words, position_shapes(game)))(keys)


def record(model: Model, trace: Trace) -> Model:
    move = trace.row, trace.action
    return model._replace(
        next_row=model.next_row.at[move].set(trace.next_row, mode="drop"),
        reward=model.reward.at[move].set(trace.reward, mode="drop"),
    )


def meet(model: Model, values: Array, rows: Array) -> Model:
    """Notes which of these rows have an untried move. To look at them all would be slow."""
    is_open = ((model.next_row[rows] == UNTRIED) & (values[rows] > -jnp.inf)).any(axis=-1)
    return model._replace(is_met=model.is_met.at[rows].set(is_open & (rows > 0), mode="drop"))


def untried_first(model: Model, rows: Array, q_values: Array) -> Array:
    """For choosing a move. A table that began as another run's has values for untried moves too."""
    is_untried = (model.next_row[rows] == UNTRIED) & (q_values > -jnp.inf)
    return jnp.where(is_untried & ~model.is_planned, jnp.inf, q_values)


def plan(model: Model, values: Array, gamma: Array, sweeps: int) -> tuple[Model, Array]:
    """Finds the frontier. The first time that it is empty, the table's values are made exact, by
    at most so many sweeps: where there is no way to win, they may fall for ever."""
    is_open = model.is_met & ~model.is_planned
    (frontier,) = jnp.nonzero(is_open, size=len(model.frontier))
    size = jnp.minimum(is_open.sum(dtype=jnp.int32), len(frontier))

    def sweep(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        # The barrier keeps XLA from moving work out of the loop, which as a rule has no turns.
        old, next_row = lax.optimization_barrier((carry[0][: len(is_open)], model.next_row))
        backed_up = model.reward + gamma * old.max(axis=1)[next_row]
        new = jnp.where((next_row == UNTRIED) | (next_row >= len(old)), old, backed_up)
        values = lax.dynamic_update_slice_in_dim(carry[0], new, 0, axis=0)
        return values, (new != old).any() & (carry[2] < sweeps), carry[2] + 1

    first = values, (size == 0) & ~model.is_planned, np.int32(0)
    values, *_ = backend.repeat(lambda carry: carry[1], sweep, first, most=2**30)
    model = model._replace(
        frontier=frontier.astype(jnp.int32), frontier_size=size, is_planned=size == 0
    )
    return model, values
