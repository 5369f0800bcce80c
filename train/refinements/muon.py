"""Muon (Jordan and others, 2024): each kernel's update is its momentum, made orthogonal, so that a
few strong directions do not drown the others. Optax gives the other parameters to Adam."""

from typing import Any

import jax
import optax

from pgx_like.game import Array, Game
from train.networks.base import Params
from train.networks.dense import QNetwork

ADAMS_SIZE = 0.2
"""The root mean square of a typical Adam update. Muon's get the same, so one rate serves both."""


def muon(game: Game, network: QNetwork, learning_rate: Array) -> optax.GradientTransformation:
    inner = optax.contrib.muon(learning_rate, beta=0.9, consistent_rms=ADAMS_SIZE)

    @jax.jit
    def init(params: Params) -> optax.OptState:
        return inner.init(network.as_matrices(game, params))

    def update(grads: Params, state: optax.OptState, _: Any = None) -> tuple[Params, Any]:
        grads = network.as_matrices(game, grads)
        steps, state = inner.update(grads, state, grads)  # for weight decay, which is 0
        return network.from_matrices(game, steps), state

    return optax.GradientTransformation(lambda params: jax.device_get(init(params)), update)
