"""The host loop that every learner shares: compile, call chunks, record, save, stop."""

import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import jax

from pgx_like.errors import GoalError, InputError
from train.runner import hosts
from train.runner.engine import Engine
from train.runner.result import Result
from train.runner.tracker import Tracker

type OnProgress = Callable[[Result, dict[str, float]], None]
"""Called before compiling, and after each chunk with its TensorBoard scalars."""


def train(engine: Engine, trackers: Sequence[Tracker], on_progress: OnProgress) -> None:
    """Until each of them has reached its goal or spent its budget."""
    on_progress(trackers[0].result, {})
    going = {i: tracker for i, tracker in enumerate(trackers) if not tracker.finished}
    if not going:
        return
    engine.load([tracker.take_state() for tracker in trackers])
    saved_at, period = time.perf_counter(), trackers[0].config.checkpoint_seconds

    writer, writing = ThreadPoolExecutor(1), list[Future[None]]()

    def save(members: Mapping[int, Tracker], waits: bool = True) -> None:
        """Unless it `waits`, the files are written while the device goes on."""
        while writing and (waits or members or writing[0].done()):
            writing.pop(0).result()
        for i, tracker in members.items():
            write = tracker.prepare_save(partial(engine.state_of, i))
            if waits:
                write()
            else:
                writing.append(writer.submit(write))

    def make_room() -> None:
        try:
            engine.make_room()
        except InputError as error:
            save(going)
            raise GoalError(f"the run is saved, but cannot grow: {error}") from None

    longest_path = max(trackers, key=lambda tracker: len(str(tracker.result.run_dir)))
    engine.make_room(meanwhile=lambda: longest_path.rehearse(engine.state))
    with _signals_held() as signals, writer:
        while going:
            make_room()
            began = time.perf_counter()
            chunks = engine.advance([tracker.result.steps for tracker in trackers])
            seconds = time.perf_counter() - began
            for i, tracker in going.items():
                scalars = tracker.record(*chunks[i], partial(engine.params_of, i), seconds)
                on_progress(tracker.result, scalars)
            stop, is_due = hosts.any_says(bool(signals), time.perf_counter() - saved_at >= period)
            due = {i: x for i, x in going.items() if stop or is_due or x.finished}
            is_last = stop or all(tracker.finished for tracker in going.values())
            save(due, waits=is_last or jax.process_count() > 1)  # hosts must write in step
            saved_at = time.perf_counter() if is_due else saved_at
            going = {i: tracker for i, tracker in going.items() if not tracker.finished}
            if stop and going and not signals:
                raise KeyboardInterrupt  # it was another host that was told to stop
            if stop:
                break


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
