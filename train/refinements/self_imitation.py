"""Self-imitation (Oh and others, 2018): learning again from one's own best episodes.

They are kept aside, so that replay does not drown them. The settings call them the elite.
"""

import jax
import jax.numpy as jnp
from jax import lax

from pgx_like import rng
from pgx_like.core import select
from pgx_like.game import Array, Game
from train.data.replay import Batch, Replay, read_on, take
from train.data.rollout import Transition

IMITATION_SOFTNESS = 0.1
"""In network outputs: the imitation loss fades once the imitated move leads by a few times this."""


def keep_best(game: Game, best: Transition, replay: Replay, latest: Transition) -> Transition:
    """Updates the best with the episodes that terminate in `latest`, the moves last added.

    They are [size, horizon]: each row ends with its episode's last move, and all zeros is an
    empty one. Of a longer episode it holds the last moves. No two end in the same position, which
    keeps them varied.
    """
    size, horizon = best.action.shape
    steps = latest.action.shape[1]
    scores, found = lax.top_k(_score(latest).ravel(), min(4 * size, latest.action.size))
    row, column = found // steps, found % steps

    scores = jnp.concatenate([_score(best)[:, -1], scores])
    finals = take(best, slice(None), -1), take(latest, row, column)
    keys = jnp.concatenate([jax.vmap(game.key)(final.next_position) for final in finals])
    order = jnp.arange(len(scores))  # on a tie, the episode that came first stays
    behind = (scores[:, None] < scores) | (scores[:, None] == scores) & (order[:, None] > order)
    repeated = (behind & (keys[:, None] == keys).all(axis=-1)).any(axis=1)
    scores, kept = lax.top_k(jnp.where(repeated, -jnp.inf, scores), size)

    newcomer = jnp.maximum(kept - size, 0)
    end = replay.cursor - steps + column[newcomer]
    columns = (end[:, None] + jnp.arange(1 - horizon, 1, dtype=jnp.int32)) % replay.shape[1]
    best = select(
        kept < size,
        take(best, jnp.minimum(kept, size - 1), slice(None)),
        take(replay.transitions, row[newcomer, None], columns),
    )
    return best._replace(terminated=best.terminated & (scores > -jnp.inf)[:, None])


def sample(
    best: Transition, seed: Array, shape: tuple[int, ...], gamma: Array, temperature: Array
) -> Batch:
    """Moves drawn evenly from episodes that are drawn by a softmax of their returns."""
    size, horizon = best.action.shape
    scores = _score(best)[:, -1]  # best first
    weights = jnp.cumsum(jnp.exp((scores - scores[0]) / temperature))
    draw = rng.uniform(rng.fold(seed, 0), shape) * weights[-1]
    row = (draw[..., None] > weights[: size - 1]).sum(axis=-1, dtype=jnp.int32)
    newer = rng.below(rng.fold(seed, 1), shape, jnp.minimum(best.episode_length[row, -1], horizon))
    return read_on(best, row, horizon - 1 - newer, newer, gamma, horizon)


def sil_target(targets: Array, batch: Batch, is_imitated: Array, return_weight: Array) -> Array:
    """Targets, drawn toward the Monte Carlo returns, and never below them."""
    blend = ~is_imitated & (batch.mc_return > -jnp.inf)
    targets = jnp.where(blend, targets + return_weight * (batch.mc_return - targets), targets)
    return jnp.maximum(targets, batch.mc_return)  # with no chance, a return can be had again


def imitation_loss(outputs: Array, chosen: Array, legal: Array) -> Array:
    """How far the chosen moves are from being the greedy ones."""
    rivals = jax.nn.logsumexp(outputs / IMITATION_SOFTNESS, -1, where=legal)
    return IMITATION_SOFTNESS * rivals - chosen


def has_any(best: Transition) -> Array:
    return best.terminated[0, -1]


def _score(transitions: Transition) -> Array:
    return jnp.where(transitions.terminated, transitions.episode_return, -jnp.inf)
