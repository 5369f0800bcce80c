"""This device by the number of environments: steps a second, and the time to a win."""

import tempfile
import time
from collections.abc import Callable
from statistics import median

import tyro
from random_play import hopjax_rate

from pgx_like.errors import InputError
from train import dqn, presets
from train.runner import devices
from train.runner.engine import Engine
from train.runner.learner import Learner
from train.runner.setup import build_learner

LEARNERS: dict[str, Callable[[int], Learner]] = {
    "DQN, solitaire": lambda n: build_learner(presets.dqn("fast", num_envs=n)),
    "Q-table, JumpIN'": lambda n: build_learner(
        presets.qtable("fast", num_envs=n, steps_per_round=4, rounds_per_chunk=1)
    ),
    "Q-table, Connect Four, random opponent": lambda n: build_learner(
        presets.qtable(
            "fast",
            game="connect-four",
            opponent="random",
            num_envs=n,
            steps_per_round=4,
            rounds_per_chunk=1,
        )
    ),
}


def training_rate(learner: Learner) -> float:
    """The median of three chunks with their greedy games, after one more."""
    devices.require_memory(learner.footprint(), learner.layout)
    engine, seconds = Engine(learner), []
    engine.load([learner.init()])
    for _ in range(4):
        engine.make_room()
        began = time.perf_counter()
        engine.advance([0])
        seconds.append(time.perf_counter() - began)
    return learner.config.chunk_steps / median(seconds[1:])


def to_a_win(sizes: tuple[int, ...] = (4096, 16_384, 65_536), seeds: int = 3) -> None:
    """The default run, whose seconds include compiling. On a GPU, a round's time hardly depends on
    its size until the card is full."""
    for size in sizes:
        for seed in range(seeds):
            with tempfile.TemporaryDirectory() as folder:
                config = presets.dqn("fast", num_envs=size, seed=seed)
                found = dqn.train(config, folder, on_progress=lambda *_: None)
            counts = f"{found.steps // size} steps a board, {found.updates:,} updates"
            print(f"{size:,}: won {found.won}, {counts}, {found.seconds:.1f} s", flush=True)


def rates(sizes: tuple[int, ...] = tuple(4**n for n in range(5, 11))) -> None:
    """Millions of steps a second, once compiled."""
    print(f"On the {devices.describe()}\n\n| Environments | Random play | {' | '.join(LEARNERS)} |")
    print("|---" * (len(LEARNERS) + 2) + "|")
    for size in sizes:
        cells = [f"{size:,}", f"{hopjax_rate(size)[0] / 1e6:.2f}"]
        for build in LEARNERS.values():
            try:
                cells.append(f"{training_rate(build(size)) / 1e6:.2f}")
            except InputError:
                cells.append("too large")
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"rates": rates, "to-a-win": to_a_win})
