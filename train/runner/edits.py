"""Noticing that a user's game was edited after a run was trained on it."""

from pathlib import Path
from typing import Any

import jax

from pgx_like.errors import InputError
from pgx_like.fingerprint import has_changed
from pgx_like.game import Game, is_ours
from train.data import arena
from train.runner import run_folder


def has_other_rules(config_file: Path, game: Game | None) -> bool:
    """By the run's fingerprint. A run of a built-in game, or of an old format, has none."""
    stored = None if game is None else run_folder.read_fingerprint(config_file)
    return game is not None and stored is not None and has_changed(game, stored)


def undo_lines(game: Game, result: dict[str, Any]) -> bool:
    """Whether the games that a run has on record now end otherwise. Random games may never reach a
    puzzle's goal, so a fingerprint can miss a change there."""
    lines = result.get("lines")
    if is_ours(game.rules) or not lines or not game.has_goal or len(lines) != len(game.start_names):
        return False
    if max(map(len, lines)) > game.horizon:
        return True
    games = arena.play_lines(game, jax.device_get(game.starts), lines)
    return (games.lines(), games.metrics["win_rate"].tolist()) != (lines, result["wins"])


def refusal_to_resume(folder: Path) -> InputError:
    return InputError(
        f"the game's rules have changed since {folder} was trained, so it cannot be resumed. "
        f"Undo the edit, or begin a new run with `start_from` {folder}"
    )
