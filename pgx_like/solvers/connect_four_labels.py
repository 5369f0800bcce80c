"""Connect Four positions with their best columns, to count an agent's mistakes on."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from pgx_like.connect_four import ConnectFour, Discs
from pgx_like.errors import InputError
from pgx_like.files import read_table
from pgx_like.geometry import bitboard
from pgx_like.problems import Labelled, Problem
from pgx_like.solvers.connect_four import Solver
from pgx_like.solvers.connect_four_search import Node, Searcher, position_of

POSITIONS, MOST_FREE = 1000, 30
"""Of the test positions, which then take a second or two to solve."""


def labelled(game: ConnectFour, problems: list[Problem], text: str, seconds: float) -> Labelled:
    """A table's column `best` is trusted, and its column `set` names the groups."""
    rows, positions = read_table(text, "moves"), [problem.position for problem in problems]
    for number, row in list(rows.items()):
        if not re.search(r"\d", row.get("moves", "")):  # a footer, say, which holds no position
            if re.search(r"\d", row.get("best", "")):
                raise InputError(f"line {number}: this row has a best, and no moves; take it out")
            del rows[number]
    if rows and len(rows) != len(problems):
        raise InputError("a row of the table holds words beside its moves; take them out")
    best: Sequence[list[int] | None]
    if any("best" in row for row in rows.values()):
        best = [_columns(game, number, row.get("best", "")) for number, row in rows.items()]
    else:
        best = list(Solver(game, seconds=seconds).best_columns(positions))
    names = ["".join(filter(str.isprintable, row.get("set", ""))) for row in rows.values()]
    return _stacked(game, positions, best, names or [""] * len(positions))


@lru_cache(maxsize=2)
def test_positions(game: ConnectFour) -> Labelled:
    """From random games where nobody allows a win in one. Each has a wrong move."""
    generator, searcher, positions = np.random.default_rng(0), Searcher(game), []
    fewest = max(game.time_limit - MOST_FREE, 0)
    for discs in generator.integers(fewest, (game.time_limit + fewest) // 2 + 1, POSITIONS):
        node = Node(0, 0)
        for _ in range(discs):
            if safe := searcher.safe(node):
                node = searcher.after(node, safe[generator.integers(len(safe))])
        if searcher.free(node) <= MOST_FREE:
            positions.append(position_of(game, node))
    found = Solver(game).best_columns(positions)
    choices = (int(game.legal_action_mask(position).sum()) for position in positions)
    best = [x if len(x or ()) < legal else None for x, legal in zip(found, choices, strict=True)]
    return _stacked(game, positions, best, [""] * len(best))


def _columns(game: ConnectFour, line: int, text: str) -> list[int]:
    digits = [c for c in text if c.isalnum()]
    if not digits or not set(digits) <= set(game.labels.columns):
        raise InputError(f"line {line}: best is {text[:20]!r}, and not some of the board's columns")
    return list(map(game.labels.columns.index, digits))


def _stacked(
    game: ConnectFour, positions: list[Discs], best: Sequence[list[int] | None], sets: list[str]
) -> Labelled:
    kept = [i for i, columns in enumerate(best) if columns]
    keys = [bitboard.to_int(positions[i].mover + positions[i].filled) for i in kept]
    batch = Discs(*map(game.narrow, game.from_keys(np.array(keys, np.uint64))))
    keeps = np.array([[c in (best[i] or ()) for c in range(game.columns)] for i in kept], bool)
    return Labelled(batch, keeps, [sets[i] for i in kept])
