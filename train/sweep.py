"""Many seeds and settings of one learner. Each member is a run of its own.

Those that differ only in traced settings train at once, as one program. The others take turns.
"""

import math
import re
import time
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any, Literal

import numpy as np

from pgx_like.errors import InputError
from pgx_like.files import to_csv, write_atomically
from pgx_like.game import Game
from train.configs import grid
from train.configs.base import RunConfig
from train.runner import hosts, pacing, run, run_folder, setup
from train.runner.loop import OnProgress
from train.runner.result import Result

TABLE = "results.csv"


@dataclass(frozen=True)
class Setting:
    """One value for each swept setting, and what each seed made of them."""

    rates: dict[str, Any]
    results: list[Result]

    def spread(self, name: str, policy: Literal["final", "best"] = "final") -> tuple[float, float]:
        """The mean and the standard deviation over the seeds, of `steps` or a greedy metric."""
        metrics = [
            (r.final if policy == "final" else r.greedy) | {"steps": r.steps}
            for r in self.results
            if r.final and not r.failure
        ]
        if not (values := [one[name] for one in metrics if name in one]):
            return math.nan, math.nan
        return float(np.mean(values)), float(np.std(values, ddof=len(values) > 1))

    def to_json(self) -> dict[str, Any]:
        def spreads(policy: Literal["final", "best"], *names: str) -> dict[str, Any]:
            found = {name: self.spread(name, policy) for name in names}
            return {n: {"mean": m, "sd": sd} for n, (m, sd) in found.items() if not math.isnan(m)}

        return {
            "rates": self.rates,
            "final": spreads("final", "win_rate", "mean_return", "ladder_score", "mistake_rate"),
            "best": spreads("best", "win_rate", "mean_return"),
            **spreads("final", "steps"),
            "runs": [result.to_json() for result in self.results],
        }


@dataclass(frozen=True)
class Summary:
    config: RunConfig
    run_dir: Path
    settings: list[Setting]
    """Best first: by fewest failures, then final return, then fewest steps."""
    seconds: float = 0.0

    def to_json(self) -> dict[str, Any]:
        results = [result for setting in self.settings for result in setting.results]
        return {
            "run_dir": str(self.run_dir),
            "steps": sum(result.steps for result in results),
            "seconds": self.seconds,
            "settings": [setting.to_json() for setting in self.settings],
        }


def train(
    config: RunConfig | None = None,
    run_dir: str | Path | None = None,
    *,
    resume: bool = False,
    on_progress: OnProgress | None = None,
    network: Any = None,
    game: Game | None = None,
    since: float | None = None,
) -> Summary:
    """As `dqn.train` or `qtable.train`, for a config with `num_seeds` or a `sweep`."""
    since = since or time.perf_counter()
    resumed = setup.resumed_folder(run_dir) if resume else None
    if config or resume:
        config = setup.settle(config and type(config), config, resumed, game, network)
    if config is None or not config.is_sweep:
        raise InputError("without `num_seeds` or a `sweep`, call the learner's own train")
    combinations = grid.combinations(config)
    members: dict[str, tuple[int, run.Member]] = {}  # by name, with its combination's number
    for (i, values), seed in product(enumerate(combinations), _seeds(config)):
        varied = values | {"seed": values.get("seed", seed)}
        name = re.sub(r"[^\w.,=+-]+", "_", grid.label(varied))[-200:]
        name += f",{i}" * (name.lower() in map(str.lower, members))
        folder = resumed and resumed / name
        alone = _alone(config, varied, folder, game, network)
        members[name] = (
            i,
            run.Member(name, setup.build_learner(alone, game, network, folder), varied),
        )

    groups = _groups([member for _, member in members.values()])
    grouped = run.train_all(config, groups, run_dir, resume, on_progress, network, game, since)
    results = {result.run_dir.name: result for group in grouped for result in group}
    settings = [Setting(values, []) for values in combinations]
    for name, (i, _) in members.items():
        settings[i].results.append(results[name])
    seconds = sum(max(result.seconds for result in group) for group in grouped)
    summary = Summary(config, grouped[0][0].run_dir.parent, sorted(settings, key=_rank), seconds)
    if hosts.is_first():
        run_folder.write_result(summary.run_dir, summary.to_json())
        rows = [_row(member, results[name]) for name, (_, member) in members.items()]
        write_atomically(summary.run_dir / TABLE, to_csv(rows).encode())
    return summary


def _seeds(config: RunConfig) -> range:
    return range(config.seed, config.seed + config.num_seeds)


def _alone(
    config: RunConfig, varied: dict[str, Any], resumed: Path | None, game: Game | None, network: Any
) -> RunConfig:
    """A member's config. One that has begun keeps its own, with the sweep's new budget."""
    changes: dict[str, Any] = {"num_seeds": 1, "sweep": ()}
    changes |= grid.as_settings(config, varied)
    if resumed is not None and (resumed / run_folder.CONFIG).exists():
        free = {*setup.FREE_ON_RESUME, "total_steps", "episodes"} & config.settings().keys()
        was = run_folder.open_config(resumed, game, network)
        free -= changes.keys() | (pacing.fitted_in(was) - config.chosen().keys())
        now = {name: x for name in free if (x := getattr(config, name)) is not None}
        return replace(was, **now, game=config.game if game else was.game)
    if game is not None and "game" in changes:
        raise InputError("`sweep` cannot vary the game where it is your own")
    if (
        resumed is not None
    ):  # it was killed as it began, and config.json does not say who chose what
        raise InputError(
            f"{resumed} has no {run_folder.CONFIG}; start the sweep again, in a new folder"
        )
    if config.minutes:
        share = max(config.minutes / config.num_seeds / len(grid.combinations(config)), 1e-3)
        config = config.merged(*config.layers(), (config.sources["minutes"], {"minutes": share}))
    # What is measured is the same whatever the rates, or it would confound their comparison.
    rates = {name: changes.pop(name) for name in config.traced if name in changes}
    alone = setup.completed(setup.with_defaults(_choosing(config, changes), game), game, network)
    return setup.completed(_choosing(alone, rates), game, network)


def _choosing(config: RunConfig, changes: dict[str, Any]) -> RunConfig:
    return config.merged(*config.layers(), ("user", changes))


def _groups(members: list[run.Member]) -> list[list[run.Member]]:
    groups: dict[str, list[run.Member]] = {}
    for member in members:
        groups.setdefault(repr(setup.program_of(member.learner.config)), []).append(member)
    if members[0].learner.can_stack:
        return list(groups.values())
    return [[member] for group in groups.values() for member in group]


def _rank(setting: Setting) -> tuple[float, ...]:
    failures = sum(bool(result.failure) for result in setting.results)
    # Self-play soon wins every greedy game, so its strength comes first.
    strength = np.nan_to_num(
        [setting.spread("mistake_rate")[0], -setting.spread("ladder_score")[0]]
    )
    return failures, *strength, -setting.spread("mean_return")[0], setting.spread("steps")[0]


def _row(member: run.Member, result: Result) -> dict[str, Any]:
    """What was varied, the results, and then every other setting."""
    settings = member.varied | member.learner.config.settings()
    spelled = {name: "" if x is None else grid.spell(x) for name, x in settings.items()}
    row = {"run": member.name, "seed": settings["seed"]} | {n: spelled[n] for n in member.varied}
    row |= {f"final_{name}": value for name, value in result.final.items()}
    row |= {f"best_{name}": value for name, value in result.greedy.items()}
    row |= {"steps": result.steps, "episodes_played": result.episodes, "seconds": result.seconds}
    return row | {"failure": result.failure} | spelled
