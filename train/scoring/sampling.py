"""Many different winning lines from one start, by playing a policy with some luck."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like import rng
from pgx_like.errors import InputError
from pgx_like.game import Array, Game, Position
from pgx_like.opponent import Choice
from train.data.arena import Games, play
from train.data.rollout import EnvState
from train.networks.agent import Agent, masked_argmax
from train.networks.base import Network

MAX_SAMPLES = 10_000_000
BATCH = 2048


def winning_lines(
    policy: Agent,
    start: Position,
    samples: int,
    temperature: float = 1.0,
    epsilon: float = 0.0,
    seed: int = 0,
) -> tuple[list[list[int]], int]:
    """The lines that differ even up to symmetry, and how many of the games were won.

    A move is random with chance `epsilon`, and otherwise drawn by a softmax of the scores.
    """
    if not 1 <= samples <= MAX_SAMPLES:
        raise InputError(f"`samples` must be from 1 to {MAX_SAMPLES:,}, not {samples}")
    if not (0 <= temperature < np.inf and 0 <= epsilon <= 1):
        raise InputError("`temperature` must be 0 or more, and `epsilon` from 0 to 1")
    game, params = policy.game, jax.device_put(policy.params)
    fixing = [
        permutation.astype(np.uint16)
        for symmetry, permutation in enumerate(game.action_permutations)
        if (game.key(game.transform(start, symmetry)) == game.key(start)).all()
    ]
    luck = np.float32(temperature), np.float32(epsilon)
    found: dict[bytes, list[int]] = {}
    wins = 0
    for first in range(0, samples, BATCH):
        seeds = np.array([seed, first], np.uint32)
        games = jax.device_get(_sample(game, policy.network, params, start, *luck, seeds))
        for i in np.flatnonzero(games.metrics["win_rate"][: samples - first]):
            line = games.actions[i, : games.metrics["mean_steps"][i]]
            found.setdefault(min(image[line].tobytes() for image in fixing), line.tolist())
            wins += 1
    return list(found.values()), wins


@partial(jax.jit, static_argnums=(0, 1))
def _sample(
    game: Game,
    network: Network,
    params: Any,
    start: Position,
    temperature: Array,
    epsilon: Array,
    seeds: Array,
) -> Games:
    def choose(env_state: EnvState, seeds: Array) -> Choice:
        positions, seed = env_state.position, seeds[0]
        values = network.scores(game, params, positions)
        # The argmax with Gumbel noise is a draw from the softmax.
        noise = -jnp.log(-jnp.log(jnp.maximum(rng.uniform(rng.fold(seed, 0), values.shape), 1e-9)))
        explores = rng.uniform(rng.fold(seed, 1), (BATCH, 1)) < epsilon
        values = jnp.where(explores, noise, values + temperature * noise)
        legal = jax.vmap(game.legal_action_mask)(positions)
        return Choice(masked_argmax(values, legal), jnp.zeros(BATCH, jnp.float32))

    starts = jax.tree.map(lambda x: jnp.broadcast_to(x, (BATCH, *x.shape)), start)
    return play(game, [choose], starts, rng.fold(*seeds))
