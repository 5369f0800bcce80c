"""The same seeded random games every time: the evidence for what a game's rules do.

Stored runs hold a fingerprint of these games, so a change to them makes every user's rules look
edited.
"""

from functools import lru_cache
from typing import NamedTuple

import jax
import numpy as np

from pgx_like import rng
from pgx_like.blocks import at, joined
from pgx_like.core import Env, State, computed
from pgx_like.game import Array, Game, Position

BLOCK = 513
"""Moves that are played before it is asked whether all the games are over."""


class RandomGames(NamedTuple):
    """In NumPy, [horizon + 1, games]. A finished game stays as it is, and where the horizon is far
    off, rows that would only repeat the last are left out."""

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

    def play_on(state: State, seeds: Array) -> tuple[State, RandomGames]:
        return jax.lax.scan(play, state, seeds)

    length, parts = env.game.horizon + 1, list[RandomGames]()
    seeds = np.arange(min(length, BLOCK), dtype=np.uint32)
    with jax.default_matmul_precision("highest"):
        if length <= BLOCK:
            return computed(lambda: play_on(jax.vmap(env.init)(keys_for(env)), seeds)[1])
        state = computed(lambda: jax.vmap(env.init)(keys_for(env)))
        program = jax.jit(play_on).lower(state, seeds).compile()
    for first in range(0, length, BLOCK):
        state, part = jax.device_get(program(state, first + seeds))
        parts.append(part)
        if (part.states.terminated | part.states.truncated)[-2].all():
            break
    return at(joined(parts), slice(length))


def some_moves(game: Game, count: int) -> tuple[Position, np.ndarray, Position]:
    """From all stages of those games: the positions before, the actions, and those after."""
    states, actions, _ = random_games(Env(game))
    moves = np.argwhere(~(states.terminated | states.truncated)[:-1])
    steps, boards = moves[np.linspace(0, len(moves) - 1, count, dtype=int)].T
    before, after = (at(states.position, (steps + i, boards)) for i in (0, 1))
    return before, actions[steps, boards], after


def keys_for(env: Env, move: Array = 0) -> Array:
    """One for each game. There are fewer of a long game, to save memory."""
    return rng.keys(move, 256 if env.game.horizon <= 256 else 64)
