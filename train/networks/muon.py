"""Muon (Jordan and others, 2024): each kernel's update is its momentum, made orthogonal, so that a
few strong directions do not drown the others. Optax gives the other parameters to Adam."""

from collections.abc import Callable
from typing import Any

import jax
import optax

from pgx_like.game import Array
from train.networks.base import Params

ADAMS_SIZE = 0.2
"""The root mean square of a typical Adam update. Muon's get the same, so one rate serves both."""


def muon(
    learning_rate: Array,
    as_matrices: Callable[[Params], Params] = lambda x: x,
    from_matrices: Callable[[Params], Params] = lambda x: x,
) -> optax.GradientTransformation:
    """The two functions are for a network whose kernels are not stored as matrices."""
    inner = optax.contrib.muon(learning_rate, beta=0.9, consistent_rms=ADAMS_SIZE)
    init = jax.jit(lambda params: inner.init(as_matrices(params)))

    def update(grads: Params, state: optax.OptState, _: Any = None) -> tuple[Params, Any]:
        grads = as_matrices(grads)
        steps, state = inner.update(grads, state, grads)  # for weight decay, which is 0
        return from_matrices(steps), state

    return optax.GradientTransformation(lambda params: jax.device_get(init(params)), update)
