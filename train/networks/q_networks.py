"""Q-networks, the one that a config asks for, and what its outputs mean."""

import math
from itertools import pairwise
from typing import Any

import chex
import jax
import jax.numpy as jnp
import optax
from flax import linen as nn

from pgx_like.core import position_shapes
from pgx_like.errors import InputError
from pgx_like.game import Array, Game
from train.configs.dqn import DQNConfig
from train.networks.conv import SIDE, ConvNet
from train.networks.custom import Custom
from train.networks.dense import MLP, QNetwork
from train.networks.values import DenseValue

LOSSES = {"game": optax.huber_loss, "win": optax.sigmoid_binary_cross_entropy}


def build(config: DQNConfig, game: Game, module: nn.Module | None) -> QNetwork:
    if module is not None:
        Custom(module).check(game)
        return Custom(module)
    widths = (*_widths(config, game)[len(config.conv_channels) : -1],)
    mlp = MLP(
        (*widths, 1 if config.afterstate else game.num_actions),
        config.centre_inputs and not config.conv_channels,
        config.output_unit,
        config.dueling,
        config.output_gain,
        config.centre_layers,
    )
    if config.conv_channels:
        return ConvNet(_grid(game), config.conv_channels, mlp)
    adds_reward = config.pays_by_move(game)
    return DenseValue(mlp, 1, config.tie_weights, adds_reward) if config.afterstate else mlp


def as_paid(config: DQNConfig, game: Game, transitions: Any) -> Any:
    """Transitions along two axes, with the reward that the network learns."""
    if config.reward == "game":
        return transitions
    won = jax.vmap(jax.vmap(game.outcome))(transitions.next_position).won
    return transitions._replace(reward=won.astype(jnp.float32))


def from_output(config: DQNConfig, output: Array) -> Array:
    """A Q-value. Where only a win pays, the network gives log-odds."""
    return jax.nn.sigmoid(output) if config.reward == "win" else output


def to_output(config: DQNConfig, q: Array) -> Array:
    return jax.scipy.special.logit(q).clip(-30, 30) if config.reward == "win" else q


def losses(config: DQNConfig, outputs: Array, target: Array) -> tuple[Array, dict[str, Array]]:
    """Each move's, which does not depend on the rewards' scale; and metrics."""
    chex.assert_equal_shape([outputs, target])
    unit = config.output_unit
    q = from_output(config, outputs / unit)
    metrics = {"mean_q": unit * q.mean(), "td_errors": q - target / unit}
    return LOSSES[config.reward](outputs / unit, target / unit), metrics


def count(config: DQNConfig, game: Game) -> tuple[int, int]:
    """About how many weights the network has, and how many activations for one board."""
    widths, convolutions = _widths(config, game), len(config.conv_channels)
    weights = sum((inputs + 1) * outputs for inputs, outputs in pairwise(widths[convolutions:]))
    if convolutions:
        channels = pairwise((_grid(game)[2], *config.conv_channels))
        weights += sum(SIDE**2 * inputs * outputs for inputs, outputs in channels)
    return weights, sum(widths)


def _widths(config: DQNConfig, game: Game) -> tuple[int, ...]:
    """The numbers for one board, from the input through each layer to the Q-values."""
    planes = (math.prod(_grid(game)[:2]) * channels for channels in config.conv_channels)
    inputs = math.prod(game.observation_shape)
    if config.afterstate and (game.action_effects is None or config.pays_by_move(game)):
        inputs = jax.eval_shape(game.features, position_shapes(game)).size
    return inputs, *planes, *config.hidden_sizes, game.num_actions


def _grid(game: Game) -> tuple[int, int, int]:
    if len(game.observation_shape) not in (2, 3):
        raise InputError(
            "`conv_channels` needs an observation of [rows, columns] or [rows, columns, planes], "
            f"and this game's is {list(game.observation_shape)}"
        )
    rows, columns, *planes = game.observation_shape
    return rows, columns, math.prod(planes)
