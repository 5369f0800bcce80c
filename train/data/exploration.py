"""Ways to try other moves than the greedy one. Each ranks them, and the best legal one is made."""

import chex
import jax.numpy as jnp

from pgx_like import rng
from pgx_like.game import Array
from train.configs.dqn import Hyperparams


def epsilon_greedy(q_values: Array, epsilon: Array, seed: Array) -> Array:
    """The argmax of random numbers is a random legal move."""
    chex.assert_rank(q_values, 2)
    noise = rng.uniform(rng.fold(seed, 0), q_values.shape)
    return jnp.where(rng.uniform(rng.fold(seed, 1), (len(q_values), 1)) < epsilon, noise, q_values)


def decayed(epsilon: Array, hyperparams: Hyperparams, done: Array) -> Array:
    """After the episodes that end in bool[boards, steps]."""
    epsilon *= hyperparams.epsilon_decay ** (done.sum(dtype=jnp.float32) / len(done))
    return jnp.maximum(epsilon, hyperparams.epsilon_end)


def with_value_noise(q_values: Array, most: Array, seed: Array) -> Array:
    """Each board blurs the Q-values by an amount of its own."""
    blur = most * jnp.arange(1, len(q_values) + 1, dtype=jnp.float32) / len(q_values)
    return q_values + blur[:, None] * rng.uniform(rng.fold(seed, 0), q_values.shape)
