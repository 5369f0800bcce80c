"""`hopjax analyze`"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tyro.conf import FlagCreatePairsOff, Positional

from hopjax import jax_setup, orders
from hopjax.arguments import parse
from pgx_like.errors import InputError
from pgx_like.files import require_local, to_csv
from pgx_like.jumpin import JumpIn
from pgx_like.options import GameOptions
from pgx_like.solvers.screening import screen_jumpin
from train.configs.base import require_seed
from train.runner import run_folder
from train.runner.progress import ProgressLine


@dataclass(frozen=True)
class Arguments:
    """Run every analysis of the JumpIN' study, and write figures, CSV files and a report."""

    game: Positional[Literal["jumpin"]] = "jumpin"
    """The game."""
    puzzles: str | None = None
    """A file of puzzles. None: the 60 that come with hopjax."""
    slides: FlagCreatePairsOff[bool] = False
    """A fox's whole slide is one move."""
    order: Path | None = None
    """A run whose agent is set beside the five move orders."""
    out: Path | None = None
    """A new or empty folder. None: a new one under logs."""
    seed: int = 0
    """The same seed gives the same results."""
    iterations: int = 10_000
    """Q-learning plays this many episodes for each puzzle, rounded up to a chunk."""
    sweep_steps: int = 3_000_000
    """Moves of training for each setting in the sweeps."""
    random_games: int = 50
    """Random games of each puzzle."""
    json: FlagCreatePairsOff[bool] = False
    """Print the main figures as JSON."""


def main(argv: list[str]) -> int:
    arguments = parse(Arguments, "analyze", argv)
    sizes = arguments.iterations, arguments.sweep_steps, arguments.random_games
    if min(sizes) < 1 or arguments.random_games > 10_000:
        raise InputError(
            "--iterations and --sweep-steps must be at least 1, and --random-games from 1 to 10,000"
        )
    require_seed(arguments.seed)
    out = arguments.out
    require_local(out or Path())
    if out and out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} already holds something; choose a new or empty folder for --out")
    whole = GameOptions(
        game="jumpin", puzzles=arguments.puzzles, slides=arguments.slides
    ).build_game()
    assert isinstance(whole, JumpIn)
    screened = screen_jumpin(whole)
    for line in screened.describe(whole):
        print(line, file=sys.stderr)
    assert isinstance(screened.game, JumpIn)
    jax_setup.configure()
    agent = orders.of_run(arguments.order) if arguments.order else None
    if agent:
        agent.require_fit(screened.game)
    out = out or run_folder.create_default("jumpin", "study")
    out.mkdir(parents=True, exist_ok=True)

    from hopjax.study import figures, measures, report

    budget = measures.Budget(*sizes)
    with ProgressLine():
        study = measures.measure(screened.game, budget, arguments.seed, agent)
    for name in ("puzzles", "orders", "kendall", "sweeps"):
        (out / f"{name}.csv").write_text(to_csv(getattr(study, name)), encoding="utf-8")
    for name, figure in figures.draw(study):
        figure.savefig(out / f"{name}.png", dpi=120)
    text = report.to_markdown(study, budget, arguments.seed)
    (out / "report.md").write_text(text, encoding="utf-8")
    summary = {"out": str(out)} | report.summarise(study)
    print(json.dumps(summary) if arguments.json else out / "report.md")
    return 0
