"""An episodic memory (Lin and others, 2018): the last target of each afterstate that play has met.

A network blurs the values of positions that look alike, and over a long solution the errors add up.
Acting and backing up by remembered targets keeps them exact, and the network is fitted to those.
Each position has one slot, by its hash, and a newcomer takes it over.
"""

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like.core import safe_apply
from pgx_like.game import Array, Game, Position
from train.data.hash_table import hashes
from train.data.rollout import Transition


def empty(slots: int) -> Array:
    """float32[slots, 2]: the rest of a position's hash, or 0 for none; and its value."""
    return np.zeros((slots, 2), np.float32)


def recall(game: Game, memory: Array, positions: Position, guesses: Array) -> Array:
    """Every move's value. `guesses` stand in for those that it does not hold."""

    def of_move(action: Array, guess: Array) -> Array:
        after = jax.vmap(lambda position: safe_apply(game, position, action))(positions)
        slots, tags = _place(game, memory, after)
        tag, value = memory[slots].T
        return jnp.where(tag == tags, value, guess)

    return jax.vmap(of_move, (0, 1), 1)(np.arange(game.num_actions), guesses)


def store(game: Game, memory: Array, transitions: Transition, targets: Array) -> Array:
    """A round's [steps, boards], but for moves where play was cut, whose targets are guesses."""
    is_backed_up = transitions.terminated | ~transitions.done.at[-1].set(True)
    afterstates, targets, is_backed_up = jax.tree.map(
        lambda x: x[::-1].reshape(-1, *x.shape[2:]),  # a first visit knows most, so it goes last
        (transitions.next_position, targets, is_backed_up),
    )
    slots, tags = _place(game, memory, afterstates)
    slots = jnp.where(is_backed_up, slots, len(memory))
    return memory.at[slots].set(jnp.stack([tags, targets], axis=1), mode="drop")


def _place(game: Game, memory: Array, positions: Position) -> tuple[Array, Array]:
    codes = hashes(game, positions)
    return (codes % len(memory)).astype(jnp.int32), (codes >> 9).astype(jnp.float32) + 1
