"""The best episodes so far, kept aside so that replay does not drown them."""

import jax
import jax.numpy as jnp
from jax import lax

from pgx_like import rng
from pgx_like.core import select
from pgx_like.game import Array, Game
from train.collector import Moves
from train.replay import Replay, Sample, read_on, take

IMITATION_SOFTNESS = 0.1
"""In network outputs: the imitation loss fades once the elite move leads by a few times this."""


def keep_best(game: Game, elite: Moves, replay: Replay, latest: Moves) -> Moves:
    """Updates the elite with the episodes that terminate in `latest`, the moves last added.

    The elite is [size, horizon]: each row ends with its episode's last move, and all zeros is an
    empty one. Of a longer episode it holds the last moves. No two end in the same position, which
    keeps them varied.
    """
    size, horizon = elite.action.shape
    steps = latest.action.shape[1]
    scores, found = lax.top_k(_score(latest).ravel(), min(4 * size, latest.action.size))
    row, column = found // steps, found % steps

    scores = jnp.concatenate([_score(elite)[:, -1], scores])
    finals = take(elite, slice(None), -1), take(latest, row, column)
    keys = jnp.concatenate([jax.vmap(game.key)(final.next_position) for final in finals])
    order = jnp.arange(len(scores))  # on a tie, the episode that came first stays
    behind = (scores[:, None] < scores) | (scores[:, None] == scores) & (order[:, None] > order)
    repeated = (behind & (keys[:, None] == keys).all(axis=-1)).any(axis=1)
    scores, kept = lax.top_k(jnp.where(repeated, -jnp.inf, scores), size)

    newcomer = jnp.maximum(kept - size, 0)
    end = replay.cursor - steps + column[newcomer]
    columns = (end[:, None] + jnp.arange(1 - horizon, 1, dtype=jnp.int32)) % replay.shape[1]
    elite = select(
        kept < size,
        take(elite, jnp.minimum(kept, size - 1), slice(None)),
        take(replay.moves, row[newcomer, None], columns),
    )
    return elite._replace(terminated=elite.terminated & (scores > -jnp.inf)[:, None])


def sample(
    elite: Moves, seed: Array, shape: tuple[int, ...], gamma: Array, temperature: Array
) -> Sample:
    """Moves drawn evenly from episodes that are drawn by a softmax of their returns."""
    size, horizon = elite.action.shape
    scores = _score(elite)[:, -1]  # best first
    weights = jnp.cumsum(jnp.exp((scores - scores[0]) / temperature))
    draw = rng.uniform(rng.fold(seed, 0), shape) * weights[-1]
    row = (draw[..., None] > weights[: size - 1]).sum(axis=-1, dtype=jnp.int32)
    newer = rng.below(rng.fold(seed, 1), shape, jnp.minimum(elite.length[row, -1], horizon))
    return read_on(elite, row, horizon - 1 - newer, newer, gamma, horizon)


def lift(targets: Array, batch: Sample, is_elite: Array, return_weight: Array) -> Array:
    """Targets, drawn toward the returns that were really obtained, and never below them."""
    blend = ~is_elite & (batch.obtained > -jnp.inf)
    targets = jnp.where(blend, targets + return_weight * (batch.obtained - targets), targets)
    return jnp.maximum(targets, batch.obtained)  # what was obtained once can be obtained again


def shortfall(outputs: Array, chosen: Array, legal: Array) -> Array:
    """The imitation loss: how far the chosen moves are from being the greedy ones."""
    rivals = jax.nn.logsumexp(outputs / IMITATION_SOFTNESS, -1, where=legal)
    return IMITATION_SOFTNESS * rivals - chosen


def _score(moves: Moves) -> Array:
    return jnp.where(moves.terminated, moves.earned, -jnp.inf)
