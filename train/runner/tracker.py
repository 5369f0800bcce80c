"""Following one run in memory: its counts, and its best agent so far."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np

from train.data.arena import Games
from train.runner import hosts
from train.runner.learner import EVAL_GAMES, ChunkMetrics, Learner
from train.runner.result import Result


class Tracker:
    deadline: float | None = None
    """By `time.perf_counter`. No chunk is begun that would end after it."""
    is_late = False

    def __init__(self, learner: Learner, folder: Path = Path(), began: float | None = None) -> None:
        self.learner, self.config = learner, learner.config
        self.result = Result(folder, goal=learner.task.goal)
        self._state = learner.init()
        self.best = learner.snapshot(learner.params(self._state))
        self._compiled = jax.jit(learner.evaluate, static_argnums=(2, 3))
        self._began, self._saved_steps = began or time.perf_counter(), 0

    def take_state(self) -> Any:
        """The state to go on from. It is large, so it is handed over, and not kept."""
        state, self._state = self._state, None
        return state

    @property
    def finished(self) -> bool:
        result = self.result
        settled = result.settled and not self.config.has_budget
        is_spent = self.config.is_spent(result.steps, result.episodes)
        return settled or bool(result.failure) or is_spent or self.is_late

    def record(
        self,
        metrics: ChunkMetrics,
        games: Games,
        settled: bool,
        params: Callable[[], Any],
        seconds: float,
    ) -> dict[str, float]:
        """Takes in a chunk that took so many seconds, and gives its TensorBoard scalars."""
        result, self.games = self.result, games
        if not np.isfinite(metrics.of_updates.get("loss", 0)):
            kept = f"the checkpoint at step {self._saved_steps:,} is unharmed"
            result.failure = (
                f"the loss turned NaN or infinite after step {result.steps:,}; "
                f"{kept if self._saved_steps else 'no checkpoint was written'}. "
                "Start a new run with a lower `learning_rate`."
            )
            return {}
        result.steps += self.config.chunk_steps
        result.episodes += int(metrics.episodes)
        result.updates += int(metrics.updates)
        result.seconds = time.perf_counter() - self._began
        result.final = games.summary()
        # What reaches the goal may know more than these games show, as a whole table does.
        self._keep_if_best(games, params, wins_ties=settled and not result.settled)
        result.settled |= settled
        if self.deadline and not self.finished:
            [self.is_late] = hosts.any_says(time.perf_counter() + seconds > self.deadline)

        scalars = {f"greedy/{name}": value for name, value in games.means().items()}
        for topic, sums, count in (
            ("play", metrics.of_episodes, metrics.episodes),
            ("train", metrics.of_updates, metrics.updates),
            ("train", metrics.gauges, 1),
        ):
            scalars |= {f"{topic}/{name}": float(x / count) for name, x in sums.items() if count}
        scalars["train/episodes"] = result.episodes
        scalars["train/steps_per_second"] = self.config.chunk_steps / seconds
        return scalars

    def rehearse(self, state: Any) -> None:
        """Finds out whether `save` will work."""

    def prepare_save(self, state: Callable[[], Any]) -> Callable[[], None]:
        """Copies what is to be saved, and gives the function that writes it. Only a `Recorder` has
        anywhere to."""
        return lambda: None

    def _keep_if_best(
        self, games: Games, params: Callable[[], Any], wins_ties: bool = False
    ) -> None:
        task, result, metrics = self.learner.task, self.result, games.summary()
        if (
            not result.greedy
            or task.is_better(metrics, result.greedy)
            or (wins_ties and not task.is_better(result.greedy, metrics))
        ):
            self.best = self.learner.snapshot(params())
            result.greedy, result.best_steps = metrics, result.steps
            if task.fixed_starts:
                count = len(task.game.start_names)
                result.lines = games.lines()[:count]
                result.wins = games.metrics.get("win_rate", np.zeros(count, bool))[:count].tolist()

    def _evaluate(self, params: Any, is_final: bool = False) -> Games:
        seed = np.uint32(2**32 - 1 if is_final else 0)
        count = self.learner.final_games if is_final else EVAL_GAMES
        return jax.device_get(self._compiled(params, seed, count, is_final))
