"""Dense Q-networks."""

from functools import partial
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn

from pgx_like.game import Array, Game, Position
from train.networks import precision
from train.networks.base import LAYERS, Kind, Layer, Params, Portable


class QNetwork:
    """A `Network` whose scores are Q-values."""

    @property
    def kind(self) -> Kind:
        return "q_network"

    def initial_params(self, game: Game, seed: int) -> Params:
        raise NotImplementedError

    def scores(self, game: Game, params: Params, positions: Position) -> Array:
        raise NotImplementedError

    @nn.nowrap
    def q_value(self, game: Game, params: Params, positions: Position, actions: Array) -> Array:
        """float32[batch], for one action on each board."""
        return pick(self.scores(game, params, positions), actions)

    @nn.nowrap
    def has_seen(self, game: Game, params: Params, positions: Position) -> Array:
        return np.True_

    @nn.nowrap
    def portable(self, game: Game, params: Params) -> Portable | None:
        return None

    @nn.nowrap
    def as_matrices(self, game: Game, params: Params) -> Params:
        """With two axes for each kernel, for an optimiser that works on matrices."""
        return params

    @nn.nowrap
    def from_matrices(self, game: Game, matrices: Params) -> Params:
        return matrices

    @nn.nowrap
    def sharing_steps(self, optimizer: Any) -> Any:
        """The optimiser, with any steps that some parameters take together."""
        return optimizer


class MLP(QNetwork, nn.Module):
    """Dense layers with ReLU between them: from observations to Q-values."""

    sizes: tuple[int, ...]
    """Inputs, each hidden layer's width, then actions."""
    centre_inputs: bool = False
    """Map observations from 0..1 to -1..1."""
    value_unit: float = 1.0
    """The reward that an output of 1 stands for."""
    dueling: bool = False
    """One more output is the position's value, and the others are each move's advantage."""
    output_gain: float = 1.0
    """Scales the last layer's first weights."""
    centre_layers: bool = False
    """Before each ReLU, subtract the layer's mean, so that its units cannot all die together."""

    @nn.compact
    def __call__(self, observation: Array) -> Array:
        x = observation.reshape(len(observation), -1).astype(np.float32)
        x = 2 * x - 1 if self.centre_inputs else x
        dense = partial(nn.Dense, dot_general=precision.dot)
        for width in self.sizes[1:-1]:
            x = nn.relu(self.centred(dense(width)(x)))
        return self.head(dense(self.sizes[-1] + self.dueling)(x))

    @nn.nowrap
    def centred(self, x: Array) -> Array:
        """The linear half of layer normalisation, so an export folds it into the weights."""
        return x - x.mean(axis=-1, keepdims=True) if self.centre_layers else x

    @nn.nowrap
    def head(self, outputs: Array) -> Array:
        """It is linear, so an export folds it into the last layer."""
        if self.dueling:
            advantages, value = outputs[..., :-1], outputs[..., -1:]
            outputs = value + advantages - advantages.mean(axis=-1, keepdims=True)
        return outputs * self.value_unit

    @nn.nowrap
    def scores(self, game: Game, params: Params, positions: Position) -> Array:
        return self.apply(params, jax.vmap(game.observe)(positions))

    @nn.nowrap
    def initial_params(self, game: Game, seed: int) -> Params:
        """Uniform within ±1/√inputs, as PyTorch draws them. NumPy needs no compiling."""
        generator = np.random.default_rng(seed)
        layers = []
        widths = (*self.sizes[:-1], self.sizes[-1] + self.dueling)
        for i, (inputs, outputs) in enumerate(pairwise(widths), start=2):
            bound = (self.output_gain if i == len(self.sizes) else 1) * inputs**-0.5
            drawn = generator.uniform(-bound, bound, (inputs + 1, outputs)).astype(np.float32)
            layers.append((drawn[:-1], drawn[-1]))
        return to_params(layers)

    @nn.nowrap
    def portable(self, game: Game, params: Params) -> Portable:
        return Portable(self.plain_layers(params), {"network": LAYERS})

    @nn.nowrap
    def plain_layers(self, params: Params) -> list[Layer]:
        """The same function as bare layers, with the scaling and the head folded in."""
        dense = (params["params"][f"Dense_{i}"] for i in range(len(self.sizes) - 1))
        layers = [(np.asarray(layer["kernel"]), np.asarray(layer["bias"])) for layer in dense]
        if self.centre_inputs:
            kernel, bias = layers[0]
            layers[0] = 2 * kernel, bias - kernel.sum(axis=0)
        *hidden, (kernel, bias) = layers
        hidden = [(self.centred(kernel), self.centred(bias)) for kernel, bias in hidden]
        return [*hidden, (self.head(kernel), self.head(bias))]


def pick(values: Array, actions: Array) -> Array:
    return jnp.where(jnp.arange(values.shape[-1]) == actions[:, None], values, 0).sum(axis=-1)


def rows_at(array: Array, index: Array) -> Array:
    """`array[index]`, without the checks, which would slow a table's look-ups."""
    return jnp.asarray(array).at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def to_params(layers: list[Layer]) -> Params:
    return {"params": {f"Dense_{i}": {"kernel": k, "bias": b} for i, (k, b) in enumerate(layers)}}
