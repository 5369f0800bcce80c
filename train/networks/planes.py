"""How an n-tuple network reads a grid that is more than two planes of pieces.

A cell's kind is what it holds in some of the planes. A linear layer sees the whole observation too,
so nothing is hidden that the kinds leave out.
"""

import math
from dataclasses import dataclass
from functools import reduce
from typing import Self

import jax.numpy as jnp
import numpy as np

from pgx_like.errors import InputError
from pgx_like.game import Array

MOST_KINDS = 16
CLOSE = np.float32(1e-4)
"""Values that differ by less are one, as floats round."""


@dataclass(frozen=True)
class Planes:
    grid: tuple[int, int, int]
    """Rows, columns and planes."""
    kind_planes: tuple[int, ...]
    kinds: tuple[float, ...]
    """What a cell of kind 1 holds in those planes, then one of kind 2, and so on. Else it is 0."""
    uniform_planes: tuple[int, ...]
    """Those that are the same in every cell, such as a card in hand. Each is one input."""

    def __post_init__(self) -> None:
        kinds, spare = divmod(len(self.kinds), len(self.kind_planes) or len(self.kinds) + 1)
        last = max(self.kind_planes + self.uniform_planes, default=0)
        if spare or kinds >= MOST_KINDS or last >= self.grid[2]:
            raise InputError("`kinds` and their planes do not fit this game; leave them out")

    @classmethod
    def found_in(cls, observations: np.ndarray) -> Self | None:
        """From [positions, rows, columns, planes]. A plane tells kinds if that leaves them few, or
        adds only one, as a further sort of piece does."""
        cells = observations.reshape(len(observations), -1, observations.shape[3])
        is_uniform = (cells == cells[:, :1]).all(axis=(0, 1))
        changes = (cells != cells[:1]).any(axis=(0, 1))
        taken, kinds = list[int](), np.zeros(cells[..., 0].size, np.intp)
        for plane in np.flatnonzero(changes & ~is_uniform).tolist():
            values, which = np.unique(cells[..., plane].ravel(), return_inverse=True)
            which = np.cumsum(np.diff(np.float32(values), prepend=0) > 3 * CLOSE)[which]
            found, finer = np.unique(kinds * (len(values) + 1) + which, return_inverse=True)
            most = min(max(int(kinds.max()) + 2, 4), MOST_KINDS) if taken else MOST_KINDS
            if kinds.max() + 1 < len(found) <= most:
                taken, kinds = [*taken, plane], finer
        if not taken:
            return None
        firsts = np.unique(kinds, return_index=True)[1][1:]
        contents = np.float32(cells.reshape(len(kinds), -1)[firsts][:, taken]).ravel()
        uniform = np.flatnonzero(changes & is_uniform)
        return cls(observations.shape[1:], (*taken,), (*contents.tolist(),), (*uniform.tolist(),))

    @property
    def contents(self) -> np.ndarray:
        """float32[kinds but the first, kind planes]"""
        return np.array(self.kinds, np.float32).reshape(-1, len(self.kind_planes))

    @property
    def num_inputs(self) -> int:
        return math.prod(self.grid[:2]) * len(self._local) + self.grid[2] + 1

    def kinds_in(self, observations: Array) -> Array:
        """uint8[rows, columns, batch]"""
        grids = _some(observations.reshape(-1, *self.grid), self.kind_planes)
        planes = list(jnp.swapaxes(grids, 0, 3).astype(jnp.float32))

        def is_kind(content: np.ndarray) -> Array:
            alike = (abs(plane - x) < CLOSE for plane, x in zip(planes, content, strict=True))
            return reduce(jnp.logical_and, alike)

        return sum(np.uint8(i) * is_kind(x) for i, x in enumerate(self.contents, start=1))

    def inputs(self, observations: Array, player: Array) -> Array:
        """For the linear layer: the cells of each other plane; their sums, by which a piece is
        learnt to count wherever it stands; the uniform planes; and the player to move."""
        grids = observations.reshape(-1, *self.grid)
        local = _some(grids, self._local).astype(jnp.float32)
        uniform = _some(grids, self.uniform_planes)[:, 0, 0]
        parts = local, local.sum(axis=(1, 2)) * self._sum_scale, uniform, player
        return jnp.hstack([x.reshape(len(player), -1) for x in parts], dtype=jnp.float32)

    def plain_kernel(self, kernel: np.ndarray) -> np.ndarray:
        """The same layer, for the flat observation and then the player."""
        cells, local = math.prod(self.grid[:2]), self._local
        each, sums, uniform = np.split(kernel[:-1], [cells * len(local), (cells + 1) * len(local)])
        plain = np.zeros((cells, self.grid[2], kernel.shape[1]), np.float32)
        plain[:, local] = each.reshape(cells, len(local), -1) + sums * self._sum_scale
        plain[0, list(self.uniform_planes)] = uniform
        return np.vstack([*plain, kernel[-1:]])

    @property
    def _local(self) -> list[int]:
        return [plane for plane in range(self.grid[2]) if plane not in self.uniform_planes]

    @property
    def _sum_scale(self) -> np.float32:
        return np.float32(min(16 / math.prod(self.grid[:2]), 1))


def _some(x: Array, planes: Array) -> Array:
    """By slices, so that XLA never makes the planes that are left out."""
    runs = np.split(planes, np.flatnonzero(np.diff(planes) > 1) + 1)
    return jnp.concat(
        [x[..., run[0] : run[-1] + 1] if len(run) else x[..., :0] for run in runs], axis=-1
    )
