"""The host loop that every learner shares: compile, call chunks, log, checkpoint, stop."""

import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TypeAlias

from pgx_like.errors import GoalError, InputError
from train import checkpoints, devices, hosts, run_folder
from train.engine import Engine
from train.journal import Journal, Result, Score
from train.learner import Learner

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
    (result,) = run_together(learner, {}, run_dir, resume, on_progress, own)
    if result.failure:
        raise GoalError(result.failure)
    return result


def run_together(
    learner: Learner,
    members: Mapping[str, Learner],
    run_dir: str | Path | None,
    resume: bool,
    on_progress: OnProgress | None,
    own: dict[str, str],
) -> list[Result]:
    """Members differ from `learner` only in what is traced. Each gets a folder of its name."""
    began, config, score = time.perf_counter(), learner.config, _scorer(learner)
    needed = devices.Footprint(*(size * max(len(members), 1) for size in learner.footprint()))
    devices.require_memory(needed, learner.layout)
    if config.chunk_steps >= 2**31:
        raise InputError(
            "a chunk of 2^31 moves or more cannot be counted; lower --rounds-per-chunk"
        )
    hosts.require_same(config, run_dir)
    name = own.get("game", config.game).lower()
    folder = Path(run_dir or run_folder.create_default(name, config.learner))
    runs = {folder / name: member for name, member in members.items()}
    with ExitStack() as claims:
        if hosts.is_first():
            for claimed in (folder, *runs):
                claims.enter_context(run_folder.claim(claimed, resume))
            if members:
                run_folder.write_config(folder, config, learner.layout.describe(), own)
        hosts.wait_for_all()
        journals = [
            Journal(x, path, began, own, score) for path, x in (runs or {folder: learner}).items()
        ]
        _train(journals, on_progress or (lambda result, scalars: None))
        for journal in journals:
            journal.close()
        return [journal.result for journal in journals]


def _train(journals: list[Journal], on_progress: OnProgress) -> None:
    on_progress(journals[0].result, {})
    if all(journal.finished for journal in journals):
        return
    engine = Engine(journals[0].learner, [journal.take_state() for journal in journals])
    going = {i: journal for i, journal in enumerate(journals) if not journal.finished}
    saved_at, period = time.perf_counter(), journals[0].config.checkpoint_seconds

    def save(members: Mapping[int, Journal]) -> None:
        for i, journal in members.items():
            journal.save(partial(engine.state_of, i))

    def rehearse_a_save() -> None:
        folder = max((journal.result.run_dir for journal in journals), key=lambda x: len(str(x)))
        checkpoints.rehearse(folder, {"latest": engine.state})

    def make_room() -> None:
        try:
            engine.make_room()
        except InputError as error:
            save(going)
            raise GoalError(f"the run is saved, but cannot grow: {error}") from None

    engine.make_room(meanwhile=rehearse_a_save)
    with _signals_held() as signals:
        while going:
            make_room()
            began = time.perf_counter()
            chunks = engine.advance([journal.result.steps for journal in journals])
            seconds = time.perf_counter() - began
            for i, journal in going.items():
                tally, games, settled = chunks[i]
                scalars = journal.record(
                    tally, games, partial(engine.params_of, i), settled, seconds
                )
                on_progress(journal.result, scalars)
            stop, is_due = hosts.any_says(bool(signals), time.perf_counter() - saved_at >= period)
            save({i: x for i, x in going.items() if stop or is_due or x.finished})
            saved_at = time.perf_counter() if is_due else saved_at
            going = {i: journal for i, journal in going.items() if not journal.finished}
            if stop and going and not signals:
                raise KeyboardInterrupt  # it was another host that was told to stop
            if stop:
                break


def _scorer(learner: Learner) -> Score | None:
    if not learner.config.score or not hosts.is_first():
        return None
    from train.evaluate import scorer  # here, as most runs never wait for the solvers

    return scorer(learner.game)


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
