"""An agent as a puzzle's solver: a beam that widens until it wins or its time is up."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import batched

import numpy as np

from pgx_like import expansion
from pgx_like.blocks import stacked
from pgx_like.errors import InputError
from pgx_like.game import Game, Position
from pgx_like.solvers.answers import Answer, PuzzleSolver
from pgx_like.solvers.levels import THREADS, Limits
from train.search import beam

SECONDS = 30.0
WIDER = 4
TOGETHER = 4096
"""Narrow beams share a batch of about so many boards."""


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
        if not 0 < self.seconds < np.inf:
            raise InputError(f"`seconds` must be above 0, not {seconds}")

    def solve(self, position: Position) -> Answer:
        return next(self.solve_all([position]))

    def solve_all(self, positions: list[Position]) -> Iterator[Answer]:
        """In order, as they are found. Each core has a search of its own."""
        groups = batched(enumerate(positions), max(TOGETHER // self.width, 1), strict=False)
        is_closed, threads = threading.Event(), min(THREADS, 2, len(positions))
        pool = ThreadPoolExecutor(threads)
        try:
            for answers in pool.map(
                partial(self._widen, len(positions), threads, is_closed), groups
            ):
                yield from answers
        finally:
            is_closed.set()
            pool.shutdown(cancel_futures=True)

    def _widen(
        self, count: int, threads: int, is_closed: threading.Event, group: tuple
    ) -> list[Answer]:
        """Each of the group's positions has the whole time, but for the first, shared beam."""
        began, width = time.monotonic(), self.width

        def stops(number: int, level: int) -> bool:
            where = f"Position {number + 1:,} of {count:,}"
            self.limits.on_progress(f"{where}: a beam of {width:,}, at move {level + 1}")
            return is_closed.is_set() or time.monotonic() > began + self.seconds

        def search(some: list[tuple[int, Position]]) -> list[beam.Line]:
            starts = stacked([position for _, position in some])
            return beam.together(self.game, self.guide, starts, width, partial(stops, some[0][0]))

        each = 24 * self.game.horizon + 40 * self.game.num_actions + 1000  # bytes for a place
        widest = int(self.limits.memory_gb * 1e9 / threads / each)
        lines, shared, answers = search(list(group)), time.monotonic() - began, []
        for (number, position), line in zip(group, lines, strict=True):
            began, width = time.monotonic() - shared, self.width
            while not line.wins and width < widest and not stops(number, 0):
                width = min(WIDER * width, widest)
                [line] = search([(number, position)])
            limit = "--seconds" if stops(number, 0) else "--memory-gb"
            reason = f"none found by beams of up to {width:,} within {limit}, but there may be one"
            is_won = line.wins and self._wins(position, line.actions)
            answers.append(Answer(True, [line.actions]) if is_won else Answer(None, [], reason))
        return answers

    def _wins(self, position: Position, actions: list[int]) -> bool:
        """By the rules alone, move by move."""
        board = expansion.look(self.game, stacked([position]))
        for action in actions:
            if board.over[0] or not board.legal[0, action]:
                return False
            board = expansion.moved(self.game, board.positions, np.array([action], np.int32))
        return bool(board.won[0])
