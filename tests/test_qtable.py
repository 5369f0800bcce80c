import json
import re
from dataclasses import dataclass
from pathlib import Path

import jax
import numpy as np
import pytest
from test_jumpin import ENDLESS, PUZZLE, SHIPPED, SOLVED, STUCK, as_model, naive_search

from hopjax import load
from pgx_like.jumpin import JumpIn
from pgx_like.notation.jumpin import write_puzzles
from train import presets, qtable
from train.data import hash_table
from train.data.hash_table import Trace
from train.qtable import QLearning, QTableConfig
from train.refinements.episodic import LOG_ZERO
from train.runner import checkpoints, devices
from train.runner.compilation import compiler_options
from train.runner.setup import build_learner
from train.runner.task import Task

FEW = write_puzzles(SHIPPED.board, SHIPPED.puzzles[:12])


def test_the_table_agrees_with_a_dict_through_collisions_and_growth():
    generator, table, model = np.random.default_rng(0), hash_table.empty(256, 2, 1), {}
    insert = jax.jit(lambda table, keys: hash_table.insert(table, keys, lambda: keys[:, :1] * 1.0))
    for _ in range(30):
        if table.used + 200 > len(table.keys):
            table = hash_table.grow(table, 2 * len(table.keys))
        keys = generator.integers(0, 40, (200, 2), np.uint32)  # repeats, and the key (0, 0)
        table, rows = insert(table, keys)
        for key, row in zip(map(tuple, keys.tolist()), rows.tolist(), strict=True):
            assert model.setdefault(key, row) == row
    assert sorted(model.values()) == list(range(1, int(table.used)))
    assert np.asarray(table.values)[list(model.values()), 0].tolist() == [key[0] for key in model]
    assert len(table.keys) == 2048


@dataclass(frozen=True)
class Chancy(JumpIn):
    deterministic: bool = False


def test_when_environments_disagree_the_highest_numbered_decides():
    learner = build_learner(QTableConfig(alpha=0.5), Chancy(SHIPPED.puzzles))
    rows, actions = np.int32([1, 1, 2, 1, 4]), np.int32([3, 3, 3, 3, 3])  # there is no row 4
    moves = Trace(rows, actions, np.zeros(5, np.int32), np.float32([10, 40, 6, 20, 99]))
    table = hash_table.empty(4, 1, 16)
    values = jax.jit(learner.update)(table, moves, learner.config.hyperparams).values
    assert values[:, 3].tolist() == [0, 10, 3, 0]
    assert values.sum() == 13


def test_the_reference_preset_equals_the_study_in_float64_far_past_float32():
    """One environment's recorded moves, replayed through the study's rule in plain Python."""
    config = presets.qtable("reference", num_envs=1, rounds_per_chunk=40, gamma=0.1, table_rows=2)
    learner = build_learner(config, JumpIn(SHIPPED.puzzles[27:28]))
    state, _ = jax.device_get(jax.jit(learner.chunk)(learner.init()))
    moves = list(
        zip(*(x[: config.chunk_steps, 0].tolist() for x in state.history.ring[:4]), strict=True)
    )
    ends = [i + 1 for i, move in enumerate(moves) if move[2] == 0]
    episodes, values = list(zip([0, *ends], ends, strict=False)), np.zeros(state.table.values.shape)
    assert max(end - start for start, end in episodes) > 256
    # Episodes that end in one round are learnt from newest first.
    for start, end in sorted(episodes, key=lambda e: ((e[1] - 1) // 256, -e[1])):
        for row, action, next_row, _ in reversed(moves[start:end]):
            target = 0.1 * values[next_row].max() if next_row else 1 / (end - start)
            values[row, action] += 0.5 * (target - values[row, action])
    found, values = (x[1 : state.table.used] for x in (state.table.values, values))
    learnt = values > 0
    assert 0 < values[values > 0].min() < 1e-50
    np.testing.assert_allclose(found[learnt], np.log(values[learnt]), atol=1e-3)
    assert (found[~learnt] <= LOG_ZERO).all()


def test_the_reference_preset_has_the_study_rates_and_runs_its_schedule(hopjax):
    config = presets.qtable("reference")
    assert (config.alpha, config.gamma, config.epsilon) == (0.5, 0.5, 0.1)
    Path("p.txt").write_text(FEW)
    flags = "--preset", "reference", "--puzzles", "p.txt", "--give-up-episodes", 30_000, "--json"
    done = hopjax("train-qtable", *flags)
    result = json.loads(done.stdout)
    assert (done.returncode, result["won"], result["settled"]) == (0, True, False)
    assert result["episodes"] >= 30_000


def test_the_plain_learner_finds_the_values_of_a_shortest_line():
    game, config = JumpIn(SHIPPED.puzzles[3:4]), QTableConfig(num_envs=64, table_rows=2**14)
    learner = QLearning(config, Task.of(config, game))
    state, chunk = learner.init(), jax.jit(learner.chunk)
    for _ in range(20):
        state, _ = chunk(state)
    values = learner.network.scores(game, state.table, game.starts)
    assert values.max() == -naive_search(as_model(game, game.start()), slides=False)[0]


def test_no_chunk_copies_the_table():
    for preset in "fast", "reference":
        learner = build_learner(presets.qtable(preset))
        lowered = jax.jit(learner.chunk, donate_argnums=0).lower(learner.init())
        text = lowered.compile(compiler_options(learner.is_brief)).as_text()
        assert "[524288,16]" in text
        assert not re.search(r"\[(524288|2097152)[,\]]\S* copy\(", text)


def test_by_default_it_is_optimal_on_the_shipped_puzzles(hopjax):
    result = json.loads(hopjax("train-qtable", "--run-dir", "run", "--json").stdout)
    optima = [round(2 + 62 * i / 59) for i in range(60)]
    assert result["settled"]
    report = json.loads(hopjax("evaluate", "run", "--json").stdout)
    assert [(len(g["moves"]), g["optimal"]) for g in report["games"]] == [(n, n) for n in optima]
    assert report["games"] == result["games"]
    assert re.search(r"\n60 +64 +64\n.*60 of them optimally", hopjax("evaluate", "run").stdout)
    drawn = write_puzzles(SHIPPED.board, SHIPPED.puzzles[40:41])
    assert load("run").best_move(drawn) == report["games"][40]["moves"][0]
    unmet = ".....\n.....\n..MMB\n....M\n.....\n"
    assert [load("run").best_move(unmet, search=n) for n in (0, 8)] == [None, "e3-e5"]
    assert "no network" in hopjax("export", "run").stderr
    assert "train-qtable" in hopjax("train-dqn", "--run-dir", "run", "--resume").stderr


def test_a_run_that_grows_and_resumes_ends_as_one_with_room_to_spare(tmp_path):
    def config(chunks, rows):
        settings = {"num_envs": 16, "puzzles": FEW, "total_steps": 1024 * chunks}
        return QTableConfig(table_rows=rows, **settings)

    qtable.train(config(3, 2), tmp_path / "small")
    grown = qtable.train(config(60, 2), tmp_path / "small", resume=True)
    roomy = qtable.train(config(60, 2**15), tmp_path / "large")
    small, large = (checkpoints.load(tmp_path / name).arrays for name in ("small", "large"))
    assert 2048 < len(small["latest.table.keys"]) < 2**15
    assert (grown.lines, grown.episodes) == (roomy.lines, roomy.episodes)

    def contents(arrays):
        used = slice(1, arrays["latest.table.used"])
        keys, values = (arrays[f"latest.table.{name}"][used] for name in ("keys", "values"))
        return dict(zip(map(bytes, keys), map(bytes, values), strict=True))

    assert contents(small) == contents(large)


def test_solved_and_unsolvable_puzzles_are_reported_and_stall_nothing(hopjax, refusal):
    Path("p.txt").write_text("\n".join([ENDLESS, SOLVED, STUCK, PUZZLE]))
    done = hopjax("train-qtable", "--puzzles", "p.txt", "--num-envs", 8, "--run-dir", "run")
    assert done.returncode == 0
    assert re.findall(r"Puzzle (\d) (has no solution|is already solved)", done.stderr) == [
        ("1", "has no solution"),
        ("2", "is already solved"),
        ("3", "has no solution"),
    ]
    Path("p.txt").write_text(STUCK)
    report = json.loads(hopjax("evaluate", "run", "--json").stdout)
    assert [game["won"] for game in report["games"]] == [False, True, False, True]
    assert report["optimal_rate"] == 1
    assert "no puzzle to learn" in refusal("train-qtable", "--puzzles", "p.txt")


def test_four_bunnies_on_seven_by_seven_with_slides(tmp_path):
    text = "B.....B\n.......\n.......\n.......\n.......\nHH.....\nB.BM.M.\n"
    config = QTableConfig(puzzles=text, slides=True, num_envs=256)
    game = config.build_game()
    [line] = qtable.train(config, tmp_path).lines
    assert len(line) == naive_search(as_model(game, game.start()), slides=True)[0]


def test_the_same_learner_wins_a_small_solitaire(hopjax):
    Path("shape").write_text("OOOO\nOOOO\nOOOO\nO.OO\n")
    done = hopjax("train-qtable", "--game", "solitaire", "--board", "shape", "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["won"], len(result["moves"])) == (0, True, 14)


def test_a_table_that_cannot_grow_saves_the_run_and_says_so(hopjax, monkeypatch):
    def full(needed, layout):
        if Path("run").exists():
            real(devices.Footprint(10**15), layout)

    real = devices.require_memory
    monkeypatch.setattr(devices, "require_memory", full)
    flags = "--run-dir run --table-rows 2 --num-envs 16 --no-all-positions"
    done = hopjax("train-qtable", *flags.split())
    assert done.returncode == 1
    assert "the run is saved, but cannot grow" in done.stderr
    assert checkpoints.load(Path("run")).notes["result"]["steps"] > 0


@pytest.mark.parametrize("flags", ["--alpha 0", "--epsilon 2", "--num-envs 100000000"])
def test_bad_flags_are_refused(refusal, flags):
    assert flags.split()[0] in refusal("train-qtable", *flags.split())
