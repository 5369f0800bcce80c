"""Every Connect Four position within reach, by levels: to count them, or to score them all.

Scores are as in `alpha_beta.py`. Keys are NumPy integers, of 64 bits where the board needs them.
"""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache, partial, reduce
from typing import Any

import numpy as np

from pgx_like.connect_four import ConnectFour, Discs, playable, safe_cells, threats
from pgx_like.errors import InputError
from pgx_like.game import Array
from pgx_like.geometry import bitboard
from pgx_like.solvers import levels
from pgx_like.solvers.levels import Limits

ILLEGAL = np.int8(-100)


def reachable(
    game: ConnectFour, position: Discs, limits: Limits, depth: int | None = None
) -> list[np.ndarray]:
    """With finished games among them, and mirror images apart."""

    def expand(keys: np.ndarray) -> np.ndarray:
        position = game.from_keys(keys)
        cells = _playable(game, position) * ~game.is_over(position)
        return np.concatenate([children for _, children in _children(game, position, cells)])

    def step(level: np.ndarray, moves: int, held: int) -> np.ndarray:
        return levels.next_level(level, expand, limits, held)

    key = bitboard.to_int(position.mover + position.filled)
    root = np.array([key], np.uint32 if game.is_one_word else np.uint64)
    return levels.search(root, step, depth)


def scored(game: ConnectFour) -> list[tuple[np.ndarray, np.ndarray]]:
    """The keys and scores of each level's unfinished positions, up to mirror images."""
    limits, cells = Limits(), game.time_limit

    def expand(keys: np.ndarray) -> np.ndarray:
        position = game.from_keys(keys)
        going_on = _playable(game, position) & ~threats(position.mover, game.stride)
        children = [found for _, found in _children(game, position, going_on)]
        return _fold(game, np.concatenate(children))

    def step(level: np.ndarray, moves: int, held: int) -> np.ndarray:
        return levels.next_level(level, expand, limits, held * 5 // 4)

    reached = levels.search(np.zeros(1, np.uint32), step, cells - 1)
    found = [(reached[0][:0], np.zeros(0, np.int8))]
    for discs, keys in reversed(list(enumerate(reached))):
        score = partial(_score, game, cells - discs, *found[-1])
        found.append((keys, levels.map_blocks(score, keys)))
    return found


@lru_cache(maxsize=2)
def whole_game(game: ConnectFour) -> tuple[np.ndarray, np.ndarray]:
    """All those keys, sorted, and their scores."""
    # One sort of [ key | score ] words is several times as fast as an argsort.
    words = np.concatenate([k.astype(np.uint64) << 8 | s.view(np.uint8) for k, s in scored(game)])
    words.sort()
    return (words >> 8).astype(np.uint32), words.astype(np.int8)


def _score(
    game: ConnectFour, free: int, later: np.ndarray, later_scores: np.ndarray, keys: np.ndarray
) -> np.ndarray:
    mover, filled = position = game.from_keys(keys)
    cells = _playable(game, position)
    wins_now = cells & threats(mover, game.stride) != 0
    cells = safe_cells(cells, threats(mover ^ filled, game.stride) & game.every_cell) * ~wins_now
    scores = np.where(wins_now, np.int8(free), np.int8(1 - free))  # or loses at the next move
    if len(later):  # with one cell free, that score is already a draw
        for parents, children in _children(game, position, cells):
            onward = -later_scores[later.searchsorted(_fold(game, children))]
            scores[parents] = np.maximum(scores[parents], onward)
    return scores


def _playable(game: ConnectFour, position: Discs) -> np.ndarray:
    return playable(position.filled, game.every_cell, game.bottom_row)


def _children(
    game: ConnectFour, position: Discs, cells: np.ndarray
) -> Iterator[tuple[Array, Array]]:
    """For each column: the boards that have one of `cells` there, and their keys after it."""
    passed = (position.mover ^ position.filled) + position.filled
    for column in game.cells.sum(axis=0).tolist():
        parents = np.flatnonzero(cells & column)
        yield parents, passed[parents] + (cells[parents] & column)


def _fold(game: ConnectFour, keys: np.ndarray) -> np.ndarray:
    return np.minimum(keys, game.mirror(keys))


def move_scores(game: ConnectFour, position: Discs, look_up: Callable[[Array], Array]) -> list[Any]:
    """int8[boards] for each column, in NumPy or JAX. `look_up` scores unfinished positions."""
    xp = position.filled.__array_namespace__()
    free = (game.rows * game.columns - bitboard.count(position.filled)).astype(np.int8)
    scores = []
    for column, top in enumerate(game.cells[0].tolist()):
        legal, after = position.filled & top == 0, game.apply(position, column)
        onward = xp.where(free > 1, -look_up(after.mover + after.filled), np.int8(0))
        score = xp.where(game.has_four(after.mover ^ after.filled), free, onward)
        scores.append(xp.where(legal, score, ILLEGAL))
    return scores


def count(
    game: ConnectFour, position: Discs, limits: Limits | None = None, depth: int | None = None
) -> dict[str, Any]:
    limits = limits or Limits()
    require_room(game, position, limits, depth, "stop sooner with `depth`")
    sizes = [len(level) for level in reachable(game, position, limits, depth)]
    return {"levels": sizes, "total": sum(sizes)}


def require_room(
    game: ConnectFour, position: Discs, limits: Limits, depth: int | None, mend: str
) -> None:
    """Refuses at once what could never fit, by every way to stack and colour the free cells."""
    filled, columns = bitboard.to_int(position.filled), game.cells.sum(axis=0).tolist()
    free = [(column & ~filled).bit_count() for column in columns]
    stackings = reduce(np.convolve, (np.ones(cells + 1) for cells in free))
    most = sum(
        ways * math.comb(discs, discs // 2)
        for discs, ways in enumerate(stackings[: None if depth is None else max(depth, 0) + 1])
    )
    if 2 * most > limits.memory_gb * 1e9 and not game.is_over(position):
        raise InputError(
            f"a {game.rows}×{game.columns} board with {sum(free)} free cells is too large to "
            f"list: up to {most:.0e} positions do not fit in {limits.memory_gb:g} GB; {mend}"
        )
