"""The study's report and CSV files."""

import re
from typing import Any

from hopjax.study.figures import RATES
from hopjax.study.measures import Budget, Study, power_law


def summarise(study: Study) -> dict[str, Any]:
    puzzles = study.puzzles

    def total(column: str) -> int:
        return sum(row[column] for row in puzzles)

    foxy = [row for row in puzzles if row["fox_piece_share"] and row["learnt_states"]]
    return {
        "puzzles": len(puzzles),
        "shortest": min(row["optimal"] for row in puzzles),
        "longest": max(row["optimal"] for row in puzzles),
        **{name: total(name) for name in ("reachable_states", "learnt_states", "learnt_actions")},
        **{name: total(name) for name in ("random_games_cut", "distilled_wins")},
        "greedy_solved": sum(row["greedy"] is not None for row in puzzles),
        "greedy_optimal": sum(row["greedy"] == row["optimal"] for row in puzzles),
        "distilled_optimal": sum(
            row["distilled_wins"] and row["distilled_moves"] == row["optimal"] for row in puzzles
        ),
        **{
            name: sum(r[name] for r in foxy) / max(len(foxy), 1)
            for name in ("fox_piece_share", "fox_move_share")
        },
    }


def to_markdown(study: Study, budget: Budget, seed: int) -> str:
    facts = summarise(study)
    fits = [
        "{:.2f} x^{:.2f}".format(*power_law(study.puzzles, c))
        for c in ("random_play", "random_play_no_undo")
    ]
    order_row = (
        "| {order} | {depth_first_over_optimal:.2f} | {mean_tau:+.2f} | {positive_tau_share:.0%} | "
        "{negative_tau_share:.0%} | {mean_tau_with_exact_values:+.2f} | {top_move_match:.0%} |"
    )
    orders = "\n".join(order_row.format(**row) for row in study.orders)
    sweep_row = (
        "| {} = {value} | {iteration:,.0f} | {solved} | {optimal} | {mean_greedy_length:.1f} |"
    )
    ends = {(row["rate"], row["value"]): row for row in study.sweeps}.values()
    sweeps = "\n".join(sweep_row.format(RATES[row["rate"]], **row) for row in ends)
    text = f"""\
# The JumpIN' study

{facts["puzzles"]} puzzles of {facts["shortest"]} to {facts["longest"]} moves, with \
{facts["reachable_states"]:,} reachable states. Seed {seed}.

## Random play

The mean of {budget.random_games} games grows with the optimum x as {fits[0]}, or as {fits[1]} when
the last move is never undone. Games cut short at the limit: {facts["random_games_cut"]}.

![](random_play.png)

## Q-learning

After {study.iterations:,.0f} iterations the table has values for
{facts["learnt_states"]:,} states and {facts["learnt_actions"]:,} actions.
Greedy play solves {facts["greedy_solved"]} puzzles, {facts["greedy_optimal"]} of them optimally.

With one rate varied, after {study.sweeps[-1]["moves"]:,} moves:

| Rate | Iterations | Solved | Optimal | Mean greedy length |
|---|---|---|---|---|
{sweeps}

![](sweeps.png)

## Move orders

| Order | Depth-first ÷ optimum | Mean τ | τ > 0 | τ < 0 | Mean τ, exact values | Top move matches |
|---|---|---|---|---|---|---|
{orders}

![](move_orders.png)
![](kendall_tau.png)
![](top_moves.png)

## Foxes

In the puzzles that have them, foxes are {facts["fox_piece_share"]:.0%} of the movable pieces,
and the table's best move is a fox's in {facts["fox_move_share"]:.0%} of states.

![](fox_share.png)

## The distilled strategy

Played with no going back, it solves {facts["distilled_wins"]} puzzles, \
{facts["distilled_optimal"]} of them optimally.

![](distilled.png)

## Method

- Random play is fitted by least squares on logarithms.
- An iteration is as many episodes as there are puzzles. Only values above 0 are counted.
- Depth-first ratios are geometric means. τ is τ-b over a state's legal moves, with an asymptotic p.
- Top moves are compared along the greedy games that are optimal, with an order's ties at random.
- The distilled strategy takes the bunny move that fills most burrows, and a fox move only when no
  bunny move leads anywhere new. It stops rather than repeat a position.
"""
    return re.sub(r"\+?\bnan\b( x\^nan|%)?", "n/a", text)  # too few puzzles or states to say
