"""Checks this machine's accelerator against its CPU, and times each learner on it.

    python benchmarks/on_accelerator.py            # in a clone, with the extra cuda or tpu
    python benchmarks/on_accelerator.py --small    # to try it out on a CPU

Each job trains for a moment with both shapes of program (see `pgx_like.backend`) and several
numbers of boards. The agent that it leaves then plays on the device and on the CPU, which must
agree. Whatever would end after `--minutes` is left out, the largest sizes first.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from typing import Any, NamedTuple

import tyro
from inputs import GAMES
from processes import HERE

MAIN_JOB = "-m", "hopjax", "train-dqn", "--num-envs", "4096"
JOBS: dict[str, tuple[dict[str, Any], tuple[int, ...]]] = {
    "The main job": ({"game": "solitaire", "learner": "dqn"}, (4096, 16_384, 65_536)),
    "Solitaire, `general`": ({"game": "solitaire"}, (4096, 256, 16_384)),
    "Self-play, 6×7": ({"game": "connect-four", "rows": 6, "columns": 7}, (2048, 8192, 32_768)),
    "The cube": ({"game": GAMES["cube"]}, (1024, 4096, 16_384)),
    "2048": ({"game": GAMES["2048"]}, (1024, 8192, 65_536)),
    "The JumpIN' table": ({"game": "jumpin"}, (2048, 8192, 32_768)),
}
"""What `learner_for` is given; and the numbers of boards, the usual one first."""
SHAPES = "accelerator", "cpu"
TIMED_SECONDS, SMALL_BOARDS, CHECKED_MOVES = 1.0, 64, 256
TOLERANCE = 1e-3
"""Of the largest score. Sums in float32 round differently in another order."""


def trained(learner: Any) -> tuple[dict[str, float], Any]:
    """Its speed, and its parameters afterwards. The host waits only now and then, as in a run."""
    import jax

    from train.runner import devices
    from train.runner.engine import Engine

    devices.require_memory(learner.footprint(), learner.layout)
    began, engine = time.perf_counter(), Engine(learner)
    engine.load([learner.init()])
    engine.make_room()
    jax.block_until_ready(engine.train())
    compiling, seconds, rounds = time.perf_counter() - began, 0.0, 0
    while seconds < TIMED_SECONDS:
        engine.make_room()
        began, more = time.perf_counter(), 1 if learner.grows else rounds + 1
        jax.block_until_ready([engine.train() for _ in range(more)])
        seconds, rounds = seconds + time.perf_counter() - began, rounds + more
    speed = {"rate": rounds * learner.config.round_steps / seconds, "compiling": compiling}
    return speed, learner.snapshot(engine.params_of(0))


def disagreement(learner: Any, params: Any) -> str | None:
    """How the device, with an accelerator's shapes, differs from the CPU with its own."""
    import jax
    import numpy as np

    from pgx_like.core import Env
    from pgx_like.random_games import random_games, some_moves
    from train.networks.agent import Agent

    game, seen = learner.task.game, []
    for shapes, device in zip(SHAPES, (jax.devices()[0], jax.devices("cpu")[0]), strict=True):
        os.environ["HOPJAX_SHAPES"] = shapes
        jax.clear_caches()
        random_games.cache_clear()
        with jax.default_device(device):
            positions = some_moves(game, CHECKED_MOVES)[0]
            legal = np.asarray(jax.vmap(game.legal_action_mask)(positions))
            scores = Agent(game, learner.network, params).values_at(positions)[legal]
            seen.append((jax.tree.leaves(random_games(Env(game))), scores))
    (games, scores), (expected_games, expected) = seen
    if not all(map(np.allclose, games, expected_games)):
        return "the same random games go otherwise"
    error = abs(scores - expected).max() / abs(expected).max()
    return None if error <= TOLERANCE else f"scores differ by {error:.2g} of the largest"


def measure(job: str, boards: int, checks: bool) -> None:
    """Both shapes do the same work: that of a run which is sized for an accelerator."""
    import jax
    from default_runs import learner_for

    os.environ["HOPJAX_SHAPES"] = SHAPES[0]
    learner = learner_for(**JOBS[job][0], num_envs=boards, rounds_per_chunk=1)
    for shapes in SHAPES:
        os.environ["HOPJAX_SHAPES"] = shapes
        jax.clear_caches()
        speed, params = trained(learner)
        print(json.dumps({shapes: speed}), flush=True)
        if checks and shapes == SHAPES[0]:
            print(json.dumps({"problem": disagreement(learner, params)}), flush=True)


class Done(NamedTuple):
    lines: list[str]
    ending: str  # empty, "late" or "failed"
    seconds: float


def python(arguments: tuple[str, ...], seconds: float, **variables: str) -> Done:
    """In a process of its own, with empty caches, so that a failure costs only its own row."""
    with tempfile.TemporaryDirectory() as scratch:
        path = os.pathsep.join([str(HERE), *filter(None, [os.environ.get("PYTHONPATH")])])
        variables |= {"PYTHONPATH": path, "JAX_COMPILATION_CACHE_DIR": scratch}
        variables |= {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "JAX_TRACEBACK_FILTERING": "off"}
        how: Any = {"capture_output": True, "cwd": scratch, "env": os.environ | variables}
        began = time.perf_counter()
        try:
            done = subprocess.run([sys.executable, *arguments], timeout=seconds, **how)
        except subprocess.TimeoutExpired as late:
            return Done((late.stdout or b"").decode().splitlines(), "late", seconds)
        seconds = time.perf_counter() - began
    if done.returncode:
        print(done.stderr.decode(errors="replace")[-2000:], file=sys.stderr)
    return Done(done.stdout.decode().splitlines(), "failed" * bool(done.returncode), seconds)


def whole_runs(seconds: float) -> bool:
    """The main job as its user waits for it, which must end in a win."""
    all_won = True
    places = {f"the shapes `{x}`": {"HOPJAX_SHAPES": x} for x in SHAPES}
    for place, variables in (places | {"the CPU": {"JAX_PLATFORMS": "cpu"}}).items():
        done = python(MAIN_JOB, seconds, **variables)
        all_won &= not done.ending
        print(f"- with {place}: {done.ending or f'{done.seconds:.1f} s'}", flush=True)
    return all_won


def main(minutes: float = 7.5, small: bool = False) -> None:
    """With `small`, each job has only 64 boards. It exits with 0 only if all the checks pass."""
    deadline, rows = time.monotonic() + 60 * minutes, []
    code = (
        "import jax; from train.runner import devices; print(devices.describe(), jax.__version__)"
    )
    if (done := python(("-c", code), 60)).ending:
        sys.exit("JAX could not be started.")
    device, _, version = done.lines[-1].rpartition(" ")
    if device == "CPU" and not small:
        sys.exit("JAX has only the CPU. Install hopjax's extra cuda or tpu, or give --small.")
    print(f"{device}, JAX {version}\n\nThe main job to a win, from empty caches:", flush=True)
    is_sound = whole_runs(6 * minutes)
    for turn in range(1 if small else 3):
        for number, (job, (_, sizes)) in enumerate(JOBS.items()):
            boards, found = SMALL_BOARDS if small else sizes[turn], {}
            left = max(deadline - time.monotonic(), 0)
            if turn and left < 10:
                continue
            print(f"{job}, {boards:,} boards...", file=sys.stderr, flush=True)
            share = left if turn else 2 * left / (len(JOBS) - number + 1)  # all get a first row
            code = f"import on_accelerator as x; x.measure({job!r}, {boards}, {not turn})"
            done = python(("-c", code), share)
            for line in done.lines:
                with suppress(ValueError, TypeError):  # a library may print too
                    found |= json.loads(line)
            is_sound &= bool(turn) or (found.get("problem", "") is None and done.ending != "failed")
            rows.append((number, boards, row(job, boards, found, done.ending)))
    print("\nThousands of training steps a second, and in brackets, seconds of compiling:\n")
    print("| Job | Boards | An accelerator's shapes | A CPU's shapes | Beside the CPU |")
    print("|---" * 5 + "|", *(text for *_, text in sorted(rows)), sep="\n")
    sys.exit(not is_sound)


def row(job: str, boards: int, found: dict[str, Any], ending: str) -> str:
    speeds = (
        f"{x['rate'] / 1e3:,.0f} ({x['compiling']:.0f})" if x else ending
        for x in map(found.get, SHAPES)
    )
    verdict = (found["problem"] or "agrees") if "problem" in found else ""
    return f"| {job} | {boards:,} | {' | '.join(speeds)} | {verdict} |"


if __name__ == "__main__":
    tyro.cli(main)
