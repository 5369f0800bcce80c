"""Each preset of the DQN, with one part changed at a time. Tuning used seeds from 100."""

import tempfile
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import tyro
from processes import hopjax

from hopjax import load
from pgx_like.registry import problems_for
from pgx_like.solvers import peg_scoring
from train import dqn, presets
from train.evaluate import evaluate
from train.scoring import players
from train.scoring.reports import starts_of
from train.search.policy import Policy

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
CONNECT_FOUR: Rows = {
    "the preset": {},
    "no dueling head": {"dueling": False},
    "no augmentation": {"augment": False},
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


def wins_from(starts: Callable[[Any], Any]) -> Callable[[Policy], float]:
    return lambda policy: policy.play(starts(policy.game)).means()["win_rate"]


def compare(
    preset: Any, rows: Rows, seeds: int, rate: Callable[[Policy], float], **shared: Any
) -> None:
    """The last policy's `rate`, and a run's processor time."""
    for name, changes in rows.items():
        rates, seconds = [], []
        for seed in range(seeds):
            config, began = presets.dqn(preset, seed=seed, **shared, **changes), time.process_time()
            with tempfile.TemporaryDirectory() as folder:
                dqn.train(config, folder, on_progress=quiet)
                seconds.append(time.process_time() - began)
                policy = load(folder, "latest")
            rates.append(f"{rate(policy):.1%}")
        print(f"{name}: {' '.join(rates)} ({median(seconds):.0f} s)", flush=True)


def solitaire(steps: int = 700_000, seeds: int = 3) -> None:
    """`general`, on the positions of `evaluate --score`."""
    rate = wins_from(peg_scoring.solvable_positions)
    compare("general", SOLITAIRE, seeds, rate, schedule_steps=steps)


def strategy(steps: int = 700_000, seeds: int = 3) -> None:
    """`general` in JumpIN', on 600 generated puzzles of 2 to 20 moves."""
    text = hopjax("generate", "--length", 2, "--max-length", 20, "--count", 600, "--seed", 5).output
    rate = wins_from(lambda game: starts_of(game, problems_for(game, text, "generate")))
    shared = {"game": "jumpin", "schedule_steps": steps, "rounds_per_chunk": 32}
    compare("general", STRATEGY, seeds, rate, **shared)


def puzzles(steps: int = 1_500_000, seeds: int = 3) -> None:
    """The default in JumpIN', on the shipped puzzles that it trains on."""
    rate = wins_from(lambda game: game.starts)
    compare("fast", PUZZLES, seeds, rate, game="jumpin", schedule_steps=steps)


def connect_four(seeds: int = 3) -> None:
    """The default in Connect Four: the share of 2,000 games that it loses to `perfect`. It
    trains against `mcts:40`, and loses too few to that to tell its parts apart."""

    def losses(policy: Policy) -> float:
        perfect = players.built_in("perfect", policy.game.rules)
        return evaluate(policy, opponent=perfect)["loss_rate"]

    compare("fast", CONNECT_FOUR, seeds, losses, game="connect-four")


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
    jobs = solitaire, strategy, puzzles, connect_four, fast
    tyro.extras.subcommand_cli_from_dict({job.__name__.replace("_", "-"): job for job in jobs})
