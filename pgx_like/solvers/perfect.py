"""The perfect Connect Four player: the score of every position, looked up on the device."""

from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp

from pgx_like import rng
from pgx_like.connect_four import ConnectFour, Discs
from pgx_like.errors import InputError
from pgx_like.game import Array, Game
from pgx_like.opponent import Choice
from pgx_like.solvers.connect_four_levels import move_scores, require_room, whole_game
from pgx_like.solvers.levels import Limits


@dataclass(frozen=True)
class PerfectPlayer:
    """It takes the fastest win or the slowest loss, and breaks ties at random."""

    is_perfect = True

    def choose(self, game: Game, positions: Discs, seeds: Array) -> Choice:
        return best_of(column_scores(game, positions), seeds)


def require_whole_game(game: Game) -> ConnectFour:
    """Refuses at once a game that cannot be solved from its start."""
    if not isinstance(game, ConnectFour):
        raise InputError("there is a perfect player only for connect-four")
    require_room(game, game.start(), Limits(), None, "a perfect player needs a smaller one")
    if not game.is_one_word:
        raise InputError("a perfect player needs a board where (rows + 1) × columns is below 32")
    return game


def column_scores(game: Game, positions: Discs) -> Array:
    """int8[boards, columns], as `move_scores` gives them, for positions reached in play."""
    return _column_scores(game, *whole_game(require_whole_game(game)), positions)


def can_arise(game: Game, position: Discs) -> bool:
    """Whether play reaches this unfinished position. Scores of any other mean nothing."""
    key, keys = position.mover + position.filled, whole_game(require_whole_game(game))[0]
    least = min(key, require_whole_game(game).mirror(key))
    return keys.take(keys.searchsorted(least), mode="clip") == least


@partial(jax.jit, static_argnums=0)
def _column_scores(game: ConnectFour, keys: Array, scores: Array, positions: Discs) -> Array:
    def look_up(wanted: Array) -> Array:
        return scores[jnp.searchsorted(keys, jnp.minimum(wanted, game.mirror(wanted)))]

    return jnp.stack(move_scores(game, positions, look_up), axis=1)


@jax.jit
def best_of(scores: Array, seeds: Array) -> Choice:
    best = scores.max(axis=1)
    action = jax.vmap(rng.legal_action)(seeds, scores == best[:, None])
    return Choice(action, jnp.sign(best).astype(jnp.float32))
