"""A run, or a sweep of them, from its config to its result."""

import re
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from pgx_like import registry
from pgx_like.errors import GoalError, InputError
from pgx_like.fingerprint import fingerprint
from pgx_like.game import Game
from train.configs.base import RunConfig
from train.configs.grid import spell
from train.runner import devices, hosts, loop, pacing, run_folder, setup
from train.runner.engine import Engine
from train.runner.learner import Learner
from train.runner.loop import OnProgress
from train.runner.recorder import Recorder
from train.runner.reporter import Reporter
from train.runner.result import Result


class Member(NamedTuple):
    name: str
    """Of its folder in the sweep's. Empty for a run on its own."""
    learner: Learner
    varied: dict[str, Any]


class Interrupted(KeyboardInterrupt):
    """Training was stopped, and can be resumed from the folder that this holds."""


def train(
    kind: type[RunConfig],
    config: RunConfig | None = None,
    run_dir: str | Path | None = None,
    *,
    resume: bool = False,
    on_progress: OnProgress | None = None,
    network: Any = None,
    game: Game | None = None,
    since: float | None = None,
) -> Result:
    """Trains in `run_dir`, or a new folder under `logs`. To `resume`, the config may be left out.

    A `game` or a `network` of your own must be given again to resume or to load the run.
    `on_progress` takes the place of the progress line. The config's `minutes` count from now, or
    `since` this reading of `time.perf_counter`.
    """
    since = since or time.perf_counter()
    folder = setup.resumed_folder(run_dir) if resume else None
    config = setup.settle(kind, config, folder, game, network)
    if config.is_sweep:
        raise InputError("with `num_seeds` or a `sweep`, call train.sweep.train")
    learner = setup.build_learner(config, game, network, folder)
    [[result]] = train_all(
        config, [[Member("", learner, {})]], run_dir, resume, on_progress, network, game, since
    )
    if result.failure:
        raise GoalError(result.failure)
    return result


def train_all(
    config: RunConfig,
    groups: list[list[Member]],
    run_dir: str | Path | None,
    resume: bool,
    on_progress: OnProgress | None,
    network: Any,
    game: Game | None,
    since: float,
) -> list[list[Result]]:
    """The groups train in turn. Those in one group train at once, as one program."""
    began = time.perf_counter()
    programs = _programs(groups)
    hosts.require_same(config, run_dir)
    folder = Path(run_dir or run_folder.create_default(_short_name(config.game), config.learner))
    results, paces = [], [pacing.Pace()] * len(groups)
    with ExitStack() as claims:
        if hosts.is_first():
            claims.enter_context(run_folder.claim(folder, resume))
        if groups[0][0].learner.config.minutes and not resume:
            paces = pacing.fit(programs, since, is_quiet=on_progress is not None)
        own = run_folder.Own(run_folder.class_name(network), fingerprint(game) if game else None)
        if config.is_sweep and hosts.is_first():
            run_folder.write_config(folder, config, devices.describe(), own)
            _write_new_configs(groups, folder, own)
        for number, (group, pace) in enumerate(zip(groups, paces, strict=True), start=1):
            (learner, *_), engine, score = programs.pop(0)
            with ExitStack() as members:
                for member in group if config.is_sweep and hosts.is_first() else ():
                    members.enter_context(run_folder.claim(folder / member.name, resume=True))
                hosts.wait_for_all()
                recorders = [
                    Recorder(x.learner, folder / x.name, began, own, score, _hparams(x), pace)
                    for x in group
                ]
                place = f"part {number} of {len(groups)}, " * (len(groups) > 1)
                later = sum(x.learners[0].config.planned_steps or 0 for x in programs)
                timing = later, paces[-1].deadline, engine.is_compiled
                reporter = members.enter_context(Reporter(learner, folder, place, *timing))
                try:
                    loop.train(engine, recorders, on_progress or reporter.show)
                except KeyboardInterrupt:
                    raise Interrupted(folder) from None
                for recorder in recorders:
                    recorder.close()
            results.append([recorder.result for recorder in recorders])
            began = time.perf_counter()
    return results


def _programs(groups: list[list[Member]]) -> list[pacing.Group]:
    """A group shares the engine of the one before it, if it can."""
    found: list[pacing.Group] = []
    for group in groups:
        learners = [member.learner for member in group]
        engine = found[-1].engine if found else Engine(learners[0])
        if setup.program_of(learners[0].config) != setup.program_of(engine.learner.config):
            engine = Engine(learners[0])
        found.append(pacing.Group(learners, engine, _check(group)))
    return found


def _write_new_configs(groups: list[list[Member]], folder: Path, own: run_folder.Own) -> None:
    """At once, so that a member that begins only after a resume is still the same run."""
    for name, learner, _ in (member for group in groups for member in group):
        if not (folder / name / run_folder.CONFIG).exists():
            (folder / name).mkdir(exist_ok=True)
            run_folder.write_config(folder / name, learner.config, devices.describe(), own)


def _check(group: list[Member]) -> Any:
    """Refuses what cannot be done, before anything is written. It gives the scorer, if any."""
    learner = group[0].learner
    state, scratch, settings = learner.footprint()
    needed = devices.Footprint(state * len(group), scratch * len(group), settings)
    devices.require_memory(needed, learner.layout)
    if learner.config.chunk_steps >= 2**31:
        raise InputError(
            "a chunk of 2^31 moves or more cannot be counted; lower `rounds_per_chunk`"
        )
    return learner.scorer() if learner.config.score and hosts.is_first() else None


def _short_name(game: str) -> str:
    """For a folder: pgx-2048, or a user's class without its file."""
    name = registry.short_name(game) if registry.is_users(game) else game
    return re.sub(r"[^\w-]", "-", name.lower())


def _hparams(member: Member) -> dict[str, Any]:
    return {
        name: value if isinstance(value, int | float) else spell(value)
        for name, value in member.varied.items()
    }
