"""Beam search in a game without chance: each level keeps what the best moves lead to."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import numpy as np

from pgx_like.blocks import at, in_blocks
from pgx_like.core import safe_apply
from pgx_like.errors import InputError
from pgx_like.game import Array, Game, Position

MAX_WIDTH = 100_000
BOARDS = 2**16
"""About how many are held at once."""

Guide = Callable[[Position], np.ndarray]
"""From a batch of positions to float[batch, num_actions], higher for better moves."""


class Line(NamedTuple):
    actions: list[int]
    wins: bool


class Facts(NamedTuple):
    keys: Array  # uint32[batch, W]
    legal: Array  # bool[batch, num_actions]
    over: Array  # bool[batch]
    won: Array  # bool[batch]


def search(game: Game, guide: Guide, starts: Position, width: int) -> list[Line]:
    """For each start a winning line, or else the best line of the last level."""
    if not 1 <= width <= MAX_WIDTH:
        raise InputError(f"`beam` must be from 1 to {MAX_WIDTH:,}, not {width}")
    count, size = len(jax.tree.leaves(starts)[0]), max(BOARDS // width, 1)
    groups = (at(starts, slice(i, i + size)) for i in range(0, count, size))
    return [line for group in groups for line in _search(game, guide, group, width)]


def _search(game: Game, guide: Guide, positions: Position, width: int) -> list[Line]:
    keys, legal, over, _ = look(game, positions)
    owner = np.arange(len(keys))  # the start that each board comes from
    seen = np.sort(_codes(owner, keys))
    trail: list[tuple[np.ndarray, np.ndarray]] = []  # for each level, parents and actions
    ends = np.zeros((len(owner), 2), int)  # of each start's line: its level, and its place there
    wins = np.zeros(len(owner), bool)
    while len(trail) < game.horizon and not over.all():
        parent, action = np.nonzero(legal & ~over[:, None])
        order = np.lexsort((-guide(positions)[parent, action], owner[parent]))
        parent, action = parent[order], action[order].astype(np.int32)
        positions = in_blocks(partial(apply, game), at(positions, parent), action)
        owner = owner[parent]
        keys, legal, over, won = look(game, positions)

        # A position keeps its best move in. Wins come first, and dead ends last.
        codes, first = np.unique(_codes(owner, keys), return_index=True)
        kept = np.sort(first[seen.take(seen.searchsorted(codes), mode="clip") != codes])
        kept = kept[np.lexsort((over[kept] - 2 * won[kept], owner[kept]))]
        rank = np.arange(len(kept)) - owner[kept].searchsorted(owner[kept])
        kept, rank = kept[rank < width], rank[rank < width]

        trail.append((parent[kept], action[kept]))
        seen = np.sort(np.append(seen, _codes(owner[kept], keys[kept])), kind="stable")
        positions, owner, legal, over, won = at((positions, owner, legal, over, won), kept)
        ends[owner[rank == 0], 0], ends[owner[rank == 0], 1] = len(trail), np.flatnonzero(rank == 0)
        wins[owner[won]] = True
        over |= wins[owner]
    lines = (_line(trail[:level], place) for level, place in ends)
    return list(map(Line, lines, wins.tolist()))


def look(game: Game, positions: Position) -> Facts:
    return in_blocks(partial(_look, game), positions)


def _line(trail: list[tuple[np.ndarray, np.ndarray]], place: int) -> list[int]:
    line = []
    for parent, action in reversed(trail):
        line.append(int(action[place]))
        place = parent[place]
    return line[::-1]


def _codes(owner: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """A 64-bit hash. A clash would only cost the beam one position."""
    code = owner.astype(np.uint64)
    for word in keys.T:
        code = (code ^ code >> 29) * np.uint64(0x9E3779B97F4A7C15) + word
    return code


@partial(jax.jit, static_argnums=0)
def apply(game: Game, positions: Position, actions: Array) -> Position:
    return jax.vmap(partial(safe_apply, game))(positions, actions)


@partial(jax.jit, static_argnums=0)
def _look(game: Game, positions: Position) -> Facts:
    outcome = jax.vmap(game.outcome)(positions)
    legal = jax.vmap(game.legal_action_mask)(positions)
    return Facts(jax.vmap(game.key)(positions), legal, outcome.terminated, outcome.won)
