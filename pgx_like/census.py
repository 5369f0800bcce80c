"""How many positions a game without chance has, from its rules alone, if they are few."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like.blocks import at, in_blocks
from pgx_like.core import codes_of, safe_apply, start_all
from pgx_like.game import Array, Game, Position

STARTS = 2048
"""Drawn to search from; as many more show whether the search has met what play will."""
MOVES = 2**15
"""Made in one call."""


def count_positions(game: Game, most: int) -> int | None:
    """By breadth-first search. None if there are more, or if new starts lead to other ones."""
    drawn = game.starts if game.has_fixed_starts else start_all(game, np.uint32(0), 2 * STARTS)
    level, codes = jax.device_get(drawn), codes_of(jax.jit(jax.vmap(game.key))(drawn))
    unused = codes[:0] if game.has_fixed_starts else codes[STARTS:]
    codes, seen = codes[: len(codes) - len(unused)], codes[:0]
    size = max(MOVES // game.num_actions, 1)
    for depth in range(game.horizon + 1):
        new, seen = _first_visits(codes, seen), np.union1d(seen, codes)
        if len(seen) > most:
            return None
        if not len(new) or depth == game.horizon:
            break
        parts = []
        for first in range(0, len(new), size):
            block = at(level, new[first : first + size])
            after, keys, is_move = in_blocks(partial(_successors, game), block, sizes=(size,))
            parts.append((at(after, is_move), keys[is_move]))
        level, keys = jax.tree.map(lambda *x: np.concatenate(x), *parts)
        codes = codes_of(keys) if len(keys) else codes[:0]
    return len(seen) if np.isin(unused, seen).sum() >= 0.99 * len(unused) else None


def _first_visits(codes: np.ndarray, seen: np.ndarray) -> np.ndarray:
    distinct, places = np.unique(codes, return_index=True)
    return places[~np.isin(distinct, seen, assume_unique=True)]


@partial(jax.jit, static_argnums=0)
def _successors(game: Game, positions: Position) -> tuple[Position, Array, Array]:
    """[boards, actions]: each move's position, its key, and whether the move can be made."""

    def of_board(position: Position) -> tuple[Position, Array, Array]:
        after = jax.vmap(partial(safe_apply, game, position))(jnp.arange(game.num_actions))
        is_move = game.legal_action_mask(position) & ~game.outcome(position).terminated
        return after, jax.vmap(game.key)(after), is_move

    return jax.vmap(of_board)(positions)
