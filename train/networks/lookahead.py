"""Each move's successor in a two-player game without chance, and what the rules say of it.

Values are from -1, a loss, to 1, a win. Arrays are [moves, boards], since XLA vectorises across
boards but not across a short last axis. A game that pays before its end must be `tallied`.
"""

from functools import partial, reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like.core import safe_apply
from pgx_like.game import Array, Game, Position, result_of

MAX_REPLIES = 12
"""In a game with no more actions, every reply to every move is tried too."""
UNPROVED = np.float32(0.999)
"""An estimate is scaled by this, so that it never ties with a certain win or loss."""


class Successors(NamedTuple):
    positions: Position  # [moves × boards]
    sign: Array  # float32: 1 where the same player moves again, else -1
    least: Array  # float32: -1, 0 or 1, the least that the move is proved to be worth
    most: Array  # and the most

    def values(self, estimates: Array) -> Array:
        """Of the moves, from estimates of their positions for whoever is to move there."""
        estimates = UNPROVED * self.sign * estimates.reshape(self.sign.shape)
        return jnp.clip(estimates, self.least, self.most)


def every_action(game: Game, boards: int) -> Array:
    return jax.lax.broadcasted_iota(jnp.int32, (game.num_actions, boards), 0)


def successors(game: Game, positions: Position, actions: Array) -> Successors:
    """What it says of an illegal action means nothing."""
    after = jax.vmap(jax.vmap(partial(safe_apply, game)), (None, 0))(positions, actions)
    after = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), after)
    player = jnp.tile(jax.vmap(game.current_player)(positions), len(actions))
    sign = jnp.where(jax.vmap(game.current_player)(after) == player, 1, -1).astype(jnp.float32)
    is_known, result = jax.vmap(lambda *one: result_for(game, *one))(after, player)
    if game.num_actions <= MAX_REPLIES:
        next_wins = ~is_known & jax.vmap(lambda one: _can_win(game, one))(after)
        is_known, result = is_known | next_wins, jnp.where(next_wins, sign, result)
    bounds = (jnp.where(is_known, result, np.float32(x)) for x in (-1, 1))
    return Successors(after, *(x.reshape(actions.shape) for x in (sign, *bounds)))


def result_for(game: Game, position: Position, player: Array) -> tuple[Array, Array]:
    """Whether the game is over, and if so, the player's result."""
    rewards, terminated, _ = game.outcome(position)
    return terminated, ((1 - 2 * player.astype(jnp.int32)) * result_of(rewards)).astype(jnp.float32)


def _can_win(game: Game, position: Position) -> Array:
    player, legal = game.current_player(position), game.legal_action_mask(position)

    def wins(action: int) -> Array:
        is_over, result = result_for(game, safe_apply(game, position, jnp.int32(action)), player)
        return legal[action] & is_over & (result > 0)

    return reduce(jnp.logical_or, map(wins, range(game.num_actions)))
