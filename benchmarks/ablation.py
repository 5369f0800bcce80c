"""Each refinement of the DQN, switched on or off alone. Seeds count from 0; tuning used 100."""

import tempfile
import time
from statistics import median
from typing import Any

import tyro

from hopjax import load
from pgx_like.solvers import peg_scoring
from train import dqn, presets

BASE = {"priority_exponent": 0.6, "return_steps": 1}
"""The rows are changes to the general preset with these."""
PLAIN_HEAD = {"afterstate": False, "tie_weights": False, "augment": True}
GENERAL: dict[str, dict[str, Any]] = {
    "the base": {},
    "no prioritised replay": {"priority_exponent": 0.0},
    "3-step returns": {"return_steps": 3},
    "curriculum": {"curriculum_steps": 200_000},
    "augmentation, not tied weights": {"tie_weights": False, "augment": True},
    "neither": {"tie_weights": False},
    "an output for each move, augmentation": PLAIN_HEAD,
    "the same with a dueling head": PLAIN_HEAD | {"dueling": True},
}
FAST: dict[str, dict[str, Any]] = {
    "the preset": {},
    "prioritised replay": {"priority_exponent": 0.6},
    "3-step returns": {"return_steps": 3},
    "augmentation": {"augment": True},
    "dueling head": {"dueling": True},
}


def steps_in(seconds: float, changes: dict[str, Any]) -> int:
    """By the pace of a short run, so that the learning rate has fallen when the time is up."""
    paces: list[float] = []
    with tempfile.TemporaryDirectory() as folder:
        dqn.train(
            presets.dqn("general", **changes, rounds_per_chunk=4, total_steps=98_304),
            folder,
            on_progress=lambda _, scalars: paces.append(scalars.get("train/steps_per_second", 0)),
        )
    return int(seconds * paces[-1])


def general(seconds: float = 60, seeds: int = 3, rows: tuple[str, ...] = tuple(GENERAL)) -> None:
    """Greedy wins from solvable positions, after so many seconds of training besides compiling."""
    for name in rows:
        steps, rates, began = steps_in(seconds, BASE | GENERAL[name]), [], time.perf_counter()
        for seed in range(seeds):
            settings = {"seed": seed, "schedule_steps": steps, "rounds_per_chunk": 4}
            with tempfile.TemporaryDirectory() as folder:
                dqn.train(presets.dqn("general", **BASE | GENERAL[name], **settings), folder)
                policy = load(folder, "latest")
            games = policy.play(peg_scoring.solvable_positions(policy.game))
            rates.append(f"{games.means()['win_rate']:.1%}")
        each = (time.perf_counter() - began) / seeds
        print(f"{name}: {' '.join(rates)} ({steps:,} steps, {each:.0f} s a run in all)", flush=True)


def fast(seeds: int = 3) -> None:
    """Moves played until the first greedy win from the opening."""
    for name, changes in FAST.items():
        results = []
        for seed in range(seeds):
            with tempfile.TemporaryDirectory() as folder:
                config = presets.dqn("fast", **changes, seed=seed, give_up_episodes=200_000)
                results.append(dqn.train(config, folder))
        steps = median(result.steps for result in results)
        print(
            f"{name}: {sum(r.won for r in results)}/{seeds} won, median {steps:,} steps", flush=True
        )


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"general": general, "fast": fast})
