"""The settings that suit each game, and named presets, as changes to the configs' own defaults."""

import math
from typing import Any, Literal

from pgx_like import registry
from pgx_like.errors import InputError
from pgx_like.game import Game, is_scrambled

Preset = Literal["fast", "reference", "general"]

MOST_MINUTES = 8.8
"""Of `hopjax train`. With its deadline, a run then ends within 10."""
ACCELERATOR_ENVS = {"solitaire": 4096, "connect-four": 8192}
"""A DQN's, unless told, for the games that were seen to be learnt as well with so many."""

# The default solitaire run is `DQNConfig` as it stands. Priorities, a dueling head, 3-step returns
# and augmentation make it no better.
_DQN_REFERENCE: dict[str, Any] = {
    "num_envs": 1,
    "devices": 1,
    "give_up_episodes": 10_000,
    "centre_inputs": False,
    "value_unit": 1.0,
    "output_gain": 1.0,
    "steps_per_round": 1,
    "updates_per_round": 1,
    "rounds_per_chunk": 1000,
    "epsilon_start": 1.0,
    "epsilon_end": 0.01,
    "epsilon_decay": 0.995,
    "value_noise": 0.0,
    "buffer_size": 10_000,
    "batch_size": 64,
    "learning_rate": 5e-4,
    "gamma": 0.99,
    "max_grad_norm": 10.0,
    "target_period": 100,
    "elite_episodes": 0,
}

_DQN_BROAD: dict[str, Any] = {
    "num_envs": 1024,
    "centre_inputs": False,
    "round_moves": 8192,
    "updates_per_round": 32,
    "rounds_per_chunk": 16,
    "batch_size": 256,
    "buffer_size": 65_536,
    "learning_rate": 4e-3,
    "gamma": 1.0,
    "target_period": 8,
    "elite_episodes": 0,
}

_DQN_AFTERSTATES = _DQN_BROAD | {
    "num_envs": 256,
    "round_moves": 4096,
    "rounds_per_chunk": 32,
    "afterstate": True,
    "tree_backup": True,
    "reward": "win",
}

_DQN_GENERAL = _DQN_AFTERSTATES | {
    "schedule_steps": 11_000_000,
    "optimizer": "muon",
    "learning_rate": 8e-3,
    "hidden_sizes": (384, 128),
    "tie_weights": True,
    "practice": True,
    "exploring_starts": True,
    "cut_outside": (0.01, 0.998),
    "epsilon_start": 0.0,
    "epsilon_end": 0.0,
    "value_noise": 1.0,
}

_DQN_JUMPIN = _DQN_AFTERSTATES | {
    "schedule_steps": 5_000_000,
    "updates_per_round": 16,
    "hidden_sizes": (256, 128),
    "memory_slots": 2**21,
    "gamma": 0.97,
    "epsilon_start": 0.3,
    "epsilon_end": 0.3,
    "value_noise": 0.15,
    "episode_limit": 1000,
}

_DQN_JUMPIN_GENERAL = _DQN_AFTERSTATES | {
    "schedule_steps": 33_000_000,
    "round_moves": 8192,
    "batch_size": 1024,  # Muon's own work is the same for any batch
    "rounds_per_chunk": 256,  # as the greedy games after each take seconds
    "optimizer": "muon",
    "learning_rate": 0.012,
    "updates_per_round": 8,
    "hidden_sizes": (512, 192, 64),
    "tie_weights": True,
    "practice": True,
    "gamma": 0.9,
    "epsilon_start": 0.1,
    "epsilon_end": 0.1,
    "value_noise": 0.3,
    "episode_limit": 100,
}

_DQN_CONNECT_FOUR = _DQN_BROAD | {
    "schedule_steps": 1_500_000,
    "dueling": True,
    "augment": True,
    "learning_rate": 2e-3,
    "value_unit": 50.0,
    "epsilon_end": 0.1,
    "value_noise": 0.0,
    "rounds_per_chunk": 8,
}

_QTABLE_REFERENCE: dict[str, Any] = {
    "num_envs": 60,
    "give_up_episodes": 600_000,  # 10,000 times over 60 puzzles
    "reward": "inverse-length",
    "alpha": 0.5,
    "gamma": 0.5,
    "epsilon": 0.1,
    "episode_limit": 2**30,
    "steps_per_round": 256,
    "rounds_per_chunk": 16,
}

_QTABLE_CONNECT_FOUR: dict[str, Any] = {
    "give_up_episodes": 400_000,
    "alpha": 0.1,
    "alpha_boost": 2.0,
    "epsilon": 0.1,
    "share_symmetries": True,
}

_QTABLE_CONNECT_FOUR_REFERENCE: dict[str, Any] = {
    "num_envs": 512,
    "give_up_episodes": 50_000,
    "alpha": 0.6,
    "gamma": 0.8,
    "epsilon": 0.1,
    "backward_pass": False,
    "share_symmetries": True,
    "steps_per_round": 16,
    "rounds_per_chunk": 1,
}

_RECIPES: dict[tuple[str, Preset, str], dict[str, Any]] = {
    ("dqn", "reference", "solitaire"): _DQN_REFERENCE,
    ("dqn", "general", "solitaire"): _DQN_GENERAL,
    ("dqn", "fast", "jumpin"): _DQN_JUMPIN,
    ("dqn", "general", "jumpin"): _DQN_JUMPIN_GENERAL,
    ("dqn", "fast", "connect-four"): _DQN_CONNECT_FOUR,
    ("dqn", "general", "connect-four"): _DQN_CONNECT_FOUR,
    ("selfplay", "fast", "connect-four"): {"num_envs": 2048, "steps_per_round": 8},
    ("qtable", "fast", "jumpin"): {"all_positions": True},
    ("qtable", "reference", "jumpin"): _QTABLE_REFERENCE,
    ("qtable", "reference", "solitaire"): _QTABLE_REFERENCE,
    ("qtable", "fast", "connect-four"): _QTABLE_CONNECT_FOUR,
    ("qtable", "reference", "connect-four"): _QTABLE_CONNECT_FOUR_REFERENCE,
}


# A game that is not built in gets settings that assume nothing of its rewards or its length.
_NEUTRAL: dict[str, dict[str, Any]] = {
    "dqn": _DQN_BROAD
    | {
        "schedule_steps": 4_000_000,
        "dueling": True,
        "value_unit": None,
        "learning_rate": 1e-3,
        "gamma": 0.99,
        "target_period": 64,
        "epsilon_start": 1.0,
        "epsilon_end": 0.05,
        "epsilon_decay": 0.5,
        "value_noise": 0.0,
    },
    "qtable": {
        "give_up_steps": 8_000_000,
        "alpha": 0.01,
        "alpha_boost": 2.0,
        "gamma": 0.99,
        "epsilon": 0.2,
        "table_rows": 2,
    },
}


def defaults(learner: str, name: str, game: Game | None = None) -> dict[str, Any]:
    """For the game of this name. Where it is not built in, the `game` itself can tell more."""
    if name in registry.BUILT_IN:
        return _RECIPES.get((learner, "fast", name), {})
    neutral = _NEUTRAL.get(learner, {})
    if game is None:
        return neutral
    is_puzzle = game.num_players == 1 and game.deterministic and game.has_goal
    if learner == "dqn" and is_puzzle and game.has_fixed_starts:
        return neutral | {"schedule_steps": None, "give_up_steps": 8_000_000, "rounds_per_chunk": 4}
    if learner == "dqn" and game.num_players == 2:
        return neutral | {"schedule_steps": 1_500_000, "epsilon_end": 0.2, "rounds_per_chunk": 8}
    if learner == "dqn" and not game.has_goal:
        return neutral | {"num_envs": 256, "td_lambda": 0.7, "centre_layers": True}
    if learner == "qtable":
        neutral = neutral | {"episode_limit": game.time_limit}
        is_certain = game.deterministic and game.has_perfect_information
        if game.num_players == 1 and is_certain:  # there is no noise to average out
            neutral |= {"alpha": 1.0, "alpha_boost": 0.0, "gamma": 1.0 if game.only_costs else 0.99}
    return neutral


def for_afterstates(game: Game, by_wins: bool) -> dict[str, Any]:
    """For any game of one player with no chance and nothing hidden. It learns `by_wins` alone, or
    else by the game's rewards."""
    recipe = _DQN_JUMPIN | {
        "optimizer": "muon",
        "learning_rate": 8e-3,
        "batch_size": 1024,  # Muon's own work is the same for any batch
        "updates_per_round": 4,
        "episode_limit": None,
        "dueling": False,
        "td_lambda": None,
        "practice": is_scrambled(game),
    }
    if not game.has_fixed_starts:  # few positions would be met again
        recipe["memory_slots"] = 0
    if by_wins:
        return recipe
    exploring = {"epsilon_start": 0.1, "epsilon_end": 0.1, "value_noise": 0.0}
    return recipe | exploring | {"reward": "game", "gamma": 0.99, "value_unit": None}


def for_scrambles(game: Game) -> dict[str, Any]:
    """More to see and more to choose from take a wider network, and a longer run."""
    size = math.prod(game.observation_shape) * math.log(max(game.num_actions - 1, 2))
    width = 64 * min(max(round(size / 64), 4), 12)
    return {
        "scrambles": True,
        "schedule_steps": 60_000_000,
        "minutes": 4.2 if width < 448 else MOST_MINUTES,
        "num_envs": 1024,
        "round_moves": 16_384,
        "updates_per_round": 4 if width < 448 else 2,
        "rounds_per_chunk": 128,
        "hidden_sizes": (width, *((128, 128) if width < 448 else (256,))),
        "dueling": False,
        "optimizer": "muon",
        "learning_rate": 0.015,
    }


def preset(kind: Any, name: Preset, game: str, puzzles: Any = None) -> dict[str, Any]:
    """The preset's value for every setting on which the game's presets differ."""
    if (kind.learner, name, game) == ("dqn", "general", "jumpin") and puzzles is not None:
        name = "fast"  # which learns those puzzles
    if name != "fast" and (kind.learner, name, game) not in _RECIPES:
        raise InputError(f"train-{kind.learner} has no preset {name} for {game}")
    recipes = (r for (learner, _, g), r in _RECIPES.items() if (learner, g) == (kind.learner, game))
    plain = {setting: getattr(kind, setting) for recipe in recipes for setting in recipe}
    return plain | _RECIPES.get((kind.learner, name, game), {})


def learns_one_line(config: Any) -> bool:
    return (config.learner, config.game) == ("dqn", "solitaire") and not config.practice


def export_format(config: Any, has_page: bool = True) -> str | None:
    """One to suggest for a run."""
    if has_page and not learns_one_line(config):
        return "html"
    return None if config.learner == "qtable" else "torch"
