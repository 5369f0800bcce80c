"""The geometry of JumpIN': the board, and where a piece can go, as tables.

A piece is one byte. Bunnies and mushrooms are the number of their cell, counted by rows. Foxes come
after those, by lane and then place in it, where the lanes are the rows and then the columns. The
last code is a piece that the puzzle does not have.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

SIZES = (5, 7)
BUNNY_MOVES = ((1, -1), (0, -1), (0, 1), (1, 1))
"""Up, left, right and down, as (along a column, step)."""


@dataclass(frozen=True)
class JumpInBoard:
    size: int = 5

    @cached_property
    def burrows(self) -> tuple[int, ...]:
        """The corners and the centre."""
        n = self.size
        return 0, n - 1, n * n // 2, n * n - n, n * n - 1

    @cached_property
    def raised(self) -> frozenset[int]:
        """The burrows and the middles of the edges. No fox can be on them."""
        n, half = self.size, self.size // 2
        return frozenset({*self.burrows, half, half * n, half * n + n - 1, n * n - 1 - half})

    @cached_property
    def lanes(self) -> list[list[int]]:
        grid = np.arange(self.size**2).reshape(self.size, self.size)
        return grid.tolist() + grid.T.tolist()

    @cached_property
    def cells(self) -> tuple[tuple[int, ...], ...]:
        """The cells that each code covers, the top or left one first."""
        foxes = [(lane[i], lane[i + 1]) for lane in self.lanes for i in range(self.size - 1)]
        return *((cell,) for cell in range(self.size**2)), *foxes, ()

    @cached_property
    def codes(self) -> dict[tuple[int, ...], int]:
        return {cells: code for code, cells in enumerate(self.cells)}

    @property
    def absent(self) -> int:
        return len(self.cells) - 1

    @property
    def first_upright_fox(self) -> int:
        """The least code of a fox that lies along a column."""
        return self.size**2 + self.size * (self.size - 1)

    @cached_property
    def fox_moves(self) -> tuple[int, ...]:
        """Distances to slide: -1, 1, -2, 2 and so on."""
        return tuple(sign * far for far in range(1, self.size - 1) for sign in (-1, 1))

    @cached_property
    def covers(self) -> np.ndarray:
        """uint32[codes, words]: the bits that each piece sets in a picture of all the lanes."""
        covers = np.zeros(
            (len(self.cells), self._place_of(len(self.lanes) - 1) // 32 + 1), np.uint32
        )
        for code, cells in enumerate(self.cells):
            for cell in cells:
                row, column = divmod(cell, self.size)
                for bit in self._place_of(row) + column, self._place_of(self.size + column) + row:
                    covers[code, bit // 32] |= 1 << bit % 32
        return covers

    @cached_property
    def moves(self) -> tuple[np.ndarray, np.ndarray]:
        """Two tables, by code and move.

        uint32[codes, moves]: the first bit of the move's lane in that picture.
        uint8[codes, moves, 2**size]: for each filling of the lane, the new code, or `absent`.
        """
        n = self.size
        places = np.zeros((len(self.cells), len(self.fox_moves)), np.uint32)
        targets = np.full((*places.shape, 2**n), self.absent, np.uint8)
        filled = (np.arange(2**n)[:, None] >> np.arange(n) & 1).astype(bool)
        for cell in range(n * n):
            for move, (vertical, step) in enumerate(BUNNY_MOVES):
                lane, at = (n + cell % n, cell // n) if vertical else divmod(cell, n)
                places[cell, move] = self._place_of(lane)
                for to in range(at + 2 * step, n if step > 0 else -1, step):
                    lands = filled[:, at + step : to : step].all(axis=1) & ~filled[:, to]
                    targets[cell, move, lands] = self.lanes[lane][to]
        for code in range(n * n, self.absent):
            lane, at = divmod(code - n * n, n - 1)
            places[code] = self._place_of(lane)
            for move, far in enumerate(self.fox_moves):
                path = range(at + far, at) if far < 0 else range(at + 2, at + 2 + far)
                if all(0 <= i < n and self.lanes[lane][i] not in self.raised for i in path):
                    targets[code, move, ~filled[:, path].any(axis=1)] = code + far
        return places, targets

    def _place_of(self, lane: int) -> int:
        """No lane lies across two words."""
        word, place = divmod(lane, 32 // self.size)
        return 32 * word + place * self.size
