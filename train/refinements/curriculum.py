"""Training from many starts, none from a solver: made by the game, or recalled from play."""

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like import rng
from pgx_like.core import select, start_all
from pgx_like.game import Array, Game, Position
from train.data import replay
from train.data.replay import Replay

SHARES = {False: (0.1, 0.1), True: (0.5, 0.0)}
"""Of starts that the game makes, and of its usual ones, by whether it `is_reversible`. The rest
are positions that the learner has met, and that can be won as far as it knows."""
TRIES = 4


def starts(game: Game, memory: Replay, seed: Array, level: Array, holds_targets: bool) -> Position:
    """One for each environment. Below level 1, all are easy ones that the game makes."""
    count, (made_share, usual_share) = memory.shape[0], SHARES[game.is_reversible]
    has_any, memory = memory.filled > 0, memory._replace(filled=jnp.maximum(memory.filled, 1))
    index = replay.draw(memory, rng.fold(seed, 0), (count, TRIES))
    if game.is_reversible:
        is_won = jnp.full((count, TRIES), has_any)
    elif holds_targets:
        is_won = memory.transitions.reward[index] > 0.5
    else:
        is_won = replay.look_up(memory, index, np.float32(1), game.horizon).mc_return > 0
    pick = np.arange(count), is_won.argmax(axis=1)
    recalled = jax.vmap(game.restart)(
        replay.take(memory.transitions, *(x[pick] for x in index)).position
    )
    can_recall = is_won.any(axis=1) & ~jax.vmap(game.outcome)(recalled).terminated

    lot = jnp.where(level < 1, 0, rng.uniform(rng.fold(seed, 1), (count,)))
    made = _made(game, rng.fold(seed, 2), count, level)
    chosen = select(can_recall & (lot >= made_share), recalled, made)
    return select(lot >= 1 - usual_share, start_all(game, rng.fold(seed, 3), count), chosen)


def _made(game: Game, seed: Array, count: int, level: Array) -> Position:
    return jax.vmap(game.practice_start, (0, None))(rng.keys(seed, count), level)
