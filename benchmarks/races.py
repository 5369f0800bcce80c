"""hopjax beside other libraries on the same work, as whole processes. Tuning used seed 100.

For one core each, start it under `taskset`.
"""

import json
import tempfile
from statistics import mean, median
from typing import Any

import tyro
from peers import MASKABLE_PPO, REJAX
from processes import HERE, hopjax, python

BREAKOUT = (
    "--game pgx:minatar-breakout --rounds-per-chunk 32 --hidden-sizes 64 64 --td-lambda 0.8 "
    "--learning-rate 1.5e-3 --value-unit 16 --output-gain 0.01 --epsilon-decay 0.9"
)
"""Chosen in about 60 trials of 20 to 80 s, with seeds 100 to 102."""


def peer(library: str, settings: str, seed: int, seconds: float) -> dict[str, Any]:
    flags = "--settings", settings, "--seed", seed, "--seconds", seconds
    done = python(HERE / "peers.py", library, *flags)
    return json.loads(done.output) | {"seconds": round(done.seconds, 1)}


def trials(seconds: float = 45) -> None:
    """Each peer's settings, to choose among."""
    for library, table in ("maskable-ppo", MASKABLE_PPO), ("rejax", REJAX):
        for settings in table:
            print(f"{library}, {settings}: {peer(library, settings, 100, seconds)}", flush=True)


def solitaire(
    settings: str = "256 boards, more entropy", seeds: int = 5, limit: float = 120
) -> None:
    """To a greedy win from the opening. A run that reaches the limit counts as that long."""
    theirs, ours = [], []
    for seed in range(seeds):
        found, done = (
            peer("maskable-ppo", settings, seed, limit),
            hopjax("train-dqn", "--seed", seed),
        )
        theirs.append(found["seconds"])
        ours.append(done.seconds if done.exit_code == 0 else limit)
        print(f"Seed {seed}: MaskablePPO {found}; hopjax {ours[-1]:.1f} s", flush=True)
    print(f"By the medians, hopjax is {median(theirs) / median(ours):.1f} times as soon")


def breakout(
    steps: int = 9_000_000,
    settings: str = "pqn, 2e-3",
    seeds: tuple[int, ...] = (0, 1, 2, 3, 4),
    limit: float = 180,
) -> None:
    """The mean return of Rejax's last policy after `limit` seconds, and of ours after `steps`."""
    theirs, ours = [], []
    for seed in seeds:
        found = peer("rejax", settings, seed, limit)
        with tempfile.TemporaryDirectory() as run:
            flags = *BREAKOUT.split(), "--schedule-steps", steps, "--seed", seed, "--run-dir", run
            done = hopjax("train-dqn", *flags)
            report = hopjax("evaluate", run, "--checkpoint", "latest", "--json")
        theirs.append(found["mean_return"])
        ours.append(json.loads(report.output)["mean_return"])
        print(f"Seed {seed}: Rejax {found}; hopjax {ours[-1]:.1f} in {done}", flush=True)
    print(f"Mean returns: Rejax {mean(theirs):.1f}, hopjax {mean(ours):.1f}")


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict(
        {job.__name__: job for job in (trials, solitaire, breakout)}
    )
