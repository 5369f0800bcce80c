"""The Connect Four Q-table, whole process: both presets, and a run against perfect."""

import json
import tempfile
from pathlib import Path

import numpy as np
import tyro
from processes import hopjax

from hopjax import load
from pgx_like.solvers.perfect import column_scores
from train.search.policy import Policy

REFERENCE_EPISODES_A_SECOND = 7.4
RUNS = {
    "reference": "--preset reference",
    "default": "",
    "against perfect": "--opponent perfect --epsilon 0 --episodes 20000000",
}


def positions_lost_to_perfect(policy: Policy) -> int:
    """Follows every move that the perfect player could draw, and counts the games that it wins."""
    game = policy.game.rules
    keys, lost = np.zeros(1, np.uint32), 0
    for ply in range(game.time_limit):
        positions = game.from_keys(keys)
        if ply % 2 == policy.game.seat:
            after = game.apply(positions, np.asarray(policy.choose(game, positions, None).action))
        else:
            scores = np.asarray(column_scores(game, positions))
            boards, columns = np.nonzero(scores == scores.max(axis=1, keepdims=True))
            after = game.apply(game.from_keys(keys[boards]), columns)
            lost += int(game.outcome(after).won.sum())
        keys = np.unique((after.mover + after.filled)[~game.is_over(after)])
    return lost


def main(seeds: int = 3, runs: tuple[str, ...] = tuple(RUNS)) -> None:
    """Trains seeds 0, 1 and 2. The defaults were tuned on seeds from 100 up."""
    for name in runs:
        for seed in range(seeds):
            with tempfile.TemporaryDirectory() as folder:
                flags = "--game", "connect-four", "--seed", seed, "--run-dir", folder, "--json"
                run = hopjax("train-qtable", *flags, *RUNS[name].split())
                rate = json.loads(run.output)["episodes"] / run.seconds
                print(
                    f"{name}, seed {seed}: {run}, {rate / REFERENCE_EPISODES_A_SECOND:,.0f}x",
                    end="",
                )
                for opponent in ("mcts:40", "perfect"):
                    done = hopjax("evaluate", folder, "--opponent", opponent, "--json")
                    report = json.loads(done.output)
                    figures = (f"{x} {report[f'{x}_rate']:.2%}" for x in ("win", "loss", "blunder"))
                    print(f"; {opponent}: {', '.join(figures)}", end="")
                print(
                    f"; ways to lose: {positions_lost_to_perfect(load(Path(folder)))}", flush=True
                )


if __name__ == "__main__":
    tyro.cli(main)
