"""Following one run in its folder too: its config, events, checkpoints and result."""

import time
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import jax

from train.data.arena import Games
from train.runner import checkpoints, edits, hosts, run_folder, saved
from train.runner.events import EventLog, read_scalars
from train.runner.learner import EVAL_GAMES, RATING, ChunkMetrics, Learner, Rated, Score
from train.runner.pacing import Pace
from train.runner.progress import percent, say
from train.runner.tracker import Tracker
from train.search.policy import Policy


class Recorder(Tracker):
    """Every host keeps one alike. Only the first writes, but for its share of a checkpoint."""

    def __init__(
        self,
        learner: Learner,
        folder: Path,
        began: float,
        own: run_folder.Own,
        score: Score | None,
        hparams: dict[str, Any],
        pace: Pace,
    ) -> None:
        super().__init__(learner, folder, began)
        self.deadline = pace.deadline
        self._is_ranked = bool(hparams)  # in a sweep, by its last agent
        self._last: Any = None
        self._selves: list[Rated] = []
        self._score, self._score_due, event_sizes = score, 0.0, {}
        if pace.score_seconds:
            self._score_due = time.perf_counter() + learner.scoring_pace * pace.score_seconds
        if checkpoint := checkpoints.load(folder):
            self._restore(checkpoint)
            event_sizes = checkpoint.notes["events"]
        elif learner.start_params is not None:
            self._keep_if_best(self._evaluate(self.best), lambda: self.best)
        self._began, self._saved_steps = began - self.result.seconds, self.result.steps
        self._events = None
        if hosts.is_first():
            device = learner.layout.describe()
            record = run_folder.write_config(folder, self.config, device, own)
            self._events = EventLog(folder, self.result.steps, event_sizes)
            self._events.code_block(self.result.steps, "config", record)
            if checkpoint and learner.reports_score and (past := read_scalars(folder).get(RATING)):
                self._selves = [(self._policy(learner.params(self._state)), past[max(past)])]
            if hparams:
                self._events.hparams(self.result.steps, hparams, str(folder.resolve()))
        saved.copy_opponent(self.config, learner.task, folder)

    def record(
        self,
        metrics: ChunkMetrics,
        games: Games,
        settled: bool,
        params: Callable[[], Any],
        seconds: float,
    ) -> dict[str, float]:
        learner, scalars = self.learner, super().record(metrics, games, settled, params, seconds)
        if scalars and self._score and (self.finished or self._is_time_to_score()):
            began = time.perf_counter()
            scalars |= self._score(policy := self._policy(params()), self._selves)
            if RATING in scalars:
                self._selves = [*self._selves[-1:], (policy, scalars[RATING])]
            # The first time is mostly compiling, and says little of the next.
            wait = learner.scoring_pace if self._score_due else 1.5
            self._score_due = began + wait * (time.perf_counter() - began)
            if learner.reports_score and self.finished:
                kept = {
                    tag.removeprefix("score/"): x
                    for tag, x in scalars.items()
                    if tag.startswith(("score/", "ladder"))
                }
                self.result.final = self.result.greedy = self.result.final | kept
        if scalars and self.finished and self._is_ranked:
            self._last = learner.snapshot(params())
        if scalars and self._events:
            self._events.scalars(self.result.steps, scalars)
        return scalars

    def _policy(self, params: Any) -> Policy:
        return Policy(self.learner.task.game, self.learner.network, self.learner.snapshot(params))

    def _is_time_to_score(self) -> bool:
        """A sweep's seeds are all scored at the same steps: whenever the count of chunks has
        doubled, from a sixteenth of the run on."""
        if self._is_ranked:
            steps, planned = self.result.steps, self.config.planned_steps or 0
            return (steps // self.config.chunk_steps).bit_count() == 1 and 16 * steps >= planned
        is_first = self.result.steps == self.config.chunk_steps  # whose line should show at once
        return not is_first and time.perf_counter() >= self._score_due

    def rehearse(self, state: Any) -> None:
        checkpoints.rehearse(self.result.run_dir, {"latest": state})

    def prepare_save(self, state: Callable[[], Any]) -> Callable[[], None]:
        result, steps = self.result, self.result.steps
        if steps == self._saved_steps or result.failure:
            return lambda: None
        counters = {name: value for name, value in asdict(result).items() if name != "run_dir"}
        notes = {"result": counters, "events": self._events.sizes() if self._events else {}}
        trees = {"latest": jax.tree.map(hosts.own_part, state()), "best": self.best}
        self._saved_steps = steps
        return partial(checkpoints.save, result.run_dir, steps, trees, notes)

    def close(self) -> None:
        """Where a sample chose the best agent, it is reported on new games."""
        result, schedule = self.result, getattr(self.config, "schedule_steps", None)
        if self.is_late and schedule:
            share = percent(result.steps / schedule, 0)
            say(f"The time ran out at {share} of the schedule. Resuming the run finishes it.")
        if self.learner.final_games and result.greedy:
            result.greedy = result.greedy | self._evaluate(self.best, is_final=True).summary()
            if result.best_steps == result.steps:
                result.final = result.greedy
            elif self._last is not None and result.final["games"] < EVAL_GAMES:
                result.final = self._evaluate(self._last, is_final=True).summary()
        if hosts.is_first():
            run_folder.write_result(result.run_dir, result.to_json())

    def _restore(self, checkpoint: checkpoints.Checkpoint) -> None:
        learner = self.learner
        if edits.undo_lines(learner.task.game, checkpoint.notes["result"]):
            raise edits.refusal_to_resume(self.result.run_dir)
        self._state = checkpoint.fill("latest", self._state, learner.grows)
        self.best = checkpoint.fill("best", self.best, learner.grows)
        self.result = replace(self.result, **checkpoint.notes["result"])
        self._last = learner.params(self._state) if self.finished and self._is_ranked else None
        if not self.result.final:  # hopjax 0.1 kept neither that, nor counts, nor these test starts
            self.result.final = self._evaluate(learner.params(self._state)).summary()
            self.result.greedy = self._evaluate(self.best).summary()
