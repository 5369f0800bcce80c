"""Named recipes. This is the only file among the learners that may name a game."""

from typing import Any, Literal, TypeAlias

from pgx_like.errors import InputError
from train.config import MAX_SIZE, RunConfig
from train.dqn_config import DQNConfig
from train.qtable_config import QTableConfig

Preset: TypeAlias = Literal["fast", "reference", "general"]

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

_DQN_GENERAL = _DQN_BROAD | {
    "schedule_steps": 10_000_000,
    "hidden_sizes": (384, 128),
    "afterstate": True,
    "tie_weights": True,
    "reward": "win",
    "practice": True,
    "return_steps": 3,
    "epsilon_start": 0.0,
    "epsilon_end": 0.0,
    "value_noise": 5.0,
}

_DQN_JUMPIN = _DQN_BROAD | {
    "schedule_steps": 8_000_000,
    "hidden_sizes": (256, 128),
    "dueling": True,
    "reward": "win",
    "gamma": 0.9,
    "epsilon_start": 0.4,
    "epsilon_end": 0.4,
    "priority_exponent": 0.6,
    "value_noise": 1.0,
    "episode_limit": 1000,
    "buffer_size": 262_144,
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
    "episode_limit": MAX_SIZE,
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
    ("dqn", "general", "jumpin"): _DQN_JUMPIN,
    ("dqn", "fast", "connect-four"): _DQN_CONNECT_FOUR,
    ("dqn", "general", "connect-four"): _DQN_CONNECT_FOUR,
    ("qtable", "reference", "jumpin"): _QTABLE_REFERENCE,
    ("qtable", "reference", "solitaire"): _QTABLE_REFERENCE,
    ("qtable", "fast", "connect-four"): _QTABLE_CONNECT_FOUR,
    ("qtable", "reference", "connect-four"): _QTABLE_CONNECT_FOUR_REFERENCE,
}


def changes(learner: str, preset: Preset, game: str) -> dict[str, Any]:
    """How a preset differs from the defaults that the config's class shows."""
    if preset != "fast" and (learner, preset, game) not in _RECIPES:
        raise InputError(f"train-{learner} has no preset {preset} for {game}")
    return _RECIPES.get((learner, preset, game), {})


def settings(kind: Any, preset: Preset, game: str) -> dict[str, Any]:
    """The preset's value for every setting on which the game's presets differ."""
    recipes = (r for (learner, _, g), r in _RECIPES.items() if (learner, g) == (kind.learner, game))
    plain = {name: getattr(kind, name) for recipe in recipes for name in recipe}
    return plain | changes(kind.learner, preset, game)


def learns_one_line(config: RunConfig) -> bool:
    return isinstance(config, DQNConfig) and config.game == "solitaire" and not config.practice


def dqn(preset: Preset, **changed: Any) -> DQNConfig:
    """A preset's config, with any of its settings changed."""
    return _config(DQNConfig, preset, changed)


def qtable(preset: Preset, **changed: Any) -> QTableConfig:
    return _config(QTableConfig, preset, changed)


def _config(kind: Any, preset: Preset, changed: dict[str, Any]) -> Any:
    recipe = settings(kind, preset, changed.get("game", kind.game))
    kept = {name: value for name, value in recipe.items() if name not in changed}
    return kind(**kept, **changed, from_preset=kept.items())
