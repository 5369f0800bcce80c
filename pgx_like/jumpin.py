"""JumpIN': bunnies jump over anything next to them, foxes slide, and every bunny needs a burrow.

A position is uint8[pieces]: the bunnies, the foxes and the mushrooms, each sorted, in the codes of
`JumpInBoard`. It holds the whole puzzle, so different puzzles share a batch and a compilation. The
functions run on NumPy and JAX arrays alike, and broadcast over leading axes.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import pairwise, product, starmap
from operator import and_, or_
from typing import NamedTuple

import numpy as np

from pgx_like.game import Array, Game, Outcome
from pgx_like.geometry.jumpin_board import BUNNY_MOVES, JumpInBoard
from pgx_like.geometry.labels import Labels

MOVE = np.float32(-1)
BOX = (4, 2, 3)
"""The most bunnies, foxes and mushrooms that an edition of the game has."""


class Puzzle(NamedTuple):
    """Pieces by their codes."""

    name: str
    bunnies: tuple[int, ...]
    foxes: tuple[int, ...]
    mushrooms: tuple[int, ...]


@dataclass(frozen=True)
class JumpIn(Game):
    """A set of puzzles on one board. Every move costs 1."""

    puzzles: tuple[Puzzle, ...] = field(repr=False)
    board: JumpInBoard = field(default_factory=JumpInBoard)
    slides: bool = False
    """A fox slides any distance in one move, not one cell."""
    time_limit: int = 200
    room: tuple[int, ...] = ()
    """For bunnies, foxes and mushrooms. By default, the most that any of the puzzles has."""
    own_labels: Labels | None = None
    """Those of the drawings that it was read from, where they are not the usual ones."""
    only_costs = is_reversible = True

    def __post_init__(self) -> None:
        kinds = list(zip(*self.puzzles, strict=True))[1:]
        object.__setattr__(self, "room", self.room or tuple(max(map(len, kind)) for kind in kinds))

    @property
    def labels(self) -> Labels:
        return self.own_labels or Labels.usual(self.board.size, self.board.size)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Of the cells."""
        return tuple(starmap(self.labels.name, np.ndindex(self.board.size, self.board.size)))

    @cached_property
    def actions(self) -> np.ndarray:
        """int32[2, num_actions]: the piece that each action moves, and which of its moves."""
        bunnies, foxes, _ = self.room
        counts = [len(BUNNY_MOVES)] * bunnies + [
            len(self.board.fox_moves) if self.slides else 2
        ] * foxes
        return np.array(
            [(piece, i) for piece, n in enumerate(counts) for i in range(n)], np.int32
        ).T

    @property
    def num_actions(self) -> int:
        return self.actions.shape[1]

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return ((sum(self.room[:2]) + 1) * self.board.size**2,)

    @cached_property
    def starts(self) -> np.ndarray:
        return np.array([self.position_of(puzzle) for puzzle in self.puzzles])

    @property
    def start_names(self) -> list[str]:
        return [puzzle.name for puzzle in self.puzzles]

    def start(self, key: Array = None) -> Array:
        """A puzzle drawn at random, or with no key, the first."""
        if key is None:
            return self.starts[0]
        import jax  # here, as the solvers use these rules and never wait for JAX

        return jax.numpy.asarray(self.starts)[
            jax.random.bits(key, (), np.uint32) % len(self.starts)
        ]

    def practice_start(self, key: Array, level: Array) -> Array:
        from pgx_like import jumpin_layouts  # here, as it imports JAX

        return jumpin_layouts.scrambled(self, key, level)

    @cached_property
    def for_practice(self) -> "JumpIn":
        return replace(self, room=tuple(map(max, self.room, BOX)))

    def legal_action_mask(self, position: Array) -> Array:
        pieces, moves = self.actions
        return self._targets(position, position[..., pieces], moves) != self.board.absent

    def apply(self, position: Array, action: Array, key: Array = None) -> Array:
        xp = position.__array_namespace__()
        piece, move = (xp.asarray(row)[action][..., None] for row in self.actions)
        moved = np.arange(position.shape[-1]) == piece
        code = xp.where(moved, position, 0).max(axis=-1, keepdims=True)
        after = list(
            xp.unstack(xp.where(moved, self._targets(position, code, move), position), axis=-1)
        )
        # Bunnies are alike, so they stay sorted. One is out of place: carry it up, then down.
        neighbours = range(self.room[0] - 1)
        for i in (*neighbours, *reversed(neighbours[:-1])):
            after[i : i + 2] = xp.minimum(*after[i : i + 2]), xp.maximum(*after[i : i + 2])
        return xp.stack(after, axis=-1)

    def forfeit(self, position: Array) -> Outcome:
        return Outcome(np.array([MOVE]), np.False_, np.False_)

    def observe(self, position: Array) -> Array:
        """A grid for each bunny, one for each fox, and one for all the mushrooms."""
        xp, movers = position.__array_namespace__(), sum(self.room[:2])
        grids = xp.asarray(self._grids)[position]
        mushrooms = grids[..., movers:, :].sum(axis=-2, keepdims=True)
        grids = xp.concat([grids[..., :movers, :], mushrooms], axis=-2)
        return grids.reshape(*position.shape[:-1], -1)

    def features(self, position: Array) -> Array:
        """A grid for each kind of piece: bunnies, mushrooms, foxes that lie along a row, and foxes
        along a column. Unlike the observation, it means the same in every puzzle."""
        xp, movers = position.__array_namespace__(), sum(self.room[:2])
        bunnies, foxes, mushrooms = (
            [xp.asarray(self._grids)[position[..., i]] for i in range(*ends)]
            for ends in pairwise((0, self.room[0], movers, sum(self.room)))
        )
        along_row = position[..., self.room[0] : movers, None] < self.board.first_upright_fox
        kinds = (
            bunnies,
            mushrooms,
            [fox * along_row[..., i, :] for i, fox in enumerate(foxes)],
            [fox * ~along_row[..., i, :] for i, fox in enumerate(foxes)],
        )
        none = xp.zeros_like(bunnies[0])
        return xp.concat([sum(grids, none) for grids in kinds], axis=-1)

    @cached_property
    def feature_symmetries(self) -> np.ndarray:
        grids = np.arange(4 * self.board.size**2).reshape(4, self.board.size, -1)
        turned = grids[[0, 1, 3, 2]].swapaxes(1, 2)
        steps = product((grids, turned), (1, -1), (1, -1))
        return np.array([x[:, ::down, ::right].ravel() for x, down, right in steps], np.int32)

    def is_won(self, position: Array) -> Array:
        homes = (*self.board.burrows, self.board.absent)
        bunnies = (position[..., i] for i in range(self.room[0]))
        return reduce(and_, (reduce(or_, (bunny == home for home in homes)) for bunny in bunnies))

    def outcome(self, position: Array) -> Outcome:
        xp, won = position.__array_namespace__(), self.is_won(position)
        stuck = ~self.legal_action_mask(position).any(axis=-1)
        return Outcome(xp.full((*won.shape, 1), MOVE), won | stuck, won)

    def key(self, position: Array) -> Array:
        xp = position.__array_namespace__()
        codes = xp.unstack(position.astype(np.uint32), axis=-1)
        words = (codes[i : i + 4] for i in range(0, len(codes), 4))
        return xp.stack([reduce(lambda a, b: a << 8 | b, word) for word in words], axis=-1)

    def from_key(self, key: Array) -> Array:
        """The inverse of `key`."""
        xp, pieces = key.__array_namespace__(), np.arange(sum(self.room))
        last_in_word = np.minimum(pieces | 3, len(pieces) - 1)
        codes = key[..., pieces // 4] >> np.uint32(8 * (last_in_word - pieces)) & 255
        return xp.astype(codes, np.uint8)

    def position_of(self, puzzle: Puzzle) -> np.ndarray:
        kinds = zip(puzzle[1:], self.room, strict=True)
        padded = (
            [*sorted(codes), *[self.board.absent] * (room - len(codes))] for codes, room in kinds
        )
        return np.array([code for kind in padded for code in kind], np.uint8)

    def puzzle_at(self, position: Array, name: str = "") -> Puzzle:
        kinds = np.split(np.asarray(position), np.cumsum(self.room[:2]))
        return Puzzle(name, *(tuple(kind[kind != self.board.absent].tolist()) for kind in kinds))

    def target(self, position: np.ndarray, action: int) -> tuple[int, int]:
        """The code of the piece that a legal action moves, before and after."""
        before, after = self.targets(position[None], np.array([action]))
        return int(before[0]), int(after[0])

    def targets(self, positions: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same for a batch."""
        pieces, moves = self.actions[:, actions, None]
        codes = np.take_along_axis(positions, pieces, axis=1)
        return codes[:, 0], self._targets(positions, codes, moves)[:, 0]

    def _targets(self, position: Array, codes: Array, moves: Array) -> Array:
        """uint8[..., n]: where each of n pieces gets to by its move, or `absent`."""
        xp = position.__array_namespace__()
        places, targets = map(xp.asarray, self.board.moves)
        filled = reduce(or_, xp.unstack(xp.asarray(self.board.covers)[position], axis=-2))
        place, lane = places[codes, moves], np.uint32(0)
        for word in range(filled.shape[-1]):
            lane = xp.where(place >> 5 == word, filled[..., word, None] >> (place & 31), lane)
        return targets[codes, moves, lane & 2**self.board.size - 1]

    @cached_property
    def _grids(self) -> np.ndarray:
        cells = np.arange(self.board.size**2)
        return np.array([np.isin(cells, covered) for covered in self.board.cells], np.float32)
