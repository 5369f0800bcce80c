"""N-tuple tables (Szubert and Jaśkowski, 2014), for a grid whose cells hold one of many values.

A tuple is up to six cells. What they hold picks one number from the tuple's table, and a position
is worth the sum. The tuples are those of Yeh and others (2017), in every place and every turn:

    x x x      x x x x
    x x x      x x          with the short row toward the middle

Those that are one another's images under the game's symmetries share a table. All entries
start at 0 and have one rate: in a run of minutes, neither optimistic starts nor temporal-coherence
rates gain anything.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like.game import Array, Game
from pgx_like.geometry.grids import SYMMETRIES, image_of
from train.networks.base import Params, Portable
from train.networks.dense import rows_at

RECTANGLE = np.array([[0, 0, 1, 1, 0, 1], [0, 1, 0, 1, 2, 2]])
AXE = np.array([[0, 0, 0, 0, 1, 1], [0, 1, 2, 3, 0, 1]])
"""Their cells' rows, and their columns. A smaller tuple has the first few."""
LEAST_KINDS, USUAL_KINDS, MOST_KINDS = 5, 15, 32
WORDS = (
    "A cell of `grid` holds the sum of its planes, each times its one of `plane_weights`. Its kind "
    "is how many of `bounds` that is above; or 0, if it differs between the observations. For each "
    "tuple t and each image in tuples[t], take tables[t, the sum over its cells i of kind * {}^i]. "
    "Add these up"
)


@dataclass(frozen=True)
class Tables:
    grid: tuple[int, int, int]
    """Rows, columns and planes."""
    planes: tuple[int, ...]
    """Those that are read: one of numbers, or one for each value."""
    levels: tuple[float, ...]
    """What a cell of each kind holds."""
    cells: int
    symmetries: tuple[str, ...]

    @cached_property
    def tuples(self) -> np.ndarray:
        """int32[tables, images, cells], as cells by rows. Stored runs rest on their order."""
        grid = np.arange(self.grid[0] * self.grid[1]).reshape(self.grid[:2])
        images = np.array([image_of(grid, x).ravel() for x in ("identity", *self.symmetries)])
        found: dict[tuple[int, ...], np.ndarray] = {}
        for outline, name in product((RECTANGLE, AXE), ("identity", *SYMMETRIES)):
            turned = image_of(grid, name)
            rows, columns = turned.shape - outline.max(axis=1)
            for corner in np.ndindex((rows + 1) // 2, max(columns, 0)):
                each = images[:, turned[*(outline.T + corner).T]]
                found.setdefault(min(map(tuple, np.sort(each).tolist())), each[:, : self.cells])
        return np.array([*found.values()], np.int32)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.tuples), len(self.levels) ** self.cells

    @property
    def lookups(self) -> int:
        return self.tuples.size // self.cells

    def initial_params(self, game: Game, seed: int) -> Params:
        return {"tables": np.zeros(self.shape[0] * self.shape[1], np.float32)}

    def outputs(self, params: Params, observations: Array, players: Array) -> Array:
        """float32[batch], from [batch, one or two, ...]."""
        return sum(rows_at(params["tables"], self._entries(observations)))

    def toward(
        self, params: Params, observations: Array, targets: Array, counts: Array, rate: Array
    ) -> tuple[Params, Array]:
        """Moves the outputs this share of the way, where a position `counts`; and their errors.

        Where several positions pick one entry, one of them sets it. Their sum would overshoot."""
        entries = self._entries(observations)
        found = lax.optimization_barrier(rows_at(params["tables"], entries))
        errors = lax.optimization_barrier(targets - sum(found))
        entries = jnp.where(counts, entries, len(params["tables"]))
        entries, moved = lax.optimization_barrier((entries, found + rate / self.lookups * errors))
        tables = params["tables"].at[entries].set(moved, mode="drop", wrap_negative_indices=False)
        return {"tables": tables}, errors

    def portable(self, params: Params, views: int) -> Portable:
        card: dict[str, Any] = {"network": WORDS.format(len(self.levels)), "grid": [*self.grid]}
        card |= {"plane_weights": self._weights.tolist(), "bounds": self._bounds.tolist()}
        tables = np.asarray(params["tables"]).reshape(self.shape)
        return Portable(
            [], card, look_ups={"tuples": self.tuples.astype(np.int64), "tables": tables}
        )

    def _entries(self, observations: Array) -> Array:
        """int32[lookups, batch]. The barriers make vectorised loops of it. As one, XLA does
        it number by number, and few look-ups then wait for memory at once."""
        planes = observations.reshape(*observations.shape[:2], -1, self.grid[2])
        held = sum(self._weights[i] * planes[..., i] for i in self.planes[:MOST_KINDS])
        held = lax.optimization_barrier(held)
        kinds = lax.optimization_barrier(sum(jnp.uint8(held > x) for x in self._bounds))
        first, *other = jnp.moveaxis(kinds, 0, -1)
        kinds = lax.optimization_barrier(jnp.int32(first * (first == other[0]) if other else first))
        firsts = np.repeat(np.arange(self.shape[0]) * self.shape[1], self.tuples.shape[1])
        cells, places = self.tuples.reshape(-1, self.cells).T, len(self.levels) ** np.arange(6)
        parts = (kinds[x] * np.int32(place) for x, place in zip(cells, places, strict=False))
        return lax.optimization_barrier(sum(parts, firsts.astype(np.int32)[:, None]))

    @property
    def _weights(self) -> np.ndarray:
        weights = np.zeros(self.grid[2], np.float32)
        weights[[*self.planes]] = 1 + np.arange(len(self.planes))
        return weights

    @property
    def _bounds(self) -> np.ndarray:
        levels = np.array(self.levels, np.float32)
        return (levels[1:] + levels[:-1]) / 2


def found_in(observations: np.ndarray) -> tuple[tuple[int, ...], tuple[float, ...]] | None:
    """The `planes` and `levels`, if these are of such a grid. Random play meets only the lowest
    values, so the levels go on as they began."""
    if observations.ndim not in (3, 4) or min(observations.shape[1:3]) < 3:
        return None
    cells = observations.reshape(len(observations), math.prod(observations.shape[1:3]), -1)
    is_uniform, is_used = (cells == cells[:, :1]).all(axis=(0, 1)), cells.any(axis=(0, 1))
    planes, most = np.flatnonzero(~is_uniform), np.inf
    if len(planes) > 1:
        planes = np.flatnonzero(~(is_uniform & is_used))
        if not np.isin(cells[..., planes], (0, 1)).all() or cells[..., planes].sum(2).max() > 1:
            return None
        most = len(planes)
    held = cells[..., planes] @ np.arange(1, 1 + len(planes), dtype=np.float32)
    levels = np.unique(held.astype(float).round(6)).tolist()
    if not LEAST_KINDS <= len(levels) <= MOST_KINDS:
        return None
    gaps = np.diff(levels)
    growth = 2 if np.allclose(gaps[-3:-1] * 2, gaps[-2:], rtol=0.05) else 1
    gap, most = gaps[-1] if growth > 1 else gaps.min(), 1 if levels[-1] == 1 else most
    while len(levels) < USUAL_KINDS and levels[-1] + (gap := gap * growth) < most + gap / 2:
        levels.append(float(levels[-1] + gap))
    return (*planes.tolist(),), (*levels,)
