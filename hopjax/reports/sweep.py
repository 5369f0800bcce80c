"""The last words of a sweep: its settings in order, and their curves."""

import json
import math

from hopjax.games import game_flag
from hopjax.reports.advice import advise
from hopjax.reports.training import is_content
from hopjax.terminal.formatting import ONE_LINE, aligned, out_of
from pgx_like.errors import GoalError
from pgx_like.game import Game
from pgx_like.shell import quote
from train.configs import recipes
from train.configs.base import GAME_OPTIONS
from train.configs.grid import label
from train.runner import hosts
from train.sweep import TABLE, Setting, Summary

HEADINGS = "", "Final return", "Final wins", "Best return", "Best wins", "Steps", ""
OF_THE_TASK = *GAME_OPTIONS, "opponent", "seat", "payoffs"
STRENGTH = "", "Mistakes", "Ladder score", "Wins against random"


def show(summary: Summary, rules: Game, as_json: bool) -> None:
    from hopjax.reports import curves  # here, as Matplotlib is slow to import

    names = [label(setting.rates) or "all seeds" for setting in summary.settings]
    results = [result for setting in summary.settings for result in setting.results]
    picture, table = summary.run_dir / "curves.png", summary.run_dir / TABLE
    if hosts.is_first():
        runs = ([result.run_dir for result in setting.results] for setting in summary.settings)
        curves.draw_sweep(summary.run_dir, dict(zip(names, runs, strict=True)))
    if as_json:
        print(json.dumps(summary.to_json() | {"picture": str(picture), "table": str(table)}))
    else:
        is_self_play = summary.config.is_self_play and rules.num_players == 2
        headings, row = (STRENGTH, _strength_row) if is_self_play else (HEADINGS, _row)
        print(*aligned([headings, *map(row, names, summary.settings)]), sep="\n")
        print(
            "Greedy play by each run's final policy, by which they are ranked"
            f"{', and by its best' * (not is_self_play)}.\n"
            f"Means ± standard deviations; seeds: {summary.config.num_seeds}.\n"
            f"A row for each run: {table}\nCurves: {picture}"
        )
        best = max(summary.settings[0].results, key=lambda r: r.final.get("mean_return", -math.inf))
        if best.won and recipes.learns_one_line(summary.config):
            print(ONE_LINE)
        is_same_task = summary.settings[0].rates.keys().isdisjoint(OF_THE_TASK)
        if best.greedy and is_same_task and hosts.is_first():
            for line in advise(best, summary.config, rules).lines:
                print(line)
        run = quote(best.run_dir) + game_flag(summary.config.game)
        print(f"Next:\n  hopjax evaluate {run} --checkpoint latest")
        print(f"  tensorboard --logdir {quote(summary.run_dir)}")
    if not any(not r.failure and is_content(summary.config, r) for r in results):
        raise GoalError("no run of the sweep reached its goal")


def _cell(spread: tuple[float, float], form: str) -> str:
    return "-" if math.isnan(spread[0]) else "{:{form}} ± {:{form}}".format(*spread, form=form)


def _strength_row(name: str, setting: Setting) -> tuple[str, ...]:
    return name, *(
        _cell(setting.spread(x), ".1%") for x in ("mistake_rate", "ladder_score", "win_rate")
    )


def _row(name: str, setting: Setting) -> tuple[str, ...]:
    def wins(metrics: list[dict[str, float]]) -> str:
        metrics = [one for one in metrics if "win_rate" in one]
        games = sum(one["games"] for one in metrics)
        won = sum(one["games"] * one["win_rate"] for one in metrics)
        return out_of(won / games, games) if games else "-"

    sound = [result for result in setting.results if not result.failure]
    failed = len(setting.results) - len(sound)
    return (
        name,
        _cell(setting.spread("mean_return", "final"), ",.2f"),
        wins([result.final for result in sound]),
        _cell(setting.spread("mean_return", "best"), ",.2f"),
        wins([result.greedy for result in sound]),
        _cell(setting.spread("steps"), ",.0f"),
        f"({failed} turned NaN)" * bool(failed),
    )
