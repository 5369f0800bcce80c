"""Q-networks, and the one that a config asks for."""

import math
from itertools import pairwise

import jax
from flax import linen as nn

from pgx_like.core import position_shapes
from pgx_like.errors import InputError
from pgx_like.game import Game
from train.configs.dqn import DQNConfig
from train.networks.afterstate import Afterstate
from train.networks.conv import SIDE, ConvNet
from train.networks.custom import Custom
from train.networks.dense import MLP, QNetwork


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
    return Afterstate(mlp, config.tie_weights, adds_reward) if config.afterstate else mlp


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
