"""`hopjax solve`"""

import json
import sys
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from tyro.conf import FlagCreatePairsOff

from hopjax import jax_setup, orders
from hopjax.arguments import parse
from hopjax.positions import PositionArguments
from hopjax.terminal.formatting import (
    describe_verdict,
    draw_line,
    plain_console,
    show_problem,
    wrap_moves,
)
from pgx_like import status
from pgx_like.errors import InputError
from pgx_like.files import require_output, write_output
from pgx_like.problems import Problem, only_one
from pgx_like.registry import BUILT_IN, entry_for
from pgx_like.solution import Solution
from pgx_like.solvers.answers import Answer, Verdict
from pgx_like.solvers.levels import Limits
from train.runner.progress import ProgressLine

if TYPE_CHECKING:
    from train.search.policy import Policy


@dataclass(frozen=True, kw_only=True)
class Arguments(PositionArguments):
    """Find a winning line for each position, or prove that there is none.

    With two players: the value for the one to move, and the moves that keep it.
    """

    run: Path | None = None
    """A puzzle's trained run, to guide a beam search, which proves nothing. None: exact search."""
    beam: int | None = None
    """With --run: the beam's first width. It widens if it fails. None: as suits the agent."""
    solutions: int | None = None
    """solitaire: how many distinct lines to list."""
    fewest_moves: FlagCreatePairsOff[bool] = False
    """solitaire: prove a line with the fewest moves, where a chain of jumps by one peg is one."""
    seconds: float | None = None
    """With --run, or with two players: the time for each position. None: 30 and 10."""
    value_only: FlagCreatePairsOff[bool] = False
    """connect-four: give the value alone, which is much quicker."""
    order: str | None = None
    """jumpin: search depth-first, in a run's move order or in fox-first, bunny-first, random,
    euclid or burrowed. None: breadth-first, for a shortest line."""
    render: FlagCreatePairsOff[bool] = False
    """Show each board of the first line (on stderr, with --json)."""
    svg: Path | None = None
    """Write one position's solution to this file, animated; with no solution, its board."""
    force: FlagCreatePairsOff[bool] = False
    """Replace --svg if it holds something else."""
    json: FlagCreatePairsOff[bool] = False
    """Print a line of JSON for each position."""


def main(argv: list[str]) -> int:
    arguments = parse(Arguments, "solve", argv)
    require_output(arguments.svg, "SVG", [".svg"])
    if arguments.run or arguments.game not in BUILT_IN:
        jax_setup.configure()
    policy = arguments.policy(arguments.run) if arguments.run else None
    problems = arguments.read_problems(policy.game if policy else None)
    if arguments.svg:  # a game with no pictures is refused before the work
        _, game, position = only_one(problems)
        entry_for(game).draw_svg(game, position, [], "")
    progress, console = ProgressLine(quiet_seconds=1), plain_console(stderr=arguments.json)
    answers = _answers(problems, arguments, policy, Limits(arguments.memory_gb))
    wanted, code = arguments.solutions or 1, 0
    with closing(answers):  # which ends the solver's threads, whatever happens
        for done, problem in enumerate(problems):
            with progress, status.within(f"{done:,} of {len(problems):,} answered"):
                answer = next(answers)
            solution = Solution(problem, answer)
            if arguments.json:
                more = {"solutions": solution.lines} if wanted > 1 else {}
                print(json.dumps(solution.to_json() | more))
            else:
                _describe(console, solution, wanted)
            if arguments.render and answer.lines:
                console.print(draw_line(problem.game, problem.position, answer.lines[0]), "")
            if arguments.svg:
                write_output(arguments.svg, solution.to_svg().encode(), arguments.force)
            sys.stdout.flush()
            code |= not answer.is_finished
    return code


def _answers(
    problems: list[Problem], arguments: Arguments, policy: "Policy | None", limits: Limits
) -> Generator[Answer | Verdict]:
    exact = "solutions", "fewest_moves", "order", "value_only"
    if policy is not None:
        for name in arguments.solver_options(*exact):
            raise InputError(f"`{name}` is for exact search; leave out it or --run")
        solver = policy.solver(arguments.beam, arguments.seconds, limits)
        yield from solver.solve_all([problem.position for problem in problems])
        return
    if arguments.beam is not None:
        raise InputError("--beam needs --run, a trained agent to guide it")
    options = arguments.solver_options(*exact, "seconds")
    if "order" in options:
        options["order"] = orders.named(str(arguments.order))
    solver_for = cache(lambda game: entry_for(game).solver(game, limits, **options))
    groups = groupby(problems, lambda problem: problem.game)
    for game, group in groups:
        yield from solver_for(game).solve_all([problem.position for problem in group])


def _describe(console: Console, solution: Solution, wanted: int) -> None:
    show_problem(console, solution.problem)
    lines, reason = solution.lines, solution.answer.reason
    if isinstance(solution.answer, Verdict):
        print(describe_verdict(*solution.problem[1:], solution.answer))
    elif solution.solvable is None:
        print(f"Not settled: {reason}.")
    elif not lines:
        print(f"No solution. {reason}")
    elif not lines[0]:
        print("Already solved.")
    elif solution.answer.is_fewest is not None:
        proof = f"There may be fewer, but {reason}." if reason else "No solution has fewer."
        print(f"Solution, moves: {len(lines[0])}\n{wrap_moves(lines[0])}\n{proof}")
    else:
        for number, moves in enumerate(lines, start=1):
            title = f"Solution {number}" if wanted > 1 else "Solution"
            print(f"{title}, moves: {len(moves)}\n{wrap_moves(moves)}")
        if len(lines) < wanted:
            print(f"There may be more, but {reason}." if reason else "There are no others.")
    print()
