"""Reinforcement learning on board puzzles, thousands of boards at a time."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from hopjax import shadowing

if TYPE_CHECKING:
    from hopjax.web.html import Page
    from pgx_like.game import Game
    from pgx_like.solution import Solution
    from train.search.policy import Policy

__all__ = ["load", "page", "solve"]

shadowing.warn()

# Each function imports what it needs, so that no command waits for another's libraries.


def load(
    run: str | Path,
    checkpoint: Literal["best", "latest"] = "best",
    *,
    rows: int | None = None,
    columns: int | None = None,
    network: Any = None,
    game: Any = None,
) -> "Policy":
    """The policy in a run folder, a PyTorch file or a pickled table, which may need its size.

    A run that was trained with your own `network` or `game` needs it again.
    """
    shadowing.refuse()
    from train.runner import saved

    return saved.load(Path(run), checkpoint, rows, columns, network, game)


def page(agent: "Policy | str | Path") -> "Page":
    """The HTML of a page to play on, with a policy or a run's. A notebook shows it inline."""
    from hopjax.web import html

    return html.build(load(agent) if isinstance(agent, str | Path) else agent)


def solve(
    game: "str | Game",
    drawing: str | None = None,
    *,
    name: str | None = None,
    first: str | None = None,
    memory_gb: float = 1.0,
    seconds: float | None = None,
    value_only: bool = False,
    fewest_moves: bool = False,
    run: "Policy | str | Path | None" = None,
    beam: int | None = None,
    **options: Any,
) -> "Solution":
    """Solves one position: drawn, named, or the start. The options are `GameOptions`' fields.

    The game is a built-in one's name, or a puzzle of your own. With a `run`, its agent guides a
    `beam`, in place of exact search.
    """
    from pgx_like.errors import InputError
    from pgx_like.options import GameOptions
    from pgx_like.problems import drawn_problems, named, only_one
    from pgx_like.registry import as_held_by, entry_for, problems_for, solver_options
    from pgx_like.solution import Solution
    from pgx_like.solvers.levels import Limits

    if (beam is not None) if run is None else (value_only or fewest_moves):
        raise InputError("`beam` needs a `run`, and `value_only` and `fewest_moves` need none")
    if isinstance(game, str):
        problems, own = GameOptions(game=game, **options).problems(drawing, first=first), None
    elif options or first:
        raise InputError(f"`{min(options, default='first')}` is for a game that is given by name")
    else:
        own = game
        problems = problems_for(own, drawing, "the board") if drawing else drawn_problems(own, 0)
    problem, limits = only_one(named(problems, name)), Limits(memory_gb)
    if run is None:
        wanted = {"seconds": seconds, "value_only": value_only, "fewest_moves": fewest_moves}
        entry = entry_for(problem.game)
        solver = entry.solver(problem.game, limits, **solver_options(entry.name, **wanted))
    else:
        policy = load(run, game=own) if isinstance(run, str | Path) else run
        problem, solver = as_held_by(policy.game, problem), policy.solver(beam, seconds, limits)
    return Solution(problem, solver.solve(problem.position))
