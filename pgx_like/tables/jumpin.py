"""JumpIN' as tables. Cells go by rows from the top. A fox is Hh along a row, or V over v."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pgx_like.jumpin import JumpIn
from pgx_like.tables.patterns import EMPTY, Data, all_of, ones, strings

SYMBOLS = EMPTY + "BMHhVv"
NAMES = {"B": "bunny", "Hh": "fox along a row", "Vv": "fox along a column", "M": "mushroom"}


class Placed(NamedTuple):
    """A piece on the board."""

    kind: int  # 0 for a bunny, 1 for a fox, 2 for a mushroom
    code: int
    symbols: str
    cells: tuple[int, ...]


def rules(game: JumpIn) -> Data:
    size, placed = game.board.size, _placed(game)
    outside = sorted(set(range(size**2)).difference(game.board.burrows))
    return {
        "cells": [
            {"name": name, "x": cell % size, "y": cell // size}
            for cell, name in enumerate(game.names)
        ],
        "pieces": [
            {"name": name, "symbols": symbols, "places": places}
            for symbols, name in NAMES.items()
            if (places := [x.cells for x in placed if x.symbols == symbols])
        ],
        "slots": [
            {
                "name": name,
                "count": game.room[kind],
                "order": [(x.cells[0], x.symbols[0]) for x in placed if x.kind == kind],
            }
            for kind, name in enumerate(("bunnies", "foxes", "mushrooms"))
        ],
        "moves": [move for piece in placed if piece.kind < 2 for move in _moves(game, piece)],
        "wins": [{"player": 0, "needs": all_of(outside, SYMBOLS.replace("B", ""))}],
    }


def inputs(game: JumpIn, observe: Callable[[np.ndarray], np.ndarray]) -> list[Data]:
    """`observe` is the game's own, which has a grid for each slot, or else its `features`."""
    found = []
    for piece in _placed(game):
        alone = np.full(sum(game.room), game.board.absent, np.uint8)
        alone[sum(game.room[: piece.kind])] = piece.code
        has_slots = observe == game.observe and piece.kind < 2
        found.append(
            {"needs": [(piece.cells[0], piece.symbols[0])], "ones": ones(observe(alone))}
            | ({"stride": game.board.size**2} if has_slots else {})
        )
    return found


def to_text(game: JumpIn, positions: np.ndarray) -> list[str]:
    pictures = np.zeros((3, len(game.board.cells), game.board.size**2), np.uint8)
    for kind, code, symbols, cells in _placed(game):
        pictures[kind, code, cells] = list(map(SYMBOLS.index, symbols))
    kinds = np.repeat(range(3), game.room)
    return strings(pictures[kinds, positions].sum(axis=1, dtype=np.uint8), SYMBOLS)


def from_keys(game: JumpIn, keys: np.ndarray) -> np.ndarray:
    return game.from_key(keys)


def _placed(game: JumpIn) -> list[Placed]:
    """Every piece that the game has room for, in every place, in the order of their slots."""
    board, singles = game.board, range(game.board.size**2)
    foxes = (
        Placed(1, code, "Hh" if code < board.first_upright_fox else "Vv", board.cells[code])
        for code in range(len(singles), board.absent)
        if board.raised.isdisjoint(board.cells[code])
    )
    bunnies, mushrooms = ([Placed(k, c, s, (c,)) for c in singles] for k, s in ((0, "B"), (2, "M")))
    return [piece for piece in (*bunnies, *foxes, *mushrooms) if game.room[piece.kind]]


def _moves(game: JumpIn, piece: Placed) -> Iterator[Data]:
    board, here = game.board, list(zip(piece.cells, piece.symbols, strict=True))
    actions = np.flatnonzero(game.actions[0] == piece.kind * game.room[0]).tolist()
    for move, action in enumerate(actions):
        for code in sorted(set(board.moves[1][piece.code, move].tolist()) - {board.absent}):
            to = board.cells[code]
            first, last = min(piece.cells + to), max(piece.cells + to)
            span = range(first, last + 1, 1 if last - first < board.size else board.size)
            passed = [cell for cell in span if cell not in piece.cells + to]
            yield {
                "name": f"{game.names[piece.cells[0]]}-{game.names[to[0]]}",
                "action": action,
                "stride": len(actions),
                "needs": [
                    *here,
                    *all_of(passed, EMPTY if piece.kind else SYMBOLS[1:]),
                    *all_of((cell for cell in to if cell not in piece.cells), EMPTY),
                ],
                "sets": [
                    *all_of((cell for cell in piece.cells if cell not in to), EMPTY),
                    *zip(to, piece.symbols, strict=True),
                ],
                "from": piece.cells,
                "to": to,
            }
