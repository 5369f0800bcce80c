"""An n-tuple network (Lucas, 2008) whose entries are vectors, with a small MLP after their sum.

A tuple is four cells, such as a line or a square. Their contents pick an entry from the tuple's
table for the player to move. Its turns and mirror images share the table, so all have one value.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like import backend
from pgx_like.game import Array, Game, Position
from pgx_like.geometry.grids import image_of
from train.networks import translation
from train.networks.base import Params, Portable
from train.networks.dense import MLP
from train.networks.values import LAST, USAGE, ValueNetwork

type Playable = Literal["drop", "legal", "none"]
"""Which empty cells count as a fourth kind: each column's lowest, the legal moves', or none."""
type Outlines = Literal["lines", "rhombi"]
"""The tuples beside the squares: four in a row, or what else on a hexagonal grid is a rhombus."""

CELLS, KINDS = 4, 4
ENTRIES = KINDS**CELLS
RHOMBUS = np.array([[0, 0, 1, 1], [1, 2, 0, 1]])
"""Its cells' rows, and their columns."""
AT_ONCE = 8
"""Entries that one kernel adds up. On a CPU that is 14 times as fast as one sum of them all."""
WORDS = (
    "Each cell of `grid` has a kind: 1 or 2 if it is set in the first or the second plane; else 3 "
    "if it is `playable` (drop: over a piece, or in the last row; legal: its move is); else 0. "
    f"For each tuple t and each image in tuples[t], take tables[t, {ENTRIES} * player + the sum "
    "over its cells i of kind * 4^i]. Add these up; ReLU; then "
)


@dataclass(frozen=True)
class TupleNetwork(ValueNetwork):
    shape: tuple[int, int]
    symmetries: tuple[str, ...]
    playable: Playable
    mlp: MLP
    """Its inputs are the channels of an entry."""
    outlines: Outlines = "lines"
    shared_rate: float = 0.0
    """See `translation`."""

    @property
    def tuples(self) -> np.ndarray:
        """int32[tuples, images, 4], as cells by rows. Stored runs rest on their order."""
        return self._placed[0]

    @property
    def outline_of(self) -> np.ndarray:
        """int32[tuples], the same for those that are one another moved across the board."""
        return self._placed[1]

    @cached_property
    def _placed(self) -> tuple[np.ndarray, np.ndarray]:
        cells = np.arange(self.shape[0] * self.shape[1]).reshape(self.shape)
        images = np.array(
            [image_of(cells, name).ravel() for name in ("identity", *self.symmetries)]
        )
        line = np.minimum(range(CELLS), max(self.shape) - 1)  # on a small board, a cell repeats
        outlines = [np.outer(step, line) for step in ((0, 1), (1, 0), (1, 1), (1, -1))]
        outlines = [RHOMBUS, RHOMBUS[::-1]] if self.outlines == "rhombi" else outlines
        outlines.append(np.indices((2, 2)).reshape(2, -1))
        found: dict[tuple[int, ...], tuple[np.ndarray, int]] = {}
        for (i, outline), corner in product(enumerate(outlines), np.ndindex(self.shape)):
            places = outline.T + corner
            if ((places >= 0) & (places < self.shape)).all():
                each = images[:, cells[*places.T]]
                found.setdefault(min(tuple(sorted(set(x))) for x in each.tolist()), (each, i))
        padded = np.arange(len(found) + -len(found) % self._group) % len(found)
        tuples, outline_of = (
            np.array(x, np.int32)[padded] for x in zip(*found.values(), strict=True)
        )
        return tuples, outline_of

    @property
    def table_shape(self) -> tuple[int, int, int]:
        """An entry's index is 256 × the player to move + the sum of kind × 4^i over the cells."""
        return len(self.tuples), 2 * ENTRIES, self.mlp.sizes[0]

    @property
    def lookups(self) -> int:
        return self.tuples.size // CELLS

    def portable(self, game: Game, params: Params) -> Portable:
        card = {
            "network": WORDS + LAST,
            "grid": [*game.observation_shape],
            "playable": self.playable,
        }
        arrays = {"tuples": self.tuples.astype(np.int64), "tables": np.asarray(params["tables"])}
        return Portable(self.mlp.plain_layers(params["mlp"]), card, USAGE, look_ups=arrays)

    def initial_params(self, game: Game, seed: int) -> Params:
        spread = self.lookups**-0.5 / 10
        tables = spread * np.random.default_rng(seed).standard_normal(self.table_shape, np.float32)
        return {"tables": tables, "mlp": self.mlp.initial_params(game, seed)}

    def sharing_steps(self, optimizer: Any) -> Any:
        if not self.shared_rate:
            return optimizer
        return translation.shared_steps(optimizer, self.outline_of, self.shared_rate)

    def outputs(self, game: Game, params: Params, positions: Position) -> Array:
        return self.head(params, self.sums(game, params, positions))

    def sums(self, game: Game, params: Params, positions: Position) -> Array:
        """float32[batch, channels]: those of the entries that each position picks."""
        kinds = self._kinds(game, positions)
        first = ENTRIES * jax.vmap(game.current_player)(positions).astype(jnp.int32)
        if backend.is_accelerator():  # one gather and one sum
            entries = sum(kinds[self.tuples[..., i]] << 2 * i for i in range(CELLS))
            tables = np.arange(len(self.tuples))[:, None, None]
            return jnp.asarray(params["tables"])[tables, first + entries].sum(axis=(0, 1))
        shape = -1, self._group, *self.tuples.shape[1:]
        # A loop, or XLA would work out a cell's kind anew for each tuple that it is in.
        entries = lax.map(
            lambda cells: sum(_rows(kinds, cells[..., i]) << 2 * i for i in range(CELLS)),
            self.tuples.reshape(shape),
        )

        def add(total: Array, group: tuple[Array, Array]) -> tuple[Array, None]:
            tables, entries = group[0].reshape(-1, total.shape[1]), group[1]
            for i, image in np.ndindex(entries.shape[:2]):
                total += _rows(tables, 2 * ENTRIES * i + first + entries[i, image])
            return total, None

        groups = params["tables"].reshape(-1, self._group, *self.table_shape[1:]), entries
        return lax.scan(add, jnp.zeros((len(first), self.mlp.sizes[0]), jnp.float32), groups)[0]

    def head(self, params: Params, sums: Array) -> Array:
        outputs: Array = self.mlp.apply(params["mlp"], jax.nn.relu(sums))
        return outputs[:, 0]

    def _kinds(self, game: Game, positions: Position) -> Array:
        """uint8[cells, batch]: 0 is empty, 1 the mover's, 2 the other's and 3 playable."""
        kinds = jax.vmap(game.pieces, out_axes=-1)(positions).astype(jnp.uint8)

        def marked(is_playable: Array, kinds: Array) -> Array:
            return jnp.where(is_playable & (kinds == 0), np.uint8(3), kinds)

        if self.playable == "drop":  # row by row, which XLA vectorises, as it does no shifted copy
            floor = jnp.ones_like(kinds[0])
            kinds = lax.scan(
                lambda below, row: (row, marked(below > 0, row)),
                floor,
                kinds,
                reverse=True,
                unroll=backend.is_accelerator(),
            )[1]
        kinds = kinds.reshape(-1, kinds.shape[2])
        if self.playable == "legal":
            legal = jax.vmap(game.legal_action_mask, out_axes=-1)(positions)
            kinds = marked(legal[: len(kinds)], kinds)
        return kinds

    @property
    def _group(self) -> int:
        return max(AT_ONCE // (1 + len(self.symmetries)), 1)


def _rows(array: Array, index: Array) -> Array:
    return jnp.asarray(array).at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)
