"""The optimisers, by name. Each one's first state is made on the host, which saves compiling."""

from functools import partial
from typing import Any, Literal

import jax
import numpy as np
import optax

from pgx_like.game import Array, Game
from train.networks.base import Params
from train.networks.dense import QNetwork
from train.networks.precision import dot, transposed

type Optimizer = optax.GradientTransformation

ADAMS_SIZE = 0.2
"""The root mean square of a typical Adam update. Muon's get the same, so one rate serves both."""


def named(
    name: Literal["adam", "muon", "rmsprop"],
    rate: Array,
    game: Game,
    network: QNetwork,
    max_grad_norm: Array = None,
) -> Optimizer:
    if name == "rmsprop":
        return _from_zeros(_rmsprop(rate, network))
    if name == "muon":
        inner = _muon(rate, game, network)
    else:
        inner = optax.adam(rate, np.float32(0.9), np.float32(0.999))
    if max_grad_norm is not None:
        inner = optax.chain(optax.clip_by_global_norm(max_grad_norm), inner)
    # One flat vector needs fewer kernels.
    return inner if name == "muon" else _from_zeros(optax.flatten(inner))


def _rmsprop(rate: Array, network: QNetwork) -> Optimizer:
    rms = optax.scale_by_rms(np.float32(0.99), eps_in_sqrt=False, bias_correction=True)
    rms = network.sharing_steps(rms)

    def update(grads: Params, state: optax.OptState, _: Any = None) -> tuple[Params, Any]:
        steps, state = rms.update(grads, state)
        return optax.tree.scale(-rate, steps), state

    return optax.GradientTransformation(rms.init, update)


def _muon(rate: Array, game: Game, network: QNetwork) -> Optimizer:
    """Muon (Jordan and others, 2024): each kernel's update is its momentum, made orthogonal, so
    that a few strong directions do not drown the others. Optax gives the rest to Adam."""
    inner = optax.contrib.muon(rate, beta=0.9, ns_steps=0, consistent_rms=ADAMS_SIZE)
    as_matrices = partial(network.as_matrices, game)
    init = jax.jit(lambda params: inner.init(as_matrices(params)))

    def update(grads: Params, state: optax.OptState, _: Any = None) -> tuple[Params, Any]:
        grads = as_matrices(grads)
        steps, state = inner.update(grads, state, grads)  # for weight decay, which is 0
        return network.from_matrices(game, jax.tree.map(_orthogonal, steps)), state

    return optax.GradientTransformation(lambda params: jax.device_get(init(params)), update)


def _orthogonal(step: Array) -> Array:
    """Optax's Newton-Schulz iteration, by products that may be rounded. It keeps the scale."""
    if step.ndim != 2:
        return step
    is_tall, size = step.shape[0] > step.shape[1], optax.tree.norm(step)
    x = (transposed(step) if is_tall else step) / (size + 1e-30)

    def iterate(_: Array, x: Array) -> Array:
        square = dot(x, transposed(x))
        return 3.4445 * x + dot(2.0315 * dot(square, square) - 4.775 * square, x)

    x = jax.lax.fori_loop(np.int32(0), np.int32(5), iterate, x)
    return size * (x.T if is_tall else x)


def _from_zeros(optimizer: Optimizer) -> Optimizer:
    def init(params: Params) -> optax.OptState:
        shapes = jax.eval_shape(optimizer.init, params)
        return jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes)

    return optax.GradientTransformation(init, optimizer.update)
