"""The same seeded random games every time: the evidence for what a game's rules do.

Stored runs hold a fingerprint of these games, so a change to them makes every user's rules look
edited.
"""

from functools import lru_cache
from typing import NamedTuple

import jax
import numpy as np

from pgx_like import rng
from pgx_like.core import Env, State, computed
from pgx_like.game import Array


class RandomGames(NamedTuple):
    """In NumPy, [horizon + 1, games]. A finished game stays as it is."""

    states: State
    actions: Array  # int32, taken in each state
    won: Array  # bool


@lru_cache(maxsize=4)
def random_games(env: Env) -> RandomGames:
    def play(state: State, seed: Array) -> tuple[State, RandomGames]:
        action = rng.legal_action(seed, state.legal_action_mask)
        won = jax.vmap(env.game.outcome)(state.position).won
        return jax.vmap(env.step)(state, action, keys_for(env, seed)), RandomGames(
            state, action, won
        )

    def play_all() -> RandomGames:
        seeds = np.arange(env.game.horizon + 1, dtype=np.uint32)
        return jax.lax.scan(play, jax.vmap(env.init)(keys_for(env)), seeds)[1]

    with jax.default_matmul_precision("highest"):
        games: RandomGames = computed(play_all)
    return games


def keys_for(env: Env, move: Array = 0) -> Array:
    """One for each game. There are fewer of a long game, to save memory."""
    return rng.keys(move, 256 if env.game.horizon <= 256 else 64)
