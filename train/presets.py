"""Named recipes, as configs. `train.configs.recipes` has their values."""

from typing import Any

from train.configs import recipes
from train.configs.dqn import DQNConfig
from train.configs.qtable import QTableConfig
from train.configs.recipes import Preset


def dqn(preset: Preset, **changed: Any) -> DQNConfig:
    """A preset's config, with any of its settings changed."""
    return _config(DQNConfig, preset, changed)


def qtable(preset: Preset, **changed: Any) -> QTableConfig:
    return _config(QTableConfig, preset, changed)


def _config(kind: Any, preset: Preset, changed: dict[str, Any]) -> Any:
    problem = changed.get("game", kind.game), changed.get("puzzles")
    recipe = {} if preset == "fast" else recipes.preset(kind, preset, *problem)
    return kind.merged(("preset", recipe), ("user", changed))
