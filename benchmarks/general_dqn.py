"""The DQN that plays from any position. Tuning used seed 100, and the ablation 0 to 2."""

import json
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch_baseline as baseline
import tyro
from processes import hopjax

from hopjax import load
from pgx_like.notation.solitaire import write_move
from pgx_like.registry import problems_for
from pgx_like.solitaire import Solitaire
from pgx_like.solvers import peg_scoring
from pgx_like.solvers.peg_keys import to_bits
from pgx_like.solvers.solitaire import Solver
from train.scoring.reports import starts_of
from train.search import beam
from train.search.policy import Policy


def report(*arguments: object) -> dict:
    done = hopjax("evaluate", *arguments, "--json")
    return json.loads(done.output) | {"whole": done.seconds}


def compactness(game: Solitaire, positions: np.ndarray) -> np.ndarray:
    """The solver's own heuristic, as a beam's guide."""
    boards, actions = np.nonzero(game.legal_action_mask(positions))
    scores = np.zeros((len(positions), game.num_actions))
    scores[boards, actions] = -Solver(game).sprawl(to_bits(game.apply(positions[boards], actions)))
    return scores


def wins_on_a_plain_grid(actions: list[int]) -> bool:
    grid = baseline.opening()
    for action in actions:
        if not baseline.legal_mask(grid)[action]:
            return False
        grid, _, reward, _ = baseline.step(grid, action)
    return reward == 100


def solitaire(
    run: Path, positions: Path | None = None, seed: int = 3, samples: int = 16_384
) -> None:
    """Trains into RUN, unless it exists. With no positions, uses those of `evaluate --score`."""
    run = run.resolve()
    if not run.exists():
        print(
            "Training:",
            hopjax("train-dqn", "--preset", "general", "--seed", seed, "--run-dir", run),
        )
    flags = ("--positions", positions.resolve()) if positions else ("--score",)
    greedy, searched = report(run, *flags), report(run, *flags, "--beam", 8)
    print(f"Greedy: {greedy['win_rate']:.2%}, blunders {greedy['blunder_rate']:.2%}")
    print("By pegs:", greedy["win_rate_by_pegs"])
    print(f"Beam 8: {searched['win_rate']:.2%} in {searched['whole']:.0f} s", flush=True)

    policy = load(run)
    game, starts = policy.game, peg_scoring.solvable_positions(policy.game)
    if positions:
        starts = starts_of(game, problems_for(game, positions.read_text(), str(positions)))
    rates = [
        policy.play(x).means()["win_rate"]
        for x in (game.test_starts(2048, 1), peg_scoring.solvable_positions(game))
    ]
    print("Greedy, from the test starts: {:.2%}; from those of --score: {:.2%}".format(*rates))
    began, answers = time.perf_counter(), policy.best_moves(starts)
    share = np.mean([move is not None for move in answers])
    print(f"best_moves answers {share:.2%} in {time.perf_counter() - began:.1f} s", flush=True)
    untrained = Policy(game, policy.network, policy.network.initial_params(game, seed))
    for name, guide in (
        ("untrained", untrained.values_at),
        ("heuristic", partial(compactness, game)),
    ):
        for width in (1, 8):
            wins = np.mean(
                [line.wins for line in beam.search(game, beam.Guide(guide), starts, width)]
            )
            print(f"Beam {width}, {name}: {wins:.2%}", flush=True)

    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "lines.txt")
        sampled = report(run, "--samples", samples, "--temperature", 0.5, "--out", out)
        action = {write_move(game, None, a): a for a in range(game.num_actions)}
        lines = [[action[move] for move in line.split()] for line in out.read_text().splitlines()]
    print(f"Sampling: {sampled}; replayed to a win: {sum(map(wins_on_a_plain_grid, lines)):,}")


def jumpin(puzzles: Path | None = None, seeds: int = 3) -> None:
    """Trained on the puzzles, and tried on 60 generated ones of 2 to 30 moves that it never saw."""
    given = ("--puzzles", puzzles.resolve()) if puzzles else ()
    with tempfile.TemporaryDirectory() as folder:
        unseen = Path(folder, "unseen.txt")
        hopjax(
            "generate",
            "--length",
            2,
            "--max-length",
            30,
            "--count",
            60,
            "--seed",
            77,
            "--out",
            unseen,
        )
        for seed in range(1, seeds + 1):
            run = Path(folder, str(seed))
            print(
                hopjax("train-dqn", "--game", "jumpin", *given, "--seed", seed, "--run-dir", run),
                end="",
            )
            for name, flags in ("seen", ()), ("unseen", ("--positions", unseen)):
                found = report(run, *flags)
                print(
                    f"; {name}: {60 * found['win_rate']:.0f} of 60, excess {found['mean_excess']}",
                    end="",
                )
            print(flush=True)


def strategy(run: Path, puzzles: Path, seed: int = 1) -> None:
    """Trains on random layouts into RUN, unless it exists, and tries it on the puzzles."""
    run, puzzles = run.resolve(), puzzles.resolve()
    if not run.exists():
        flags = "--game", "jumpin", "--preset", "general", "--seed", seed, "--run-dir", run
        print("Training:", hopjax("train-dqn", *flags))

    def lengths(*order: object) -> np.ndarray:
        lines = hopjax("solve", "jumpin", puzzles, *order, "--json").output.splitlines()
        return np.array([len(json.loads(line)["moves"]) for line in lines])

    optima = lengths()
    for order in run, "burrowed":
        ratio = np.exp(np.log(lengths("--order", order) / optima).mean())
        print(f"Depth-first by {order}: {ratio:.2f} times the optimum")
    wins = len(optima) * report(run, "--positions", puzzles)["win_rate"]
    print(f"Greedy play solves {wins:.0f} of {len(optima)}")


def connect_four(seeds: int = 3) -> None:
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as run:
            print(
                hopjax("train-dqn", "--game", "connect-four", "--seed", seed, "--run-dir", run),
                end="",
            )
            for opponent in ("mcts:40", "perfect"):
                found = report(run, "--opponent", opponent)
                print(
                    f"; {opponent}: win {found['win_rate']:.2%}, loss {found['loss_rate']:.2%}",
                    end="",
                )
            print(flush=True)


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict(
        {
            "solitaire": solitaire,
            "jumpin": jumpin,
            "strategy": strategy,
            "connect-four": connect_four,
        }
    )
