"""`hopjax rank`"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tyro.conf import FlagCreatePairsOff, Positional

from hopjax import jax_setup
from hopjax.arguments import parse
from hopjax.players import gather
from hopjax.terminal.formatting import aligned
from pgx_like.files import require_new, require_output, to_csv, write_output
from train.configs.base import is_built_in
from train.runner import run_folder
from train.runner.progress import ProgressLine, percent


@dataclass(frozen=True)
class Arguments:
    """Rate players of one game by Elo, from a round robin with varied openings."""

    players: Positional[tuple[str, ...]]
    """Runs, a sweep's folder, random, mcts:N (N playouts a move) or perfect."""
    game: str | None = None
    """pgx:NAME, ludax:NAME, FILE.py:Class or FILE.ldx. None: a run's, or connect-four."""
    games: int = 100
    """Between each two, half from each side."""
    search: int = 0
    """Simulations for each move of a trained player. 0: it plays greedily."""
    rows: int | None = None
    """connect-four. None: a trained run's own, or 4."""
    columns: int | None = None
    """connect-four. None: a trained run's own, or 5."""
    seed: int = 0
    """For whatever is left to chance."""
    csv: Path | None = None
    """Write the ratings and the cross table to this file."""
    plot: Path | None = None
    """Draw the ratings in this PNG file."""
    force: FlagCreatePairsOff[bool] = False
    """Replace those files if they exist."""
    json: FlagCreatePairsOff[bool] = False
    """Print the result as JSON."""


def main(argv: list[str]) -> int:
    arguments = parse(Arguments, "rank", argv)
    require_output(arguments.csv, "CSV", [".csv"])
    require_output(arguments.plot, "a PNG picture", [".png"])
    for path in arguments.csv, arguments.plot:
        require_new(path, arguments.force)
    jax_setup.configure()
    jax_setup.fall_back_on_cpu()
    from train.rank import rank

    names = list(dict.fromkeys(run for name in arguments.players for run in _runs_in(name)))
    game, players = gather(arguments, [(name, None) for name in names])
    shown = ("".join(filter(str.isprintable, name)) for name in names)
    with ProgressLine(quiet_seconds=1):
        report = rank(game, dict(zip(shown, players, strict=True)), arguments.games, arguments.seed)
    print(json.dumps(report) if arguments.json else _table(report))
    if arguments.csv:
        write_output(arguments.csv, to_csv(_rows(report["players"])).encode(), arguments.force)
    if arguments.plot:
        from hopjax.reports import curves  # here, as Matplotlib is slow to import

        write_output(arguments.plot, curves.draw_ratings(report["players"]), arguments.force)
    return 0


def _runs_in(name: str) -> list[str]:
    """A sweep stands for its runs."""
    found = [] if is_built_in(name) else sorted(Path(name).glob(f"*/{run_folder.CONFIG}"))
    is_sweep = found and not Path(name, "checkpoints").exists()
    return [str(config.parent) for config in found] if is_sweep else [name]


def _rows(players: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [
        {"name": x["name"], "elo": x["elo"], "low": x["interval"][0], "high": x["interval"][1]}
        | {"score": x["score"], "distinct_games": x["distinct_games"]}
        | {f"against {y['name']}": x["against"].get(y["name"], "") for y in players}
        for x in players
    ]


def _table(report: dict[str, Any]) -> str:
    players = report["players"]
    digits = len(str(len(players)))
    rows = [[" " * digits + "  Player", "Elo", "95%", *(str(i + 1) for i in range(len(players)))]]
    for i, x in enumerate(players, start=1):
        scores = (x["against"].get(y["name"]) for y in players)
        rating = f"{x['elo']:,.0f}", f"±{x['interval'][1] - x['elo']:,.0f}"
        shown = ("-" if score is None else percent(score, 0) for score in scores)
        rows.append([f"{i:>{digits}}  {x['name']}", *rating, *shown])
    lines = aligned(rows)
    lines.append("A numbered column has each player's score against that one, with a draw as half.")
    if advantage := report["first_move_advantage"]:
        lines.append(f"Moving first is worth {advantage:,.0f} Elo.")
    return "\n".join(lines)
