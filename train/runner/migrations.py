"""Reading run folders of earlier formats. Nothing is rewritten until a run is resumed."""

import re
from typing import Any

from pgx_like import GameOptions
from pgx_like.game import Game

FORMAT_VERSION = 3

_OFF_UNLESS_STORED: dict[str, dict[str, Any]] = {
    "qtable": {"all_positions": False},
    "dqn": {
        "tree_backup": False,
        "memory_slots": 0,
        "td_lambda": None,
        "centre_layers": False,
        "optimizer": "adam",
    },
}
"""Settings that a game now has by default, and that an older run never had."""
_PLACES_SINCE_1 = {
    "boards": "env_state",
    "memory.replay.moves": "replay.transitions",
    "memory.replay": "replay",
    "memory.elite": "best_episodes",
    "memory.priorities": "priorities",
    "rates": "hyperparams",
}
_FIELDS_SINCE_1 = {"ended": "done", "length": "episode_length", "earned": "episode_return"}


def upgrade_config(record: dict[str, Any], game: Game | None) -> dict[str, Any]:
    """Format 1 named a built-in game even where it trained on a user's, and gave that game the
    built-in ones' opponent, rewards and goal. Before format 3, a table's rows were of whole
    positions in every game."""
    record = record | {"config": _OFF_UNLESS_STORED.get(record["learner"], {}) | record["config"]}
    if record["format_version"] < 3 and record["learner"] == "qtable":
        record["config"]["sees_hidden"] = True
    if record["config"].get("approximator") == "tuples":
        record["config"].setdefault("policy", False)
    if record["format_version"] > 1:
        return record
    own, config = record.get("own") or {}, record["config"] | {"give_up_steps": None}
    if "game" in own:
        config |= vars(GameOptions(game=f"FILE.py:{own['game']}"))
    if "game" in own and game is not None:
        is_puzzle = game.deterministic and game.num_players == 1
        config |= {"fixed_starts": is_puzzle, "goal": "win" if is_puzzle else "return"}
        if game.num_players == 2:
            config |= {"opponent": config["opponent"] or "mcts:40", "payoffs": (50, -10, -50, -1)}
            config |= {"seat": config["seat"] or "second"}
    return record | {"config": config, "own_network": own.get("network")}


def upgrade_arrays(arrays: dict[str, Any], version: int) -> dict[str, Any]:
    """Format 1 had other names for the parts of a learner's state. Where format 2 kept targets in
    replay, it called them rewards."""
    if version == 2 and (rewards := arrays.get("latest.replay.transitions.reward")) is not None:
        return arrays | {"latest.replay.transitions.target": rewards}
    if version > 1:
        return arrays

    def rename(found: re.Match[str]) -> str:
        field = found[2] and "." + _FIELDS_SINCE_1.get(found[2], found[2])
        return f"latest.{_PLACES_SINCE_1[found[1]]}{field or ''}"

    places = "|".join(map(re.escape, _PLACES_SINCE_1))
    return {re.sub(rf"^latest\.({places})(?:\.(\w+)|$)", rename, k): x for k, x in arrays.items()}
