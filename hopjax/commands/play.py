"""`hopjax play`"""

import argparse
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from tyro.conf import FlagCreatePairsOff, Positional

from hopjax import games, jax_setup
from hopjax.arguments import parse
from hopjax.positions import PositionArguments
from hopjax.terminal.formatting import plain_console, show_problem
from hopjax.terminal.puzzle_session import PuzzleSession
from hopjax.terminal.session import Session
from pgx_like import registry
from pgx_like.errors import InputError, as_flags
from pgx_like.game import Game, is_plain_puzzle
from pgx_like.options import GAME_HELP
from pgx_like.problems import Problem, only_one
from pgx_like.registry import options_of

PERFECT_CELLS = 42
"""With so many free, the solver's move takes a minute or two at worst."""


@dataclass(frozen=True, kw_only=True)
class Arguments(PositionArguments):
    """Play in the terminal, with hints."""

    game: Positional[str] = field(metadata={"help": GAME_HELP + " Also as --game."})
    warn: FlagCreatePairsOff[bool] = False
    """Say so at the move that loses the game."""
    seconds: float | None = None
    """connect-four: how long the solver may think for a hint or a warning. None: 2."""
    run: Path | None = None
    """Take hints from this trained run or .pt file, and play its problem unless told otherwise."""
    opponent: str | None = None
    """With two players: random, mcts:N, perfect, or a trained run or table. None: mcts:40 in
    connect-four, else random."""
    seat: Literal["first", "second"] | None = None
    """With two players: whether you are X, who moves first. None: the side to move, or the one a
    trained opponent leaves you."""
    search: int | None = None
    """Positions that a trained opponent opens for a move, or a --run for a hint in a game of
    chance. None: 600, or with chance 100."""
    seed: int | None = None
    """Fixes whatever is left to chance. None: a new game every time."""


def main(argv: list[str]) -> int:
    arguments = parse(Arguments, "play", _game_first(argv))
    if "-" in (arguments.file, arguments.board, arguments.finish, arguments.puzzles):
        raise InputError("play reads moves from standard input, so save the board in a file")
    if arguments.seconds is not None and arguments.game != "connect-four":
        raise InputError("`seconds` is for connect-four only")
    jax_setup.configure(cpu_only=True)
    entry, own = registry.named(arguments.game), arguments.own_game
    if arguments.warn and not entry.has_solver:
        raise InputError(f"--warn needs a solver, and {arguments.game} has none")
    is_versus = (entry.kind if entry.has_solver else own or entry.build()).num_players == 2
    problem, session = (_versus if is_versus else _alone)(arguments, own)
    if not session.shows_start:
        show_problem(plain_console(), problem)
        print(registry.entry_for(problem.game).objection(problem.game, problem.position) or "")
    session.begin()
    commands: dict[str, Callable[[], None]] = {"": lambda: None}
    for name in session.COMMANDS:
        commands |= dict.fromkeys((name, name[0]), getattr(session, name))
    commands |= dict.fromkeys(("list", "legal"), session.moves)
    commands |= dict.fromkeys(("help", "?"), session.help)
    moves = {name.lower() for name in problem.game.action_names}  # these come before commands
    with suppress(ImportError):
        import readline  # noqa: F401  (importing it gives `input` line editing; Windows has none)
    while (text := _prompt()) not in {"quit", "q", "exit"} - (moves - {"quit"}):
        try:
            commands[text]() if text in commands.keys() - moves else session.move(text)
        except InputError as error:
            print(f"{as_flags(error)}. Try again, or type help.")
    return 0


def _game_first(argv: list[str]) -> list[str]:
    """The game may be given as --game, as in the other commands."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--game", nargs="?")
    found, rest = parser.parse_known_args(argv)
    return [found.game, *rest] if found.game else argv


def _versus(arguments: Arguments, own: Game | None) -> tuple[Problem, Session]:
    if arguments.run:
        raise InputError("with two players, a trained run is your opponent: use --opponent")
    from hopjax.terminal.connect_four_session import ConnectFourSession
    from hopjax.terminal.versus_session import HINT_SECONDS, Replying, VersusSession
    from pgx_like.blocks import batch_of_one
    from pgx_like.tally import Tally, tallied, with_tallies
    from train.configs.base import is_built_in
    from train.scoring import players

    opponent: Any
    name, policy = arguments.opponent or registry.named(arguments.game).opponent, None
    if not is_built_in(name):
        saved = import_module("train.runner.saved")  # Flax and Orbax take a second to import
        policy = saved.trained_player(name, arguments.rows, arguments.columns, own)
        games.require_learnt(arguments.game, policy.game, name)
        arguments = arguments if own else replace(arguments, **options_of(policy.game))
    game: Any
    _, game, position = problem = only_one(arguments.read_problems(seed=arguments.seed))
    if arguments.seat:
        seat = int(arguments.seat == "second")
    else:
        has_seat = policy and policy.seat is not None
        seat = 1 - policy.seat if policy and has_seat else int(game.current_player(position))
    is_solved = registry.is_stock(game, "connect-four")
    if name.strip().lower() == "perfect" and is_solved:
        if (free := int((game.unpack(position) == 0).sum())) > PERFECT_CELLS:
            raise InputError(
                f"a board with {free} free cells is too large for a perfect player, which needs "
                f"at most {PERFECT_CELLS}"
            )
        opponent = None
    elif name.strip().lower() == "perfect":
        start = with_tallies(tallied(game), batch_of_one(position))
        opponent = replace(registry.entry_for(game).perfect_player(game), starts=start)  # type: ignore[type-var]
        players.require_fit(opponent, game)
    else:
        opponent = (
            saved.player(name, game, 1 - seat, own, policy)
            if policy
            else players.built_in(name, game)
        )
    if policy:
        opponent = Replying(policy, arguments.search)
    elif arguments.search is not None:
        raise InputError("--search is for a trained --opponent; mcts:N has its own playouts")
    if tallied(game) is not game:
        problem = Problem(problem.name, tallied(game), Tally.at(position))
    table = problem, opponent, seat, arguments.seed
    if is_solved:
        seconds = HINT_SECONDS if arguments.seconds is None else arguments.seconds
        return problem, ConnectFourSession(*table, arguments.memory_gb, seconds, arguments.warn)
    return problem, VersusSession(*table)


def _alone(arguments: Arguments, own: Game | None) -> tuple[Problem, Session]:
    if arguments.opponent or arguments.seat:
        raise InputError("--opponent and --seat are for a game of two players")
    policy = arguments.policy(arguments.run) if arguments.run else None
    if arguments.search is not None:
        if policy is None:
            raise InputError("--search is for a trained player; name its --run")
        import_module("train.search.searching").require_searchable(policy, arguments.search)
    problems = arguments.read_problems(policy.game if policy else None, arguments.seed)
    problem = only_one(problems) if arguments.file or arguments.name else problems[0]
    if is_plain_puzzle(problem.game):
        return problem, PuzzleSession(problem, arguments.memory_gb, arguments.warn, policy)
    return problem, Session(problem, policy, arguments.seed, arguments.search)


def _prompt() -> str:
    try:
        text = input("> ")
    except EOFError:
        print()
        return "quit"
    if not sys.stdin.isatty():  # nothing echoed it
        print("".join(c for c in text if c.isprintable()))
    return text.strip().strip("\ufeff").lower()
