"""How often an agent wins at Pig against perfect play, worked out exactly.

hopjax train --game benchmarks/more_games.py:Pig --minutes 2 --run-dir RUN
python benchmarks/pig.py RUN
"""

from pathlib import Path
from typing import Any

import numpy as np
import tyro
from more_games import Pig

import hopjax


def solve(goal: int, holds: list[np.ndarray | None]) -> tuple[np.ndarray, np.ndarray]:
    """By value iteration, for two players who each hold where they are told, or else where it is
    best: [player, own score, other's, turn's total], the chance to win and whether to hold."""
    wins, chosen = np.ones((2, goal, goal, goal + 6)), np.zeros((2, goal, goal, goal), bool)
    own = np.arange(goal)[:, None]
    while True:
        before = wins[..., 0].copy()
        for player, told in enumerate(holds):
            passed = 1 - wins[1 - player, :, :, 0].T
            for turn in reversed(range(goal)):
                roll = (passed + wins[player, :, :, turn + 2 : turn + 7].sum(axis=2)) / 6
                hold = passed.take(own[:, 0] + turn, axis=0, mode="clip")
                does = chosen[player, :, :, turn] = hold > roll if told is None else told[..., turn]
                wins[player, :, :, turn] = np.where(
                    own + turn >= goal, 1, np.where(does, hold, roll)
                )
        if abs(wins[..., 0] - before).max() < 1e-7:
            return wins, chosen


def against_perfect(policy: Any, search: int = 0) -> tuple[float, float]:
    """As first player: the policy's chance, and a perfect player's."""
    goal = policy.game.rules.goal_score
    best, perfect = solve(goal, [None, None])
    positions = np.int32(np.indices((goal, goal, goal, 1)).reshape(4, -1).T)
    is_open, holds = positions[:, 0] + positions[:, 2] < goal, np.zeros(goal**3, bool)
    holds[is_open] = policy.best_actions(positions[is_open], search) == 1
    return solve(goal, [holds.reshape(perfect[0].shape), perfect[1]])[0][0, 0, 0, 0], best[
        0, 0, 0, 0
    ]


def main(runs: list[Path], /, search: int = 0) -> None:
    for run in runs:
        own, best = against_perfect(hopjax.load(run, game=Pig()), search)
        print(f"{run} wins {own:.2%} as first player, where perfect play wins {best:.2%}")


if __name__ == "__main__":
    tyro.cli(main)
