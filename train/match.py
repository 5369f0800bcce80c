"""Two players, and many games between them at once."""

from pgx_like.errors import InputError
from pgx_like.game import Game, Position
from pgx_like.opponent import Player
from train.configs.base import require_seed
from train.data import arena
from train.scoring import openings

MAX_GAMES = 1_000_000


def play(
    game: Game,
    first: Player,
    second: Player,
    games: int = 1000,
    seed: int = 0,
    starts: Position = None,
    opening_moves: int | None = None,
) -> arena.Games:
    """`starts` and `opening_moves` are as in `openings.play`. One game keeps its positions."""
    if game.num_players != 2:
        raise InputError(f"a match needs a game of two players, and {game.env_id} has one")
    if not 1 <= games <= MAX_GAMES:
        raise InputError(f"`games` must be from 1 to {MAX_GAMES:,}, not {games}")
    require_seed(seed)
    return openings.play(game, (first, second), games, seed, starts, opening_moves, games == 1)
