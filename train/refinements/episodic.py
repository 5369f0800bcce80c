"""The JumpIN' study's rule: a win pays 1 / length, and only then is its episode learnt, backwards.

The table holds logarithms, as a discount of 0.5 would take a value out of float32 within 126 moves.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like.game import Array
from train.configs import qtable
from train.configs.qtable import QTableConfig
from train.data import hash_table
from train.data.hash_table import Trace
from train.data.rollout import Transition

LOG_ZERO = np.float32(qtable.LOG_ZERO)


class History(NamedTuple):
    """Each environment's last moves, as an episode may have begun many rounds ago."""

    ring: Trace  # [columns, num_envs]
    cursor: Array  # int32[], where it is written next


def columns(config: QTableConfig) -> int:
    """Whole rounds: the one just played, and `trace_length` moves before it."""
    return (1 + -(-config.trace_length // config.steps_per_round)) * config.steps_per_round


def empty(config: QTableConfig) -> History:
    kinds = 3 * [np.int32] + (2 if config.alpha_boost else 1) * [np.float32]
    ring = (np.zeros((columns(config), config.num_envs), kind) for kind in kinds)
    return History(Trace(*ring), np.int32(0))


def record(history: History, trace: Trace, transitions: Transition, won: Array) -> History:
    """Adds a round [steps, num_envs], with this rule's reward in place of the game's."""
    trace = trace._replace(reward=won / transitions.episode_length.astype(jnp.float32))
    ring = jax.tree.map(
        lambda old, new: lax.dynamic_update_slice_in_dim(old, new, history.cursor, axis=0),
        history.ring,
        trace,
    )
    return History(ring, (history.cursor + len(won)) % len(ring.row))


def learn(
    values: Array, history: History, transitions: Transition, alpha: Array, gamma: Array
) -> Array:
    """Goes back over each episode that ends among `transitions`, the round last recorded."""
    steps, length = len(transitions.action), len(history.ring.row)
    ago = jnp.arange(steps, dtype=jnp.int32)[:, None]
    reach = jnp.where(
        transitions.terminated[::-1], ago + transitions.episode_length[::-1], 0
    )  # to its first move

    def update(ago: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        values, until = carry
        until = jnp.maximum(until, reach[jnp.minimum(ago, steps - 1)])
        move = jax.tree.map(lambda x: x[(history.cursor - 1 - ago) % length], history.ring)
        rate = alpha if move.alpha is None else move.alpha
        future = jnp.log(gamma) + values[move.next_row].max(axis=1)
        target = jnp.where(move.next_row == 0, jnp.log(move.reward), future)
        new = jnp.logaddexp(
            jnp.log1p(-rate) + values[move.row, move.action], jnp.log(rate) + target
        )
        row = jnp.where(ago < until, move.row, len(values))
        return hash_table.write(values, row, move.action, jnp.maximum(new, LOG_ZERO)), until

    span = jnp.minimum(reach.max(), length)
    return lax.fori_loop(np.int32(0), span, update, (values, reach[0]))[0]
