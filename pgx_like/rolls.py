"""What chance can do in a game, as a few keys that stand for all the others.

A roll is a key. Many are tried on the same moves, and those that always give the same result are
one roll: a die has six. Where there are too many, some are chosen by herding (Welling, 2009): each
next one is that which brings the chosen ones' results closest to those of all the keys.
"""

from functools import lru_cache, partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like import rng
from pgx_like.blocks import at
from pgx_like.core import computed, safe_step
from pgx_like.game import Array, Game, Outcome, Position
from pgx_like.random_games import some_moves

MOST = 32
KEYS, MOVES = 16_384, 64
"""So many are tried on so many."""


class Rolls(NamedTuple):
    seeds: tuple[int, ...]
    """For `rng.key_of`. The first two give different results as often as any two do."""
    shares: tuple[float, ...]
    """The probability that each stands for."""
    is_whole: bool = False
    """Whether no key was seen to do anything else."""


def step_by_each(
    game: Game, positions: Position, actions: Array, seeds: Array
) -> tuple[Position, Outcome]:
    """[seeds, boards]. The boards share each key, so its random numbers are drawn once."""
    step = jax.vmap(partial(safe_step, game), (0, 0, None))
    keys = jax.vmap(rng.key_of)(jnp.asarray(seeds, jnp.uint32))
    return jax.vmap(step, (None, None, 0))(positions, actions, keys)


@lru_cache(maxsize=4)
def rolls_of(game: Game) -> Rolls:
    moves = some_moves(game, 16 * MOVES)[:2]
    is_certain = np.ptp(_results(game, moves, 64)[0], axis=0) == 0
    chancy = np.flatnonzero(~is_certain | is_certain.all())
    moves = at(moves, chancy[np.arange(MOVES) * len(chancy) // MOVES])
    results, rewards = _results(game, moves, KEYS)
    _, seeds, counts = np.unique(results @ _weights(MOVES, np.uint64), True, return_counts=True)
    if is_whole := len(seeds) <= MOST:
        seeds, counts = (x[np.argsort(-counts)] for x in (seeds, counts))
    else:
        seeds, counts = _herded(results[: KEYS // 4], rewards[: KEYS // 4]), np.ones(MOST, int)
    apart = (results[seeds, None] != results[seeds]).sum(axis=2)
    order = list(dict.fromkeys([*divmod(int(apart.argmax()), len(seeds)), *range(len(seeds))]))
    return Rolls((*seeds[order].tolist(),), (*(counts[order] / counts.sum()).tolist(),), is_whole)


def _herded(results: np.ndarray, rewards: np.ndarray) -> np.ndarray:
    """Where hardly two results are alike, their rewards' quantiles can still be matched."""
    bounds = np.quantile(rewards, np.arange(1, MOST) / MOST, axis=0)
    results = np.hstack([results, (rewards[:, None] > bounds).sum(axis=1, dtype=np.uint32)])
    numbered = results + (np.arange(2 * MOVES, dtype=np.uint64) << np.uint64(32))
    _, kinds, counts = np.unique(numbered, return_inverse=True, return_counts=True)
    owed, chosen = np.zeros(len(counts)), []
    for _ in range(MOST):
        owed += counts / len(kinds)
        chosen.append(owed[kinds].sum(axis=1).argmax())
        owed[kinds[chosen[-1]]] -= 1
    return np.array(chosen)


def _results(game: Game, moves: tuple[Position, Array], keys: int) -> list[np.ndarray]:
    """[keys, moves] twice: a hash of what a player sees after each, and player 0's reward."""

    def code(position: Position, outcome: Outcome) -> Array:
        seen = game.observe(position), game.current_player(position), *outcome
        flat = jnp.concat([jnp.ravel(x).astype(jnp.float32) for x in seen])
        whole = jnp.round(4096 * flat).astype(jnp.int32).astype(jnp.uint32)
        return (whole * _weights(len(flat), np.uint32)).sum(dtype=jnp.uint32)

    def of_some(seeds: Array) -> Array:
        after, outcome = step_by_each(game, *moves, seeds)
        return jax.vmap(jax.vmap(code))(after, outcome), outcome.rewards[..., 0]

    seeds = np.arange(keys, dtype=np.uint32).reshape(-1, 8)
    return [x.reshape(keys, -1) for x in computed(partial(jax.lax.map, of_some), seeds)]


def _weights(count: int, kind: type) -> np.ndarray:
    return np.random.default_rng(0).integers(np.iinfo(kind).max, size=count, dtype=kind)
