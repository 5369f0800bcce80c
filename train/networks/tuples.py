"""An n-tuple network (Lucas, 2008) whose entries are vectors, with a small MLP after their sum.

A tuple is a few cells, such as a line or a square. Their kinds pick an entry from the tuple's table
for the player to move. Its turns and mirror images share the table, so all have one value.

On a CPU this learns far more in the same time than a convolutional network, which plays too few
games; and somewhat more than longer tuples with one number for an entry.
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
from train.networks import precision, translation, votes
from train.networks.base import Params, Portable
from train.networks.dense import MLP, rows_at
from train.networks.planes import Planes
from train.networks.values import LAST, USAGE, ValueNetwork

type Playable = Literal["drop", "legal", "none"]
"""Which empty cells count as a fourth kind: each column's lowest, the legal moves', or none."""
type Outlines = Literal["lines", "rhombi", "both"]
"""The tuples beside the squares: rows in each direction; or on a hexagonal grid, what else is a
rhombus there, alone or with its three directions."""

MOST_ENTRIES = 256
"""Of a table, for one player. So a tuple has four cells, or fewer if their kinds are many."""
LINES = [np.outer(step, range(4)) for step in ((0, 1), (1, 0), (1, 1), (1, -1))]
RHOMBUS = np.array([[0, 0, 1, 1], [1, 2, 0, 1]])
"""Its cells' rows, and their columns."""
AT_ONCE = 8
"""Entries that one kernel adds up. On a CPU that is 14 times as fast as one sum of them all."""
PIECES = (
    "Each cell of `grid` has a kind: 1 or 2 if it is set in the first or the second plane; else 3 "
    "if it is `playable` (drop: over a piece, or in the last row; legal: its move is); else 0. "
)
PLANES = (
    "Each cell of `grid` has a kind: k + 1 if its `kind_planes` hold kinds[k]; else 0. Multiply "
    "the flat observation, with the number of the player to move after it, by `linear`. "
)
WORDS = (
    "For each tuple t and each image in tuples[t], take tables[t, {} * player + the sum over its "
    "cells i of kind * {}^i]. Add these up; ReLU; then "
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
    table_rate: float = 1.0
    """See `translation`."""
    planes: Planes | None = None
    """None: the observation is two planes of pieces, and any others add nothing to them."""
    has_policy: bool = False

    @cached_property
    def num_kinds(self) -> int:
        return len(self.planes.contents) + 1 if self.planes else 4

    @cached_property
    def num_cells(self) -> int:
        return max(n for n in (2, 3, 4) if self.num_kinds**n <= MOST_ENTRIES)

    @property
    def num_entries(self) -> int:
        return int(self.num_kinds**self.num_cells)

    @property
    def _outlines(self) -> list[np.ndarray]:
        """[2, cells] each. On a small board, a line's last cell repeats."""
        lines = [np.clip(x, 1 - max(self.shape), max(self.shape) - 1) for x in LINES]
        rhombi = [RHOMBUS, RHOMBUS[::-1]]
        some = {"lines": lines, "rhombi": rhombi, "both": [*lines[:2], lines[3], *rhombi]}
        square = np.indices((2, 2)).reshape(2, -1)
        return [x[:, : self.num_cells] for x in (*some[self.outlines], square)]

    @property
    def tuples(self) -> np.ndarray:
        """int32[tuples, images, cells], as cells by rows. Stored runs rest on their order."""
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
        found: dict[tuple[int, ...], tuple[np.ndarray, int]] = {}
        for (i, outline), corner in product(enumerate(self._outlines), np.ndindex(self.shape)):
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
        return len(self.tuples), 2 * self.num_entries, self.mlp.sizes[0]

    @property
    def lookups(self) -> int:
        return self.tuples.size // self.num_cells

    def portable(self, game: Game, params: Params) -> Portable:
        words = WORDS.format(self.num_entries, self.num_kinds) + LAST
        card: dict[str, Any] = {
            "network": (PLANES if self.planes else PIECES) + words,
            "grid": [*(self.planes.grid if self.planes else game.observation_shape)],
            "playable": self.playable,
        }
        arrays = {"tuples": self.tuples.astype(np.int64), "tables": np.asarray(params["tables"])}
        if planes := self.planes:
            card |= {"kind_planes": [*planes.kind_planes], "kinds": planes.contents.tolist()}
            arrays["linear"] = planes.plain_kernel(np.asarray(params["linear"]))
        return Portable(self.mlp.plain_layers(params["mlp"]), card, USAGE, look_ups=arrays)

    def initial_params(self, game: Game, seed: int) -> Params:
        drawn = np.random.default_rng(seed).standard_normal
        tables = self.lookups**-0.5 / 10 * drawn(self.table_shape, np.float32)
        params = {"tables": tables, "mlp": self.mlp.initial_params(game, seed)}
        if self.planes:
            shape = self.planes.num_inputs, self.mlp.sizes[0]
            params["linear"] = shape[0] ** -0.5 * drawn(shape, np.float32)
        if self.has_policy:
            params["votes"] = votes.initial_params(self._outlines, self.num_kinds, game.num_actions)
        return params

    def sharing_steps(self, optimizer: Any) -> Any:
        if not self.shared_rate:
            return optimizer
        return translation.shared_steps(
            optimizer, self.outline_of, self.shared_rate, self.table_rate
        )

    def outputs(self, game: Game, params: Params, positions: Position) -> Array:
        return self.head(params, self.sums(game, params, positions))

    def logits(self, game: Game, params: Params, positions: Position) -> Array:
        """float32[batch, actions], if it `has_policy`."""
        player = jax.vmap(game.current_player)(positions).astype(jnp.int32)
        grids = self._kinds(game, positions).reshape(*self.shape, -1)
        return votes.logits(params["votes"], self._outlines, self.num_kinds, grids, player)

    def sums(self, game: Game, params: Params, positions: Position) -> Array:
        """float32[batch, channels]: those of the entries that each position picks."""
        kinds = self._kinds(game, positions)
        player = jax.vmap(game.current_player)(positions).astype(jnp.int32)
        first, total = self.num_entries * player, jnp.zeros((len(player), self.mlp.sizes[0]), "f")
        if self.planes:
            inputs = self.planes.inputs(jax.vmap(game.observe)(positions), player)
            total = precision.dot(inputs, params["linear"])

        def entries_of(tuples: Array) -> Array:
            cells = (rows_at(kinds, tuples[..., i]) for i in range(self.num_cells))
            return sum(kind * np.uint8(self.num_kinds**i) for i, kind in enumerate(cells))

        if backend.is_accelerator():  # one gather and one sum
            tables = np.arange(len(self.tuples))[:, None, None]
            found = jnp.asarray(params["tables"])[tables, first + entries_of(self.tuples)]
            return total + found.sum(axis=(0, 1))
        # A loop, or XLA would work out a cell's kind anew for each tuple that it is in.
        entries = lax.map(entries_of, self.tuples.reshape(-1, self._group, *self.tuples.shape[1:]))

        def add(total: Array, group: tuple[Array, Array]) -> tuple[Array, None]:
            tables, entries = group[0].reshape(-1, total.shape[1]), group[1]
            for i, image in np.ndindex(entries.shape[:2]):
                total += rows_at(tables, 2 * self.num_entries * i + first + entries[i, image])
            return total, None

        groups = params["tables"].reshape(-1, self._group, *self.table_shape[1:]), entries
        return lax.scan(add, total, groups)[0]

    def head(self, params: Params, sums: Array) -> Array:
        outputs: Array = self.mlp.apply(params["mlp"], jax.nn.relu(sums))
        return outputs[:, 0]

    def _kinds(self, game: Game, positions: Position) -> Array:
        """uint8[cells, batch]. Of pieces: 0 empty, 1 the mover's, 2 the other's, 3 playable."""
        if self.planes:
            kinds = self.planes.kinds_in(jax.vmap(game.observe)(positions))
            return kinds.reshape(-1, kinds.shape[2])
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
