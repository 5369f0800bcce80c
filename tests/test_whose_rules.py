"""A user's game is played by its own rules, as they are now, and is not trusted where it errs."""

import io
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import jax
import numpy as np
import odd_games
import pytest
from lights_out import LightsOut
from odd_games import AnyEnd, Fist, FourLoses, FourSquare, Watched, WatchedNoughts
from test_own_games import EXAMPLES, TINY, FromEitherEnd, Walk
from test_who_won import Constant
from tic_tac_toe import TicTacToe

from hopjax import load
from hopjax.commands.train import _config
from pgx_like import expansion, grid_symmetries
from pgx_like.errors import InputError
from pgx_like.fingerprint import Fingerprint, fingerprint, has_changed
from pgx_like.geometry.grids import SYMMETRIES
from pgx_like.opponent import RandomPlayer, Versus
from pgx_like.registry import entry_for
from pgx_like.solvers.breadth_first import Search
from pgx_like.solvers.levels import Limits
from train import dqn, match, qtable, selfplay
from train.configs.selfplay import SelfPlayConfig
from train.evaluate import evaluate
from train.mcts import MCTS
from train.runner import run_folder, setup
from train.search.policy import Policy

LIGHTS = (EXAMPLES / "lights_out.py").read_text()
MINE = "--game", "mine.py:LightsOut"


def test_a_subclass_with_other_rules_gets_no_stock_truth(hopjax, refusal, monkeypatch):
    flags = "match", "perfect", "random", "--games", 20, "--json", "--game"
    assert not entry_for(odd_games.FourLoses()).has_solver
    assert json.loads(hopjax(*flags, "odd_games:FourSquare").stdout)["loss_rate"] == 0
    assert entry_for(FourSquare()).has_solver and not entry_for(AnyEnd()).has_solver
    setup.build_learner(setup.settle(dqn.DQNConfig, None, None, AnyEnd(), None), AnyEnd())

    policy = Policy(Versus(FourLoses(), RandomPlayer(), 0), Constant(), {})
    assert entry_for(FourLoses()).tables is None  # so its page has its own rules, translated
    assert policy.best_move("121213", search=1) != "1"  # which would make four
    assert evaluate(policy, 8)["blunder_rate"] is None
    monkeypatch.setattr("sys.stdin", io.StringIO("hint\n11\n"))
    shown = hopjax("play", "odd_games:FourLoses", "--opponent", "random").stdout
    assert "not proved" in shown and "one move at a time" in shown


def test_a_run_notices_that_its_rules_were_edited(hopjax, refusal):
    Path("mine.py").write_text(LIGHTS)
    assert hopjax("train-dqn", *MINE, *TINY, "--total-steps", 1, "--run-dir", "run").returncode == 0
    resume = "train-dqn", *MINE, "--run-dir", "run", "--resume"
    Path("mine.py").write_text(LIGHTS.replace("switches", "toggled") + "# The same rules\n")
    assert hopjax(*resume).returncode == 0 and not hopjax("evaluate", "run", *MINE).stderr

    Path("mine.py").write_text(LIGHTS.replace("<= 1", "== 1"))
    before = Path("run/config.json").read_text()
    assert "rules have changed" in (message := refusal(*resume)) and "--start-from run" in message
    assert "rules have changed" in hopjax("export", "run", *MINE, "--out", "a.json").stderr
    training = json.loads(Path("a.json").read_text())["training"]
    assert not training["measured"] and "changed" in training["caveat"]
    assert Path("run/config.json").read_text() == before
    assert hopjax("train-dqn", *MINE, "--start-from", "run", "--total-steps", 1).returncode == 0


def test_a_table_is_not_carried_over_to_other_rules(hopjax, refusal):
    Path("mine.py").write_text(LIGHTS)
    hopjax("train-qtable", *MINE, "--num-envs", 64, "--run-dir", "run")
    Path("mine.py").write_text(LIGHTS.replace("position == 0", "position == 1"))
    again = hopjax("train-qtable", *MINE, "--start-from", "run", "--json")
    assert "only the settings" in again.stderr and json.loads(again.stdout)["won"]

    record = json.loads(Path("run/config.json").read_text())
    Path("run/config.json").write_text(json.dumps(record | {"rules": None}))  # as an old run's
    assert "rules have changed" in refusal("train-qtable", *MINE, "--run-dir", "run", "--resume")


def test_a_fingerprint_is_the_same_in_every_version():
    assert not has_changed(TicTacToe(), Fingerprint(1460836628, [-1.7163954], None))
    assert not has_changed(LightsOut(), Fingerprint(310136559, [-19.418674], None))


def test_a_fingerprint_tells_a_small_change_from_rounding():
    def paying(cost):
        class Paid(Walk):
            def outcome(self, position):
                rewards, *rest = super().outcome(position)
                return type(super().outcome(position))(rewards * np.float32(cost), *rest)

        return Paid()

    stored = fingerprint(paying(0.1))
    assert not has_changed(paying(np.nextafter(np.float32(0.1), 1)), stored)
    assert has_changed(paying(0.101), stored)


def test_other_random_numbers_are_no_change_of_rules():
    stored = fingerprint(FromEitherEnd())
    assert has_changed(FromEitherEnd(), stored._replace(checksum=0))
    assert not has_changed(FromEitherEnd(), stored._replace(checksum=0, dice=stored.dice + 1))


def test_neither_a_table_nor_mcts_sees_what_is_hidden(refusal, tmp_path):
    config = qtable.QTableConfig(num_envs=64, total_steps=20_000, seat="second")
    assert 0.44 < qtable.train(config, tmp_path / "a", game=Fist()).greedy["win_rate"] < 0.56
    for command in "match random mcts:9", "play --opponent mcts:9", "train-dqn --opponent mcts:9":
        assert "hides" in refusal(*command.split(), "--game", "odd_games:Fist")
    with pytest.raises(InputError, match="hides"):
        match.play(Fist(), RandomPlayer(), MCTS(9))


@pytest.mark.slow
def test_apply_gets_only_legal_moves_in_unfinished_games(tmp_path):
    game = WatchedNoughts()
    config = SelfPlayConfig(num_envs=8, schedule_steps=1, approximator="mlp", ladder=("mcts:3",))
    policy = load(selfplay.train(config, tmp_path, game=game).run_dir, game=game)
    evaluate(policy, 8, search=4)
    versus = Versus(game, RandomPlayer(), 0, None)
    boards = np.int8([[1, 1, 0, -1, -1, 0, 0, 0, 0]] * 3)
    jax.vmap(versus.step)(boards, np.int32([0, 2, 9]), jax.random.split(jax.random.key(0), 3))
    Search(game, expansion.look(game, boards), Limits()).spread()
    assert len(Watched.calls) > 10_000 and all(Watched.calls)


def test_a_loop_that_ends_only_for_legal_moves_plays_as_the_plain_game():
    command = sys.executable, "-m", "hopjax", "match", "mcts:5", "random", "--json", "--game"
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(EXAMPLES), str(Path(__file__).parent)])}
    found = json.loads(
        subprocess.check_output([*command, "odd_games:Counting"], env=env, timeout=90)
    )
    assert (
        found["win_rate"] == match.play(TicTacToe(), MCTS(5), RandomPlayer()).rates(0)["win_rate"]
    )


@pytest.mark.parametrize(
    ("name", "used"),
    [
        ("Square", SYMMETRIES),
        ("RowsWin", ("left-right",)),
        ("RowsWinTurned", ("left-right",)),
        ("HeadStart", ("left-right",)),
    ],
)
def test_a_grids_symmetries_are_used_as_far_as_play_bears_them_out(name, used):
    game = getattr(odd_games, name)()
    assert grid_symmetries.confirmed(game, game.grid_symmetries) == used


def test_a_false_symmetry_is_refused(refusal):
    assert "diagonal is no symmetry" in refusal(
        "train-selfplay", "--game", "odd_games:RowsAreColumns"
    )
    flags = "--game", "odd_games:RowsWin", "--symmetries", "diagonal"
    assert "diagonal is no symmetry" in refusal("train-selfplay", *flags)


@pytest.mark.parametrize(("name", "reads_planes"), [("WithTurn", False), ("WithSecret", True)])
def test_the_default_network_sees_every_plane_that_says_something(name, reads_planes):
    game = getattr(odd_games, name)()
    learner = setup.build_learner(setup.settle(SelfPlayConfig, None, None, game, None), game)
    assert "tables" in (params := learner.initial_params()) and ("linear" in params) == reads_planes


@pytest.mark.parametrize("is_recorded", [True, False])
def test_what_was_fitted_to_one_board_is_fitted_again_to_another(tmp_path, is_recorded):
    def settled(config):
        return setup.settle(SelfPlayConfig, config, None, None, None)

    small = settled(SelfPlayConfig(td_lambda=0.3))
    record = json.loads(run_folder.write_config(tmp_path, small, "CPU", run_folder.Own()))
    if not is_recorded:
        del record["sources"]
        (tmp_path / "config.json").write_text(json.dumps(record | {"format_version": 2}))
    assert settled(_config(SelfPlayConfig, {}, {"config": tmp_path}, None, None)) == small
    large = settled(SelfPlayConfig(td_lambda=0.3, rows=6, columns=7))
    flags = {"config": tmp_path, "rows": 6, "columns": 7}
    assert settled(_config(SelfPlayConfig, {}, flags, None, None)) == large
    assert large.schedule_steps > small.schedule_steps
    started = settled(SelfPlayConfig(start_from=tmp_path, rows=6, columns=7))
    assert (started.opening_moves, started.td_lambda) == (large.opening_moves, 0.3)


@pytest.mark.parametrize(
    ("name", "learner", "game"),
    [
        ("as-taken-dqn", "dqn", "AsTaken"),
        ("as-taken-selfplay", "selfplay", "AsTaken"),
        ("fist-table", "qtable", "Fist"),
    ],
)
def test_a_run_of_format_2_is_evaluated_and_resumed(hopjax, name, learner, game):
    with tarfile.open(Path(__file__).parent / "runs_of_format_2.tar.xz") as archive:
        archive.extractall(filter="data")
    flags = "--game", f"odd_games:{game}", "--json"
    done = hopjax("evaluate", name, *flags, "--episodes", 64)
    assert ("sees what the game hides" in done.stderr) == (game == "Fist")
    assert game != "Fist" or json.loads(done.stdout)["win_rate"] == 1
    steps = 2 * json.loads(Path(name, "result.json").read_text())["steps"]
    done = hopjax(f"train-{learner}", "--run-dir", name, "--resume", "--total-steps", steps, *flags)
    assert json.loads(done.stdout)["steps"] == steps
    assert json.loads(Path(name, "config.json").read_text())["rules"]["checksum"]
