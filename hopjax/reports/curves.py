"""Pictures of a run's curves, drawn from its TensorBoard events."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from pgx_like.files import write_atomically
from train.runner.events import read_scalars

RETURNS = {
    "train/moving_average_return": "training, last 1,000 episodes",
    "play/mean_return": "training",
}
ELO = "Elo with no search (a random player has 0)"
RATES = {"win": "tab:green", "draw": "tab:gray", "loss": "tab:red"}


def draw_training(run_dir: Path) -> Path:
    """The return, and any win, draw and loss rates, by episode."""
    curves = read_scalars(run_dir)
    figure = Figure(figsize=(10, 4), layout="constrained")
    has_results = "greedy/win_rate" in curves
    returns, *others = figure.subplots(1, 1 + has_results, squeeze=False)[0]

    def plot(axes: Axes, tag: str, label: str, **style: Any) -> None:
        if points := curves.get(tag):
            episodes = [curves["train/episodes"][step] for step in points]
            marker = "." if len(points) < 10 else ""
            axes.plot(episodes, list(points.values()), label=label, marker=marker, **style)

    tag = next((tag for tag in RETURNS if tag in curves), "play/mean_return")
    plot(returns, tag, RETURNS[tag])
    plot(returns, "greedy/mean_return", "greedy", linestyle=":", color="tab:blue")
    returns.set(title="Mean return", xlabel="Episodes")
    for rates in others:
        for name, colour in RATES.items():
            plot(rates, f"play/{name}_rate", name, color=colour)
            plot(rates, f"greedy/{name}_rate", "", color=colour, linestyle=":")
        rates.set(
            title="Results in training (dotted: greedy)", xlabel="Episodes", ylim=(-0.02, 1.02)
        )
        rates.yaxis.set_major_formatter(PercentFormatter(1))
    for axes in (returns, *others):
        _tidy(axes)
        if axes.lines:
            axes.legend()
    return _save(figure, run_dir / "curves.png")


def draw_strength(run_dir: Path) -> Path:
    """Of self-play: its score against each player, any mistake rate, and its Elo, by step."""
    curves = read_scalars(run_dir)
    random = {step: (1 + x) / 2 for step, x in curves.get("greedy/mean_return", {}).items()}
    ladder = {tag[7:]: points for tag, points in curves.items() if tag.startswith("ladder/")}
    panels = {"Score with no search (a draw is half)": {"random": random} | ladder}
    if mistakes := curves.get("score/mistake_rate"):
        panels["Mistakes on the test positions"] = {"no search": mistakes}
    if ratings := curves.get("score/elo"):
        panels[ELO] = {"by games against its earlier selves": ratings}
    figure = Figure(figsize=(5 * len(panels), 4), layout="constrained")
    for axes, title in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        for label, points in panels[title].items():
            axes.plot(
                list(points), list(points.values()), label=label, marker="." * (len(points) < 30)
            )
        axes.set(title=title, xlabel="Steps", ylim=(min(axes.get_ylim()[0], 0), None))
        if title != ELO:
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend()
        _tidy(axes)
    return _save(figure, run_dir / "curves.png")


def draw_sweep(folder: Path, settings: dict[str, list[Path]]) -> Path:
    """For each setting, its seeds' mean, and a band from the lowest to the highest."""
    figure = Figure(figsize=(10, 4.5), layout="constrained")
    titles = {"play/mean_return": "Mean return in training", "greedy/mean_return": "Greedy return"}
    curves = {label: [read_scalars(run) for run in runs] for label, runs in settings.items()}
    if any("score/ladder_score" in run for runs in curves.values() for run in runs):
        titles = {"train/loss": "Loss", "score/ladder_score": "Score against the ladder"}
    for axes, (tag, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        for rank, (label, runs) in enumerate(curves.items()):
            seeds = [run[tag] for run in runs if tag in run]
            if not seeds:
                continue
            (steps, values, measured), colour = side_by_side(seeds), f"C{rank}"
            marks = {"marker": ".", "markevery": measured} if len(steps) < 10 else {}
            axes.plot(steps, values.mean(axis=0), label=label, color=colour, **marks)
            axes.fill_between(steps, values.min(0), values.max(0), color=colour, alpha=0.15)
        axes.set(title=title, xlabel="Steps")
        _tidy(axes)
    if handles := axes.get_legend_handles_labels()[0][:10]:
        figure.legend(handles=handles, loc="outside lower center", ncols=2)
    return _save(figure, folder / "curves.png")


def draw_ratings(players: list[dict[str, Any]]) -> bytes:
    """Those of `train.rank`, with their intervals."""
    figure = Figure(figsize=(8, 1.2 + 0.35 * len(players)), layout="constrained")
    axes, rows = figure.subplots(), range(len(players))
    margins = [x["interval"][1] - x["elo"] for x in players]
    axes.errorbar([x["elo"] for x in players], rows, xerr=margins, fmt="o", capsize=3)
    axes.set_yticks(rows, [x["name"][-50:] for x in players], parse_math=False)
    axes.set(xlabel="Elo, with 95% intervals", ylim=(len(players) - 0.5, -0.5))
    _tidy(axes)
    return _png(figure)


def side_by_side(seeds: list[dict[int, float]]) -> tuple[list[int], np.ndarray, list[bool]]:
    """The steps at which every seed was measured or had stopped; float[seeds, steps], where one
    that has stopped keeps its last value; and whether all were measured there."""
    ends = [max(seed) for seed in seeds]
    steps = [
        step
        for step in sorted(set().union(*seeds))
        if all(step in seed or step > end for seed, end in zip(seeds, ends, strict=True))
    ]
    values = [
        [seed[min(step, end)] for step in steps] for seed, end in zip(seeds, ends, strict=True)
    ]
    return steps, np.array(values), [step <= min(ends) for step in steps]


def _tidy(axes: Axes) -> None:
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.locator_params(axis="x", nbins=5)
    axes.grid(alpha=0.3)


def _save(figure: Figure, path: Path) -> Path:
    write_atomically(path, _png(figure))
    return path


def _png(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=110)
    return file.getvalue()
