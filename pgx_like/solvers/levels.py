"""Level-by-level search, for any game. A level is a sorted array of distinct integer keys."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pgx_like import status
from pgx_like.errors import GoalError, InputError

type Expand = Callable[[np.ndarray], np.ndarray]
"""From some keys to their children's, in any order and with repeats."""

BLOCK = 8192
"""Keys expanded at once: their temporaries stay in the processor's cache."""
SCRATCH_BYTES = 2500
"""Those temporaries, for each key."""
THREADS = min(os.cpu_count() or 1, 8)


class LimitError(GoalError):
    """A search has used up its memory, or its time."""


@dataclass(frozen=True)
class Limits:
    """What a search may use."""

    memory_gb: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.memory_gb < np.inf:
            raise InputError(f"`memory_gb` must be above 0, not {self.memory_gb}")

    def require(self, size: int) -> None:
        if size > self.memory_gb * 1e9:
            raise LimitError(
                f"the search reached its limit of {self.memory_gb:g} GB; raise it with --memory-gb"
            )


def require_seconds(seconds: float) -> None:
    if not seconds > 0:
        raise InputError(f"`seconds` must be above 0, not {seconds:g}")


def search(
    start: np.ndarray, step: Callable[[np.ndarray, int, int], np.ndarray], depth: int | None
) -> list[np.ndarray]:
    """The levels from `start`, to `depth` or the last that is not empty.

    `step(level, its depth, bytes held)` gives the next level, as a rule through `next_level`.
    """
    if depth is not None and depth < 0:
        raise InputError(f"`depth` must be 0 or more, not {depth}")
    levels = [start]
    while depth is None or len(levels) <= depth:
        level = step(levels[-1], len(levels) - 1, sum(level.nbytes for level in levels))
        if not len(level):
            break
        levels.append(level)
        status.tell(f"Depth {len(levels) - 1}: {sum(map(len, levels)):,} positions so far")
    return levels


def next_level(level: np.ndarray, expand: Expand, limits: Limits, held: int = 0) -> np.ndarray:
    """The distinct children of a level. `held` bytes count toward the limit already."""
    if len(level) <= BLOCK:
        children = _distinct(expand(level))
        limits.require(held + children.nbytes)
        return children

    def children_of(part: np.ndarray) -> np.ndarray:
        return _distinct(np.concatenate([expand(block) for block in blocks(part)]))

    # NumPy lets go of the interpreter while it works, so threads run side by side. A wave of them
    # uses up to a quarter of the limit, reckoning on two copies of 20 children a key, and their
    # heaps keep that memory afterwards.
    per_key, budget = 40 * level.itemsize, int(limits.memory_gb * 1e9) // 4
    waves = -(-len(level) * per_key // max(budget, BLOCK * per_key))
    threads = max(1, min(THREADS, budget // (BLOCK * SCRATCH_BYTES)))
    held += len(level) // waves * per_key + threads * BLOCK * SCRATCH_BYTES
    found = level[:0]
    with ThreadPoolExecutor(threads) as pool:
        for wave in np.array_split(level, waves):
            limits.require(held + found.nbytes)
            runs = [found, *pool.map(children_of, np.array_split(wave, threads))]
            limits.require(held + 4 * sum(run.nbytes for run in runs))
            found = _distinct(np.concatenate(runs), "stable")  # this sort merges sorted runs
    return found


def blocks(keys: np.ndarray, size: int = BLOCK) -> Iterator[np.ndarray]:
    return (keys[i : i + size] for i in range(0, max(len(keys), 1), size))


def map_blocks(function: Callable[[np.ndarray], np.ndarray], keys: np.ndarray) -> np.ndarray:
    """`function(keys)`, a block at a time and on all cores."""
    if len(keys) <= 4 * BLOCK:
        return function(keys)
    with ThreadPoolExecutor(THREADS) as pool:
        return np.concatenate(list(pool.map(function, blocks(keys, 4 * BLOCK))))


def contains(level: np.ndarray, keys: np.ndarray) -> np.ndarray:
    if not len(level):
        return np.zeros(len(keys), bool)
    return map_blocks(lambda some: level.take(level.searchsorted(some), mode="clip") == some, keys)


def distances(moves: Any, won: np.ndarray, needs_all: Any = False) -> np.ndarray:
    """float32[positions]: the fewest moves that win, or inf. `moves` is a SciPy CSR array, with an
    entry for each move's position and successor. Where the other player moves, a win `needs_all`
    of the moves to lead to one."""
    parents, waiting = moves.T.tocsr(), np.where(needs_all, np.diff(moves.indptr), 1)
    found, level, depth = np.full(len(won), np.inf, np.float32), np.flatnonzero(won), 0
    while len(level):
        found[level], before = depth, parents[level].indices
        level, counts = np.unique(before[found[before] == np.inf], return_counts=True)
        waiting[level] -= counts
        level, depth = level[waiting[level] <= 0], depth + 1
    return found


def as_moves(counts: np.ndarray, actions: np.ndarray, successors: np.ndarray) -> Any:
    """For `distances`, from how many each position has, and each one's action and successor."""
    from scipy.sparse import csr_array  # here, as the built-in solvers never wait for it

    ends = np.append(0, counts.cumsum()).astype(np.int32)
    return csr_array((actions, successors, ends), shape=(len(counts), len(counts)))


def _distinct(keys: np.ndarray, kind: Literal["stable"] | None = None) -> np.ndarray:
    """`np.unique`, but in place, and by sorting, which is the faster way on these keys."""
    keys.sort(kind=kind)
    first = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=first[1:])
    pieces = zip(blocks(keys), blocks(first), strict=True)  # `compress` makes 8-byte indices
    return np.concatenate([some.compress(mask) for some, mask in pieces])
