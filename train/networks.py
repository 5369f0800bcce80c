"""Q-networks."""

import math
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from jax import lax

from pgx_like.errors import InputError
from pgx_like.game import Array, Game, Position
from train import symmetry
from train.devices import Footprint
from train.dqn_config import DQNConfig

Params: TypeAlias = Any
Layer: TypeAlias = tuple[np.ndarray, np.ndarray]
"""A kernel float32[inputs, outputs] and a bias float32[outputs]."""
BLOCK = 512
"""Moves that an `Afterstate` values at once."""


class _AllAtOnce:
    """A network with an output for each action."""

    def q_values(self, game: Game, params: Params, positions: Position) -> Array:
        raise NotImplementedError

    @nn.nowrap
    def q_value(self, game: Game, params: Params, positions: Position, actions: Array) -> Array:
        """float32[batch], for one action on each board."""
        return pick(self.q_values(game, params, positions), actions)


class MLP(_AllAtOnce, nn.Module):
    """Dense layers with ReLU between them: from observations to Q-values."""

    sizes: tuple[int, ...]
    """Inputs, each hidden layer's width, then actions."""
    centre_inputs: bool = False
    """Map observations from 0..1 to -1..1."""
    value_unit: float = 1.0
    """The reward that an output of 1 stands for."""
    dueling: bool = False
    """One more output is the position's value, and the others are each move's advantage."""

    @nn.compact
    def __call__(self, observation: Array) -> Array:
        x = observation.reshape(len(observation), -1).astype(np.float32)
        x = 2 * x - 1 if self.centre_inputs else x
        for width in self.sizes[1:-1]:
            x = nn.relu(nn.Dense(width)(x))
        return self.head(nn.Dense(self.sizes[-1] + self.dueling)(x))

    @nn.nowrap
    def head(self, outputs: Array) -> Array:
        """It is linear, so an export folds it into the last layer."""
        if self.dueling:
            advantages, value = outputs[..., :-1], outputs[..., -1:]
            outputs = value + advantages - advantages.mean(axis=-1, keepdims=True)
        return outputs * self.value_unit

    @nn.nowrap
    def q_values(self, game: Game, params: Params, positions: Position) -> Array:
        return self.apply(params, jax.vmap(game.observe)(positions))

    @nn.nowrap
    def initial_params(self, game: Game, seed: int, output_gain: float = 1.0) -> Params:
        """Uniform within ±1/√inputs, as PyTorch draws them. NumPy needs no compiling."""
        generator = np.random.default_rng(seed)
        layers = []
        widths = (*self.sizes[:-1], self.sizes[-1] + self.dueling)
        for i, (inputs, outputs) in enumerate(pairwise(widths), start=2):
            bound = (output_gain if i == len(self.sizes) else 1) * inputs**-0.5
            drawn = generator.uniform(-bound, bound, (inputs + 1, outputs)).astype(np.float32)
            layers.append((drawn[:-1], drawn[-1]))
        return to_params(layers)

    @nn.nowrap
    def plain_layers(self, params: Params) -> list[Layer]:
        """The same function as bare layers, with the scaling and the head folded in."""
        dense = (params["params"][f"Dense_{i}"] for i in range(len(self.sizes) - 1))
        layers = [(np.asarray(layer["kernel"]), np.asarray(layer["bias"])) for layer in dense]
        if self.centre_inputs:
            kernel, bias = layers[0]
            layers[0] = 2 * kernel, bias - kernel.sum(axis=0)
        kernel, bias = layers[-1]
        layers[-1] = self.head(kernel), self.head(bias)
        return layers


@dataclass(frozen=True)
class Afterstate:
    """A move's Q-value is one output of an MLP, for the observation as the move leaves it.

    All the moves that lead to one position then share what is learnt of it.
    """

    mlp: MLP
    tied: bool = False
    """The weights are shared so that all turns and mirror images have the same value."""

    def q_value(self, game: Game, params: Params, positions: Position, actions: Array) -> Array:
        return self._after(
            game, self.untie(game, params), jax.vmap(game.observe)(positions), actions
        )

    def q_values(self, game: Game, params: Params, positions: Position) -> Array:
        """Only the legal moves are valued, a block at a time. The others are 0."""
        legal = jax.vmap(game.legal_action_mask)(positions)
        observations, (boards, actions) = jax.vmap(game.observe)(positions), legal.shape
        params = self.untie(game, params)
        size, nowhere = min(max(boards, 8), BLOCK), legal.size
        # List the legal moves, each as board × actions + action, with no gaps between them.
        ranks = jnp.cumsum(legal, axis=1, dtype=jnp.int32)
        ends = jnp.cumsum(ranks[:, -1])
        places = jnp.where(legal, ranks - 1 + (ends - ranks[:, -1])[:, None], nowhere + size)
        listed = jnp.full(nowhere + size, nowhere, jnp.int32)
        listed = listed.at[places.ravel()].set(jnp.arange(nowhere, dtype=jnp.int32), mode="drop")

        def add_block(i: Array, values: Array) -> Array:
            moves = lax.dynamic_slice_in_dim(listed, i * size, size)
            found = self._after(game, params, observations[moves // actions], moves % actions)
            return values.at[moves].set(found, mode="drop")

        blocks = (ends[-1] + size - 1) // size
        values = lax.fori_loop(np.int32(0), blocks, add_block, jnp.zeros(nowhere, jnp.float32))
        return values.reshape(legal.shape)

    def initial_params(self, game: Game, seed: int, output_gain: float = 1.0) -> Params:
        params = self.mlp.initial_params(game, seed, output_gain)
        if not self.tied:
            return params
        return jax.tree.map(lambda x, at: x.ravel()[: at.max() + 1], params, self._places(game))

    def untie(self, game: Game, params: Params) -> Params:
        """The parameters of `mlp`."""
        if not self.tied:
            return params
        return jax.tree.map(lambda free, at: free[at], params, self._places(game))

    def _places(self, game: Game) -> Params:
        return to_params(symmetry.tied_places(game.rules, self.mlp.sizes))

    def _after(self, game: Game, params: Params, observations: Array, actions: Array) -> Array:
        effects = jnp.asarray(game.action_effects)
        values: Array = self.mlp.apply(params, observations + effects[actions])
        return values[:, 0]


@dataclass(frozen=True)
class Custom(_AllAtOnce):
    """A user's Flax module, from a batch of float32 observations to Q-values."""

    module: nn.Module

    def q_values(self, game: Game, params: Params, positions: Position) -> Array:
        observations = jax.vmap(game.observe)(positions).astype(np.float32)
        return self.module.apply(params, observations)

    def initial_params(self, game: Game, seed: int, output_gain: float = 1.0) -> Params:
        return jax.device_get(self.module.init(jax.random.key(seed), _two_boards(game)))

    def check(self, game: Game) -> None:
        run = partial(self.module.init_with_output, jax.random.key(0))
        values, variables = jax.eval_shape(run, _two_boards(game))
        if values.shape != (2, game.num_actions):
            raise InputError(
                f"the network must give {game.num_actions} values for each board, but for two "
                f"boards it gives {values.shape}"
            )
        if others := variables.keys() - {"params"}:
            raise InputError(f"the network may have only params, and no {', '.join(others)}")


def _two_boards(game: Game) -> np.ndarray:
    return np.zeros((2, *game.observation_shape), np.float32)


Trainable: TypeAlias = MLP | Afterstate | Custom


def build(config: DQNConfig, game: Game, module: nn.Module | None) -> Trainable:
    if module is not None:
        Custom(module).check(game)
        return Custom(module)
    if config.afterstate and game.action_effects is None:
        raise InputError("--afterstate needs a game where a move always has the same effect")
    outputs = 1 if config.afterstate else game.num_actions
    sizes = (math.prod(game.observation_shape), *config.hidden_sizes, outputs)
    mlp = MLP(sizes, config.centre_inputs, config.output_unit, config.dueling)
    images = len(game.action_permutations)
    if config.tie_weights and any(width % images for width in config.hidden_sizes):
        raise InputError(f"with --tie-weights, each hidden size must be a multiple of {images}")
    return Afterstate(mlp, config.tie_weights) if config.afterstate else mlp


def footprint(config: DQNConfig, game: Game, boards: int) -> Footprint:
    """The weights, the target's and Adam's; and the activations of so many boards."""
    sizes = math.prod(game.observation_shape), *config.hidden_sizes, game.num_actions
    weights = sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))
    return Footprint(4 * 4 * weights, 4 * sum(sizes) * boards)


def pick(values: Array, actions: Array) -> Array:
    return jnp.where(jnp.arange(values.shape[-1]) == actions[:, None], values, 0).sum(axis=-1)


def to_params(layers: list[Layer]) -> Params:
    return {"params": {f"Dense_{i}": {"kernel": k, "bias": b} for i, (k, b) in enumerate(layers)}}
