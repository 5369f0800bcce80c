"""A solved problem, as a person reads it."""

from dataclasses import dataclass
from typing import Any

from pgx_like.problems import Problem
from pgx_like.registry import entry_for, labels_in_json, size_in_json, write_line
from pgx_like.render import svg
from pgx_like.solvers.answers import Answer, Verdict


@dataclass(frozen=True, repr=False)
class Solution:
    """A notebook shows it as an animation."""

    problem: Problem
    answer: Answer | Verdict

    @property
    def solvable(self) -> bool | None:
        """Whether the player to move can win. None means that the search reached its limit."""
        if isinstance(self.answer, Answer):
            return self.answer.solvable
        return None if self.value is None else self.value > 0

    @property
    def value(self) -> int | None:
        """With two players: 1, 0 or -1 for the one to move."""
        return self.answer.value if isinstance(self.answer, Verdict) else None

    @property
    def best(self) -> list[int]:
        """With two players: the numbers of the columns that keep that value."""
        _, game, position = self.problem
        actions = self.answer.best if isinstance(self.answer, Verdict) else []
        return sorted(int(entry_for(game).write_move(game, position, a)) for a in actions)

    @property
    def lines(self) -> list[list[str]]:
        _, game, position = self.problem
        return [write_line(game, position, line) for line in self.answer.lines]

    @property
    def moves(self) -> list[str] | None:
        return next(iter(self.lines), None)

    def to_json(self) -> dict[str, Any]:
        keys = ("value", "best") if isinstance(self.answer, Verdict) else ("solvable",)
        name, game, _ = self.problem
        found = {"name": name, **size_in_json(game), **labels_in_json(game)}
        found |= {key: getattr(self, key) for key in (*keys, "moves")}
        return found | ({"reason": self.answer.reason} if self.answer.reason else {})

    def to_svg(self) -> svg.Svg:
        name, game, position = self.problem
        return entry_for(game).draw_svg(game, position, next(iter(self.answer.lines), []), name)

    def _repr_svg_(self) -> str:
        return str(self.to_svg())

    def __repr__(self) -> str:
        return f"Solution({self.to_json()})"
