"""Two ways to learn a move in all its turns and mirror images: augmentation, and tied weights."""

from functools import lru_cache
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like import rng
from pgx_like.game import Array, Game
from train.collector import Moves


def augment(game: Game, moves: Moves, seed: Array) -> Moves:
    """Each of moves [updates, batch_size], under a symmetry drawn at random."""
    symmetry = rng.below(seed, moves.action.shape, len(game.action_permutations))
    transform = jax.vmap(jax.vmap(game.transform))
    return moves._replace(
        position=transform(moves.position, symmetry),
        action=jnp.asarray(game.action_permutations)[symmetry, moves.action],
        next_position=transform(moves.next_position, symmetry),
    )


@lru_cache(maxsize=4)
def tied_places(game: Game, sizes: tuple[int, ...]) -> list[tuple[np.ndarray, np.ndarray]]:
    """For an MLP with one output: which free weight each entry of each kernel and bias is.

    Hidden units come in sets, one unit for each symmetry. Turning the board only shuffles each
    set, so the output is the same for all images, and one sample teaches them all.
    """
    moves = game.action_permutations
    count, number = len(moves), {bytes(row): i for i, row in enumerate(moves)}
    products = np.array([[number[bytes(a[b])] for b in moves] for a in moves])
    # An input is known by what the actions do to it. One that never changes stays where it is.
    effects = np.asarray(game.action_effects).reshape(game.num_actions, -1).T
    cell = {bytes(row): i for i, row in enumerate(effects)}
    inputs = [
        [cell[bytes(row[np.argsort(m)])] if row.any() else i for i, row in enumerate(effects)]
        for m in moves
    ]
    shuffles = [np.array(inputs)]
    for width in sizes[1:-1]:
        unit = np.arange(width)
        shuffles.append(unit - unit % count + products[:, unit % count])
    shuffles.append(np.zeros((count, 1), int))

    def orbits(images: np.ndarray) -> np.ndarray:
        return np.unique(images.min(axis=0), return_inverse=True)[1].astype(np.int32)

    return [
        (orbits(rows[:, :, None] * columns.shape[1] + columns[:, None]), orbits(columns))
        for rows, columns in pairwise(shuffles)
    ]
