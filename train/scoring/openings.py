"""Games between two players, opened at random where they would otherwise all be the same."""

from collections.abc import Sequence

import jax
import numpy as np

from pgx_like.core import codes_of
from pgx_like.errors import InputError
from pgx_like.game import Game, Position, repeats_exactly
from pgx_like.opponent import Player, RandomPlayer
from pgx_like.tally import tallied, with_tallies
from train.data import arena

TRIES = 2
"""Random games for each opening that is wanted, as some end too soon or repeat another."""


def play(
    game: Game,
    players: Sequence[Player],
    count: int,
    seed: int,
    starts: Position = None,
    opening_moves: int | None = None,
    keep_positions: bool = False,
    is_varied: bool = False,
) -> arena.Games:
    """`starts`, one for each game, stand in for the game's own.

    Each game begins with so many random moves. None is none, unless several games from the game's
    own starts would leave nothing to chance, or they are to be varied whoever plays.
    """
    game, openings = tallied(game), None
    if opening_moves is not None and not 0 <= opening_moves < game.horizon:
        raise InputError(f"`opening_moves` must be from 0 to {game.horizon - 1:,}")
    if opening_moves and not (starts is None and repeats_exactly(game)):
        raise InputError("`opening_moves` is for a game without chance, from its own start")
    is_certain = is_varied or all(getattr(player, "is_deterministic", False) for player in players)
    would_repeat = is_certain and starts is None and count > 1 and repeats_exactly(game)
    if opening_moves or (opening_moves is None and would_repeat):
        starts, openings = _random_openings(game, count, seed, opening_moves)
    elif starts is None:
        starts = arena.draw_starts(game, count, np.uint32(seed))
    return arena.play_match(
        game, players, with_tallies(game, starts), seed, keep_positions, openings
    )


def _random_openings(
    game: Game, count: int, seed: int, moves: int | None
) -> tuple[Position, np.ndarray]:
    """Starts, and int32[count, moves] that leave each game unfinished. They differ as far as they
    can. Unless told, they are the shortest of which half do, up to a third of a random game."""
    starts = jax.device_get(arena.draw_starts(game, TRIES * max(count, 32), np.uint32(seed)))
    played = arena.play_match(game, [RandomPlayer()] * 2, starts, seed)
    lengths = played.metrics["mean_steps"]
    lines = np.take_along_axis(played.actions, np.argsort(played.actions < 0, 1, stable=True), 1)
    most = max(int(np.median(lengths)) // 3, 1)
    for length in [moves] if moves else [*range(2, most + 1, 2)] or [1]:
        usable = np.flatnonzero(lengths > length)
        codes = codes_of((starts, lines[:, :length]))[usable]
        usable = usable[np.sort(np.unique(codes, return_index=True)[1])]
        if 2 * len(usable) >= count:
            break
    if moves and not len(usable):
        raise InputError(f"random games end within {moves:,} moves; lower `opening_moves`")
    chosen = np.resize(usable, count)
    return jax.tree.map(lambda x: x[chosen], starts), lines[chosen, : length * bool(len(usable))]
