"""`hopjax play`"""

import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, cast

from tyro.conf import FlagCreatePairsOff

import hopjax
from hopjax import jax_setup
from hopjax.arguments import parse
from hopjax.positions import PositionArguments
from hopjax.showing import plain_console, show_problem
from hopjax.sitting import Sitting
from pgx_like.connect_four import ConnectFour
from pgx_like.errors import InputError
from pgx_like.files import read_text
from pgx_like.game import Game
from pgx_like.kits import kit_for
from pgx_like.options import (
    GameOptions,
    Problem,
    as_held_by,
    named,
    only_one,
    options_of,
    position_in,
    problems_for,
)
from pgx_like.solvers.connect_four import require_solvable
from pgx_like.solvers.levels import Limits


@dataclass(frozen=True, kw_only=True)
class Arguments(PositionArguments):
    """Play in the terminal, with hints."""

    warn: FlagCreatePairsOff[bool] = False
    """Say so at the move that loses the game."""
    run: Path | None = None
    """Take hints from this trained run or .pt file, and play its problem unless told otherwise."""
    opponent: str | None = None
    """connect-four: random, mcts:N, perfect, or a trained run or table. None: mcts:40."""
    seat: Literal["first", "second"] | None = None
    """connect-four: whether you are X, who moves first. None: the side to move, or the side that a
    trained opponent leaves you."""
    seed: int | None = None
    """connect-four: fixes the opponent's luck. None: a new game every time."""


def main(argv: list[str]) -> int:
    arguments = parse(Arguments, "play", argv)
    if "-" in (arguments.file, arguments.board, arguments.puzzles):
        raise InputError("play reads moves from standard input, so save the board in a file")
    arguments.only_for("connect-four", "opponent", "seat", "seed")
    problem, sitting = _duel(arguments) if arguments.game == "connect-four" else _puzzle(arguments)
    show_problem(plain_console(), problem)
    print(kit_for(problem.game).objection(problem.game, problem.position) or "")
    print(sitting.HELP)
    if arguments.game == "connect-four":
        sitting.restart()
    commands: dict[str, Callable[[], None]] = {"help": lambda: print(sitting.HELP)}
    for command in (sitting.hint, sitting.solve, sitting.boards, sitting.undo, sitting.restart):
        commands |= {command.__name__: command, command.__name__[0]: command}
    commands |= dict.fromkeys(("moves", "m", "list", "legal"), sitting.moves)
    commands |= {"?": commands["help"], "": lambda: None}
    with suppress(ImportError):
        import readline  # noqa: F401  (importing it gives `input` line editing; Windows has none)
    while (text := _prompt()) not in ("quit", "q", "exit"):
        try:
            commands[text]() if text in commands else sitting.move(text)
        except InputError as error:
            print(f"{error}. Try again, or type help.")
    return 0


def _duel(arguments: Arguments) -> tuple[Problem, Sitting]:
    if arguments.run:
        raise InputError("in connect-four, a trained run is your opponent: use --opponent")
    jax_setup.configure(cpu_only=True)
    from hopjax.duel import Duel
    from pgx_like.opponent import Versus
    from train import players

    name, policy = arguments.opponent or "mcts:40", None
    if not players.is_built_in(name):
        policy = players.trained(name, arguments.rows, arguments.columns)
        arguments = replace(arguments, **options_of(policy.game))
    problem = only_one(arguments.read_problems())
    if arguments.seat:
        seat = int(arguments.seat == "second")
    elif policy:
        seat = 1 - cast(Versus, policy.game).seat
    else:
        seat = int(problem.game.current_player(problem.position))
    if name.strip().lower() == "perfect":
        require_solvable(
            cast(ConnectFour, problem.game), problem.position, Limits(arguments.memory_gb)
        )
        opponent = None
    else:
        opponent = players.seat(name, problem.game, 1 - seat, policy)
    return problem, Duel(
        problem, arguments.memory_gb, arguments.warn, opponent, seat, arguments.seed
    )


def _puzzle(arguments: Arguments) -> tuple[Problem, Sitting]:
    policy = None
    if arguments.run is not None:
        jax_setup.configure(cpu_only=True)
        policy = hopjax.load(arguments.run)
    problems = _problems_for(policy.game, arguments) if policy else arguments.read_problems()
    problem = only_one(problems) if arguments.file or arguments.name else problems[0]
    return problem, Sitting(problem, arguments.memory_gb, arguments.warn, policy)


def _problems_for(game: Game, arguments: Arguments) -> list[Problem]:
    """As a trained run's game holds them. Its options stand in for the flags that are not given."""
    trained = options_of(game)
    if trained["game"] != arguments.game:
        raise InputError(f"{arguments.run} plays {trained['game']}, not {arguments.game}")
    given = {name: getattr(arguments, name) or value for name, value in trained.items()}
    starts = GameOptions(**given).problems()
    if arguments.file is None:
        return [as_held_by(game, problem) for problem in named(starts, arguments.name)]
    position_in(game, starts[0])  # refuses flags that ask for other rules
    drawn = problems_for(game, read_text(arguments.file), arguments.file, arguments.peg)
    return named(drawn, arguments.name)


def _prompt() -> str:
    try:
        text = input("> ")
    except EOFError:
        print()
        return "quit"
    if not sys.stdin.isatty():  # nothing echoed it
        print("".join(c for c in text if c.isprintable()))
    return text.strip().strip("\ufeff").lower()
