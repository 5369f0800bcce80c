"""Puzzles from their rules alone: `hopjax train` and `hopjax solve`, as whole processes."""

import json
import tempfile
from pathlib import Path

import numpy as np
import tyro
from processes import HERE, hopjax

from hopjax import load
from pgx_like import expansion, user_games
from pgx_like.blocks import at
from pgx_like.core import start_all
from pgx_like.solvers.breadth_first import Search
from pgx_like.solvers.levels import Limits, distances

EXAMPLES = {"fifteen": "fifteen.py:Fifteen", "cube": "cube.py:Cube"}


def table(
    puzzle: str,
    file: Path,
    run: Path,
    seed: int = 1,
    first: int = 500,
    minutes: float | None = None,
    beam: int | None = None,
) -> None:
    """Trains fifteen or cube into RUN, unless it exists, and solves the first rows of a TSV file,
    whose second column is the optimum. The solver is given the first column alone."""
    game, run = HERE.parent / "examples" / EXAMPLES[puzzle], run.resolve()
    if not run.exists():
        length = ("--minutes", minutes) if minutes else ()
        done = hopjax("train", "--game", game, "--seed", seed, "--run-dir", run, "--json", *length)
        print(f"Training: {done}, {json.loads(done.output)['steps']:,} steps", flush=True)
    rows = [line.split("\t") for line in file.read_text().splitlines()[1 : first + 1]]
    with tempfile.NamedTemporaryFile("w") as positions:
        print(*(row[0] for row in rows), sep="\n", file=positions, flush=True)
        width = ("--beam", beam) if beam else ()
        done = hopjax("solve", game, positions.name, "--run", run, "--json", *width)
    lines = [json.loads(line)["moves"] for line in done.output.splitlines()]
    pairs = np.array([(len(x), int(row[1])) for x, row in zip(lines, rows, strict=True) if x])
    excess = pairs[:, 0] - pairs[:, 1]
    print(
        f"Solved {len(pairs)} of {len(rows)}, in a mean of {pairs[:, 0].mean():.2f} moves, "
        f"{excess.mean():.3f} over the optimum; {np.mean(excess == 0):.1%} optimal; "
        f"{done.seconds / len(rows):.2f} s each, {done.gigabytes:.2f} GB"
    )


def unseen(names: tuple[str, ...] = ("TopSpin", "Loopover", "Pancakes"), seed: int = 1) -> None:
    """Those of more_puzzles.py: two minutes of training, and 100 scrambles."""
    for name in names:
        game = user_games.load(spec := f"{HERE / 'more_puzzles.py'}:{name}")
        with tempfile.TemporaryDirectory() as folder:
            run, file = Path(folder, "run"), Path(folder, "scrambles.txt")
            trained = hopjax(
                "train", "--game", spec, "--minutes", 2, "--seed", seed, "--run-dir", run
            )
            np.savetxt(file, start_all(game, np.uint32(seed), 100), "%d")
            done = hopjax("solve", spec, file, "--run", run, "--json")
        lines = [x for line in done.output.splitlines() if (x := json.loads(line)["moves"])]
        print(
            f"{name}: trained in {trained}; solved {len(lines)} of 100, in a mean of "
            f"{np.mean([len(x) for x in lines]):.1f} moves and {done.seconds / 100:.2f} s",
            flush=True,
        )


def small(game: str, seed: int = 1) -> None:
    """Whether `hopjax train` is optimal from every position of a puzzle that fits a table."""
    source, _, name = game.rpartition(":")
    rules = user_games.load(spec := f"{Path(source).resolve()}:{name}")
    with tempfile.TemporaryDirectory() as run:
        print("Training:", hopjax("train", "--game", spec, "--seed", seed, "--run-dir", run))
        policy = load(run, game=rules)
    boards = expansion.look(rules, rules.starts)
    search = Search(rules, boards, Limits(), keeps_moves=True)
    search.spread()
    left, right, seen = distances(search.moves, search.each("won")), 0, boards.codes[:0]
    while len(boards.codes):
        steps = policy.play(boards.positions).metrics["mean_steps"]
        right += (steps == left[search.numbers(boards.codes)]).sum()
        seen, boards = (
            np.append(seen, boards.codes),
            expansion.after(rules, boards, *boards.moves()),
        )
        codes, first = np.unique(boards.codes, return_index=True)
        boards = at(boards, first[~np.isin(codes, seen)])
    print(f"Greedy play is optimal from {right:,} of {len(search):,} positions")


def count() -> None:
    done = hopjax("count", HERE.parent / "examples/cube.py:Pocket", "--json")
    print(f"The 2×2×2 cube: {json.loads(done.output)['total']:,} positions, in {done}")


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({f.__name__: f for f in (table, unseen, small, count)})
