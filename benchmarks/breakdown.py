"""Where the time of the default solitaire DQN goes, and how near each part is to its limit."""

import json
import os
import tempfile
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from statistics import median

import jax
import numpy as np
import tyro
from processes import hopjax, python

from train import dqn
from train.runner import checkpoints, devices
from train.runner.compilation import compiler_options
from train.runner.engine import Engine
from train.runner.setup import build_learner

LIBRARIES = "import jax, flax.linen, optax, chex, orbax.checkpoint"
OURS = "import hopjax.commands.train, orbax.checkpoint, train.refinements.dqn, train.sweep"
END = "; import os; os._exit(0)"


def seconds(work: Callable[[], object], repeats: int = 21) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        jax.block_until_ready(work())
        times.append(time.perf_counter() - began)
    return median(times)


def peak_flops() -> float:
    """Of one large float32 product, in XLA or in NumPy's BLAS, whichever is faster."""
    matrix, flops = np.ones((2048, 2048), np.float32), 2 * 2048**3
    on_device = jax.device_put(matrix)
    return flops / min(seconds(lambda x=x: x @ x, 5) for x in (matrix, on_device))


def chunk_seconds(learner: dqn.DQN, state: dqn.State, part: Callable[..., tuple]) -> float:
    """Of a chunk whose rounds have only this part."""

    def round_(state: dqn.State, seed: jax.Array) -> tuple[dqn.State, None]:
        return part(state, seed)[0], None

    seeds = np.arange(learner.config.rounds_per_chunk, dtype=np.uint32)
    chunk = jax.jit(lambda x: jax.lax.scan(round_, x, seeds)[0], donate_argnums=0)
    chunk = chunk.lower(state).compile(compiler_options(learner.is_brief))
    states = [jax.device_put(state, may_alias=False)]
    return seconds(lambda: states.append(chunk(states.pop())) or states)


def write_plainly(path: Path, state: dqn.State) -> None:
    with path.open("wb") as file:
        file.writelines(x.tobytes() for x in jax.tree.leaves(state))
        os.fsync(file.fileno())


def main(seeds: int = 5) -> None:
    """The parts are timed one by one; acting and learning for the median run's chunks."""
    runs = [hopjax("train-dqn", "--json", "--seed", seed) for seed in range(seeds)]
    learner = build_learner(config := dqn.DQNConfig())
    chunks = median(json.loads(run.output)["steps"] for run in runs) / config.chunk_steps
    whole = median(run.seconds for run in runs)
    print(f"The whole process: {whole:.2f} s, {chunks:.0f} chunks on the {devices.describe()}")

    def row(part: str, taken: float, limit: str, least: float) -> None:
        print(f"| {part} | {taken:.3f} | {limit} | {least:.3f} | {least / taken:.0%} |")

    print("| Part | s | Its limit | s | Nearness |\n|---|---|---|---|---|")
    ours, theirs = (seconds(lambda x=x: python("-c", x + END), 5) for x in (OURS, LIBRARIES))
    row("Import", ours, "the libraries alone", theirs)

    engine = Engine(learner)
    engine.load([learner.init()])
    busy = time.process_time()
    taken, busy = seconds(engine.make_room, 1), time.process_time() - busy
    row("Trace and compile", taken, "its CPU time, spread over all cores", busy / os.cpu_count())

    for _ in range(10):
        engine.advance([0])
    state, peak = jax.device_get(engine.state_of(0)), peak_flops()
    forward = 2 * sum(a * b for a, b in pairwise(learner.network.sizes))
    # An update is two passes for its targets, and a forward and a backward one worth three.
    updated = 5 * config.batch_size * config.round_updates * config.rounds_per_chunk
    limit = f"its products at {peak / 1e9:.0f} GFLOPS"
    for name, part, boards in (
        ("Acting", lambda *x: (learner.remember(*learner.play(*x)),), config.chunk_steps),
        ("Learning", lambda x, seed: learner.learn(x, learner.sample(x, seed)), updated),
    ):
        taken = chunk_seconds(learner, state, part)
        row(name, chunks * taken, limit, chunks * boards * forward / peak)

    with tempfile.TemporaryDirectory() as scratch:
        steps = iter(range(99))
        taken = seconds(lambda: checkpoints.save(Path(scratch), next(steps), {"latest": state}, {}))
        plain = seconds(lambda: write_plainly(Path(scratch, "plain"), state))
    row("Saving", taken, "writing its bytes to one file", plain)


if __name__ == "__main__":
    tyro.cli(main)
