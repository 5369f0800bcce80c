"""Players of a two-player game that need no training, by name; and a game with one in its seat."""

import re
from collections.abc import Sequence

from pgx_like.errors import InputError
from pgx_like.game import Game
from pgx_like.opponent import SEATS, Payoffs, Player, RandomPlayer, Versus
from pgx_like.registry import entry_for
from train.configs.base import is_built_in
from train.mcts import MCTS, objection_to
from train.search.tree import MAX_SIMULATIONS


def built_in(name: str, game: Game) -> Player:
    player = _named(name, game)
    require_fit(player, game)
    return player


def require_fit(player: Player, game: Game) -> None:
    getattr(player, "solved", None)  # a perfect player refuses a game that is too large
    if isinstance(player, MCTS) and (objection := objection_to(game)):
        raise InputError(objection)


def _named(name: str, game: Game) -> Player:
    kind, _, playouts = name.strip().lower().partition(":")
    if not is_built_in(name):
        raise InputError(f"there is no opponent {name!r}; choose random, mcts:N or perfect")
    if kind == "random":
        return RandomPlayer()
    if kind == "perfect":
        return entry_for(game).perfect_player(game)
    if not re.fullmatch(r"\s*\d{1,9}", playouts) or not 1 <= int(playouts) <= MAX_SIMULATIONS:
        raise InputError(f"{name!r} needs from 1 to {MAX_SIMULATIONS:,} playouts, as in mcts:40")
    return MCTS(int(playouts))


def for_one(
    game: Game,
    opponent: Player | str | None,
    seat: str | None,
    payoffs: Sequence[float] | None = None,
) -> Game:
    """The game as one learner sees it. What is None is as is usual for that game."""
    if game.num_players == 1:
        if opponent or seat or payoffs:
            raise InputError("`opponent`, `seat` and `payoffs` are for a game of two players")
        return game
    if seat not in (None, *SEATS):
        raise InputError(f"`seat` must be first or second, not {seat!r}")
    entry = entry_for(game)
    opponent, payoffs = opponent or entry.opponent, payoffs or entry.payoffs
    player = _named(opponent, game) if isinstance(opponent, str) else opponent
    return Versus(
        game, player, SEATS.index(seat or entry.seat), Payoffs(*payoffs) if payoffs else None
    )
