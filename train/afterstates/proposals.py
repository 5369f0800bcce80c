"""Which moves self-play weighs, where there are too many to weigh them all.

A policy proposes a few, and learns from the values that they then get, much as in Gumbel AlphaZero
(Danihelka and others, 2022) with a search of one move. Without a policy, they are drawn evenly.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import lax

from pgx_like import rng
from pgx_like.game import Array

KEPT, TRUST = 0.7, 10.0
"""A move's improved logit is KEPT × its logit + TRUST × its value before tanh."""
LOSS_WEIGHT = 0.3


class Lesson(NamedTuple):
    """A policy's target: [boards, width]."""

    actions: Array
    shares: Array  # above 0 for a legal move


def draw(legal: Array, logits: Array | None, width: int, seeds: Array) -> tuple[Array, Array]:
    """[boards, width] twice: actions with no repeats, and which of them are legal."""
    tickets = jax.vmap(rng.uniform, (0, None))(seeds, legal.shape[1:])
    if logits is not None:  # the Gumbel-top-k trick
        tickets = logits - jnp.log(-jnp.log(tickets + 1e-30))
    tickets, actions = lax.top_k(jnp.where(legal, tickets, -jnp.inf), width)
    return actions, tickets > -jnp.inf


def improve(actions: Array, legal: Array, logits: Array, values: Array) -> tuple[Array, Lesson]:
    """From [width, boards]: scores to choose by, on the scale of the values, and the lesson."""
    improved = KEPT * logits + TRUST * jnp.arctanh(0.99 * values)
    shares = jax.nn.softmax(improved, axis=0, where=legal)
    return improved / TRUST, Lesson(actions.T, jnp.where(legal, shares + 1e-30, 0).T)


def loss(logits: Array, lesson: Lesson) -> Array:
    """Among the proposed moves alone."""
    logits = jnp.where(lesson.shares > 0, jnp.take_along_axis(logits, lesson.actions, 1), -1e9)
    return LOSS_WEIGHT * optax.kl_divergence(jax.nn.log_softmax(logits), lesson.shares).mean()
