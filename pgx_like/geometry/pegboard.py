"""The geometry of peg solitaire: where the holes are, and the jumps and symmetries that follow."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product, starmap
from typing import Literal

import numpy as np

from pgx_like.geometry.labels import Labels

Cell = tuple[int, int]
"""(row, column), from 0 at the top left."""
Lattice = Literal["square", "diagonal", "triangular"]

_SQUARE = (-1, 0), (0, -1), (0, 1), (1, 0)
STEPS: dict[Lattice, tuple[Cell, ...]] = {
    "square": _SQUARE,
    "diagonal": (*_SQUARE, (-1, -1), (-1, 1), (1, -1), (1, 1)),
    # Rows are sheared, so that a column runs down to the left:     a1          a1
    #                                                             a2  b2   is   a2 b2
    "triangular": (*_SQUARE, (-1, -1), (1, 1)),
}
DIRECTIONS: dict[Lattice, str] = {
    "square": "along rows and columns",
    "diagonal": "along rows, columns and diagonals",
    "triangular": "along the triangle's three directions",
}


@dataclass(frozen=True)
class Pegboard:
    """A board's shape. Hole i is `holes[i]`, counted by rows, and is bit i of a position."""

    holes: tuple[Cell, ...]
    lattice: Lattice = "square"

    @property
    def places(self) -> list[tuple[int, float]]:
        """Each hole's row and column, as it is drawn."""
        return [(row, self.half_columns(row, column) / 2) for row, column in self.holes]

    @classmethod
    def triangle(cls, side: int) -> "Pegboard":
        return cls(tuple((row, i) for row in range(side) for i in range(row + 1)), "triangular")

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

    @property
    def directions(self) -> str:
        return DIRECTIONS[self.lattice]

    def half_columns(self, row: int, column: int) -> int:
        """How far right a cell is drawn, in half cells. The row under the board starts at 0."""
        return 2 * column + (self.shape[0] - row) * (self.lattice == "triangular")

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
            for down, right in STEPS[self.lattice]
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
        steps, fitting = STEPS[self.lattice], []
        for down, right in product(steps, repeat=2):  # where the two axes could go
            turn = np.array([down, right])
            if set(map(tuple, (steps @ turn).tolist())) == set(steps):
                cells = self.holes @ turn
                cells += np.min(self.holes, axis=0) - cells.min(axis=0)
                fitting.append([self.index.get((r, c), -1) for r, c in cells.tolist()])
        images = np.array(fitting, np.int32)
        return np.unique(images[images.min(axis=1) >= 0], axis=0)  # so the identity is first


ENGLISH = Pegboard.from_row_lengths(3, 3, 7, 7, 7, 3, 3)
NAMED = {
    "english": ENGLISH,
    "french": Pegboard.from_row_lengths(3, 5, 7, 7, 7, 5, 3),
    "wiegleb": Pegboard.from_row_lengths(3, 3, 3, 9, 9, 9, 3, 3, 3),
    "diamond": Pegboard.from_row_lengths(1, 3, 5, 7, 9, 7, 5, 3, 1),
    "triangle": Pegboard.triangle(5),
}
MAX_HOLES = 64
"""Exact search keeps a position in one uint64."""
MAX_SIDE = 26
"""A column needs a letter."""


def name_of(board: Pegboard) -> str | None:
    """With diagonal jumps or without."""
    plain = Pegboard(board.holes) if board.lattice == "diagonal" else board
    return next((name for name in NAMED if NAMED[name] == plain), None)
