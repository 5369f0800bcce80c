"""Fitting a new run to its `minutes`.

A few rounds are timed and thrown away. The length that fits is then a setting like any other, so
a resumed run ends as an unbroken one does. In case training slows down, there is a deadline too.

A user's `minutes` are filled. Any others, such as those of `hopjax train`, only shorten a run.
"""

import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from itertools import accumulate
from typing import NamedTuple

import jax

from pgx_like import status
from pgx_like.errors import InputError
from train.configs.base import RunConfig
from train.runner import hosts
from train.runner.engine import Engine
from train.runner.learner import Learner, Score
from train.runner.progress import ProgressLine, say
from train.search.policy import Policy

LENGTHS = "total_steps", "episodes", "schedule_steps", "give_up_steps", "give_up_episodes"
TIMED_SHARE, MOST_TIMED = 0.03, 5.0
"""The timed rounds take this share of a run, and at most so many seconds."""
TRAINING_SHARE = 0.93
"""Of the time that is left after that. Scoring and saving have the rest."""
LATEST = 1.12
"""The deadline, as a share of the time that was asked for."""
CLOSING_SECONDS, CLOSING_SHARE = 2.0, 0.25
"""The last games and the report take these, and this share of the time that compiling took."""
LEAST_CHUNKS, MOST_CHUNKS = 8, 100
EVALUATING_SHARES = 0.04, 0.15
"""Of a chunk's time: as a rule, and at most, even if that leaves fewer chunks."""


class Group(NamedTuple):
    """Runs that train at once, as one program."""

    learners: list[Learner]
    engine: Engine
    score: Score | None


class Pace(NamedTuple):
    deadline: float | None = None  # by `time.perf_counter`
    score_seconds: float = 0.0  # if there is no time to score the first chunk


class Speed(NamedTuple):
    """In seconds."""

    round: float
    evaluation: float
    score: float


def with_one_length(config: RunConfig) -> RunConfig:
    """A new run's length is given in minutes or in moves, and not in both."""
    given = [name for name in LENGTHS if config.chosen().get(name)]
    if not config.minutes:
        return config
    if "minutes" not in config.chosen():
        return config.fitted({"minutes": None}) if given or config.has_budget else config
    if given:
        raise InputError(f"`minutes` sets the run's length; leave it out, or `{given[0]}`")
    return config.fitted({"total_steps": None, "episodes": None})


def fitted_in(run: RunConfig) -> set[str]:
    """The settings that hopjax chose for a stored run, and those that its `minutes` adjusted."""
    timed = (*LENGTHS, "rounds_per_chunk", "num_envs") if run.minutes else ()
    return run.chosen("fitted").keys() | run.settings().keys() & timed


def fit(groups: list[Group], since: float, is_quiet: bool) -> list[Pace]:
    """Gives every learner the same length, so that all the groups end in time, one after another.
    `since` is when the user began to wait."""
    config, count = groups[0].learners[0].config, len(groups)
    whole = 60 * sum(x.config.minutes or 0 for group in groups for x in group.learners)
    is_filled = "minutes" in config.chosen()
    if not (is_filled or any(_has_schedule(group.engine.learner.config) for group in groups)):
        return [Pace(since + whole * (i + 1) / count) for i in range(count)]

    began, timed = time.perf_counter(), min(TIMED_SHARE * whole / count, MOST_TIMED)
    is_sweep = count > 1 or len(groups[0].learners) > 1
    measured: dict[Engine, Speed] = {}
    with ProgressLine(listens=not is_quiet):
        for group in (group for group in groups if group.engine not in measured):
            measured[group.engine] = _measure(group, timed, is_filled, is_sweep)
    speeds, now = [measured[group.engine] for group in groups], time.perf_counter()
    scorings = 6 if is_sweep else 1  # as in `Recorder`
    closing = CLOSING_SECONDS * (count + 1) / 2 + CLOSING_SHARE * (now - began)
    closing += sum(speed.evaluation for speed in speeds)
    scoring = sum(len(g.learners) * x.score for g, x in zip(groups, speeds, strict=True))
    left = hosts.as_on_first(since + whole - now - closing - scorings * scoring)
    left = TRAINING_SHARE * max(left, 0)

    if not (left or is_quiet):
        say("Compiling and scoring leave no time, so it trains for one round. Give more minutes.")

    pairs = [(group.learners[0].config, x) for group, x in zip(groups, speeds, strict=True)]
    usual = sum((c.planned_steps or 0) * _cost(c, x, c.rounds_per_chunk) for c, x in pairs)
    is_tight = is_filled or usual > left
    chunks = [_rounds_per_chunk(*pair, left / count) for pair in pairs]
    costs = [_cost(*pair, rounds) for pair, rounds in zip(pairs, chunks, strict=True)]
    steps = max(int(left / sum(costs)), 1)
    for group, rounds in zip(groups, chunks, strict=True) if is_tight else ():
        for learner in group.learners:
            most = steps if is_filled else learner.config.planned_steps or steps
            learner.config = _with_length(learner.config, min(steps, most), rounds)
    span = since + LATEST * whole - now - closing - speeds[-1].score
    ends = (now + span * cost / sum(costs) for cost in accumulate(costs))
    return [Pace(end, speed.score * is_tight) for end, speed in zip(ends, speeds, strict=True)]


def _measure(group: Group, seconds: float, is_filled: bool, is_sweep: bool) -> Speed:
    engine, learner = group.engine, group.learners[0]
    config, steps = learner.config, [0] * len(group.learners)
    planned = math.inf if is_filled else (config.planned_steps or math.inf) / config.round_steps
    engine.load([member.init() for member in group.learners])

    def timed(work: Callable[[], object]) -> float:
        engine.make_room()
        began = time.perf_counter()
        jax.block_until_ready(work())
        return hosts.as_on_first(time.perf_counter() - began)

    status.tell("Compiling...")
    rounds = [timed(engine.train)]
    while sum(rounds) < seconds and len(rounds) < max(TIMED_SHARE * planned, 4):
        played = len(rounds) * config.round_steps
        status.tell(f"Measuring the speed: {played:,} steps  {played / sum(rounds):,.0f}/s")
        rounds.append(timed(engine.train))
    later = rounds[len(rounds) // 2 :]  # the first ones may learn nothing yet
    evaluation = timed(lambda: engine.evaluate(steps))
    policy = Policy(learner.task.game, learner.network, learner.snapshot(engine.params_of(0)))
    # About half of the first time is compiling. A sweep scores so often that it pays to know.
    with status.within("Measuring the time to score it") if group.score else nullcontext():
        scores = [
            timed(lambda: group.score and group.score(policy, ())) for _ in range(1 + is_sweep)
        ]
    engine.state = None
    each = learner.slowing * sum(later) / len(later)
    return Speed(each, evaluation, scores[1] if is_sweep else scores[0] / 2)


def _cost(config: RunConfig, speed: Speed, rounds_per_chunk: int) -> float:
    """Of a move, in seconds."""
    return (speed.round + speed.evaluation / rounds_per_chunk) / config.round_steps


def _has_schedule(config: RunConfig) -> bool:
    return bool(getattr(config, "schedule_steps", None))


def _rounds_per_chunk(config: RunConfig, speed: Speed, seconds: float) -> int:
    """A run that stops at its goal keeps its own, so as to notice the goal as soon."""
    if not _has_schedule(config) or "rounds_per_chunk" in config.chosen():
        return config.rounds_per_chunk
    usual, most = (speed.evaluation / share for share in EVALUATING_SHARES)
    chunk = max(min(max(usual, seconds / MOST_CHUNKS), seconds / LEAST_CHUNKS), most)
    return max(int(min(chunk, seconds) / speed.round), 1)


def _with_length(config: RunConfig, steps: int, rounds_per_chunk: int) -> RunConfig:
    if not _has_schedule(config):
        return config.fitted({"give_up_steps": steps, "give_up_episodes": steps})
    rounds = math.ceil(steps / config.round_steps)
    evened = math.ceil(rounds / math.ceil(rounds / rounds_per_chunk))
    unlimited = {"give_up_steps": None, "give_up_episodes": None}
    return config.fitted({"schedule_steps": steps, "rounds_per_chunk": evened} | unlimited)
