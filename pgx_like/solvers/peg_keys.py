"""Peg solitaire positions as sortable keys, one for each set of symmetric positions."""

from functools import cached_property

import numpy as np

from pgx_like.game import Array
from pgx_like.solitaire import Solitaire

CHUNK_BITS = 12


def to_bits(position: Array) -> np.ndarray:
    """uint32[..., W] to uint64[...]."""
    words = np.asarray(position, np.uint64)
    return (words << 32 * np.arange(words.shape[-1], dtype=np.uint64)).sum(axis=-1, dtype=np.uint64)


class BitSum:
    """The sum of `weights[hole]` over a position's pegs, by table look-ups."""

    def __init__(self, weights: np.ndarray) -> None:
        self.tables = []
        for first in range(0, len(weights), CHUNK_BITS):
            table = np.zeros((1, *weights.shape[1:]), weights.dtype)
            for weight in weights[first : first + CHUNK_BITS]:
                table = np.concatenate([table, table + weight])
            self.tables.append(table)

    def __call__(self, bits: np.ndarray) -> np.ndarray:
        mask = (1 << CHUNK_BITS) - 1
        total = self.tables[0].take((bits & mask).view(np.int64), axis=0)
        for i, table in enumerate(self.tables[1:], start=1):
            total += table.take((bits >> CHUNK_BITS * i & mask).view(np.int64), axis=0)
        return total


class PegKeys:
    """A key is the least of a position's images, as bits.

    A uint32 sorts almost three times as fast as a uint64, and the English board needs 33 bits. But
    the positions of one level have the same number of pegs, so the last hole's bit can be left out:
    it is set exactly when the other 32 are a peg short.
    """

    def __init__(self, game: Solitaire, symmetries: np.ndarray) -> None:
        self.holes = len(game.board.holes)
        self.dtype = np.uint32 if self.holes <= 33 else np.uint64
        self.full = np.uint64((1 << self.holes) - 1)
        self.touched, self.needed = map(to_bits, game.jump_masks)
        columns = 1 << (len(symmetries) - 1).bit_length()  # with repeats, for `_least`
        self.symmetries = symmetries = np.resize(symmetries, (columns, self.holes))
        self.images = BitSum((np.uint64(1) << symmetries.T.astype(np.uint64)).astype(self.dtype))

    def of(self, bits: np.ndarray) -> np.ndarray:
        return _least(self.images(bits))

    def bits(self, keys: np.ndarray, pegs: int) -> np.ndarray:
        bits = keys.astype(np.uint64)
        if self.holes == 33:
            bits |= (np.bitwise_count(keys) != pegs).astype(np.uint64) << 32
        return bits

    def complements(self, keys: np.ndarray, pegs: int) -> np.ndarray:
        """The sorted keys of the positions with pegs and holes swapped."""
        return np.sort(self.of(self.bits(keys, pegs) ^ self.full))

    def moves(self, bits: np.ndarray, undo: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """For each legal jump (or each to undo): its position's index, and the key after it."""
        parents, _, images = self.children(bits, undo)
        return parents, _least(images)

    def children(
        self, bits: np.ndarray, undo: bool = False
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """As `moves`, by action: the positions' indices, how many have each action, and all the
        images after it."""
        wanted = self.touched ^ self.needed if undo else self.needed
        found = np.flatnonzero(bits & self.touched[:, None] == wanted[:, None])
        starts = np.arange(len(wanted) + 1) * len(bits)
        counts = np.diff(np.searchsorted(found, starts))
        found -= np.repeat(starts[:-1], counts)
        # A child's images are its parent's, with the images of the jump flipped.
        images = self.images(bits).take(found, axis=0)
        images ^= np.repeat(self._jump_images, counts, axis=0)
        return found, counts, images

    @cached_property
    def _jump_images(self) -> np.ndarray:
        return self.images(self.touched)


def _least(images: np.ndarray) -> np.ndarray:
    """`min(axis=1)` where the columns are a power of two, at a fifth of its cost."""
    flat = images.ravel()
    while len(flat) > len(images):
        flat = np.minimum(flat[::2], flat[1::2])
    return flat
