"""Each preset of the DQN, with one part changed at a time. Tuning used seeds from 100."""

import tempfile
import time
from statistics import median
from typing import Any

import tyro

from hopjax import load
from pgx_like.solvers import peg_scoring
from train import dqn, presets

Rows = dict[str, dict[str, Any]]

ADAM = {"optimizer": "adam", "learning_rate": 4e-3}
SOLITAIRE: Rows = {
    "the preset": {},
    "Adam": ADAM,
    "no cuts": {"cut_outside": ()},
    "no exploring starts": {"exploring_starts": False},
    "no value noise": {"value_noise": 0.0},
    "no tied weights": {"tie_weights": False},
}
STRATEGY: Rows = {
    "the preset": {},
    "Adam": ADAM,
    "no tied weights": {"tie_weights": False},
    "no tree backup": {"tree_backup": False},
    "no epsilon or value noise": {"epsilon_start": 0.0, "epsilon_end": 0.0, "value_noise": 0.0},
}
PUZZLES: Rows = {
    "the preset": {},
    "no episodic memory": {"memory_slots": 0},
    "no value noise": {"value_noise": 0.0},
    "an output for each move": {"afterstate": False},
}
FAST: Rows = {
    "the preset": {},
    "no imitation loss": {"imitation_weight": 0.0},
    "no Monte Carlo blend": {"return_weight": 0.0},
    "no self-imitation": {"elite_episodes": 0},
    "no value noise": {"value_noise": 0.0},
    "no centred inputs": {"centre_inputs": False},
}


def quiet(*_: Any) -> None:
    pass


def compare(preset: Any, rows: Rows, seeds: int, starts: Any, **shared: Any) -> None:
    """The last policy's greedy wins from `starts(game)`, and a run's processor time."""
    for name, changes in rows.items():
        rates, seconds = [], []
        for seed in range(seeds):
            config, began = presets.dqn(preset, seed=seed, **shared, **changes), time.process_time()
            with tempfile.TemporaryDirectory() as folder:
                dqn.train(config, folder, on_progress=quiet)
                seconds.append(time.process_time() - began)
                policy = load(folder, "latest")
            rates.append(f"{policy.play(starts(policy.game)).means()['win_rate']:.1%}")
        print(f"{name}: {' '.join(rates)} ({median(seconds):.0f} s)", flush=True)


def solitaire(steps: int = 700_000, seeds: int = 3) -> None:
    """`general`, on the positions of `evaluate --score`."""
    compare("general", SOLITAIRE, seeds, peg_scoring.solvable_positions, schedule_steps=steps)


def strategy(steps: int = 700_000, seeds: int = 3) -> None:
    """`general` in JumpIN', on the shipped puzzles, which it never trains on."""
    shared = {"game": "jumpin", "schedule_steps": steps, "rounds_per_chunk": 32}
    compare("general", STRATEGY, seeds, lambda game: game.starts, **shared)


def puzzles(steps: int = 1_500_000, seeds: int = 3) -> None:
    """The default in JumpIN', on the shipped puzzles that it trains on."""
    compare("fast", PUZZLES, seeds, lambda game: game.starts, game="jumpin", schedule_steps=steps)


def fast(steps: int = 2_000_000, seeds: int = 3) -> None:
    """The default in solitaire: moves played until the first greedy win from the opening."""
    for name, changes in FAST.items():
        found = []
        for seed in range(seeds):
            with tempfile.TemporaryDirectory() as folder:
                config = presets.dqn("fast", **changes, seed=seed, give_up_steps=steps)
                result = dqn.train(config, folder, on_progress=quiet)
            found.append(f"{result.steps:,}" if result.won else "none")
        print(f"{name}: {'; '.join(found)}", flush=True)


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict(
        {job.__name__: job for job in (solitaire, strategy, puzzles, fast)}
    )
