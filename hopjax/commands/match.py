"""`hopjax match`"""

import json
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tyro.conf import FlagCreatePairsOff, Positional

from hopjax import jax_setup
from hopjax.arguments import parse
from hopjax.players import gather
from hopjax.terminal.formatting import describe_rates, on_board, plain_console
from pgx_like.game import Game
from pgx_like.registry import entry_for, size_in_json, write_line
from train.runner.progress import ProgressLine

if TYPE_CHECKING:
    from train.data.arena import Games


@dataclass(frozen=True)
class Arguments:
    """Set two players against each other."""

    first: Positional[str]
    """X, who moves first: random, mcts:N (N playouts a move), perfect, a run or a table."""
    second: Positional[str]
    """O, likewise."""
    game: str | None = None
    """pgx:NAME, ludax:NAME, FILE.py:Class or FILE.ldx. None: a run's, or connect-four."""
    games: int = 1000
    """Played all at once. With 1, each move is shown with the value that its player gave it."""
    search: int = 0
    """Simulations for each move of a trained player. 0: it plays greedily."""
    opening_moves: int | None = None
    """Random moves that begin each game. None: none, unless the games would all be the same."""
    rows: int | None = None
    """connect-four. None: a trained run's own, or 4."""
    columns: int | None = None
    """connect-four. None: a trained run's own, or 5."""
    seed: int = 0
    """For whatever is left to chance."""
    json: FlagCreatePairsOff[bool] = False
    """Print the result as JSON. Its rates are the first player's."""


def main(argv: list[str]) -> int:
    arguments = parse(Arguments, "match", argv)
    jax_setup.configure()
    jax_setup.fall_back_on_cpu()
    names = arguments.first, arguments.second
    game, (first, second) = gather(arguments, [(names[0], 0), (names[1], 1)])
    from train import match

    with ProgressLine(quiet_seconds=1):
        played = match.play(
            game, first, second, arguments.games, arguments.seed, None, arguments.opening_moves
        )
    report = {"first": names[0], "second": names[1], "games": arguments.games}
    report |= size_in_json(game.rules) | played.rates(0)
    if arguments.games == 1:
        values = played.values[played.actions >= 0].tolist()
        report["moves"] = write_line(game, None, played.lines()[0])
        report["values"] = [None if math.isnan(x) else x for x in values]
    if arguments.json:
        print(json.dumps(report))
    elif arguments.games == 1:
        _show_game(game, played, names)
    else:
        board = on_board(size_in_json(game))
        print(f"X is {names[0]}, O is {names[1]}{board}. Games: {arguments.games:,}")
        print(describe_rates(report, arguments.games, ("X wins", "Draws", "O wins")))
    return 0


def _show_game(game: Game, played: "Games", names: tuple[str, str]) -> None:
    entry, console, positions = entry_for(game), plain_console(), played.positions_of(0)
    values = played.values[played.actions >= 0]
    for i, (action, value) in enumerate(zip(played.lines()[0], values, strict=True)):
        move, seat = entry.write_move(game, positions[i], action), game.current_player(positions[i])
        worth = "" if math.isnan(value) else f", value {value:+.2f}"
        print(f"{i + 1}. {'XO'[seat]} ({names[seat]}) plays {entry.move_noun} {move}{worth}")
        console.print(entry.draw_text(game, positions[i + 1], move), end="\n\n")
    is_over = game.outcome(positions[-1]).terminated
    print(f"Result: {entry.summary(game, positions[-1]) if is_over else 'drawn by the time limit'}")
