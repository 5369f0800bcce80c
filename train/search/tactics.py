"""The moves that neither lose at once nor let the reply win, where a search does not try those."""

from functools import partial

import jax
import numpy as np

from pgx_like.core import safe_apply
from pgx_like.game import Array, Game, Position
from train.networks.lookahead import MAX_REPLIES, result_for

MAX_ACTIONS = 400
"""It plays every reply to every move, which is too many beyond this."""
PAIRS = 2**18
"""About how many of those are held at once."""


def adds_to_search(game: Game) -> bool:
    return MAX_REPLIES < game.num_actions <= MAX_ACTIONS


def sound_moves_of_all(game: Game, positions: Position) -> Array:
    size = max(PAIRS // game.num_actions**2, 1)
    return jax.lax.map(partial(_sound_moves, game), positions, batch_size=size)


def _sound_moves(game: Game, position: Position) -> Array:
    player, actions = game.current_player(position), np.arange(game.num_actions, dtype=np.int32)

    def is_lost(position: Position) -> Array:
        is_over, result = result_for(game, position, player)
        return is_over & (result < 0)

    def loses(action: Array) -> Array:
        after = safe_apply(game, position, action)
        replies = jax.vmap(lambda reply: is_lost(safe_apply(game, after, reply)))(actions)
        can_reply = ~game.outcome(after).terminated & (game.current_player(after) != player)
        return is_lost(after) | can_reply & (game.legal_action_mask(after) & replies).any()

    return ~jax.vmap(loses)(actions)
