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


class Verdict(NamedTuple):
    """On a two-player position."""

    value: int | None
    """1, 0 or -1 for the player to move. None: the search reached its limit."""
    best: list[int]
    """The actions that keep that value."""
    lines: list[list[int]]
    reason: str | None = None


class PuzzleSolver(Protocol):
    def solve(self, position: Array) -> Answer: ...

    def solve_all(self, positions: Array) -> Iterator[Answer]:
        return (self.solve(position) for position in positions)

    def hint(self, position: Array) -> Answer:
        """As `solve`, but the line need have only its first move."""
        return self.solve(position)
