"""The last words of a sweep: its settings in order, and their curves."""

import json
import math
import shlex

from hopjax import curves
from hopjax.showing import ONE_LINE
from pgx_like.errors import GoalError
from train import hosts, presets
from train.sweep import Setting, Summary, label


def show(summary: Summary, as_json: bool) -> None:
    names = [label(setting.rates) or "all seeds" for setting in summary.settings]
    picture = summary.run_dir / "curves.png"
    if hosts.is_first():
        runs = ([result.run_dir for result in setting.results] for setting in summary.settings)
        curves.draw_sweep(summary.run_dir, dict(zip(names, runs, strict=True)))
    if as_json:
        print(json.dumps(summary.to_json() | {"picture": str(picture)}))
    else:
        width = max(map(len, names))
        print(f"{'':<{width}}  {'Greedy wins':>13}  {'Greedy return':>15}  {'Steps':>23}")
        for name, setting in zip(names, summary.settings, strict=True):
            print(f"{name:<{width}}  {_row(setting)}")
        print(f"Means ± standard deviations; seeds: {summary.config.num_seeds}. Curves: {picture}")
        if presets.learns_one_line(summary.config):
            print(ONE_LINE)
        best = max(summary.settings[0].results, key=lambda r: r.greedy.get("mean_return", -1e30))
        print(f"Next:\n  hopjax evaluate {shlex.quote(str(best.run_dir))}")
        print(f"  tensorboard --logdir {shlex.quote(str(summary.run_dir))}")
    results = [result for setting in summary.settings for result in setting.results]
    if not any(not r.failure and summary.config.is_content(r.settled, r.won) for r in results):
        raise GoalError("no run of the sweep reached its goal")


def _row(setting: Setting) -> str:
    cells = []
    for name, form, width in (
        ("win_rate", ".0%", 13),
        ("mean_return", ".1f", 15),
        ("steps", ",.0f", 23),
    ):
        mean, sd = setting.spread(name)
        cells.append(("-" if math.isnan(mean) else f"{mean:{form}} ± {sd:{form}}").rjust(width))
    if failed := sum(bool(result.failure) for result in setting.results):
        cells.append(f"({failed} turned NaN)")
    return "  ".join(cells)
