"""Training from many starts, none from a solver: made by the game, and carried on by play."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like import rng
from pgx_like.core import safe_apply, select, start_all
from pgx_like.game import Array, Game, Position
from train.configs.dqn import DQNConfig
from train.data import replay, rollout
from train.data.replay import Index, Replay

TRIES = 4
WALKERS, WALK_STEPS, QUIT_CHANCE = 2048, 16, 0.002
MADE = 128
"""Practice starts that the game makes in a round."""


class Shares(NamedTuple):
    made: float  # of the starts, those that the game makes
    usual: float  # and its usual ones
    restarted: float  # of those from replay, the ones that pass through `Game.restart`


def starts(
    game: Game,
    config: DQNConfig,
    state: Any,
    seed: Array,
    count: int,
    wins: Callable[[Replay, Index], Array],
    shares: Shares,
) -> Position:
    """Those of the state's `walkers`. Or else mostly positions from its `replay` that can be won,
    as far as `wins` knows; but below level 1, all are easy ones that the game makes."""
    if state.walkers is not None:
        return draw(state.walkers, seed, count)
    memory = state.replay._replace(filled=jnp.maximum(state.replay.filled, 1))
    index = replay.draw(memory, rng.fold(seed, 0), (count, TRIES))
    is_won, level = wins(memory, index), _level(config, state)
    pick = np.arange(count), is_won.argmax(axis=1)
    met = replay.take(memory.transitions, *(x[pick] for x in index)).next_position
    is_restarted = rng.uniform(rng.fold(seed, 4), (count,)) < shares.restarted
    met = select(is_restarted, jax.vmap(game.restart)(met), met)
    can_recall = is_won.any(axis=1) & ~jax.vmap(game.outcome)(met).terminated

    lot = jnp.where(level < 1, 0, rng.uniform(rng.fold(seed, 1), (count,)))
    made = draw(_made(game, rng.fold(seed, 2), level), rng.fold(seed, 5), count)
    chosen = select(can_recall & (lot >= shares.made), met, made)
    return select(lot >= 1 - shares.usual, start_all(game, rng.fold(seed, 3), count), chosen)


def no_walkers(game: Game) -> Position | None:
    return rollout.empty_env_state(game, WALKERS).position if game.is_reversible else None


def walk(game: Game, config: DQNConfig, state: Any, seed: Array) -> Any:
    """Where every move can be undone: random walks that go on from round to round.

    A walk begins again at a practice start when it is won. It is won seldom in a large puzzle, so
    in the long run the walkers are spread evenly over the positions of all puzzles, far ones too.
    """
    if state.walkers is None:
        return state
    level = _level(config, state)
    made = _made(game, rng.fold(seed, 0), level)

    def step(walkers: Position, seed: Array) -> tuple[Position, None]:
        legal = jax.vmap(game.legal_action_mask)(walkers)
        after = jax.vmap(partial(safe_apply, game))(walkers, rng.legal_action(seed, legal))
        ends = jax.vmap(game.outcome)(after).terminated
        ends |= rng.uniform(~seed, ends.shape) < QUIT_CHANCE
        return select(ends, draw(made, rng.fold(seed, 0), WALKERS), after), None

    walkers = select((state.rounds == 0) | (level < 1), draw(made, ~seed, WALKERS), state.walkers)
    seeds = rng.bits(rng.fold(seed, 1), (WALK_STEPS,))
    return state._replace(walkers=lax.scan(step, walkers, seeds)[0])


def draw(pool: Position, seed: Array, count: int) -> Position:
    drawn = rng.below(seed, (count,), len(jax.tree.leaves(pool)[0]))
    return jax.tree.map(lambda x: x[drawn], pool)


def _level(config: DQNConfig, state: Any) -> Array:
    rounds = np.float32(max(config.curriculum_steps / config.round_steps, 1))
    return jnp.minimum((state.rounds.astype(jnp.float32) + 1) / rounds, 1)


def _made(game: Game, seed: Array, level: Array) -> Position:
    return jax.vmap(game.practice_start, (0, None))(rng.keys(seed, MADE), level)
