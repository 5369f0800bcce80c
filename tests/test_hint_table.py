"""The JumpIN' table that is optimal from every position, and its JSON."""

import json
from pathlib import Path

import numpy as np
import pytest
from test_jumpin import PUZZLE, SHIPPED, as_model, game_of, model

from hopjax import load
from pgx_like.notation.jumpin import write_puzzles
from pgx_like.solvers import screening
from train import qtable
from train.qtable import QTableConfig

SOME = write_puzzles(SHIPPED.board, SHIPPED.puzzles[3:20:8])
SMALL = {"num_envs": 64, "table_rows": 2**14}


def true_distances(game, start):
    """By plain search: the fewest moves that win, from each position that `start` reaches."""
    following, waiting = {}, [as_model(game, start)]
    for state in waiting:
        if state not in following:
            following[state] = [] if model.is_won(state) else model.successors(state, game.slides)
            waiting += following[state]
    distances, level, depth = {}, {x for x in following if model.is_won(x)}, 0
    while level:
        distances |= dict.fromkeys(level, depth)
        level = {x for x in following.keys() - distances if level.intersection(following[x])}
        depth += 1
    return distances


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return qtable.train(QTableConfig(puzzles=SOME, **SMALL), tmp_path_factory.mktemp("table"))


def exported(hopjax, run):
    assert hopjax("export", run, "--out", "table.json", "--force").returncode == 0
    return json.loads(Path("table.json").read_text())["model"]["values"]


def in_text(game, text):
    drawing = "\n".join(text.upper()[i : i + 5] for i in range(0, 25, 5))
    return game.position_of(game_of(drawing).puzzles[0])


def test_the_json_has_the_exact_value_of_every_move_in_every_position(hopjax, whole):
    game, values = game_of(SOME), exported(hopjax, whole.run_dir)
    truth = {k: x for start in game.starts for k, x in true_distances(game, start).items()}
    assert len(values) == np.count_nonzero(list(truth.values())) > 500
    for text, found in values.items():
        following = model.successors(as_model(game, in_text(game, text)), False)
        assert sorted(found) == sorted(-1 - truth[state] for state in following)


@pytest.mark.slow
def test_a_puzzle_too_large_to_learn_whole_is_named_and_gets_a_best_line(hopjax, monkeypatch):
    text = write_puzzles(SHIPPED.board, SHIPPED.puzzles[30:31]) + "\n" + PUZZLE
    game = game_of(text)
    large, small = (true_distances(game, start) for start in game.starts)
    assert len(small) < len(large)
    monkeypatch.setattr(screening, "MOST_EACH", len(small))
    Path("p.txt").write_text(text)
    done = hopjax("train-qtable", "--puzzles", "p.txt", "--num-envs", 64, "--run-dir", "run")
    assert f"one best line, in puzzle {game.start_names[0]}." in done.stderr
    assert "2 of them optimally" in done.stdout
    positions = np.array([in_text(game, text) for text in exported(hopjax, "run")])
    values = load("run").q_values(positions).max(axis=1)
    known = {as_model(game, x): -value for x, value in zip(positions, values, strict=True)}
    assert all(known[state] == far for state, far in small.items() if far)


def test_a_table_of_single_lines_is_made_whole_by_starting_from_it(hopjax, whole, tmp_path):
    lines = qtable.train(QTableConfig(puzzles=SOME, all_positions=False, **SMALL), tmp_path / "a")
    more = qtable.train(
        QTableConfig(start_from=str(lines.run_dir), all_positions=True), tmp_path / "b"
    )
    before, after, expected = (exported(hopjax, x.run_dir) for x in (lines, more, whole))
    assert before != after == expected
