"""What a run has come to."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Result:
    """A run so far, resumes included."""

    run_dir: Path
    steps: int = 0
    episodes: int = 0
    updates: int = 0
    seconds: float = 0.0
    """With compiling, without importing."""
    greedy: dict[str, float] = field(default_factory=dict)
    """The metrics of the best greedy policy, and how many `games` they are of."""
    final: dict[str, float] = field(default_factory=dict)
    """The same for the last policy."""
    best_steps: int | None = None
    """When the best policy was reached, if that is on record."""
    lines: list[list[int]] = field(default_factory=list)
    """The best policy's actions from each of the game's starts."""
    wins: list[bool] = field(default_factory=list)
    goal: str = "win"
    """win or return: what the best policy is best at."""
    settled: bool = False
    """Whether the learner's goal was reached: a win, or where it can prove one, the optimum."""
    failure: str | None = None
    """Why the run cannot go on, where a sweep has gone on without it."""

    @property
    def won(self) -> bool:
        return all(self.wins) if self.wins else self.greedy.get("win_rate") == 1

    def to_json(self) -> dict[str, Any]:
        shown = {name: value for name, value in vars(self).items() if name not in ("lines", "wins")}
        return shown | {"run_dir": str(self.run_dir), "won": self.won}
