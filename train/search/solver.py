"""An agent as a puzzle's solver: a beam that widens until it wins or its time is up."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import jax
import numpy as np

from pgx_like import expansion
from pgx_like.blocks import stacked
from pgx_like.game import Game, Position
from pgx_like.solvers.answers import Answer, PuzzleSolver
from pgx_like.solvers.levels import Limits, require_seconds
from train.search import beam

SECONDS = 30.0
SEARCHES, WIDER = 2, 4
NARROWER = 64
"""A wide beam may run out of time, so one that is so many times narrower goes first."""


class BeamSolver(PuzzleSolver):
    """It proves nothing: a line may not be the shortest, and none found is not none."""

    def __init__(
        self,
        game: Game,
        guide: beam.Guide,
        width: int,
        seconds: float | None = None,
        limits: Limits | None = None,
    ) -> None:
        beam.require_width(width)
        self.game, self.guide, self.width, self.limits = game, guide, width, limits or Limits()
        self.seconds = SECONDS if seconds is None else seconds
        require_seconds(self.seconds)

    def solve_all(self, positions: list[Position]) -> Iterator[Answer]:
        """In order, as they are found. While one search sorts, another has the network."""
        is_closed, pool = threading.Event(), ThreadPoolExecutor(SEARCHES)
        try:
            yield from pool.map(partial(self._widen, is_closed), positions)
        finally:
            is_closed.set()
            pool.shutdown(cancel_futures=True)

    def _widen(self, is_closed: threading.Event, position: Position) -> Answer:
        deadline, start = time.monotonic() + self.seconds, stacked([position])

        def is_late() -> bool:
            return is_closed.is_set() or time.monotonic() > deadline

        def search(width: int) -> list[list[int]]:
            [line] = beam.together(self.game, self.guide, start, width, is_late)
            return [line.actions] if line.wins and self._wins(start, line.actions) else []

        width = min(self.width, widest := self._widest(start))
        fallback = search(width // NARROWER) if width > NARROWER**2 else []
        while not (lines := search(width) or fallback):
            if is_late() or width == widest:
                limit = "--seconds" if is_late() else "--memory-gb"
                reason = f"none found by beams of up to {width:,} within {limit}"
                return Answer(None, [], f"{reason}, but there may be one")
            width = min(WIDER * width, widest)
        return Answer(True, lines)

    def _widest(self, start: Position) -> int:
        """Each place in a beam has a trail, the ranks of its moves, and the boards they lead to."""
        actions, board = self.game.num_actions, sum(x.nbytes for x in jax.tree.leaves(start))
        children = (beam.SPARE if self.guide.carry else actions) * (3 * (board + actions) + 100)
        each = 24 * min(self.game.horizon, 200) + 40 * actions + children
        return max(int(self.limits.memory_gb * 1e9 / SEARCHES / each), 1)

    def _wins(self, start: Position, actions: list[int]) -> bool:
        """By the rules alone, move by move."""
        board = expansion.look(self.game, start)
        for action in actions:
            if board.over[0] or not board.legal[0, action]:
                return False
            board = expansion.moved(self.game, board.positions, np.array([action], np.int32))
        return bool(board.won[0])
