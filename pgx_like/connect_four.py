"""Connect Four: players drop discs in turn, and four in a line win. Player 0, X, moves first.

A bitboard holds the columns from the left, each from the bottom, with a spare bit above each so
that no line runs on into the next column. With 4 rows and 5 columns:

     .  .  .  .  .
     3  8 13 18 23
     2  7 12 17 22
     1  6 11 16 21
     0  5 10 15 20

The functions run on NumPy and JAX arrays alike, and broadcast over leading axes. Those outside the
class also run on Python's integers and under Numba, for the solver.
"""

from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from pgx_like.errors import InputError
from pgx_like.game import Array, Game, Outcome
from pgx_like.geometry import bitboard
from pgx_like.geometry.bitboard import Bits, Wide
from pgx_like.geometry.labels import Labels, numbers

MAX_ROWS, MAX_COLUMNS = 7, 8


class Discs(NamedTuple):
    mover: Bits  # of the player to move
    filled: Bits  # of both


def fours(discs: Bits, stride: int) -> Bits:
    """The first cell of each line of four: two pairs, two cells apart."""
    found = discs & 0
    for step in (1, stride - 1, stride, stride + 1):  # up, down the diagonal, along, up it
        pairs = discs & discs >> step
        found |= pairs & pairs >> 2 * step
    return found


def threats(discs: Array, stride: int) -> Array:
    """The cells that would complete four, whether or not they are free or on the board."""
    found = discs << 1 & discs << 2 & discs << 3  # in a column, only from below
    for step in (stride - 1, stride, stride + 1):
        a, b, c = discs << 3 * step, discs << 2 * step, discs << step  # in line: a b c _ d e f
        d, e, f = discs >> step, discs >> 2 * step, discs >> 3 * step
        found |= b & c & (a | d) | d & e & (c | f)
    return found


def playable(filled: Array, every_cell: int, bottom_row: int) -> Array:
    """The lowest free cell of each column."""
    return (filled << 1 | bottom_row) & (every_cell ^ filled)


def safe_cells(cells: Array, danger: Array) -> Array:
    """Those playable `cells` after which the other player, whose threats are `danger`, cannot win
    at once: the block, if one is needed and one is enough, and none just under a threat."""
    forced = cells & danger
    return (forced | cells * (forced == 0)) * (forced & forced - 1 == 0) & ~(danger >> 1)


@dataclass(frozen=True)
class ConnectFour(Game):
    rows: int = 4
    columns: int = 5
    own_labels: Labels | None = None
    """Those of the drawing that it was read from, where they are not the usual ones."""
    num_players, alternates, has_fixed_starts = 2, True, True
    start_names = ["1"]  # noqa: RUF012

    def __post_init__(self) -> None:
        for name, most in ("rows", MAX_ROWS), ("columns", MAX_COLUMNS):
            if not 2 <= getattr(self, name) <= most:
                raise InputError(f"`{name}` must be from 2 to {most}, not {getattr(self, name)}")
        object.__setattr__(self, "time_limit", self.rows * self.columns)

    @cached_property
    def labels(self) -> Labels:
        """A move is a column, so the rows have none."""
        return self.own_labels or Labels((), numbers(self.columns))

    @property
    def players(self) -> tuple[str, ...]:
        """What the first and the second player are drawn as."""
        return self.labels.players or ("X", "O")

    @property
    def env_id(self) -> str:
        """Pgx's own name is for the standard board alone."""
        return "connect_four" if (self.rows, self.columns) == (6, 7) else "connect-four"

    @property
    def num_actions(self) -> int:
        return self.columns

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return self.rows, self.columns, 2

    def start(self, key: Array = None) -> Discs:
        return self.pack(np.zeros((self.rows, self.columns), int))

    def legal_action_mask(self, position: Discs) -> Array:
        if self.is_one_word:
            return position.filled[..., None] & self.narrow(self.cells[0]) == 0
        top = self._rows(position.filled, np.array([self.rows - 1], np.uint32))
        return top & 1 << np.arange(self.columns, dtype=np.uint32) == 0

    def apply(self, position: Discs, action: Array, key: Array = None) -> Discs:
        # Adding a column's bottom bit carries up to its first empty cell:  0011 + 0001 = 0100
        mover, filled = position
        return Discs(
            mover ^ filled, filled | filled + bitboard.single(action * self.stride, filled)
        )

    def forfeit(self, position: Discs) -> Outcome:
        return Outcome(self._rewards_if_lost(position), np.True_, np.False_)

    def observe(self, position: Discs) -> Array:
        """As in Pgx: the top row first; the discs of the player to move, then the other's."""
        sides = position.mover, position.mover ^ position.filled
        xp = bitboard.words(position.mover)[0].__array_namespace__()
        if self.is_one_word:
            return (
                xp.stack(sides, axis=-1)[..., None, None, :] & self.narrow(self.cells)[..., None]
                != 0
            )
        heights = np.arange(self.rows, dtype=np.uint32)[::-1]
        own, other = (self._rows(side, heights) for side in sides)
        return xp.asarray(self._row_pictures)[own | other << self.columns]  # twice as fast

    def pieces(self, position: Discs) -> Array:
        """Under `vmap`, several times as fast as by way of `observe`."""
        cells = bitboard.words(self.narrow(self.cells))

        def has(bits: Bits) -> Array:
            found = (
                x[..., None, None] & y for x, y in zip(bitboard.words(bits), cells, strict=True)
            )
            return (reduce(or_, found) != 0).astype(np.uint8)

        return 2 * has(position.filled) - has(position.mover)

    def observe_as(self, position: Discs, player: Array) -> Array:
        is_mover, (mover, filled) = self.current_player(position) == player, position
        return self.observe(Discs(bitboard.where(is_mover, mover, mover ^ filled), filled))

    def outcome(self, position: Discs) -> Outcome:
        """`won`: the player who moved last has four in a line."""
        won = self.has_four(position.mover ^ position.filled)
        xp = won.__array_namespace__()
        rewards = xp.where(won[..., None], self._rewards_if_lost(position), np.float32(0))
        return Outcome(rewards, self.is_over(position), won)

    def key(self, position: Discs) -> Array:
        words = bitboard.words(position.mover + position.filled)
        return words[0].__array_namespace__().stack(words, axis=-1)

    def current_player(self, position: Discs) -> Array:
        return bitboard.count(position.filled) & 1

    @cached_property
    def action_permutations(self) -> np.ndarray:
        columns = np.arange(self.columns, dtype=np.int32)
        return np.stack([columns, columns[::-1]])

    def transform(self, position: Discs, symmetry: Array) -> Discs:
        return Discs(*(bitboard.where(symmetry == 1, self.mirror(x), x) for x in position))

    def is_over(self, position: Discs) -> Array:
        is_full = ~bitboard.is_set(position.filled ^ self.every_cell)
        return self.has_four(position.mover ^ position.filled) | is_full

    def from_keys(self, keys: np.ndarray) -> Discs:
        """Undoes `mover + filled`, for keys that are one NumPy integer each."""
        # With the bottom row added, a column's highest bit is its first empty cell.
        below = marked = keys + self.bottom_row
        for shift in (1, 2, 4):
            column = 2 ** max(self.stride - shift, 0) - 1
            below = below | below >> shift & column * self.bottom_row
        filled = below >> 1 & self.every_cell
        return Discs(marked & filled, filled)

    def has_four(self, discs: Bits) -> Array:
        return bitboard.is_set(fours(discs, self.stride))

    def mirror(self, bits: Bits) -> Bits:
        places = range(0, self.columns * self.stride, self.stride)
        column = 2**self.stride - 1
        return reduce(or_, ((bits >> place & column) << places[-1] - place for place in places))

    def pack(self, grid: np.ndarray) -> Discs:
        """From int[..., rows, columns], top row first: 0 for empty, 1 for X and 2 for O."""
        second_moves = np.count_nonzero(grid, axis=(-2, -1)) % 2
        own = grid == 1 + second_moves[..., None, None]
        boards = (np.einsum("...ij,ij->...", x, self.cells) for x in (own, grid > 0))
        return Discs(*map(self.narrow, boards))

    def can_stand(self, grids: np.ndarray) -> np.ndarray:
        """For a batch as `pack` takes it: whether no disc floats, and the players took turns."""
        floats = ((grids[:, :-1] > 0) & (grids[:, 1:] == 0)).any(axis=(1, 2))
        empty, first, second = ((grids == side).sum(axis=(1, 2)) for side in range(3))
        return ~floats & (first - second >> 1 == 0) & (empty + first + second == self.time_limit)

    def unpack(self, position: Discs) -> np.ndarray:
        own, other = np.unstack(np.asarray(self.observe(position), np.uint8), axis=-1)
        player = np.asarray(self.current_player(position), np.uint8)[..., None, None]
        return own * (1 + player) + other * (2 - player)

    def narrow(self, bits: np.ndarray) -> Bits:
        """From uint64 to the words that a position is made of."""
        low = bits.astype(np.uint32)
        return low if self.is_one_word else Wide(low, (bits >> 32).astype(np.uint32))

    @property
    def is_one_word(self) -> bool:
        return (self.rows + 1) * self.columns < 32

    @property
    def stride(self) -> int:
        """Bits a column. Where there are two words, no column lies across both."""
        return self.rows + 1 if self.is_one_word else 8

    @cached_property
    def cells(self) -> np.ndarray:
        """uint64[rows, columns], each cell's bit, top row first."""
        row, column = np.indices((self.rows, self.columns), np.uint64)
        return 1 << column * self.stride + row[::-1]

    @cached_property
    def every_cell(self) -> int:
        return int(self.cells.sum())

    @cached_property
    def bottom_row(self) -> int:
        return int(self.cells[-1].sum())

    def _rows(self, bits: Wide, heights: np.ndarray) -> Array:
        """uint32[..., len(heights)], with bit c for column c. The product gathers a bit a byte."""
        low, high = (word[..., None] >> heights & 0x01010101 for word in bits)
        return (low | high << 4) * np.uint32(0x01020408) >> 24

    @cached_property
    def _row_pictures(self) -> np.ndarray:
        """bool[columns, 2] for every row, by its bits: [ the other's | the mover's ]"""
        places = np.arange(2 * self.columns).reshape(2, -1).T
        return np.arange(4**self.columns)[:, None, None] >> places & 1 != 0

    def _rewards_if_lost(self, position: Discs) -> Array:
        """By the player to move."""
        player = self.current_player(position)[..., None]
        return player.__array_namespace__().where(
            player == np.arange(2), np.float32(-1), np.float32(1)
        )
