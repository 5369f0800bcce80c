"""How a board of a puzzle moves, when its targets come by tree backup: see `backup`."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like.core import safe_apply
from pgx_like.game import Array, Game, Position
from train.afterstates.backup import Move
from train.data.hash_table import hashes
from train.data.rollout import EnvState
from train.networks.agent import masked_argmax

PLAY_OUT_EVERY = 8
"""One board in so many is not cut at a sure win, or a blunder further down the greedy line would
seldom be met. They are the boards with the least value noise."""


def choose(
    game: Game,
    env_state: EnvState,
    came_from: Position,
    q_values: Array,
    ranking: Array,
    cut_outside: tuple[float, ...],
) -> Move:
    """The legal move that ranks highest, but not back to where it `came_from`, if that is given."""
    positions, boards = env_state.position, np.arange(len(q_values))
    legal = jax.vmap(game.legal_action_mask)(positions)
    action = masked_argmax(ranking, legal)
    # Going back and forth would teach the same two moves all round.
    if game.is_reversible and came_from is not None:
        after = jax.vmap(partial(safe_apply, game))(positions, action)
        undoes, others = hashes(game, after) == hashes(game, came_from), _others(legal, action)
        action = jnp.where(undoes & others.any(axis=1), masked_argmax(ranking, others), action)
    guess, is_cut = q_values[boards, action], None
    if cut_outside:  # never at the first move, or a wrong value could stay for ever
        is_won = (guess > cut_outside[1]) & (boards >= len(boards) // PLAY_OUT_EVERY)
        is_cut = (is_won | (guess < cut_outside[0])) & (env_state.episode_length > 0)
    rest = q_values.max(axis=1, where=_others(legal, action), initial=-jnp.inf)
    one = jnp.ones_like(guess)
    return Move(action, guess, trace=one, rest=rest, regret=0 * one, sign=one, is_cut=is_cut)


def _others(legal: Array, action: Array) -> Array:
    return legal & (np.arange(legal.shape[1]) != action[:, None])
