"""The study's figures."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from hopjax.study.learning import SWEEP_VALUES
from hopjax.study.measures import SIGNIFICANT, Rows, Study, power_law

RATES = {"alpha": "α", "gamma": "γ", "epsilon": "ε"}
OPTIMUM = "Optimal length (moves)"


def draw(study: Study) -> Iterator[tuple[str, Figure]]:
    for painter in (random_play, move_orders, sweeps, kendall_tau, top_moves, fox_share, distilled):
        figure = Figure(figsize=(7, 4.5), layout="constrained")
        painter(figure, study)
        yield painter.__name__, figure


def random_play(figure: Figure, study: Study) -> None:
    axes, x = figure.subplots(), _column(study.puzzles, "optimal")
    span = np.array([x.min(), x.max()])
    for column, label in ("random_play", "may undo"), ("random_play_no_undo", "never undoes"):
        a, b = power_law(study.puzzles, column)
        (dots,) = axes.loglog(x, _column(study.puzzles, column), "o", ms=4)
        axes.loglog(span, a * span**b, color=dots.get_color(), label=f"{label}: {a:.2f} x^{b:.2f}")
    axes.loglog(span, 0.3 * span**2.9, "k:", label="published: 0.3 x^2.9")
    axes.set(title="Random play", xlabel=OPTIMUM, ylabel="Mean moves to win")
    axes.legend()


def move_orders(figure: Figure, study: Study) -> None:
    axes, x = figure.subplots(), _column(study.puzzles, "optimal")
    for order, marker in zip(_column(study.orders, "order"), "ov+xs*", strict=False):
        axes.loglog(
            x, _column(study.puzzles, f"depth_first_{order}"), marker, ms=4, alpha=0.8, label=order
        )
    axes.loglog(np.sort(x), np.sort(x), "k:", label="optimal")
    axes.set(title="Depth-first search by move order", xlabel=OPTIMUM, ylabel="Solution length")
    axes.legend()


def sweeps(figure: Figure, study: Study) -> None:
    figure.set_size_inches(12, 4)
    panels = figure.subplots(1, len(RATES), sharey=True)
    for axes, (rate, letter) in zip(panels, RATES.items(), strict=True):
        for value in SWEEP_VALUES:
            rows = [row for row in study.sweeps if (row["rate"], row["value"]) == (rate, value)]
            x, y = _column(rows, "iteration"), _column(rows, "mean_greedy_length")
            axes.semilogx(x, y, marker=".", markevery=[-1], label=f"{letter} = {value}")
        axes.axhline(_column(study.puzzles, "optimal").mean(), c="k", ls=":", label="optimal")
        axes.set(xlabel="Training iteration")
        axes.legend()
    panels[0].set(ylabel="Mean greedy length (unsolved: the time limit)")
    figure.suptitle("One rate varied, with equally many moves for each curve")


def kendall_tau(figure: Figure, study: Study) -> None:
    figure.set_size_inches(13, 3.5)
    panels = figure.subplots(1, len(study.orders), sharey=True)
    for axes, order in zip(panels, _column(study.orders, "order"), strict=True):
        rows = [row for row in study.kendall if row["order"] == order]
        axes.bar(_column(rows, "tau"), _column(rows, "states"), 0.09, label="all")
        axes.bar(
            _column(rows, "tau"), _column(rows, "significant"), 0.09, label=f"p < {SIGNIFICANT}"
        )
        axes.set(title=order, xlabel="Kendall τ with the Q-values")
    panels[0].set(ylabel="States")
    panels[-1].legend()


def top_moves(figure: Figure, study: Study) -> None:
    axes = figure.subplots()
    bars = axes.bar(_column(study.orders, "order"), 100 * _column(study.orders, "top_move_match"))
    axes.bar_label(bars, fmt="%.0f%%")
    axes.set(title="The order's top move is the table's", ylabel="% of moves in optimal games")


def fox_share(figure: Figure, study: Study) -> None:
    axes, x = figure.subplots(), _column(study.puzzles, "fox_piece_share")
    axes.plot(x, _column(study.puzzles, "fox_move_share"), "o", alpha=0.5, label="a puzzle")
    axes.plot([0, 1], [0, 1], "k:", label="equal shares")
    axes.set(title="How often the table moves a fox", xlabel="Share of foxes among movable pieces")
    axes.set(ylabel="Share of states whose best move is a fox's")
    axes.legend()


def distilled(figure: Figure, study: Study) -> None:
    axes, x = figure.subplots(), _column(study.puzzles, "optimal")
    moves, wins = (_column(study.puzzles, f"distilled_{name}") for name in ("moves", "wins"))
    axes.loglog(x[wins], moves[wins], "o", label=f"won ({wins.sum()})")
    axes.loglog(x[~wins], moves[~wins], "x", label=f"stuck ({(~wins).sum()})")
    axes.loglog(np.sort(x), np.sort(x), "k:", label="optimal")
    axes.set(title="The distilled strategy, played", xlabel=OPTIMUM, ylabel="Moves played")
    axes.legend()


def _column(rows: Rows, name: str) -> Any:
    return np.array([row[name] for row in rows])
