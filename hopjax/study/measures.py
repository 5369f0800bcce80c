"""Every analysis of the study, as tables: lists of rows that become the CSV files."""

from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np

from hopjax.study import walks
from hopjax.study.kendall import kendall_tau
from hopjax.study.learning import Trainer
from pgx_like import status
from pgx_like.jumpin import JumpIn, Puzzle
from pgx_like.solvers import jumpin_search
from pgx_like.solvers.jumpin_search import Graph, graph
from pgx_like.solvers.levels import Limits
from pgx_like.solvers.move_orders import ORDERS, Order, Scores, depth_first, preferences
from train.refinements.episodic import LOG_ZERO
from train.search.policy import Policy

type Rows = list[dict[str, Any]]
type Orders = dict[str, Order | Scores]

TAU_EDGES = np.linspace(-1.05, 1.05, 22)
SIGNIFICANT = 0.1


class Budget(NamedTuple):
    iterations: int
    sweep_steps: int
    random_games: int


class Study(NamedTuple):
    puzzles: Rows
    orders: Rows
    kendall: Rows
    sweeps: Rows
    iterations: float


class Learnt(NamedTuple):
    """What the table holds about one puzzle, beside the truth."""

    graph: Graph
    distances: np.ndarray  # float[states], the fewest moves that win
    values: np.ndarray  # float[states, num_actions], NaN where illegal
    line: list[int]  # the states that greedy play moves from; none if it does not win

    @property
    def known(self) -> Any:
        """bool[states]: some move has a value above 0."""
        return (self.values > LOG_ZERO).any(axis=1)

    @property
    def optimum(self) -> int:
        return int(self.distances[self.graph.start])


def measure(game: JumpIn, budget: Budget, seed: int, agent: Scores | None = None) -> Study:
    compared: Orders = {name: name for name in ORDERS}
    compared |= {"agent": agent} if agent else {}
    graphs = [graph(game, start, Limits()) for start in game.starts]
    distances = [jumpin_search.distances(whole) for whole in graphs]
    optima = np.array([far[whole.start] for far, whole in zip(distances, graphs, strict=True)], int)
    status.tell("Playing at random")
    undoing = walks.random_lengths(graphs, budget.random_games, True, seed)
    onward = walks.random_lengths(graphs, budget.random_games, False, seed)
    trainer = Trainer(game, seed)
    policy, iterations = trainer.train(budget.iterations)
    lines = policy.play(game.starts).lines()
    learnt = [_learnt(policy, *parts) for parts in zip(graphs, distances, lines, strict=True)]

    puzzles = [
        _puzzle_row(game, compared, *parts, seed)
        for parts in zip(game.puzzles, learnt, undoing, onward, strict=True)
    ]
    orders: Rows = []
    kendall: Rows = []
    for name, order in compared.items():
        status.tell(f"Ranking moves: {name}")
        ratios = [row[f"depth_first_{name}"] / row["optimal"] for row in puzzles]
        summary, histogram = _order_rows(game, name, order, learnt, seed)
        orders.append(summary | {"depth_first_over_optimal": geometric_mean(ratios)})
        kendall += histogram
    return Study(puzzles, orders, kendall, trainer.sweep(budget.sweep_steps, optima), iterations)


def _puzzle_row(
    game: JumpIn,
    orders: Orders,
    puzzle: Puzzle,
    learnt: Learnt,
    undoing: np.ndarray,
    onward: np.ndarray,
    seed: int,
) -> dict[str, Any]:
    whole = learnt.graph
    best = np.nanargmax(learnt.values[learnt.known], axis=1)
    wins, moves = walks.distilled_play(game, whole)
    lines = {name: depth_first(game, whole, x, seed) for name, x in orders.items()}
    return {
        "name": puzzle.name,
        "optimal": learnt.optimum,
        "reachable_states": len(whole.won),
        "random_play": undoing.mean(),
        "random_play_no_undo": onward.mean(),
        "random_games_cut": int((np.append(undoing, onward) == walks.MAX_RANDOM_MOVES).sum()),
        **{f"depth_first_{order}": len(line or []) for order, line in lines.items()},
        "greedy": len(learnt.line) or None,
        "learnt_states": int(learnt.known.sum()),
        "learnt_actions": int((learnt.values > LOG_ZERO).sum()),
        "fox_piece_share": len(puzzle.foxes) / (len(puzzle.foxes) + len(puzzle.bunnies)),
        "fox_move_share": _mean(game.actions[0][best] >= game.room[0]),
        "distilled_wins": wins,
        "distilled_moves": moves,
    }


def _order_rows(
    game: JumpIn, name: str, order: Order | Scores, learnt: list[Learnt], seed: int
) -> tuple[dict[str, Any], Rows]:
    """How far an order agrees with the table: a summary, and the histogram of τ over states."""
    with_table, with_truth, matches = [], [], []
    for puzzle in learnt:
        liking = preferences(game, puzzle.graph, order, seed)
        with_table.append(kendall_tau(liking[puzzle.known], puzzle.values[puzzle.known]))
        with_truth.append(kendall_tau(liking, -puzzle.distances[puzzle.graph.successors])[0])
        if len(puzzle.line) == puzzle.optimum:
            matches += [_match(liking[state], puzzle.values[state]) for state in puzzle.line]
    tau, p = np.concatenate(with_table, axis=1)
    tau, p = tau[~np.isnan(tau)], p[~np.isnan(tau)]
    summary = {
        "order": name,
        "mean_tau": _mean(tau),
        "positive_tau_share": _mean(tau > 0),
        "negative_tau_share": _mean(tau < 0),
        "mean_tau_with_exact_values": _mean(np.concatenate(with_truth)),
        "top_move_match": _mean(np.array(matches)),
    }
    counts = (np.histogram(x, TAU_EDGES)[0] for x in (tau, tau[p < SIGNIFICANT]))
    return summary, [
        {"order": name, "tau": tenths / 10, "states": states, "significant": significant}
        for tenths, states, significant in zip(range(-10, 11), *counts, strict=True)
    ]


def power_law(puzzles: Rows, column: str) -> tuple[float, float]:
    """a and b of y = a × optimal^b, by least squares on the logarithms."""
    x, y = (np.log([row[name] for row in puzzles]) for name in ("optimal", column))
    if len(set(x)) < 2:
        return np.nan, np.nan
    b, log_a = np.polyfit(x, y, 1)
    return float(np.exp(log_a)), float(b)


def _learnt(policy: Policy, whole: Graph, distances: np.ndarray, actions: list[int]) -> Learnt:
    values: Any = policy.values_at(whole.positions)
    is_met = values.any(axis=1)  # row 0 is all zeros, which no row of logarithms is
    values = np.where(whole.successors < 0, np.nan, np.where(is_met[:, None], values, LOG_ZERO))
    line = [whole.start]
    for action in actions:
        line.append(int(whole.successors[line[-1], action]))
    return Learnt(whole, distances, values, line[:-1] if whole.won[line[-1]] else [])


def _match(liking: np.ndarray, values: np.ndarray) -> float:
    """The chance that an order's top move is the table's, where the order's ties fall at random."""
    top = liking == np.nanmax(liking)
    return float(top[np.nanargmax(values)] / top.sum())


def _mean(values: np.ndarray) -> float:
    values = values[~np.isnan(values)]
    return float(values.mean()) if len(values) else np.nan
