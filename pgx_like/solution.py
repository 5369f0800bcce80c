"""A solved problem, as a person reads it."""

from dataclasses import dataclass
from typing import Any

from pgx_like.notation.moves import as_chains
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
    def best(self) -> list[Any] | None:
        """With two players: the moves that keep that value; in Connect Four, as numbers."""
        return self._columns(self.answer.best if isinstance(self.answer, Verdict) else [])

    @property
    def longest(self) -> list[Any] | None:
        """In a lost position: those that hold out longest."""
        return self._columns(self.answer.longest if isinstance(self.answer, Verdict) else None)

    @property
    def fewest_moves(self) -> int | None:
        """Where they were asked for, and are proved."""
        return len(self.lines[0]) if getattr(self.answer, "is_fewest", None) else None

    @property
    def lines(self) -> list[list[str]]:
        _, game, position = self.problem
        lines = [write_line(game, position, line) for line in self.answer.lines]
        return list(map(as_chains, lines)) if self._is_chained else lines

    @property
    def moves(self) -> list[str] | None:
        return next(iter(self.lines), None)

    def to_json(self) -> dict[str, Any]:
        keys: tuple[str, ...] = (
            ("value", "best") if isinstance(self.answer, Verdict) else ("solvable",)
        )
        keys += ("longest",) * (
            self.longest is not None or (self.value == -1 and bool(self.answer.reason))
        ) + ("fewest_moves",) * self._is_chained
        name, game, _ = self.problem
        found = {"name": name, **size_in_json(game), **labels_in_json(game)}
        found |= {key: getattr(self, key) for key in (*keys, "moves")}
        return found | ({"reason": self.answer.reason} if self.answer.reason else {})

    def to_svg(self) -> svg.Svg:
        name, game, position = self.problem
        return entry_for(game).draw_svg(game, position, next(iter(self.answer.lines), []), name)

    @property
    def _is_chained(self) -> bool:
        return getattr(self.answer, "is_fewest", None) is not None

    def _columns(self, actions: list[int] | None) -> list[Any] | None:
        _, game, position = self.problem
        entry = entry_for(game)
        names: Any = actions and [entry.write_move(game, position, action) for action in actions]
        return sorted(map(int, names)) if names and entry.move_noun == "column" else names

    def _repr_svg_(self) -> str | None:
        return str(self.to_svg()) if entry_for(self.problem.game).has_solver else None

    def __repr__(self) -> str:
        return f"Solution({self.to_json()})"
