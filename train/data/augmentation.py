"""Data augmentation: a replayed move is learnt in any of its turns and mirror images."""

from typing import Any

import jax
import jax.numpy as jnp

from pgx_like import rng
from pgx_like.game import Array, Game


def augment(game: Game, transitions: Any, seed: Array) -> Any:
    """Each of [updates, batch_size], under a symmetry drawn at random."""
    symmetry = rng.below(seed, transitions.action.shape, len(game.action_permutations))
    transform = jax.vmap(jax.vmap(game.transform))
    return transitions._replace(
        position=transform(transitions.position, symmetry),
        action=jnp.asarray(game.action_permutations)[symmetry, transitions.action],
        next_position=transform(transitions.next_position, symmetry),
    )
