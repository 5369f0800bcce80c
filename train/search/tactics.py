"""A two-ply look-ahead in a two-player game without chance: take a win in one, and allow none."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like.game import Array, Game, Position

MAX_ACTIONS = 400
"""It plays every reply to every move, which is too many beyond this."""
PAIRS = 2**18
"""About how many of those are held at once."""


def can_look_ahead(game: Game) -> bool:
    return game.deterministic and game.num_actions <= MAX_ACTIONS


def sound_moves_of_all(game: Game, positions: Position) -> tuple[Array, Array]:
    size = max(PAIRS // game.num_actions**2, 1)
    return jax.lax.map(partial(sound_moves, game), positions, batch_size=size)


def sound_moves(game: Game, position: Position) -> tuple[Array, Array]:
    """bool[num_actions]: the moves that win at once; or else those that neither lose at once nor
    let the reply win; or else all that are legal. And whether that leaves nothing to weigh."""
    player, actions = game.current_player(position), np.arange(game.num_actions, dtype=np.int32)

    def result(position: Position) -> Array:
        outcome = game.outcome(position)
        return jnp.where(outcome.terminated, jnp.asarray(outcome.rewards)[player], 0)

    def judge(action: Array) -> tuple[Array, Array]:
        after = game.apply(position, action)
        replies = jax.vmap(lambda reply: result(game.apply(after, reply)))(actions)
        can_reply = ~game.outcome(after).terminated & (game.current_player(after) != player)
        allows = can_reply & (game.legal_action_mask(after) & (replies < 0)).any()
        return result(after) > 0, (result(after) < 0) | allows

    legal, (wins, loses) = game.legal_action_mask(position), jax.vmap(judge)(actions)
    wins, safe = legal & wins, legal & ~loses
    sound = jnp.where(wins.any(), wins, jnp.where(safe.any(), safe, legal))
    return sound, wins.any() | (sound.sum() == 1)
