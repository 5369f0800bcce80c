import csv
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import kendalltau
from test_jumpin import SHIPPED, SOLVED, game_of

from hopjax.study import measures, walks
from hopjax.study.kendall import kendall_tau
from hopjax.study.measures import power_law
from pgx_like.notation.jumpin import write_puzzles
from pgx_like.solvers.jumpin_search import Graph, graph
from pgx_like.solvers.levels import Limits
from train.data.hash_table import Lookup
from train.search.policy import Policy


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 6)), min_size=3, max_size=12))
def test_kendall_tau_agrees_with_scipy_ties_included(pairs):
    x, y = np.array([(np.nan, np.nan), *pairs, (np.nan, 1)]).T
    tau, p = kendall_tau(x[None], y[None])
    np.testing.assert_allclose([tau[0], p[0]], kendalltau(x[1:-1], y[1:-1], method="asymptotic"))


def test_random_play_on_a_path_takes_the_square_of_its_length():
    successors = np.array([(-1, 1), *((i - 1, i + 1) for i in range(1, 8)), (-1, -1)])
    path = Graph(np.zeros((9, 1)), successors, np.arange(9) == 8, start=0)
    assert walks.random_lengths([path, path], 4000, True, 0).mean(axis=1) == pytest.approx(64, 0.05)
    assert (walks.random_lengths([path], 50, False, 0) == 8).all()


def test_the_fit_recovers_a_power_law():
    rows = [{"optimal": x, "y": 0.3 * x**2.9} for x in (2, 10, 80)]
    assert power_law(rows, "y") == pytest.approx((0.3, 2.9))


def test_the_distilled_strategy_slides_a_fox_only_to_open_a_jump():
    game = game_of("..B..\n...HH\n.....\n.....\n.....\n")
    assert walks.distilled_play(game, graph(game, game.start(), Limits())) == (True, 2)


def mean_moves_of_random_play(game, start):
    """From the Markov chain: moves = 1 + the mean of the successors' moves, and 0 at a win."""
    positions, number, successors = [start], {bytes(start): 0}, []
    for position in positions:
        legal = [] if game.is_won(position) else np.flatnonzero(game.legal_action_mask(position))
        following = [game.apply(position, action) for action in legal]
        for after in following:
            if number.setdefault(bytes(after), len(positions)) == len(positions):
                positions.append(after)
        successors.append([number[bytes(after)] for after in following])
    system = np.eye(len(positions))
    for row, columns in zip(system, successors, strict=True):
        np.subtract.at(row, columns, 1 / max(len(columns), 1))
    return np.linalg.solve(system, [float(bool(columns)) for columns in successors])[0]


def test_analyze_writes_figures_tables_and_a_report(hopjax, refusal):
    puzzles = [SHIPPED.puzzles[0]._replace(name="=1+1"), *SHIPPED.puzzles[1:6]]
    Path("p.txt").write_text(write_puzzles(SHIPPED.board, puzzles) + "\n" + SOLVED)
    flags = "--puzzles", "p.txt", "--out", "out", "--iterations", 500, "--sweep-steps", 100_000
    flags += "--random-games", 2000
    done = hopjax("analyze", *flags, "--json")
    summary = json.loads(done.stdout)
    assert (summary["puzzles"], summary["greedy_solved"]) == (6, 6)
    assert "Puzzle 7 is already solved" in done.stderr

    def table(name):
        return list(csv.DictReader(Path(f"out/{name}.csv").read_text().splitlines()))

    assert [(row["name"], row["optimal"]) for row in table("puzzles")][:2] == [
        ("'=1+1", "2"),
        ("2", "3"),
    ]
    game = game_of(write_puzzles(SHIPPED.board, puzzles))
    exact = [mean_moves_of_random_play(game, start) for start in game.starts]
    assert [float(row["random_play"]) for row in table("puzzles")] == pytest.approx(exact, rel=0.1)
    assert len({(row["rate"], row["value"]) for row in table("sweeps")}) == 12
    assert (len(table("orders")), len(table("kendall"))) == (5, 5 * 21)
    report, pictures = Path("out/report.md").read_text(), list(Path("out").glob("*.png"))
    assert len(pictures) == 7
    assert all(f"({picture.name})" in report for picture in pictures)
    assert "already holds" in refusal("analyze", *flags)


def test_a_table_that_has_met_nothing_has_learnt_nothing():
    whole = graph(SHIPPED, SHIPPED.starts[5], Limits())
    policy = Policy(SHIPPED, Lookup(), Lookup().initial_params(SHIPPED, 0))
    assert len(whole.won) > 5 and not measures._learnt(policy, whole, None, []).known.any()
