"""How many kernels each default run launches on a GPU, and how often the host waits for it.

These are counts, not times, and no GPU is needed: XLA compiles for a description of the card. It
needs `pip install jax-cuda12-plugin jax-cuda12-pjrt nvidia-cuda-nvcc-cu12`, at your JAX's version.

A loop of unknown length makes the host wait each time that it asks whether to go on. Those loops'
turns, and the length of a run that has no schedule, are counted by training on the CPU.
"""

import json
import math
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any, Literal

import jax
import numpy as np
import tyro
from default_runs import learner_for
from inputs import GAMES
from jax import lax
from jax.experimental import topologies

from train.runner.engine import Engine
from train.runner.learner import Learner
from train.runner.tracker import Tracker

RUNS: dict[str, Callable[[], Learner]] = {
    "dqn": partial(learner_for, "solitaire", "dqn"),
    "dqn general": partial(learner_for, "solitaire"),
    "dqn jumpin": partial(learner_for, "jumpin", "dqn"),
    "dqn connect-four": partial(learner_for, "connect-four", "dqn"),
    "qtable jumpin": partial(learner_for, "jumpin"),
    "qtable connect-four": partial(learner_for, "connect-four", "qtable"),
    "selfplay 6x7": partial(learner_for, "connect-four", rows=6, columns=7),
    "selfplay hex": partial(learner_for, GAMES["hex"]),
    "selfplay dots": partial(learner_for, GAMES["dots"]),
    "cube": partial(learner_for, GAMES["cube"]),
    "2048": partial(learner_for, GAMES["2048"]),
    "pig": partial(learner_for, GAMES["pig"]),
    "backgammon": partial(learner_for, "pgx:backgammon"),
}
FREE = {"parameter", "constant", "tuple", "get-tuple-element", "bitcast", "after-all"}
"""Instructions that launch nothing. Any other counts as one kernel, a copy too."""
INSTRUCTION = re.compile(r"^ +(?:ROOT )?%\S+ = .*? ([a-z][a-z-]*)\(.*$", re.MULTILINE)
WHILE_LOOP, FORI_LOOP = lax.while_loop, lax.fori_loop


class Loops:
    """It stands in for JAX's loops, names each in the program, and may count their turns."""

    def __init__(self) -> None:
        self.is_counting, self.entries, self.turns = False, Counter[str](), Counter[str]()
        lax.while_loop, lax.fori_loop = self.while_loop, self.fori_loop

    def while_loop(self, goes_on: Any, step: Any, first: Any, name: str = "") -> Any:
        name = name or _name(goes_on)
        with jax.named_scope(name):
            turns, last = WHILE_LOOP(
                lambda x: goes_on(x[1]), lambda x: (x[0] + 1, step(x[1])), (np.int32(0), first)
            )
        if self.is_counting:
            jax.debug.callback(lambda turns: self._count(name, int(turns)), turns)
        return last

    def fori_loop(self, low: Any, high: Any, step: Any, first: Any, **how: Any) -> Any:
        if not isinstance(high, jax.core.Tracer):
            return FORI_LOOP(low, high, step, first, **how)
        each = lambda x: x[0] < high, lambda x: (x[0] + 1, step(*x))
        return self.while_loop(*each, (low, first), _name(step))[1]

    @contextmanager
    def counting(self) -> Iterator[None]:
        self.is_counting = True
        jax.clear_caches()
        yield
        jax.effects_barrier()
        self.is_counting = False
        jax.clear_caches()

    def mean_turns(self, instruction: str) -> float:
        name = re.findall(r"loop_\w+", instruction)[-1]
        return self.turns[name] / self.entries[name]

    def _count(self, name: str, turns: int) -> None:
        self.entries[name] += 1
        self.turns[name] += turns


def _name(function: Any) -> str:
    code = function.__code__
    return f"loop_{Path(code.co_filename).stem}_{code.co_firstlineno}"


def count(program: str, mean_turns: Callable[[str], float]) -> np.ndarray:
    """[kernels, host waits] in one call of a compiled program."""
    bodies = dict(re.findall(r"^(ENTRY|%\S+) .*?\{\n(.*?)^\}", program, re.MULTILINE | re.DOTALL))

    @cache
    def of(computation: str) -> np.ndarray:
        total = np.zeros(2)
        for found in INSTRUCTION.finditer(bodies[computation]):
            line, kind = found[0], found[1]
            called = dict(re.findall(r"\b(body|condition|to_apply|calls)=(%[^\s,]+)", line))
            if kind == "while" and (known := re.search(r'known_trip_count":\{"n":"(\d+)', line)):
                total += int(known[1]) * of(called["body"])
            elif kind == "while":
                turns, asking = mean_turns(line), of(called["condition"]) + np.array([0, 1])
                total += turns * of(called["body"]) + (turns + 1) * asking
            elif kind == "call":
                total += of(called["to_apply"])
            elif kind == "conditional":
                raise ValueError(f"this count does not follow branches: {line[:200]}")
            elif kind not in FREE and not kind.endswith("-done"):
                total[0] += 1
        return total

    return of("ENTRY")


def compiled(learner: Learner, gpu: str) -> list[str]:
    """A chunk, and the greedy games that follow it."""
    card = (Path(__file__).parent / f"gpus/{gpu}.txtpb").read_text()
    device = topologies.get_topology_desc("t", "cuda", target_config=card, topology="1x1x1")
    there = jax.sharding.make_single_device_sharding(device.devices[0])
    state, seed = jax.tree.map(
        lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=there),
        (learner.init(), np.uint32(0)),
    )
    chunk = jax.jit(learner.chunk, donate_argnums=0).lower(state)
    games = jax.jit(learner.evaluate, static_argnums=2)
    games = games.lower(learner.params(state), seed, learner.eval_games)
    return [program.compile().as_text() for program in (chunk, games)]


def train_on_cpu(learner: Learner) -> float:
    """The run's chunks. Where its length is set, they are estimated from the first."""
    config = learner.config
    engine, tracker = Engine(learner), Tracker(learner)
    engine.load([tracker.take_state()])
    while not tracker.finished and (learner.task.stops_at_goal or not tracker.result.steps):
        engine.make_room()
        tracker.record(*engine.advance([tracker.result.steps])[0], lambda: engine.params_of(0), 1)
    result = tracker.result
    if tracker.finished:
        return result.steps // config.chunk_steps
    return math.ceil((config.give_up_episodes or 0) / max(result.episodes, 1))


def measure(run: str, gpus: tuple[str, ...], loops: Loops) -> list[dict[str, Any]]:
    learner = RUNS[run]()
    config, lines = learner.config, []
    loops.entries.clear()
    loops.turns.clear()
    trained = cache(loops.counting()(lambda: train_on_cpu(learner)))

    def mean_turns(instruction: str) -> float:
        trained()
        return loops.mean_turns(instruction)

    def mean_turns_of_games(instruction: str) -> float:
        """If nothing else needs training, an untrained agent's, whose games are the longest."""
        if not steps:
            trained()
        if not loops.entries:
            with loops.counting():
                games = jax.jit(learner.evaluate, static_argnums=2)
                games(learner.params(learner.init()), np.uint32(0), learner.eval_games)
        return loops.mean_turns(instruction)

    steps = getattr(config, "schedule_steps", None)
    for gpu in gpus:
        chunk, games = map(count, compiled(learner, gpu), (mean_turns, mean_turns_of_games))
        chunks = math.ceil(steps / config.chunk_steps) if steps else trained()
        kernels, waits = (chunks * (chunk + games + [0, 1])).round().astype(int).tolist()
        line = {"run": run, "gpu": gpu, "kernels": kernels, "host_waits": waits, "chunks": chunks}
        lines.append(line | {"host_waits_in_chunks": round(chunks * chunk[1])})
    return lines


def main(
    runs: tuple[str, ...] = tuple(RUNS),
    gpus: tuple[str, ...] = ("h100", "t4"),
    shapes: Literal["accelerator", "cpu"] = "accelerator",
    as_json: Annotated[bool, tyro.conf.arg(name="json")] = False,
) -> None:
    """With `--shapes cpu`, it counts what the programs that suit a CPU would cost on a GPU."""
    os.environ["HOPJAX_SHAPES"] = shapes
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", 1)  # as there is one card
    loops = Loops()
    for line in (line for run in runs for line in measure(run, gpus, loops)):
        text = "{run}, {gpu}: {kernels:,} kernels, {host_waits:,} host waits, {chunks} chunks"
        print(json.dumps(line) if as_json else text.format(**line), flush=True)


if __name__ == "__main__":
    tyro.cli(main)
