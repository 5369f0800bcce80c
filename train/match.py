"""Two players, and many games between them at once."""

import numpy as np

from pgx_like.errors import InputError
from pgx_like.game import Game, Position
from pgx_like.opponent import Player
from train import arena
from train.configs.base import require_seed

MAX_GAMES = 1_000_000


def play(
    game: Game,
    first: Player,
    second: Player,
    games: int = 1000,
    seed: int = 0,
    starts: Position = None,
) -> arena.Games:
    """`starts`, one for each game, stand in for the game's own. One game keeps its positions."""
    if game.num_players != 2:
        raise InputError(f"a match needs a game of two players, and {game.env_id} has one")
    if not 1 <= games <= MAX_GAMES:
        raise InputError(f"`games` must be from 1 to {MAX_GAMES:,}, not {games}")
    require_seed(seed)
    starts = arena.draw_starts(game, games, np.uint32(seed)) if starts is None else starts
    return arena.play_match(game, (first, second), starts, seed, keep_positions=games == 1)
