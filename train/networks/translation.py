"""An optimiser step that lets a pattern learnt in one place count all over the board.

Tuples of one outline have a table each, and also learn as if they shared one more, as a convolution
would. That table is never stored: its step is added to each of theirs.
"""

from typing import Any

import jax
import numpy as np
import optax

from pgx_like.game import Array
from train.networks.base import Params

CENTRING = 0.01
"""The weight of `off_centre` in the loss."""


def shared_steps(
    optimizer: optax.GradientTransformation, outline_of: np.ndarray, rate: float, scale: float
) -> optax.GradientTransformation:
    """`rate` is the size of the shared step, beside a table's own, and `scale` applies to both."""

    def with_shared(params: Params) -> Params:
        shared = jax.ops.segment_sum(params["tables"], outline_of, outline_of.max() + 1)
        return params, shared

    def update(grads: Params, state: Any, params: Params = None) -> tuple[Params, Any]:
        (own, shared), state = optimizer.update(with_shared(grads), state)
        return own | {"tables": scale * (own["tables"] + rate * shared[outline_of])}, state

    return optax.GradientTransformation(lambda params: optimizer.init(with_shared(params)), update)


def off_centre(sums: Array) -> Array:
    """A loss. A shared step moves hundreds of entries one way, which would soon leave most of
    the channels of `sums` below 0 on every board, where the ReLU passes no gradient."""
    return CENTRING * (sums.mean(axis=0) ** 2).mean()
