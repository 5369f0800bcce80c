"""Targets by tree backup (Precup, Sutton and Singh, 2000), for a game without chance.

Acting values every legal move, which is most of the work. A position is then worth the better of
two things: the best of the moves that were not made, and the target of the move that was. So one
pass backwards gives every move of a round its target, however the boards explored, and with no
more calls of the network.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like import rng
from pgx_like.game import Array, Game, Position
from train.data import rollout
from train.data.rollout import EnvState, Transition


class Values(NamedTuple):
    """float32, Q-values as the network had them when a move was chosen."""

    made: Array  # of that move
    rest: Array  # of the best other one, or -inf


def collect(
    game: Game,
    env_state: EnvState,
    starts: Position,
    weigh: Callable[[Position, Array], tuple[Array, Array]],
    seed: Array,
    steps: int,
    time_limit: int,
    hopeless: Array,
) -> tuple[EnvState, tuple[Transition, Values]]:
    """`weigh(positions, seed)` gives the Q-values and a ranking of the moves. An episode is cut
    after a move that is worth less than `hopeless`. The records are [steps, boards]."""
    boards = np.arange(len(env_state.episode_length))

    def step(carry: tuple[EnvState, Array], seed: Array) -> tuple[Any, tuple[Transition, Values]]:
        env_state, came_from = carry
        drawn = rng.below(rng.fold(seed, 0), boards.shape, len(boards))
        env_state = rollout.reset(env_state, jax.tree.map(lambda x: x[drawn], starts))
        positions, legal = env_state.position, jax.vmap(game.legal_action_mask)(env_state.position)
        q_values, ranking = weigh(positions, rng.fold(seed, 1))

        # A board that went back and forth would teach the same two moves all through the round.
        ranks, best = lax.top_k(jnp.where(legal, ranking, -jnp.inf), min(game.num_actions, 2))
        undoes = _codes(game, jax.vmap(game.apply)(positions, best[:, 0])) == came_from
        action = jnp.where(undoes & (ranks[:, -1] > -jnp.inf), best[:, -1], best[:, 0])

        is_other = legal & (np.arange(game.num_actions) != action[:, None])
        values = Values(q_values[boards, action], q_values.max(1, where=is_other, initial=-jnp.inf))
        env_state, moved = rollout.step(game, env_state, action, seed, time_limit)
        moved = moved._replace(done=moved.done | (values.made < hopeless))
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


def _codes(game: Game, positions: Position) -> Array:
    """A hash. A clash would only change a move."""
    return reduce(rng.fold, jax.vmap(game.key)(positions).T, np.uint32(0))
