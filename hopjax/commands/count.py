"""`hopjax count`"""

import json
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Literal

from tyro.conf import FlagCreatePairsOff

from hopjax.arguments import parse
from hopjax.positions import PositionArguments
from hopjax.terminal.formatting import plain_console, show_problem
from pgx_like.registry import entry_for, size_in_json
from pgx_like.solvers.levels import Limits, MemoryLimitError
from train.runner.progress import ProgressLine

COLUMNS = {"Reachable": ("levels", "total"), "Winning": ("winning_levels", "winning_total")}


@dataclass(frozen=True, kw_only=True)
class Arguments(PositionArguments):
    """Count the positions within reach; in solitaire, also the winning ones and the solutions."""

    depth: int | None = None
    """Count only the positions reachable within this many moves."""
    only: Literal["reachable", "winning"] | None = None
    """solitaire: count just these positions, which is quicker."""
    json: FlagCreatePairsOff[bool] = False
    """Print a line of JSON for each position."""


def main(argv: list[str]) -> int:
    arguments = parse(Arguments, "count", argv)
    progress, console = ProgressLine(quiet_seconds=1), plain_console()
    limits = Limits(arguments.memory_gb, progress.show)
    options = arguments.solver_options("only")
    for problem in arguments.read_problems():
        game, position = problem.game, problem.position
        try:
            with progress:
                counts = entry_for(game).count(game, position, limits, arguments.depth, **options)
        except MemoryLimitError as error:
            raise MemoryLimitError(f"{error}, or stop sooner with --depth") from None
        if arguments.json:
            if counts.get("solutions", 0) > 2**53:  # past what JSON readers keep exact
                counts["solutions"] = str(counts["solutions"])
            print(json.dumps({"name": problem.name} | size_in_json(game) | counts))
        else:
            show_problem(console, problem)
            print(_table(counts), end="\n\n")
    return 0


def _table(counts: dict[str, Any]) -> str:
    shown = {title: keys for title, keys in COLUMNS.items() if keys[0] in counts}
    sizes = zip_longest(*(counts[levels] for levels, _ in shown.values()), fillvalue=0)
    rows = [*enumerate(sizes), ("Total", [counts[total] for _, total in shown.values()])]
    lines = ["Moves" + "".join(f"{title:>13}" for title in shown)]
    lines += [f"{label:>5}" + "".join(f"{n:>13,}" for n in row) for label, row in rows]
    if "solutions" in counts:
        lines.append(f"Solutions: {counts['solutions']:,}")
    return "\n".join(lines)
