"""Games that are not built in, with default settings, beside random play. Tuning used seed 100."""

import json
import tempfile

import numpy as np
import tyro
from processes import HERE, hopjax

from pgx_like import GameOptions
from train.data import arena

NOUGHTS = f"{HERE.parent.resolve() / 'examples/tic_tac_toe.py'}:TicTacToe"
PGX = "pgx:2048", "pgx:minatar-breakout"


def trained(learner: str, flags: str, seed: int, episodes: int) -> tuple[str, dict]:
    """The whole process, and its best policy's report on new games."""
    game, *more = flags.split()
    with tempfile.TemporaryDirectory() as run:
        done = hopjax(f"train-{learner}", "--game", game, *more, "--seed", seed, "--run-dir", run)
        report = hopjax("evaluate", run, "--game", game, "--episodes", episodes, "--json")
    return str(done), json.loads(report.output)


def main(seeds: int = 3, games: tuple[str, ...] = PGX) -> None:
    for learner in "qtable", "dqn":
        for seed in range(seeds):
            cost, report = trained(learner, NOUGHTS, seed, 100_000)
            rates = f"wins {report['win_rate']:.2%}, loses {report['loss_rate']:.3%}"
            print(f"Tic-tac-toe, {learner}, seed {seed}: {cost}; {rates}", flush=True)
    for flags in games:
        game = GameOptions(game=flags.split()[0]).build_game()
        print(f"{flags}, at random: {np.mean(arena.play_randomly(game, 2000).returns):,.2f}")
        for seed in range(seeds):
            cost, report = trained("dqn", flags, seed, 2000)
            score = f"{report['mean_return']:,.2f} ± {report['return_standard_error']:.2f}"
            print(f"{flags}, seed {seed}: {cost}; {score}", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
