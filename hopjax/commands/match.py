"""`hopjax match`"""

import json
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from tyro.conf import FlagCreatePairsOff, Positional

from hopjax import jax_setup
from hopjax.arguments import parse
from hopjax.showing import describe_rates, plain_console
from pgx_like.connect_four import ConnectFour
from pgx_like.game import Game
from pgx_like.kits import kit_for, write_line
from pgx_like.options import GameOptions, options_of, size_in_json
from pgx_like.render.connect_four import size

if TYPE_CHECKING:
    from train.match import Record


@dataclass(frozen=True)
class Arguments:
    """Set two Connect Four players against each other."""

    first: Positional[str]
    """X, who moves first: random, mcts:N (N playouts a move), perfect, a run or a table."""
    second: Positional[str]
    """O, likewise."""
    games: int = 1000
    """Played all at once. With 1, each move is shown with the value that its player gave it."""
    rows: int | None = None
    """None: a trained run's own, or 4."""
    columns: int | None = None
    """None: a trained run's own, or 5."""
    seed: int = 0
    """For whatever is left to chance."""
    json: FlagCreatePairsOff[bool] = False
    """Print the result as JSON. Its rates are the first player's."""


def main(argv: list[str]) -> int:
    arguments = parse(Arguments, "match", argv)
    options = GameOptions(game="connect-four", rows=arguments.rows, columns=arguments.columns)
    options.build_game()  # a bad size is refused before JAX is imported
    jax_setup.configure()
    from train import match, players

    names, policies = (arguments.first, arguments.second), {}
    for name in names:
        if not players.is_built_in(name):
            policies[name] = players.trained(name, options.rows, options.columns)
            options = GameOptions(**options_of(policies[name].game))
    game = cast(ConnectFour, options.build_game())
    first, second = (players.seat(n, game, seat, policies.get(n)) for seat, n in enumerate(names))
    record = match.play(game, first, second, arguments.games, arguments.seed)
    report = {"first": names[0], "second": names[1], "games": arguments.games}
    report |= size_in_json(game) | record.rates(0)
    if arguments.games == 1:
        report["moves"] = write_line(game, game.start(), record.lines()[0])
        report["values"] = [None if math.isnan(x) else x for x in record.values[:, 0].tolist()]
    if arguments.json:
        print(json.dumps(report))
    elif arguments.games == 1:
        _show_game(game, record, names)
    else:
        print(f"X is {names[0]}, O is {names[1]}, on {size(game)}. Games: {arguments.games:,}")
        print(describe_rates(report, arguments.games, ("X wins", "Draws", "O wins")))
        if len(policies) == 2:
            print("Neither player leaves anything to chance, so every game is the same one.")
    return 0


def _show_game(game: Game, record: "Record", names: tuple[str, str]) -> None:
    kit, console, position = kit_for(game), plain_console(), game.start()
    for ply, (action, value) in enumerate(zip(record.lines()[0], record.values[:, 0], strict=True)):
        move, position = kit.write_move(game, position, action), game.apply(position, action)
        worth = "" if math.isnan(value) else f", value {value:+.2f}"
        print(f"{ply + 1}. {'XO'[ply % 2]} ({names[ply % 2]}) plays column {move}{worth}")
        console.print(kit.draw_text(game, position, move), end="\n\n")
    print(f"Result: {kit.summary(game, position)}")
