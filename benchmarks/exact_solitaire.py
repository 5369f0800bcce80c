"""Exact peg solitaire: whole commands beside plain NumPy, hints, and the hard positions."""

import json
import os
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import tyro
from processes import HERE, hopjax, median_of_three, python
from solitaire_truth import REACHABLE, SOLUTIONS, WINNING, hard_losses, replay

from pgx_like import GameOptions
from pgx_like.geometry.pegboard import NAMED
from pgx_like.notation.solitaire import read_moves
from pgx_like.render.solitaire import draw_text
from pgx_like.solitaire import Solitaire
from pgx_like.solvers.solitaire import Solver

GAME = Solitaire()


def counts() -> None:
    for job, key, truth in (
        ("winning", "winning_levels", WINNING),
        ("reachable", "levels", REACHABLE),
    ):
        plain = python(HERE / "numpy_baseline.py", job)
        ours = median_of_three("count", "solitaire", "--only", job, "--json")
        assert json.loads(plain.output) == json.loads(ours.output)[key] == truth
        print(f"{job}: {ours}; plain NumPy {plain}; {plain.seconds / ours.seconds:.1f}x")
    everything = hopjax("count", "solitaire", "--json")
    assert json.loads(everything.output)["solutions"] == str(SOLUTIONS)
    print(f"both, and the solutions: {everything}")


def solve_file(label: str, file: Path, cache: str, solvable: bool) -> None:
    positions = np.array([problem.position for problem in GameOptions().problems(file.read_text())])
    cold, warm = (hopjax("solve", "solitaire", file, "--json", cache=c) for c in (None, cache))
    for run in (cold, warm):
        answers = [json.loads(line) for line in run.output.splitlines()]
        assert [answer["solvable"] for answer in answers] == [solvable] * len(positions)
        if solvable:
            moves = (" ".join(answer["moves"]) for answer in answers)
            lines = [read_moves(GAME, *pair) for pair in zip(positions, moves, strict=True)]
            assert replay(GAME, positions, lines).all()
    print(f"{len(positions)} {label}: empty cache {cold}; table built {warm}")


def hints(positions: np.ndarray) -> None:
    """Each hint is a new solver's first, so it includes reading and checking the table."""
    times = []
    for position in positions:
        began = time.perf_counter()
        Solver(GAME).hint(position)
        times.append(1e3 * (time.perf_counter() - began))
    print(f"{len(times)} hints: median {median(times):.1f} ms, longest {max(times):.1f} ms")


def main(solvable: Path | None = None) -> None:
    """`solvable` is a file of English positions that can all be won."""
    fewest = hopjax("solve", "solitaire", "--fewest-moves", "--json")
    assert json.loads(fewest.output)["fewest_moves"] == 18  # Bergholt, 1912
    print(f"Fewest moves: {fewest}")
    for board in NAMED:
        run = median_of_three("solve", "solitaire", "--board", board, "--json")
        assert json.loads(run.output)["solvable"]
        print(f"solve {board}: {run}")
    counts()
    with tempfile.TemporaryDirectory() as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        losses, file = hard_losses(per_peg_count=50), Path(cache, "lost.txt")
        file.write_text("\n\n".join(draw_text(GAME, position).plain for position in losses))
        hopjax("solve", "solitaire", file, cache=cache)
        solve_file("lost positions of 20 to 28 pegs", file, cache, solvable=False)
        if solvable:
            solve_file("solvable positions", solvable.resolve(), cache, solvable=True)
        generator = np.random.default_rng(0)
        boards = generator.random((1000, 33)) < generator.random((1000, 1))
        anywhere = GAME.pack(boards[boards.any(axis=1)])
        hints(np.concatenate([losses, anywhere]))


if __name__ == "__main__":
    tyro.cli(main)
