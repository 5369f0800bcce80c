"""Targets by tree backup (Precup, Sutton and Singh, 2000), for a game without chance.

Acting values every legal move, which is most of the work. A position is then worth the better of
two things: the best of the moves that were not made, and the target of the move that was. So one
pass backwards gives every move of a round its target, however the boards explored, and with no
more calls of the network.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like import rng
from pgx_like.core import safe_apply
from pgx_like.game import Array, Game, Position
from train.data import rollout
from train.data.hash_table import hash_of
from train.data.rollout import EnvState, Transition
from train.networks.agent import masked_argmax
from train.refinements.curriculum import draw

PLAY_OUT_EVERY = 8
"""One board in so many is not cut at a sure win, or a blunder further down the greedy line would
seldom be met. They are the boards with the least value noise."""


class Values(NamedTuple):
    """float32, Q-values as the network had them when a move was chosen."""

    made: Array  # of that move
    rest: Array  # of the best other one, or -inf


def collect(
    game: Game,
    env_state: EnvState,
    starts: Position,
    weigh: Callable[[EnvState, Array], tuple[Array, Array]],
    seed: Array,
    steps: int,
    time_limit: int,
    cut_outside: tuple[float, ...],
) -> tuple[EnvState, tuple[Transition, Values]]:
    """`weigh(env_state, seed)` gives every move's Q-value, and a ranking of the moves. The records
    are [steps, boards]."""
    boards = np.arange(len(env_state.episode_length))
    plays_out = boards < len(boards) // PLAY_OUT_EVERY

    def step(carry: tuple[EnvState, Array], seed: Array) -> tuple[Any, tuple[Transition, Values]]:
        env_state, came_from = carry
        env_state = rollout.reset(env_state, draw(starts, rng.fold(seed, 0), len(boards)))
        positions, legal = env_state.position, jax.vmap(game.legal_action_mask)(env_state.position)
        q_values, ranking = weigh(env_state, rng.fold(seed, 1))
        action = masked_argmax(ranking, legal)
        if game.is_reversible:  # going back and forth would teach the same two moves all round
            after = jax.vmap(partial(safe_apply, game))(positions, action)
            undoes = _codes(game, after) == came_from
            others = _others(legal, action)
            action = jnp.where(undoes & others.any(axis=1), masked_argmax(ranking, others), action)

        rest = q_values.max(axis=1, where=_others(legal, action), initial=-jnp.inf)
        values = Values(q_values[boards, action], rest)
        env_state, moved = rollout.step(game, env_state, action, seed, time_limit)
        if cut_outside:  # never at the first move, or a wrong value could stay for ever
            is_sure = (values.made < cut_outside[0]) | (values.made > cut_outside[1]) & ~plays_out
            moved = moved._replace(done=moved.done | is_sure & (moved.episode_length > 1))
            env_state = EnvState(env_state.position, *(x * ~moved.done for x in env_state[1:]))
        return (env_state, _codes(game, positions)), (moved, values)

    first = env_state, jnp.zeros(len(boards), jnp.uint32)
    (env_state, _), records = lax.scan(step, first, rng.bits(seed, (steps,)))
    return env_state, records


def targets(transitions: Transition, values: Values, gamma: Array) -> Array:
    """float32[steps, boards]. Where play stopped short of the game's end, it is the move's own
    Q-value."""

    def back(later: Array, now: tuple[Transition, Values]) -> tuple[Array, Array]:
        moved, (made, rest) = now
        target = jnp.where(moved.done, made, moved.reward + gamma * later)
        target = jnp.where(moved.terminated, moved.reward, target)
        return jnp.maximum(target, rest), target

    transitions = transitions._replace(done=transitions.done.at[-1].set(True))
    return lax.scan(back, values.made[0], (transitions, values), reverse=True)[1]


def _others(legal: Array, action: Array) -> Array:
    return legal & (np.arange(legal.shape[1]) != action[:, None])


def _codes(game: Game, positions: Position) -> Array:
    """A clash would only change a move."""
    return hash_of(jax.vmap(game.key)(positions))
