"""Targets by Peng's Q(λ) (Peng and Williams, 1996), as PQN has them (Gallici and others, 2025).

One pass backwards over a round gives each move its λ-return. Replay then holds that target, so an
update needs no target network, and no values of next positions.
"""

import jax
import jax.numpy as jnp
from jax import lax

from pgx_like.game import Array
from train.data.rollout import Transition


def targets(transitions: Transition, next_values: Array, gamma: Array, td_lambda: float) -> Array:
    """float32[boards, steps], as are the highest Q-values of the next positions."""

    def back(later: Array, now: tuple[Array, ...]) -> tuple[Array, Array]:
        reward, terminated, done, next_value = now
        onward = jnp.where(done, next_value, next_value + td_lambda * (later - next_value))
        return (reward + gamma * jnp.where(terminated, 0, onward),) * 2

    steps = transitions.reward, transitions.terminated, transitions.done, next_values
    last = jnp.where(transitions.terminated[:, -1], 0, next_values[:, -1])
    return lax.scan(back, last, jax.tree.map(jnp.transpose, steps), reverse=True)[1].T
