"""One run's records: its result so far, its best policy, its events and its checkpoints."""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import jax
import numpy as np

from pgx_like.game import Game
from train import checkpoints, hosts, run_folder
from train.events import EventLog
from train.learner import JUDGED_GAMES, Learner, Tally
from train.policy import Games, Policy, judge

SCORING_PACE = 10
"""Scoring against the solver takes at most one part in so many of the time."""

Score: TypeAlias = Callable[[Policy], dict[str, float]]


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
    """The figures of the best greedy policy, and how many `games` they are of."""
    final: dict[str, float] = field(default_factory=dict)
    """The same for the last policy."""
    best_steps: int | None = None
    """When the best policy was reached, if that is on record."""
    lines: list[list[int]] = field(default_factory=list)
    """The best policy's actions from each of the game's starts."""
    wins: list[bool] = field(default_factory=list)
    settled: bool = False
    """Whether the learner's goal was reached: a win, or where it can prove one, the optimum."""
    failure: str | None = None
    """Why the run cannot go on, where a sweep has gone on without it."""

    @property
    def won(self) -> bool:
        return all(self.wins) if self.wins else self.greedy.get("win_rate") == 1

    def to_json(self) -> dict[str, Any]:
        figures = {
            name: value for name, value in vars(self).items() if name not in ("lines", "wins")
        }
        return figures | {"run_dir": str(self.run_dir), "won": self.won}


class Journal:
    """Every host keeps one alike. Only the first writes, but for its share of a checkpoint."""

    def __init__(
        self, learner: Learner, folder: Path, began: float, own: dict[str, str], score: Score | None
    ) -> None:
        self.learner, self.config = learner, learner.config
        self._score, self._score_due = score, 0.0
        self._state = learner.init()
        self.best = learner.snapshot(learner.policy_params(self._state))
        self.result, event_sizes = Result(folder), {}
        if saved := checkpoints.load(folder):
            self._state = saved.fill("latest", self._state, learner.grows)
            self.best = saved.fill("best", self.best, learner.grows)
            self.result = Result(folder, **saved.notes["result"])
            event_sizes = saved.notes["events"]
            if not self.result.final:  # hopjax 0.1 kept neither that, nor counts, nor this exam
                latest = learner.policy_params(self._state)
                self.result.final = self._judge(learner.exam, latest).summary()
                self.result.greedy = self._judge(learner.exam, self.best).summary()
        elif learner.has_head_start:
            self._keep_if_best(self._judge(learner.exam, self.best), lambda: self.best)
        self._began, self._saved_steps = began - self.result.seconds, self.result.steps
        self._events = None
        if hosts.is_first():
            record = run_folder.write_config(folder, self.config, learner.layout.describe(), own)
            self._events = EventLog(folder, self.result.steps, event_sizes)
            self._events.code_block(self.result.steps, "config", record)

    def take_state(self) -> Any:
        """The state to go on from. It is large, so it is handed over, and not kept."""
        state, self._state = self._state, None
        return state

    @property
    def finished(self) -> bool:
        result = self.result
        settled = result.settled and not self.config.has_budget
        return (
            settled or bool(result.failure) or self.config.is_spent(result.steps, result.episodes)
        )

    def record(
        self, tally: Tally, games: Games, params: Callable[[], Any], settled: bool, seconds: float
    ) -> dict[str, float]:
        """Takes in a chunk that took so many seconds, and gives its TensorBoard scalars."""
        learner, result = self.learner, self.result
        if not np.isfinite(tally.loss):
            kept = f"the checkpoint at step {self._saved_steps:,} is unharmed"
            result.failure = (
                f"the loss turned NaN or infinite after step {result.steps:,}; "
                f"{kept if self._saved_steps else 'no checkpoint was written'}. "
                "Start a new run with a lower --learning-rate."
            )
            return {}
        result.steps += self.config.chunk_steps
        result.episodes += int(tally.episodes)
        result.updates += int(tally.updates)
        result.seconds = time.perf_counter() - self._began
        result.settled |= settled
        result.final = games.summary()
        self._keep_if_best(games, params)

        scalars = {f"greedy/{name}": value for name, value in games.means().items()}
        if tally.episodes:
            scalars |= {f"play/{n}": float(x / tally.episodes) for n, x in tally.figures.items()}
        if tally.updates:
            scalars["train/loss"] = float(tally.loss / tally.updates)
        scalars |= {f"train/{name}": float(value) for name, value in tally.gauges.items()}
        scalars["train/episodes"] = result.episodes
        scalars["train/steps_per_second"] = self.config.chunk_steps / seconds
        if self._score and (self.finished or time.perf_counter() >= self._score_due):
            began = time.perf_counter()
            scalars |= self._score(
                Policy(learner.game, learner.network, learner.snapshot(params()))
            )
            self._score_due = began + SCORING_PACE * (time.perf_counter() - began)
        if self._events:
            self._events.scalars(result.steps, scalars)
        return scalars

    def save(self, state: Callable[[], Any]) -> None:
        result = self.result
        if result.steps == self._saved_steps or result.failure:
            return
        counters = {name: value for name, value in asdict(result).items() if name != "run_dir"}
        notes = {"result": counters, "events": self._events.sizes() if self._events else {}}
        checkpoints.save(
            result.run_dir, result.steps, {"latest": state(), "best": self.best}, notes
        )
        self._saved_steps = result.steps

    def close(self) -> None:
        result, exam = self.result, self.learner.fresh_exam
        if exam is not None and result.greedy:
            result.greedy = self._judge(exam, self.best, seed=2**32 - 1).summary()
            result.final = result.greedy if result.best_steps == result.steps else result.final
        if hosts.is_first():
            run_folder.write_result(result.run_dir, result.to_json())

    def _keep_if_best(self, games: Games, params: Callable[[], Any]) -> None:
        game, result, figures = self.learner.game, self.result, games.summary()
        if _is_better(game, figures, result.greedy):
            self.best = self.learner.snapshot(params())
            result.greedy, result.best_steps = figures, result.steps
            if game.deterministic:
                count = len(game.start_names)
                result.lines = games.lines()[:count]
                result.wins = games.figures["win_rate"][:count].tolist()

    def _judge(self, exam: Game, params: Any, seed: int = 0) -> Games:
        network = self.learner.network
        return jax.device_get(judge(exam, network, JUDGED_GAMES, params, np.uint32(seed)))


def _is_better(game: Game, new: dict[str, float], old: dict[str, float]) -> bool:
    """Wins come first in a puzzle. Against chance the return decides, then the later policy."""
    if not old:
        return True
    if game.deterministic:
        return (new["win_rate"], new["mean_return"]) > (old["win_rate"], old["mean_return"])
    return new["mean_return"] >= old["mean_return"]
