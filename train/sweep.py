"""Many seeds and rates of the DQN, trained as one program. Each member is a run of its own."""

import math
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any, Literal

import numpy as np
from flax import linen as nn

from pgx_like.errors import InputError
from pgx_like.game import Game
from train import dqn, hosts, run, run_folder
from train.dqn_config import MAX_MEMBERS, DQNConfig, Rates
from train.journal import Result

RATES = ("epsilon", "epsilon_start", *Rates._fields)
"""`epsilon` is both `epsilon_start` and `epsilon_end`."""


@dataclass(frozen=True)
class Setting:
    """Some rates, and what each seed made of them."""

    rates: dict[str, float]
    results: list[Result]

    def spread(self, name: str, policy: Literal["final", "best"] = "final") -> tuple[float, float]:
        """The mean and the standard deviation over the seeds, of `steps` or a greedy figure."""
        figures = [
            (r.final if policy == "final" else r.greedy) | {"steps": r.steps}
            for r in self.results
            if r.final and not r.failure
        ]
        if not figures:
            return math.nan, math.nan
        values = [one[name] for one in figures]
        return float(np.mean(values)), float(np.std(values, ddof=len(values) > 1))

    def to_json(self) -> dict[str, Any]:
        def spreads(policy: Literal["final", "best"], *names: str) -> dict[str, Any]:
            found = {name: self.spread(name, policy) for name in names}
            return {n: {"mean": m, "sd": sd} for n, (m, sd) in found.items() if not math.isnan(m)}

        return {
            "rates": self.rates,
            "final": spreads("final", "win_rate", "mean_return"),
            "best": spreads("best", "win_rate", "mean_return"),
            **spreads("final", "steps"),
            "runs": [result.to_json() for result in self.results],
        }


@dataclass(frozen=True)
class Summary:
    config: DQNConfig
    run_dir: Path
    settings: list[Setting]
    """Best first: by fewest failures, then final return, then fewest steps."""

    def to_json(self) -> dict[str, Any]:
        results = [result for setting in self.settings for result in setting.results]
        return {
            "run_dir": str(self.run_dir),
            "steps": sum(result.steps for result in results),
            "seconds": max(result.seconds for result in results),
            "settings": [setting.to_json() for setting in self.settings],
        }


def train(
    config: DQNConfig | None = None,
    run_dir: str | Path | None = None,
    *,
    resume: bool = False,
    on_progress: run.OnProgress | None = None,
    network: nn.Module | None = None,
    game: Game | None = None,
) -> Summary:
    """As `dqn.train`, for a config with `num_seeds` or a `sweep`."""
    config = run_folder.settle_config(DQNConfig, config, run_dir, resume, game, network)
    if not config.is_sweep:
        raise InputError("without num_seeds or a sweep, call train.dqn.train")
    grid, learner, members = grid_of(config), dqn.prepare(config, game, network, resume), {}
    for rates, seed in product(grid, range(config.seed, config.seed + config.num_seeds)):
        changes: dict[str, Any] = dict(rates)
        if "epsilon" in changes:
            changes |= dict.fromkeys(("epsilon_start", "epsilon_end"), changes.pop("epsilon"))
        alone = replace(config, num_seeds=1, sweep=(), seed=seed, **changes)
        if not resume:
            alone = alone.without_unused(learner.game, network is not None)
        members[label(rates | {"seed": seed})] = dqn.prepare(alone, game, network, resume)
    own = run_folder.name_parts(network=network, game=game)
    results = run.run_together(learner, members, run_dir, resume, on_progress, own)
    seeds = config.num_seeds
    settings = [
        Setting(rates, results[i * seeds : (i + 1) * seeds]) for i, rates in enumerate(grid)
    ]
    summary = Summary(config, results[0].run_dir.parent, sorted(settings, key=_rank))
    if hosts.is_first():
        run_folder.write_result(summary.run_dir, summary.to_json())
    return summary


def label(rates: dict[str, float]) -> str:
    return ",".join(f"{name}={value:.12g}" for name, value in rates.items())


def _rank(setting: Setting) -> tuple[float, ...]:
    failures = sum(bool(result.failure) for result in setting.results)
    return failures, -setting.spread("mean_return")[0], setting.spread("steps")[0]


def grid_of(config: DQNConfig) -> list[dict[str, float]]:
    """Every combination of the rates that `sweep` lists."""
    axes: dict[str, list[float]] = {}
    for item in config.sweep:
        name, _, values = item.partition("=")
        name = name.strip().lower().replace("-", "_")
        if name not in RATES or name in axes:
            names = ", ".join(rate.replace("_", "-") for rate in RATES)
            raise InputError(f"--sweep cannot vary {name!r}; it takes each of these once: {names}")
        try:
            axes[name] = list(dict.fromkeys(float(f"{float(x):.12g}") for x in values.split(",")))
        except ValueError:
            raise InputError(f"--sweep wants numbers, as in gamma=0.99,1, not {item!r}") from None
    if "epsilon" in axes and axes.keys() & {"epsilon_start", "epsilon_end"}:
        raise InputError("--sweep epsilon sets epsilon-start and epsilon-end; leave those out")
    if (count := config.num_seeds * math.prod(map(len, axes.values()))) > MAX_MEMBERS:
        raise InputError(f"a sweep has at most {MAX_MEMBERS:,} runs, not {count:,}")
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
