"""`hopjax count`"""

import json
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Literal

from tyro.conf import FlagCreatePairsOff

from hopjax import jax_setup
from hopjax.arguments import parse
from hopjax.positions import PositionArguments
from hopjax.terminal.formatting import plain_console, show_problem
from pgx_like.game import Game, Position, is_scrambled
from pgx_like.problems import Problem
from pgx_like.registry import BUILT_IN, entry_for, size_in_json
from pgx_like.solvers.levels import LimitError, Limits
from train.runner.progress import ProgressLine

COLUMNS = {"Reachable": ("levels", "total"), "Winning": ("winning_levels", "winning_total")}


@dataclass(frozen=True, kw_only=True)
class Arguments(PositionArguments):
    """Count the positions within reach; in solitaire, also the winning ones and the solutions.

    A puzzle with a goal is counted from there, unless a file has other positions.
    """

    depth: int | None = None
    """Count only the positions reachable within this many moves."""
    only: Literal["reachable", "winning"] | None = None
    """solitaire: count just these positions, which is quicker."""
    json: FlagCreatePairsOff[bool] = False
    """Print a line of JSON for each position."""


def main(argv: list[str]) -> int:
    arguments = parse(Arguments, "count", argv)
    progress, console = ProgressLine(quiet_seconds=1), plain_console()
    limits = Limits(arguments.memory_gb)
    options = arguments.solver_options("only")
    if arguments.game not in BUILT_IN:
        jax_setup.configure()
    for problem in arguments.read_problems():
        if arguments.file is None and is_scrambled(problem.game):
            problem = Problem("goal", problem.game, _goal(problem.game))
        game, position = problem.game, problem.position
        try:
            with progress:
                counts = entry_for(game).count(game, position, limits, arguments.depth, **options)
        except LimitError as error:
            raise LimitError(f"{error}, or stop sooner with --depth") from None
        if arguments.json:
            if counts.get("solutions", 0) > 2**53:  # past what JSON readers keep exact
                counts["solutions"] = str(counts["solutions"])
            print(json.dumps({"name": problem.name} | size_in_json(game) | counts))
        else:
            show_problem(console, problem)
            print(_table(counts), end="\n\n")
    return 0


def _goal(game: Game) -> Position:
    import jax

    return jax.tree.map(jax.numpy.asarray, game.goal())


def _table(counts: dict[str, Any]) -> str:
    shown = {title: keys for title, keys in COLUMNS.items() if keys[0] in counts}
    sizes = zip_longest(*(counts[levels] for levels, _ in shown.values()), fillvalue=0)
    rows = [*enumerate(sizes), ("Total", [counts[total] for _, total in shown.values()])]
    lines = ["Moves" + "".join(f"{title:>13}" for title in shown)]
    lines += [f"{label:>5}" + "".join(f"{n:>13,}" for n in row) for label, row in rows]
    if "solutions" in counts:
        lines.append(f"Solutions: {counts['solutions']:,}")
    return "\n".join(lines)
