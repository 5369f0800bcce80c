"""The geometry of peg solitaire: where the holes are, and the jumps and symmetries that follow."""

from dataclasses import dataclass
from functools import cached_property
from itertools import starmap

import numpy as np

from pgx_like.geometry.labels import Labels

Cell = tuple[int, int]
"""(row, column), from 0 at the top left."""


@dataclass(frozen=True)
class Pegboard:
    """A board's shape. Hole i is `holes[i]`, counted by rows, and is bit i of a position."""

    holes: tuple[Cell, ...]

    @classmethod
    def from_row_lengths(cls, *lengths: int) -> "Pegboard":
        """A board whose rows are centred."""
        width = max(lengths)
        return cls(
            tuple((row, (width - n) // 2 + i) for row, n in enumerate(lengths) for i in range(n))
        )

    @cached_property
    def shape(self) -> tuple[int, int]:
        rows, columns = zip(*self.holes, strict=True)
        return max(rows) + 1, max(columns) + 1

    @cached_property
    def index(self) -> dict[Cell, int]:
        return {cell: i for i, cell in enumerate(self.holes)}

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Each hole's name: the column's letter, then the row from 1 at the top."""
        return tuple(starmap(Labels.usual(*self.shape).name, self.holes))

    @cached_property
    def jumps(self) -> np.ndarray:
        """int[num_actions, 3]: the holes that each action jumps from, over and to."""
        lines = (
            [(row + i * down, column + i * right) for i in range(3)]
            for row, column in self.holes
            for down, right in ((-1, 0), (0, -1), (0, 1), (1, 0))
        )
        jumps = [[self.index[c] for c in line] for line in lines if set(line) <= self.index.keys()]
        return np.array(jumps, dtype=np.int32).reshape(-1, 3)

    @cached_property
    def actions(self) -> dict[tuple[int, int], int]:
        """The action that jumps from one hole to another."""
        return {(source, to): a for a, (source, _, to) in enumerate(self.jumps.tolist())}

    @cached_property
    def symmetries(self) -> np.ndarray:
        """int[S, holes]: where each turn or mirror that fits the board sends each hole."""
        grid = np.full(self.shape, -1, dtype=np.int32)
        grid[tuple(np.transpose(self.holes))] = np.arange(len(self.holes))
        images = (np.rot90(side, turns) for side in (grid, grid.T) for turns in range(4))
        fitting = [image[image >= 0] for image in images if np.array_equal(image >= 0, grid >= 0)]
        return np.unique(fitting, axis=0)  # sorted, so the identity is first


ENGLISH = Pegboard.from_row_lengths(3, 3, 7, 7, 7, 3, 3)
NAMED = {
    "english": ENGLISH,
    "french": Pegboard.from_row_lengths(3, 5, 7, 7, 7, 5, 3),
    "wiegleb": Pegboard.from_row_lengths(3, 3, 3, 9, 9, 9, 3, 3, 3),
    "diamond": Pegboard.from_row_lengths(1, 3, 5, 7, 9, 7, 5, 3, 1),
}
MAX_HOLES = 64
"""Exact search keeps a position in one uint64."""
MAX_SIDE = 26
"""A column needs a letter."""


def name_of(board: Pegboard) -> str | None:
    return next((name for name in NAMED if NAMED[name] == board), None)
