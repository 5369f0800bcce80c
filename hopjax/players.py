"""The players that a command names, and the game that they share."""

from typing import TYPE_CHECKING, Any

from hopjax import games
from pgx_like.errors import InputError
from pgx_like.game import Game
from pgx_like.options import GameOptions
from train.configs.base import is_built_in

if TYPE_CHECKING:
    from pgx_like.opponent import Player


def gather(arguments: Any, seated: list[tuple[str, int | None]]) -> "tuple[Game, list[Player]]":
    """By their names and any seats, and the `game`, `rows`, `columns` and `search` of a command."""
    size = arguments.rows, arguments.columns
    options = GameOptions(game=arguments.game or "connect-four", rows=size[0], columns=size[1])
    own = games.own(arguments.game, plays=True)
    game = own or options.build_game()
    if game.num_players != 2:
        raise InputError(f"a match needs a game of two players, and {arguments.game} has one")
    from pgx_like.tally import tallied
    from train.scoring import players

    game, run = tallied(game), next((name for name, _ in seated if not is_built_in(name)), None)
    if run is None:  # Flax and Orbax take a second to import
        if arguments.search:
            raise InputError("--search is for a trained player; mcts:N has its own playouts")
        return game, [players.built_in(name, game) for name, _ in seated]
    from pgx_like.opponent import without_opponent
    from train.runner import saved
    from train.search.policy import Policy
    from train.search.searching import Searching

    policy = saved.trained_player(run, *size, own)
    games.require_learnt(arguments.game, policy.game, run)
    game, search = without_opponent(policy.game), arguments.search
    each = (saved.player(x, game, seat, own, policy if x == run else None) for x, seat in seated)
    return game, [Searching(x, search) if search and isinstance(x, Policy) else x for x in each]
