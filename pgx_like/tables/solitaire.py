"""Peg solitaire as tables. A cell is a hole."""

from collections.abc import Callable

import numpy as np

from pgx_like.notation.solitaire import write_move
from pgx_like.solitaire import Solitaire
from pgx_like.tables.patterns import EMPTY, Data, all_of, ones, strings

PEG = "o"


def rules(game: Solitaire) -> Data:
    board, holes = game.board, range(len(game.board.holes))
    return {
        "cells": [
            {"name": name, "x": x, "y": y}
            for name, (y, x) in zip(game.names, board.places, strict=True)
        ],
        "pieces": [{"name": "peg", "symbols": PEG, "places": [[hole] for hole in holes]}],
        "moves": [
            {
                "name": write_move(game, None, action),
                "action": action,
                "needs": [*all_of((source, over), PEG), (to, EMPTY)],
                "sets": [*all_of((source, over), EMPTY), (to, PEG)],
                "from": [source],
                "to": [to],
            }
            for action, (source, over, to) in enumerate(board.jumps.tolist())
        ],
        "wins": [
            {"player": 0, "needs": list(enumerate(finish))}
            for finish in to_text(game, game.pack(game.finishes))
        ],
        "ends_at": {"symbol": PEG, "count": game.last_pegs},
    }


def inputs(game: Solitaire, observe: Callable[[np.ndarray], np.ndarray]) -> list[Data]:
    alone = game.pack(np.eye(len(game.board.holes), dtype=bool))
    return [{"needs": [(hole, PEG)], "ones": ones(x)} for hole, x in enumerate(observe(alone))]


def to_text(game: Solitaire, positions: np.ndarray) -> list[str]:
    return strings(game.unpack(positions).astype(np.uint8), EMPTY + PEG)


def from_keys(game: Solitaire, keys: np.ndarray) -> np.ndarray:
    return keys
