"""JumpIN' as whole commands: the solver, the Q-table beside a Python dict, and `analyze`."""

import json
import tempfile
from pathlib import Path
from statistics import median

import tyro
from processes import HERE, hopjax, median_of_three, python

from hopjax import load
from pgx_like.solvers.jumpin_search import distances, graph
from pgx_like.solvers.levels import Limits

SHIPPED = HERE.parent / "pgx_like" / "puzzles.txt"


def check_every_position(run: str) -> str:
    policy, positions, wrong = load(run), 0, 0
    for start in policy.game.starts:
        whole = graph(policy.game, start, Limits())
        left = distances(whole)[whole.successors]
        is_right = policy.values_at(whole.positions) == -1 - left
        positions += len(whole.won)
        wrong += (~is_right & (whole.successors >= 0)).any(axis=1).sum()
    return f"{wrong:,} of {positions:,} positions have a value that is not the solver's"


def main(puzzles: Path = SHIPPED, seeds: int = 5, study: Path | None = None) -> None:
    """Trains seeds 0, 1, 2 and so on; the defaults were tuned on seeds from 1000 up.

    With `study`, also runs `analyze` into that folder.
    """
    puzzles = puzzles.resolve()
    solved = median_of_three("solve", "jumpin", puzzles, "--json")
    optima = [len(json.loads(line)["moves"]) for line in solved.output.splitlines()]
    print(f"solve, {len(optima)} puzzles: {solved}")

    made = hopjax("generate", "--length", 2, "--max-length", 64, "--count", 60)
    assert made.output == (HERE.parent / "pgx_like" / "puzzles.txt").read_text()
    print(f"generate, the shipped puzzles again: {made}")

    plain = python(HERE / "dict_baseline.py", puzzles, 0)
    steps, lengths = json.loads(plain.output)
    assert lengths == optima
    print(f"Python dict: {plain}, {steps:,} steps", flush=True)

    runs = []
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as folder:
            flags = "--puzzles", puzzles, "--seed", seed, "--run-dir", folder, "--json"
            runs.append(hopjax("train-qtable", *flags))
            print(f"Seed {seed}: {check_every_position(folder)}", flush=True)
    results = [json.loads(run.output) for run in runs]
    perfect = sum([len(game["moves"]) for game in r["games"]] == optima for r in results)
    times = [run.seconds for run in runs]
    print(
        f"train-qtable: optimal on all for {perfect}/{seeds} seeds, median {median(times):.2f} s "
        f"({min(times):.2f} to {max(times):.2f}), {plain.seconds / median(times):.1f}x, "
        f"median {median(r['steps'] for r in results):,.0f} steps, "
        f"peak {max(run.gigabytes for run in runs):.2f} GB",
        flush=True,
    )
    if study:
        run = hopjax("analyze", "--puzzles", puzzles, "--out", study.resolve())
        assert run.exit_code == 0
        print(f"analyze: {run}")


if __name__ == "__main__":
    tyro.cli(main)
