"""A small convolutional Q-network, for observations that are grids."""

from dataclasses import dataclass
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn

from pgx_like.game import Array, Game, Position
from train.networks.base import LAYERS, Params, Portable
from train.networks.dense import MLP, QNetwork

SIDE = 3
WORDS = (
    "The observation as `grid` [rows, columns, planes], with its planes moved first; 3x3 "
    "convolutions with these `conv_channels`, padding 1 and ReLU; flattened; then "
)


@dataclass(frozen=True)
class ConvNet(QNetwork):
    """3×3 convolutions that keep the grid's size, each with ReLU, and then an MLP."""

    grid: tuple[int, int, int]
    """Rows, columns and planes."""
    channels: tuple[int, ...]
    mlp: MLP

    def initial_params(self, game: Game, seed: int) -> Params:
        generator, layers = np.random.default_rng([seed, 1]), []
        for inputs, outputs in pairwise((self.grid[2], *self.channels)):
            bound = (6 / (SIDE * SIDE * inputs)) ** 0.5  # He's, for ReLU
            kernel = generator.uniform(-bound, bound, (SIDE, SIDE, inputs, outputs))
            layers.append({"kernel": np.float32(kernel), "bias": np.zeros(outputs, np.float32)})
        return {"convolutions": layers, "mlp": self.mlp.initial_params(game, seed)}

    def scores(self, game: Game, params: Params, positions: Position) -> Array:
        x = jax.vmap(game.observe)(positions).reshape(-1, *self.grid).astype(np.float32)
        for layer in params["convolutions"]:
            x = nn.relu(_convolve(x, layer["kernel"]) + layer["bias"])
        return self.mlp.apply(params["mlp"], x)

    def portable(self, game: Game, params: Params) -> Portable:
        (kernel, bias), *later = self.mlp.plain_layers(params["mlp"])
        # Flax flattens cell by cell, and the others plane by plane.
        kernel = (
            kernel.reshape(-1, self.channels[-1], len(bias)).swapaxes(0, 1).reshape(kernel.shape)
        )
        found = ((x["kernel"].transpose(3, 2, 0, 1), x["bias"]) for x in params["convolutions"])
        card = {"network": WORDS + LAYERS, "grid": [*self.grid], "conv_channels": [*self.channels]}
        return Portable([(kernel, bias), *later], card, convolutions=tuple(found))


def _convolve(x: Array, kernel: Array) -> Array:
    """`nn.Conv` as one matrix product (im2col), whose gradient is far faster on a CPU."""
    _, rows, columns, _ = x.shape
    padded = jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
    shifted = [padded[:, i : i + rows, j : j + columns] for i, j in np.ndindex(SIDE, SIDE)]
    patches = jnp.concatenate(shifted, axis=-1)
    outputs = patches.reshape(-1, patches.shape[-1]) @ kernel.reshape(patches.shape[-1], -1)
    return outputs.reshape(*x.shape[:-1], -1)
