"""Positions from arrays of numbers: each game's observation, and its grid if it has one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pgx_like.connect_four import ConnectFour
from pgx_like.game import Position
from pgx_like.jumpin import JumpIn
from pgx_like.solitaire import Solitaire


class Read(NamedTuple):
    positions: Position  # [boards]
    is_sound: np.ndarray  # bool[boards]
    rule: str  # what a sound one is like


type Readers = dict[tuple[int, ...], Callable[[np.ndarray], Read]]
"""By the shape of one board. Each takes a batch."""


def solitaire(game: Solitaire) -> Readers:
    def read(cells: np.ndarray) -> Read:
        grids = cells.reshape(-1, *game.board.shape)
        holes = grids[:, *np.transpose(game.board.holes)]
        is_inside = (grids == 1).sum(axis=(1, 2)) == (holes == 1).sum(axis=1)
        is_sound = is_inside & np.isin(holes, (0, 1)).all(axis=1)
        rule = "a peg is 1, a hole is 0, and no peg is off the board"
        return Read(game.pack(holes == 1), is_sound, rule)

    return {game.board.shape: read, game.observation_shape: read}


def jumpin(game: JumpIn) -> Readers:
    board, (bunnies, foxes, mushrooms) = game.board, game.room
    area = board.size**2

    def read(cells: np.ndarray) -> Read:
        grids = cells.reshape(len(cells), -1, area) == 1
        codes = np.full((area + 1, area + 1), board.absent, np.uint8)  # by first and last cell
        for code, covered in enumerate(board.cells[:-1]):
            codes[covered[0], covered[-1]] = code
        # Each grid's cells in order, and then `area` for the cells that are missing.
        found = np.sort(np.where(grids, np.arange(area), area))
        stones = found[:, -1, :mushrooms]
        kinds = (
            codes[found[:, :bunnies, 0], found[:, :bunnies, 0]],
            codes[found[:, bunnies:-1, 0], found[:, bunnies:-1, 1]],
            codes[stones, stones],
        )
        positions = np.hstack([np.sort(kind) for kind in kinds])
        is_sound = (game.observe(positions) == cells).all(axis=1) & (grids.sum(1) <= 1).all(axis=1)
        rule = f"it is a grid for each of {bunnies} bunnies and {foxes} foxes, and one of mushrooms"
        return Read(positions, is_sound & grids[:, 0].any(axis=1), rule)

    return {game.observation_shape: read}


def connect_four(game: ConnectFour) -> Readers:
    def read_grids(grids: np.ndarray) -> Read:
        rule = "0 is empty, 1 the first player and 2 the second, who take turns; and discs fall"
        positions = game.pack(grids)
        return Read(positions, game.can_stand(grids) & ~game.has_four(positions.mover), rule)

    def read_observations(planes: np.ndarray) -> Read:
        own, other = np.unstack(planes == 1, axis=-1)
        second_moves = (own | other).sum(axis=(1, 2), keepdims=True) % 2
        positions, is_sound, _ = read_grids(own * (1 + second_moves) + other * (2 - second_moves))
        rule = "the discs of the player to move come first, and then the other's; and discs fall"
        return Read(positions, is_sound & np.isin(planes, (0, 1)).all(axis=(1, 2, 3)), rule)

    return {
        game.observation_shape: read_observations,
        (game.rows, game.columns): read_grids,
        (game.rows * game.columns,): lambda flat: read_grids(flat.reshape(-1, *game.cells.shape)),
    }
