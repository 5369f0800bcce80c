"""Training from many starts, none from a solver: made by the game, and carried on by play."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like import rng
from pgx_like.core import safe_apply, select, start_all
from pgx_like.game import Array, Game, Position
from train.data import replay
from train.data.replay import Replay

SHARES = {False: (0.1, 0.1, 1.0), True: (0.02, 0.05, 0.7)}
"""Without tree backup and with it: of starts that the game makes, of its usual ones, and of those
from replay, the ones that pass through `Game.restart`."""
TRIES = 4
WALKERS, WALK_STEPS, QUIT_CHANCE = 2048, 16, 0.002
MADE = 128
"""Practice starts that the game makes in a round."""


def recalled(
    game: Game, memory: Replay, seed: Array, count: int, level: Array, holds_targets: bool
) -> Position:
    """Mostly positions from replay that can be won, as far as the learner knows. Below level 1,
    all are easy ones that the game makes."""
    made_share, usual_share, restarted_share = SHARES[holds_targets]
    memory = memory._replace(filled=jnp.maximum(memory.filled, 1))
    index = replay.draw(memory, rng.fold(seed, 0), (count, TRIES))
    if holds_targets:
        is_won = memory.transitions.reward[index] > 0.5
    else:
        is_won = replay.look_up(memory, index, np.float32(1), game.horizon).mc_return > 0
    pick = np.arange(count), is_won.argmax(axis=1)
    met = replay.take(memory.transitions, *(x[pick] for x in index)).next_position
    is_restarted = rng.uniform(rng.fold(seed, 4), (count,)) < restarted_share
    met = select(is_restarted, jax.vmap(game.restart)(met), met)
    can_recall = is_won.any(axis=1) & ~jax.vmap(game.outcome)(met).terminated

    lot = jnp.where(level < 1, 0, rng.uniform(rng.fold(seed, 1), (count,)))
    made = draw(_made(game, rng.fold(seed, 2), level), rng.fold(seed, 5), count)
    chosen = select(can_recall & (lot >= made_share), met, made)
    return select(lot >= 1 - usual_share, start_all(game, rng.fold(seed, 3), count), chosen)


def walk(game: Game, walkers: Position, seed: Array, level: Array, is_first: Array) -> Position:
    """Where every move can be undone: random walks that go on from round to round.

    A walk begins again at a practice start when it is won. It is won seldom in a large puzzle, so
    in the long run the walkers are spread evenly over the positions of all puzzles, far ones too.
    """
    made = _made(game, rng.fold(seed, 0), level)

    def step(walkers: Position, seed: Array) -> tuple[Position, None]:
        legal = jax.vmap(game.legal_action_mask)(walkers)
        after = jax.vmap(partial(safe_apply, game))(walkers, rng.legal_action(seed, legal))
        ends = jax.vmap(game.outcome)(after).terminated
        ends |= rng.uniform(~seed, ends.shape) < QUIT_CHANCE
        return select(ends, draw(made, rng.fold(seed, 0), WALKERS), after), None

    walkers = select(is_first | (level < 1), draw(made, ~seed, WALKERS), walkers)
    return lax.scan(step, walkers, rng.bits(rng.fold(seed, 1), (WALK_STEPS,)))[0]


def draw(pool: Position, seed: Array, count: int) -> Position:
    drawn = rng.below(seed, (count,), len(jax.tree.leaves(pool)[0]))
    return jax.tree.map(lambda x: x[drawn], pool)


def _made(game: Game, seed: Array, level: Array) -> Position:
    return jax.vmap(game.practice_start, (0, None))(rng.keys(seed, MADE), level)
