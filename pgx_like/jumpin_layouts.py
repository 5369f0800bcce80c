"""Random JumpIN' puzzles, made on the device. Every move can be undone, so random moves from a won
position give one that can be won."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like import rng
from pgx_like.game import Array

CHANCES = ((1, 0.9, 0.8, 0.1), (0.9, 0.8), (1, 0.9, 0.8))
"""That a layout has each bunny, each fox and each mushroom."""
MOVES = 64
"""Of the scramble, at level 1."""


def scrambled(game: Any, key: Array, level: Array) -> Array:
    """The last position of the scramble that is not won."""
    seed = rng.fold(*jax.random.key_data(key))

    def move(i: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        position, last = carry
        legal = game.legal_action_mask(position)
        after = game.apply(position, rng.legal_action(rng.fold(~seed, i), legal))
        position = jnp.where(legal.any() & (i <= level * MOVES), after, position)
        return position, jnp.where(game.is_won(position), last, position)

    first = _won_layout(game, seed), jnp.asarray(_one_jump(game))
    return lax.fori_loop(np.int32(0), np.int32(MOVES), move, first)[1]


def _won_layout(game: Any, seed: Array) -> Array:
    """Each piece in turn takes a place at random, of those that are free."""
    board = game.board
    is_fox = [len(cells) == 2 and board.raised.isdisjoint(cells) for cells in board.cells]
    codes = np.arange(len(board.cells))
    places = np.isin(codes, board.burrows), np.array(is_fox), codes < board.size**2
    filled, kinds = jnp.zeros_like(board.covers[0]), []
    for allowed, chances, room in zip(places, CHANCES, game.room, strict=True):
        pieces = []
        for chance in (*chances, *[0] * room)[:room]:
            seed = rng.fold(seed, 0)
            code = rng.legal_action(seed, allowed & ~(board.covers & filled).any(axis=1))
            pieces.append(jnp.where(rng.uniform(~seed, ()) < chance, code, board.absent))
            filled |= jnp.asarray(board.covers)[pieces[-1]]
        kinds.append(jnp.sort(jnp.array(pieces, jnp.uint8)))
    return jnp.concatenate(kinds)


def _one_jump(game: Any) -> np.ndarray:
    """For a layout in which no bunny can leave its burrow."""
    return game.position_of(game.puzzles[0]._replace(bunnies=(2,), foxes=(), mushrooms=(1,)))
