"""Exact answers for JumpIN': shortest lines, depth-first lines, and counts."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pgx_like.game import Array
from pgx_like.jumpin import JumpIn
from pgx_like.solvers import levels
from pgx_like.solvers.answers import EXHAUSTED, Answer, PuzzleSolver
from pgx_like.solvers.jumpin_search import BATCH, Search, graph
from pgx_like.solvers.levels import LimitError, Limits
from pgx_like.solvers.move_orders import Order, Scores, depth_first


class Solver(PuzzleSolver):
    """Breadth-first, and so shortest; or with an `order`, depth-first."""

    def __init__(
        self, game: JumpIn, limits: Limits | None = None, order: Order | Scores | None = None
    ) -> None:
        self.game, self.limits, self.order = game, limits or Limits(), order

    def solve_all(self, positions: Array) -> Iterator[Answer]:
        objections = [objection(self.game, position) for position in positions]
        open_ones = [x for x, reason in zip(positions, objections, strict=True) if reason is None]
        searched = self._search_all(np.array(open_ones))
        return (Answer(False, [], reason) if reason else next(searched) for reason in objections)

    def _search_all(self, positions: np.ndarray) -> Iterator[Answer]:
        for batch in levels.blocks(positions, 1 if self.order else BATCH):
            try:
                lines = self._lines(batch)
            except LimitError as error:
                if len(batch) > 1:  # perhaps only some are too large
                    yield from map(self.solve, batch)
                else:
                    yield Answer(None, [], str(error))
                continue
            for line in lines:
                yield Answer(False, [], EXHAUSTED) if line is None else Answer(True, [line])

    def _lines(self, positions: np.ndarray) -> list[list[int] | None]:
        if self.order is None:
            return Search(self.game, positions, self.limits).shortest_lines()
        return [depth_first(self.game, graph(self.game, positions[0], self.limits), self.order)]


def objection(game: JumpIn, position: Array) -> str | None:
    _, bunnies, _, mushrooms = game.puzzle_at(position)
    free = len(set(game.board.burrows) - set(mushrooms))
    if len(bunnies) > free:
        return f"Mushrooms leave {free} burrows for {len(bunnies)} bunnies."
    return None


def count(
    game: JumpIn, position: Array, limits: Limits | None = None, depth: int | None = None
) -> dict[str, Any]:
    """Positions by the level where they are first reached. Won ones are not expanded."""
    sizes = [
        len(level) for level in Search(game, position[None], limits or Limits()).reachable(depth)
    ]
    return {"levels": sizes, "total": sum(sizes)}
