"""Runs that are killed again and again, at seeded moments, beside runs that are left alone."""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tyro

from train.runner import checkpoints, events

CHUNKS, CHUNK = 150, 2048
SIZES = {
    "dqn": "--num-envs 64 --steps-per-round 8 --hidden-sizes 16 --buffer-size 8192",
    "qtable": "--num-envs 64 --steps-per-round 16 --table-rows 2",
    "selfplay": "--num-envs 64 --steps-per-round 8 --rounds-per-chunk 4 --no-score",
}
EARLY_SHARE = 0.2
"""Of the kills, those that come while a run is starting, or restoring its checkpoint."""


def start(learner: str, folder: Path, chunks: int = CHUNKS) -> subprocess.Popen[bytes]:
    flags = f"{SIZES[learner]} --total-steps {chunks * CHUNK} --checkpoint-seconds 0".split()
    flags += ["--resume"] * (folder / "config.json").exists()
    command = [sys.executable, "-m", "hopjax", f"train-{learner}", "--run-dir", folder, *flags]
    cache = {"JAX_COMPILATION_CACHE_DIR": str(folder.parent / "cache")}
    return subprocess.Popen(
        command, env=os.environ | cache, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )


def saved(folder: Path) -> list[Path]:
    return [path for path in folder.glob("checkpoints/*") if path.name.isdecimal()]


def chunks_saved(folder: Path) -> int:
    return max((int(path.name) for path in saved(folder)), default=0) // CHUNK


def half_saved(folder: Path) -> set[tuple[str, int]]:
    """What a save leaves only if it is cut short."""
    return {(path.name, path.stat().st_mtime_ns) for path in folder.glob("checkpoints/*-tmp*")}


def wait_for(chunks: int, folder: Path, process: subprocess.Popen[bytes]) -> None:
    while chunks_saved(folder) < chunks:
        if process.poll() is not None and chunks_saved(folder) < chunks:
            sys.exit(f"The run ended by itself: {process.communicate()[1].decode()}")
        time.sleep(0.005)


def run_to_end(learner: str, folder: Path) -> tuple[float, float]:
    """The seconds to its first checkpoint, and for each chunk after that."""
    began = time.perf_counter()
    with start(learner, folder) as process:
        wait_for(1, folder, process)
        first = time.perf_counter()
        wait_for(CHUNKS, folder, process)
        last = time.perf_counter()
        assert process.wait() == 0
    return first - began, (last - first) / (CHUNKS - 1)


def check_whole(checkpoint: Path) -> None:
    """`load` opens a run's newest checkpoint and tests its checksum, so each gets a run alone."""
    with tempfile.TemporaryDirectory() as run:
        Path(run, "checkpoints").mkdir()
        Path(run, "checkpoints", checkpoint.name).symlink_to(checkpoint)
        assert checkpoints.load(Path(run)).notes["result"]["steps"] == int(checkpoint.name)


def ending(folder: Path) -> dict[str, object]:
    """All that a run leaves, but for its timings."""
    arrays, notes = checkpoints.load(folder)
    return {
        "arrays": {name: array.tobytes() for name, array in arrays.items()},
        "result": notes["result"] | {"seconds": 0},
        "curves": events.read_scalars(folder) | {"train/steps_per_second": {}},
    }


def trial(learner: str, kills: int, luck: random.Random, scratch: Path) -> bool:
    unbroken, killed = scratch / "unbroken", scratch / "killed"
    start_seconds, chunk_seconds = run_to_end(learner, unbroken)
    early = in_saves = checked = 0
    for chunk in sorted(luck.randrange(CHUNKS * 2 // 3) for _ in range(kills)):
        before, remains = chunks_saved(killed), half_saved(killed)
        with start(learner, killed) as process:
            began = time.perf_counter()
            if luck.random() < EARLY_SHARE:
                time.sleep(luck.uniform(0.5, 1) * start_seconds)
            else:
                wait_for(before + 1, killed, process)
                start_seconds = min(start_seconds, time.perf_counter() - began)
                wait_for(chunk, killed, process)
                time.sleep(luck.uniform(0, 2) * chunk_seconds)
            process.kill()
        assert process.returncode == -9, "the run ended before its kill"
        assert chunks_saved(killed) >= before, "a checkpoint was lost"
        early += chunks_saved(killed) == before
        in_saves += bool(half_saved(killed) - remains)
        for checkpoint in saved(killed):
            check_whole(checkpoint)
            checked += 1
    run_to_end(learner, killed)
    is_same = ending(killed) == ending(unbroken)
    print(
        f"{learner}: {kills} kills, {in_saves} inside a save, {early} before a first new "
        f"checkpoint. All {checked} checkpoints left were whole. State, result and curves "
        f"{'match' if is_same else 'DIFFER FROM'} the unbroken run's, bit for bit."
    )
    if learner == "qtable":
        sizes = list(events.read_scalars(killed)["train/positions"].values())
        rows = len(checkpoints.load(killed).arrays["latest.table.keys"])
        print(
            f"The table grew from {sizes[0]:,.0f} positions to {sizes[-1]:,.0f}, in {rows:,} rows."
        )
    return is_same


def read_while_training(folder: Path) -> None:
    """A refusal ends the benchmark with its message."""
    checkpoints.orbax()
    loads = 0
    with start("dqn", folder, chunks=10 * CHUNKS) as process:
        while process.poll() is None:
            loads += checkpoints.load(folder) is not None
    print(f"A run that saved {10 * CHUNKS:,} times was loaded {loads:,} times meanwhile.")


def main(kills: int = 30, seed: int = 0, learners: tuple[str, ...] = tuple(SIZES)) -> None:
    """For each learner, one run is killed with SIGKILL, checked and resumed, so many times."""
    with tempfile.TemporaryDirectory() as scratch:
        matches = [trial(x, kills, random.Random(seed), Path(scratch, x)) for x in learners]
        read_while_training(Path(scratch, "read"))
    sys.exit(not all(matches))


if __name__ == "__main__":
    tyro.cli(main)
