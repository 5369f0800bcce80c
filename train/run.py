"""The host loop that every learner shares: compile, call chunks, log, checkpoint, stop."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias

import jax
import numpy as np

from pgx_like.errors import GoalError, InputError
from pgx_like.game import Array, Game
from train import checkpoints, devices, run_folder
from train.config import RunConfig
from train.events import EventLog
from train.policy import Games, Network, Policy, judge

JUDGED_GAMES = 1024
"""After each chunk, in a game of chance; fewer after a short chunk."""
SCORING_PACE = 10
"""Scoring against the solver takes at most one part in so many of the time."""


class Tally(NamedTuple):
    """What a chunk did."""

    steps: Array
    episodes: Array
    updates: Array
    loss: Array  # summed over the updates
    figures: dict[str, Array]  # summed over the episodes
    gauges: dict[str, Array]  # as they stand at the end


class Learner(Protocol):
    grows: bool
    """Whether `make_room` may lengthen the state's arrays."""

    @property
    def config(self) -> RunConfig: ...
    @property
    def game(self) -> Game: ...
    @property
    def exam(self) -> Game:
        """The game that the policy is judged on. Its starts begin with those of `game`."""

    @property
    def network(self) -> Network: ...
    def bytes_needed(self) -> int: ...
    def init(self) -> Any: ...
    def make_room(self, state: Any) -> Any: ...
    def chunk(self, state: Any) -> tuple[Any, Tally]: ...
    def policy_params(self, state: Any) -> Any: ...

    def snapshot(self, state: Any) -> Any:
        """A copy of the policy's parameters on the host; the next chunk overwrites its input."""

    def review(self, state: Any, games: Games) -> tuple[Any, bool]:
        """Takes note of the greedy games, and says whether the goal is reached."""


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
    """The figures of the best greedy policy."""
    lines: list[list[int]] = field(default_factory=list)
    """Its actions from each of the game's starts."""
    wins: list[bool] = field(default_factory=list)
    settled: bool = False
    """Whether the learner's goal was reached: a win, or where it can prove one, the optimum."""

    @property
    def won(self) -> bool:
        return all(self.wins) if self.wins else self.greedy.get("win_rate") == 1

    def to_json(self) -> dict[str, Any]:
        figures = {
            name: value for name, value in vars(self).items() if name not in ("lines", "wins")
        }
        return figures | {"run_dir": str(self.run_dir), "won": self.won}


Score: TypeAlias = Callable[[Policy], dict[str, float]]
OnProgress: TypeAlias = Callable[[Result, dict[str, float]], None]
"""Called once the folder is claimed, and after each chunk with its TensorBoard scalars."""


def run(
    learner: Learner,
    run_dir: str | Path | None,
    resume: bool,
    on_progress: OnProgress | None,
    own: dict[str, str],
) -> Result:
    """Trains until the goal is reached or the budget is spent. `own` is from `name_parts`."""
    began, config = time.perf_counter(), learner.config
    devices.require_memory(learner.bytes_needed())
    if config.chunk_steps >= 2**31:
        raise InputError(
            "a chunk of 2^31 moves or more cannot be counted; lower --rounds-per-chunk"
        )
    score = _scorer(learner)
    name = own.get("game", config.game).lower()
    folder = Path(run_dir or run_folder.create_default(name, config.learner))
    if resume:
        run_folder.require_parts(folder, own)
    with run_folder.claim(folder, resume):
        loop = _Loop(learner, folder, began, own, score)
        loop.train(on_progress or (lambda result, scalars: None))
        return loop.result


def _scorer(learner: Learner) -> Score | None:
    if not learner.config.score:
        return None
    from train.evaluate import scorer  # here, as most runs never wait for the solvers

    return scorer(learner.game)


class _Loop:
    def __init__(
        self, learner: Learner, folder: Path, began: float, own: dict[str, str], score: Score | None
    ) -> None:
        self.learner, self.config = learner, learner.config
        self.score, self.score_due = score, 0.0
        self.state = learner.init()
        self.best = learner.snapshot(self.state)
        self.result, event_sizes = Result(folder), {}
        if saved := checkpoints.load(folder):
            self.state = saved.fill("latest", self.state, learner.grows)
            self.best = saved.fill("best", self.best, learner.grows)
            self.result, event_sizes = (
                Result(folder, **saved.notes["result"]),
                saved.notes["events"],
            )
        self.began = began - self.result.seconds
        self.saved_steps, self.saved_at = self.result.steps, began
        record = run_folder.write_config(folder, self.config, devices.describe(), own)
        self.events = EventLog(folder, self.result.steps, event_sizes)
        self.events.code_block(self.result.steps, "config", record)

    @property
    def finished(self) -> bool:
        settled = self.result.settled and not self.config.has_budget
        return settled or self.config.is_spent(self.result.steps, self.result.episodes)

    def train(self, on_progress: OnProgress) -> None:
        on_progress(self.result, {})
        if not self.finished:
            self.make_room()
            self.compile()
            with _signals_held() as stop:
                while not (self.finished or stop):
                    if self.make_room():
                        self.compile()
                    on_progress(self.result, self.advance())
                    if time.perf_counter() - self.saved_at >= self.config.checkpoint_seconds:
                        self.save()
                self.save()
        if not self.learner.game.deterministic:  # the best score of many is partly luck
            game, network = self.learner.game, self.learner.network
            games = judge(game, network, JUDGED_GAMES, self.best, np.uint32(2**32 - 1))
            self.result.greedy = jax.device_get(games).means()
        run_folder.write_result(self.result.run_dir, self.result.to_json())

    def make_room(self) -> bool:
        """Whether the state grew."""
        try:
            before, self.state = self.state, self.learner.make_room(self.state)
        except InputError as error:
            self.save()
            raise GoalError(f"the run is saved, but cannot grow: {error}") from None
        return self.state is not before

    def compile(self) -> None:
        """The two programs compile side by side."""
        learner, game = self.learner, self.learner.exam
        self.state = jax.device_put(self.state, may_alias=False)
        with ThreadPoolExecutor(1) as pool:
            lowered = jax.jit(learner.chunk, donate_argnums=0).lower(self.state)
            chunk = pool.submit(lowered.compile, devices.compiler_options())
            params = learner.policy_params(self.state)
            count = min(max(self.config.chunk_steps // (6 * game.horizon), 64), JUDGED_GAMES)
            self.play = judge.lower(game, learner.network, count, params, np.uint32(0)).compile()
            self.chunk = chunk.result()

    def advance(self) -> dict[str, float]:
        began, learner, result = time.perf_counter(), self.learner, self.result
        self.state, tally = self.chunk(self.state)
        games = self.play(learner.policy_params(self.state), np.uint32(result.steps % 2**32))
        tally, games = jax.device_get((tally, games))
        if not np.isfinite(tally.loss):
            kept = f"the checkpoint at step {self.saved_steps:,} is unharmed"
            raise GoalError(
                f"the loss turned NaN or infinite after step {result.steps:,}; "
                f"{kept if self.saved_steps else 'no checkpoint was written'}. "
                "Start a new run with a lower --learning-rate."
            )
        result.steps += int(tally.steps)
        result.episodes += int(tally.episodes)
        result.updates += int(tally.updates)
        result.seconds = time.perf_counter() - self.began
        greedy = games.means()
        if _is_better(learner.game, greedy, result.greedy):
            self.best, result.greedy = learner.snapshot(self.state), greedy
            if learner.game.deterministic:
                count = len(learner.game.start_names)
                result.lines = games.lines()[:count]
                result.wins = games.figures["win_rate"][:count].tolist()
        if learner.game.deterministic:
            self.state, settled = learner.review(self.state, games)
            result.settled |= settled

        scalars = {f"greedy/{name}": value for name, value in greedy.items()}
        if tally.episodes:
            scalars |= {f"play/{n}": float(x / tally.episodes) for n, x in tally.figures.items()}
        if tally.updates:
            scalars["train/loss"] = float(tally.loss / tally.updates)
        scalars |= {f"train/{name}": float(value) for name, value in tally.gauges.items()}
        scalars["train/episodes"] = result.episodes
        scalars["train/steps_per_second"] = int(tally.steps) / (time.perf_counter() - began)
        if self.score and (self.finished or time.perf_counter() >= self.score_due):
            began = time.perf_counter()
            scalars |= self.score(
                Policy(learner.game, learner.network, learner.snapshot(self.state))
            )
            self.score_due = began + SCORING_PACE * (time.perf_counter() - began)
        self.events.scalars(result.steps, scalars)
        return scalars

    def save(self) -> None:
        result = self.result
        if result.steps == self.saved_steps:
            return
        counters = {name: value for name, value in asdict(result).items() if name != "run_dir"}
        notes = {"result": counters, "events": self.events.sizes()}
        checkpoints.save(
            result.run_dir, result.steps, {"latest": self.state, "best": self.best}, notes
        )
        self.saved_steps, self.saved_at = result.steps, time.perf_counter()


def _is_better(game: Game, new: dict[str, float], old: dict[str, float]) -> bool:
    """Wins come first in a puzzle. Against chance the return decides, then the later policy."""
    if not old:
        return True
    if game.deterministic:
        return (new["win_rate"], new["mean_return"]) > (old["win_rate"], old["mean_return"])
    return new["mean_return"] >= old["mean_return"]


@contextmanager
def _signals_held() -> Iterator[list[int]]:
    """Holds back Ctrl-C and SIGTERM until the block ends. A second signal acts at once."""
    held: list[int] = []
    on_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()
    handlers = {number: signal.getsignal(number) for number in numbers}

    def restore() -> None:
        for number, handler in handlers.items():
            signal.signal(number, handler)

    def hold(number: int, frame: object) -> None:
        held.append(number)
        restore()

    for number in numbers:
        signal.signal(number, hold)
    try:
        yield held
    finally:
        restore()
    if held:
        signal.raise_signal(held[0])
