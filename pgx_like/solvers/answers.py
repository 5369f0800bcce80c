"""What the solvers give."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from pgx_like.game import Array

EXHAUSTED = "Every line was searched."


class Answer(NamedTuple):
    solvable: bool | None
    """None: the search reached its limit."""
    lines: list[list[int]]
    reason: str | None = None
    is_fewest: bool | None = None
    """Where a chain of jumps counts as one move: whether the line is proved to have the fewest."""

    @property
    def is_finished(self) -> bool:
        return self.solvable is not None and self.is_fewest is not False


class Verdict(NamedTuple):
    """On a two-player position. What is not known is None, or has no line."""

    value: int | None
    """1, 0 or -1 for the player to move."""
    best: list[int] | None
    """The actions that keep that value."""
    lines: list[list[int]]
    reason: str | None = None
    """Why a part that was asked for is unfinished."""
    longest: list[int] | None = None
    """In a lost position, the actions that hold out longest."""

    @property
    def is_finished(self) -> bool:
        return self.reason is None


class PuzzleSolver(Protocol):
    """It defines `solve` or `solve_all`."""

    def solve(self, position: Array) -> Answer:
        return next(self.solve_all([position]))

    def solve_all(self, positions: Array) -> Iterator[Answer]:
        return (self.solve(position) for position in positions)

    def hint(self, position: Array) -> Answer:
        """As `solve`, but the line need have only its first move."""
        return self.solve(position)
