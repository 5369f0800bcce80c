"""Playing many boards at once, with a new episode wherever one ends."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like import rng
from pgx_like.core import select, start_all, step_all
from pgx_like.game import Array, Game, Position, result_of


class EnvState(NamedTuple):
    """The episodes in progress, one an environment. All zeros is a valid start."""

    position: Position  # [num_envs, ...]
    episode_length: Array  # int32[num_envs], moves so far. At 0, `reset` gives a new position.
    episode_return: Array  # float32[num_envs], or with several players, [num_envs, num_players]


class Transition(NamedTuple):
    """Every field has the same leading axes. Its positions are as `Game.for_replay` leaves them."""

    position: Position
    action: Array  # int32
    reward: Array  # float32; with several players, one for each along a last axis
    next_position: Position  # the real successor, never the board after a reset
    terminated: Array  # bool
    done: Array  # bool, terminated or cut by the time limit
    episode_length: Array  # int32, the episode's moves up to and with this one
    episode_return: Array  # float32, and their reward


def begin(game: Game, starts: Position) -> EnvState:
    count = len(jax.tree.leaves(starts)[0])
    players = (game.num_players,) * (game.num_players > 1)
    return EnvState(starts, np.zeros(count, np.int32), np.zeros((count, *players), np.float32))


def reset(env_state: EnvState, starts: Position) -> EnvState:
    """Puts a start on each board that has no episode in progress."""
    position = select(env_state.episode_length == 0, starts, env_state.position)
    return env_state._replace(position=position)


def step(
    game: Game, env_state: EnvState, action: Array, seed: Array, time_limit: int
) -> tuple[EnvState, Transition]:
    """One legal move on each board. Where it ends an episode, the state is ready for `reset`."""
    position, length, total = env_state
    after, outcome = step_all(game, position, action, rng.keys(seed, len(action)))
    reward = outcome.rewards.astype(jnp.float32).reshape(total.shape)
    length, total = length + 1, total + reward
    done = outcome.terminated | (length >= time_limit)
    position, next_position = map(jax.vmap(game.for_replay), (position, after))
    transition = Transition(
        position,
        action.astype(jnp.int32),
        reward,
        next_position,
        outcome.terminated,
        done,
        length,
        total,
    )
    zeros = jnp.zeros_like(length), jnp.zeros_like(total)
    return EnvState(after, *select(done, zeros, (length, total))), transition


def collect(
    game: Game,
    env_state: EnvState,
    starts: Callable[[Array], Position],
    choose: Callable[[EnvState, Position, Array], Any],
    seed: Array,
    steps: int,
    time_limit: int,
    came_from: Position = None,
) -> tuple[EnvState, Transition, Any]:
    """Plays on, from `starts(seed)`. The transitions and the choices are [steps, num_envs].

    `choose(env_state, the positions before, seed)` gives the actions; or a named tuple with an
    `action`, an `is_cut` that ends episodes or is None, and whatever else is to be kept.
    """

    def play(carry: tuple[EnvState, Position], seed: Array) -> tuple[tuple, tuple]:
        before = reset(carry[0], starts(seed))
        choice = choose(before, carry[1], seed)
        action = getattr(choice, "action", choice)
        after, moved = step(game, before, action, rng.fold(seed, 2), time_limit)
        if getattr(choice, "is_cut", None) is not None:
            moved = moved._replace(done=moved.done | choice.is_cut)
            after = EnvState(after.position, *(select(moved.done, 0 * x, x) for x in after[1:]))
        return (after, before.position), (moved, choice)

    first = env_state, env_state.position if came_from is None else came_from
    (env_state, _), (moved, choices) = lax.scan(play, first, rng.bits(seed, (steps,)))
    return env_state, moved, choices


def by_board[Tree](tree: Tree) -> Tree:
    """From [steps, num_envs] to [num_envs, steps]."""
    return jax.tree.map(lambda x: x.swapaxes(0, 1), tree)


def episode_metrics(game: Game, last: Position, length: Array, total: Array) -> dict[str, Array]:
    """Of episodes that end in these positions, under the names of their averages.

    With two players, the result and the return are player 0's.
    """
    outcome = jax.vmap(game.outcome)(last)
    metrics = {"win_rate": outcome.won} if game.has_goal else {}
    if game.num_players > 1:
        result, total = result_of(total), total[:, 0]
        metrics = {"win_rate": result > 0, "draw_rate": result == 0, "loss_rate": result < 0}
    return metrics | {"mean_return": total, "mean_steps": length} | jax.vmap(game.metrics)(last)


def sum_episodes(game: Game, transitions: Transition) -> tuple[Array, dict[str, Array]]:
    """How many episodes end among transitions with two axes, and the sums of their metrics."""
    ends = transitions.next_position, transitions.episode_length, transitions.episode_return
    metrics = jax.vmap(partial(episode_metrics, game))(*ends)
    stacked = jnp.stack([metric.astype(jnp.float32) for metric in metrics.values()])
    sums = (stacked * transitions.done).sum(axis=(1, 2))
    return transitions.done.sum(dtype=jnp.int32), dict(zip(metrics, sums, strict=True))


def empty_env_state(game: Game, num_envs: int) -> EnvState:
    return _zeros(_any_step.eval_shape(game)[0], num_envs)


def empty_transitions(game: Game, rows: int, columns: int) -> Transition:
    return _zeros(_any_step.eval_shape(game)[1], rows, columns)


def _zeros(like: Any, *axes: int) -> Any:
    """In NumPy, which needs no compiling."""
    return jax.tree.map(lambda x: np.zeros((*axes, *x.shape[1:]), x.dtype), like)


@partial(jax.jit, static_argnums=0)
def _any_step(game: Game) -> tuple[EnvState, Transition]:
    seed, action = jnp.uint32(0), jnp.zeros(1, jnp.int32)
    return step(game, begin(game, start_all(game, seed, 1)), action, seed, game.time_limit)
