"""Fitting the settings of `train-dqn` to a game and to the devices, whichever learner has them."""

import math
from typing import Any

import jax
import numpy as np

from pgx_like import backend
from pgx_like.game import Game
from train.configs import sizes
from train.configs.dqn import DQNConfig
from train.data import arena, replay, rollout
from train.networks import q_networks
from train.networks.legal_moves import ACCELERATOR_BLOCK
from train.runner.devices import Footprint, Layout


def complete(config: DQNConfig, game: Game) -> DQNConfig:
    """Without a `value_unit`, it is the power of two nearest to random play's Q-values."""
    config = sizes.for_accelerator(config) if backend.is_accelerator() else config
    config = sizes.fit_chunks(config)
    if config.value_unit is not None:
        return config
    games = jax.device_get(arena.play_randomly(game, 64).metrics)
    length = games["mean_steps"].mean()
    # In a game that is played for its score, a good player lasts far longer than a random one.
    longest = length if game.has_goal else game.time_limit
    reach = min(longest, 1 / max(1 - config.gamma, 1e-9)) / length
    typical = reach * np.sqrt(np.mean(np.float64(games["mean_return"]) ** 2))
    return config.fitted({"value_unit": 2.0 ** round(math.log2(typical or 1))}, kept=None)


def choose_layout(learner: Any) -> Layout:
    config = learner.config
    work, per_env = (config.num_envs, config.batch_size), ("replay.transitions", "priorities")
    return Layout.choose(*work, config.devices, ("env_state", *per_env), config.cpu_devices)


def params_size(learner: Any) -> int:
    return 4 * q_networks.count(learner.config, learner.game)[0]


def footprint(config: DQNConfig, game: Game, buffer_size: int, horizon: int = 1) -> Footprint:
    """The weights, the target's and Adam's, and replay; then activations, and the batches, whose
    moves are each read on for `horizon` more."""
    weights, activations = q_networks.count(config, game)
    board = _bytes(rollout.empty_env_state(game, 1))
    move = _bytes(rollout.empty_transitions(game, 1, 1))
    columns = replay.capacity(buffer_size, config.num_envs, config.round_length)
    drawn = config.round_updates * config.batch_size * (horizon + config.return_steps + 4)
    boards = config.num_envs
    if config.afterstate and backend.is_accelerator():
        boards = min(boards * game.num_actions, ACCELERATOR_BLOCK)
    return Footprint(
        16 * weights + 8 * config.memory_slots + config.num_envs * (board + columns * (move + 4)),
        4 * activations * (boards + 4 * config.batch_size) + drawn * move,
    )


def _bytes(tree: Any) -> int:
    return sum(x.nbytes for x in jax.tree.leaves(tree))
