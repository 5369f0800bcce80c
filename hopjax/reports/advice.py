"""Whether a run has learnt its game, and if it has more to learn, what to try."""

import math
from typing import NamedTuple

import jax
import numpy as np

from hopjax.games import game_flag
from hopjax.terminal.formatting import resume_command
from pgx_like.game import Game
from pgx_like.registry import is_users
from pgx_like.shell import quote
from train.configs.base import RunConfig
from train.data import arena
from train.runner import saved
from train.runner.events import read_scalars
from train.runner.result import Result

RANDOM_GAMES = 256
MASTERED = 0.95
"""A policy that wins so often needs no advice."""
LONGER, TABLE_STEPS = 4, 50_000_000


class Advice(NamedTuple):
    has_learnt: bool
    lines: list[str]


def advise(result: Result, config: RunConfig, rules: Game, by_beam: float | None = None) -> Advice:
    """`by_beam` is the share that a beam won, of an agent that has learnt to guide one."""
    if config.unscrambles:
        longer = ["It has more to learn. To train it for longer:", f"  {_longer(result, config)}"]
        return Advice(by_beam != 0, longer * (by_beam is not None and by_beam < 0.75))
    wins = result.greedy.get("win_rate")
    is_puzzle = rules.num_players == 1 and wins is not None and not config.is_self_play
    if result.settled or (wins or 0) >= MASTERED:
        return Advice(True, [])
    if result.goal == "win" and not wins:
        has_learnt, finding = False, "It has not learnt this game: it never wins."
    elif result.goal != "win" and not _beats_random_play(result, config, rules):
        has_learnt, finding = False, "It has not learnt this game: random play does about as well."
    elif not config.is_self_play and _is_rising(result):
        has_learnt, finding = True, "It was still improving when it stopped."
    elif is_puzzle and (wins or 0) < 0.5:
        has_learnt, finding = (
            True,
            "It has learnt only a part of this game: it fails more than it wins.",
        )
    else:
        return Advice(True, [])
    lines = [f"{finding} To train it for longer:", f"  {_longer(result, config)}"]
    if is_puzzle and not wins and is_users(config.game):
        lines.append("It learns only from wins that it meets. If moves can be undone, define")
        lines.append("goal and is_reversible. Or have start also give positions near the goal.")
        if config.learner != "qtable":
            lines[-1] += " Or, if the puzzle has under a million positions, try a table:"
            lines.append(
                f"  hopjax train-qtable{game_flag(config.game)} --total-steps {TABLE_STEPS}"
            )
    return Advice(has_learnt, lines)


def _beats_random_play(result: Result, config: RunConfig, rules: Game) -> bool:
    """By two standard errors of the mean return."""
    found = result.greedy
    if config.is_self_play and rules.num_players == 2:  # its games paid 1, 0 or -1
        variance = found["win_rate"] + found["loss_rate"] - found["mean_return"] ** 2
        return bool(found["mean_return"] > 2 * math.sqrt(max(variance, 0) / found["games"]))
    own = rules if is_users(config.game) else None
    game = saved.task_of(config, rules, result.run_dir, own).game
    returns = np.float64(jax.device_get(arena.play_randomly(game, RANDOM_GAMES).returns))
    shares = 1 / RANDOM_GAMES + (0 if result.lines else 1 / found["games"])
    return bool(found["mean_return"] > returns.mean() + 2 * returns.std() * math.sqrt(shares))


def _is_rising(result: Result) -> bool:
    """Whether its greedy curve's last quarter is above the one before, by more than noise and by
    a tenth of all that it has gained."""
    tag = "greedy/win_rate" if result.goal == "win" else "greedy/mean_return"
    curve = np.array(list(read_scalars(result.run_dir).get(tag, {}).values()))
    if not (quarter := len(curve) // 4):
        return False
    last, before = curve[-quarter:].mean(), curve[-2 * quarter : -quarter].mean()
    noise = np.diff(curve[-2 * quarter - 1 :]).std() / math.sqrt(quarter)
    return bool(last - before > max(2 * noise, abs(last - curve[0]) / 10))


def _longer(result: Result, config: RunConfig) -> str:
    """A schedule's learning rate has fallen, so it is better begun again."""
    if not getattr(config, "schedule_steps", None) and not config.is_self_play:
        return f"{resume_command(config, result.run_dir)} --total-steps {LONGER * result.steps}"
    return (
        f"hopjax train-{config.learner}{game_flag(config.game)} --start-from "
        f"{quote(result.run_dir)} --schedule-steps {LONGER * result.steps}"
    )
