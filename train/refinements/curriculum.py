"""Training from many starts, none from a solver: made by the game, or recalled from play."""

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like import rng
from pgx_like.core import select, start_all
from pgx_like.game import Array, Game, Position
from train.data import replay
from train.data.replay import Replay

OPENING_SHARE, MADE_SHARE = 0.1, 0.1
"""The rest come from games that the learner has won: a return above 0 followed."""
TRIES = 4


def starts(game: Game, memory: Replay, seed: Array, level: Array) -> Position:
    """One for each environment. Below level 1, all are easy ones that the game makes."""
    count = memory.shape[0]
    memory = memory._replace(filled=jnp.maximum(memory.filled, 1))
    index = replay.draw(memory, rng.fold(seed, 0), (count, TRIES))
    is_won = replay.look_up(memory, index, np.float32(1), game.horizon).mc_return > 0
    pick = np.arange(count), is_won.argmax(axis=1)
    recalled = jax.vmap(game.restart)(
        replay.take(memory.transitions, *(x[pick] for x in index)).position
    )
    can_recall = is_won.any(axis=1) & ~jax.vmap(game.outcome)(recalled).terminated

    lot = jnp.where(level < 1, 0, rng.uniform(rng.fold(seed, 1), (count,)))
    made = _made(game, rng.fold(seed, 2), count, level)
    chosen = select(can_recall & (lot >= MADE_SHARE), recalled, made)
    return select(lot >= 1 - OPENING_SHARE, start_all(game, rng.fold(seed, 3), count), chosen)


def _made(game: Game, seed: Array, count: int, level: Array) -> Position:
    return jax.vmap(game.practice_start, (0, None))(rng.keys(seed, count), level)
