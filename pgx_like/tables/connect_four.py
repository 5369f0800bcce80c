"""Connect Four as tables. Cells go by rows from the top, and a last symbol is the mover's."""

from collections.abc import Callable
from itertools import product

import numpy as np

from pgx_like.connect_four import ConnectFour, Discs
from pgx_like.tables.patterns import EMPTY, Data, all_of, strings

DISCS = "XO"


def rules(game: ConnectFour) -> Data:
    grid, turn = (game.rows, game.columns), game.rows * game.columns
    return {
        "cells": [
            {"name": f"column {game.labels.columns[x]}, row {y + 1}", "x": x, "y": y}
            for y, x in np.ndindex(grid)
        ],
        "pieces": [
            {"name": f"{colour} disc", "symbols": disc, "places": [[cell] for cell in range(turn)]}
            for colour, disc in zip(("red", "yellow"), DISCS, strict=True)
        ],
        "players": DISCS,
        "moves": [
            {
                "name": game.labels.columns[column],
                "action": column,
                "needs": [(cell, EMPTY), (turn, own), *all_of(below[:1], DISCS)],
                "sets": [(cell, own), (turn, other)],
                "from": [],
                "to": [cell],
            }
            for column in range(game.columns)
            for own, other in zip(DISCS, reversed(DISCS), strict=True)
            for cell in range(column, turn, game.columns)
            for below in [range(cell + game.columns, turn, game.columns)]
        ],
        "wins": [
            {"player": player, "needs": all_of(line, disc)}
            for player, disc in enumerate(DISCS)
            for line in _lines(game)
        ],
    }


def inputs(game: ConnectFour, observe: Callable[[Discs], np.ndarray]) -> list[Data]:
    turn = game.rows * game.columns
    return [
        {"needs": [(cell, disc), (turn, mover)], "ones": [2 * cell + (disc != mover)]}
        for cell, disc, mover in product(range(turn), DISCS, DISCS)
    ]


def to_text(game: ConnectFour, positions: Discs) -> list[str]:
    cells = game.unpack(positions).reshape(-1, game.rows * game.columns)
    return strings(np.column_stack([cells, 1 + game.current_player(positions)]), EMPTY + DISCS)


def from_keys(game: ConnectFour, keys: np.ndarray) -> Discs:
    return Discs(*map(game.narrow, game.from_keys(join_words(keys))))


def join_words(keys: np.ndarray) -> np.ndarray:
    """uint64[batch], from keys of one or two uint32."""
    words = keys.astype(np.uint64)
    return words[:, 0] | words[:, 1:].sum(axis=1) << 32


def _lines(game: ConnectFour) -> list[list[int]]:
    steps = (0, 1), (1, 0), (1, 1), (1, -1)
    return [
        [(row + i * down) * game.columns + column + i * right for i in range(4)]
        for (row, column), (down, right) in product(np.ndindex(game.rows, game.columns), steps)
        if row + 3 * down < game.rows and 0 <= column + 3 * right < game.columns
    ]
