"""What a run says while it trains, in a terminal or a notebook."""

import math
import time
from pathlib import Path

from train.runner.learner import Learner
from train.runner.progress import ProgressLine, say
from train.runner.result import Result


class Reporter:
    def __init__(
        self,
        learner: Learner,
        folder: Path,
        place: str = "",
        later_steps: int = 0,
        deadline: float | None = None,
        is_compiled: bool = False,
    ) -> None:
        """`later_steps` are those of a sweep's later parts, and the `deadline` is the last's."""
        self._learner, self._folder, self._place = learner, folder, place
        self._later_steps, self._deadline = later_steps, deadline
        self._first: tuple[float, int] | None = None  # the time and the steps at the first chunk
        self._line, self._has_begun = ProgressLine(listens=False), False
        self._scores: dict[str, float] = {}  # which come only now and then
        self._scored_at, self._is_compiled = 0, is_compiled
        self._shown = {"train/steps_per_second": "{:,.0f}/s".format} | learner.progress

    def __enter__(self) -> "Reporter":
        self._line.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self._line.__exit__(*exception)

    def show(self, result: Result, scalars: dict[str, float]) -> None:
        config, layout = self._learner.config, self._learner.layout
        if not self._has_begun:
            verb = f"Resuming at step {result.steps:,}" if result.steps else "Training"
            where = f"{self._place}device: {layout.describe()}, environments: {config.num_envs:,}"
            say(f"{verb} in {self._folder} ({where})")
            for remark in self._learner.remarks:
                say(remark)
            self._has_begun = True
        if not scalars:
            self._line.show("Starting..." if self._is_compiled else "Compiling...")
            return
        planned = config.planned_steps
        share = ""
        if planned:
            left = self._time_left(result.steps, planned, scalars["train/steps_per_second"])
            share = f" ({min(100 * result.steps // planned, 100)}%, {left} left)"
        if scores := {tag: x for tag, x in scalars.items() if tag.startswith("score/")}:
            self._scores, self._scored_at = scores, result.steps
        shown = [text(scalars[tag]) for tag, text in self._shown.items() if tag in scalars]
        earlier = [
            text(self._scores[tag]) for tag, text in self._shown.items() if tag in self._scores
        ]
        if earlier and not scores:
            shown.append(f"(at step {self._scored_at:,}: {', '.join(earlier)})")
        self._line.show("  ".join([f"{result.steps:,} steps{share}", *shown]))

    def _time_left(self, steps: int, planned: int, rate: float) -> str:
        now = time.perf_counter()
        then, before = self._first = self._first or (now, steps)
        rate = (steps - before) / (now - then) if steps > before else rate
        seconds = (max(planned - steps, 0) + self._later_steps) / rate
        seconds = round(max(min(seconds, (self._deadline or math.inf) - now), 0))
        return "up to " * self._learner.task.stops_at_goal + f"{seconds // 60}:{seconds % 60:02}"
