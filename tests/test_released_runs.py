"""Small runs that hopjax 0.1.0 wrote, in format 1. Every later version must open them whole."""

import json
import tarfile
from pathlib import Path

import pytest

from train.runner import checkpoints

RUNS = {
    "dqn": ("dqn", "onnx"),
    "general": ("dqn", "onnx"),
    "jumpin-dqn": ("dqn", "onnx"),  # with --augment, which a new run is refused
    "jumpin-table": ("qtable", None),  # with --share-symmetries, likewise
    "connect-four-table": ("qtable", "pickle"),
    "sweep": ("dqn", "onnx"),
}


@pytest.fixture(autouse=True)
def _unpacked(hopjax):
    with tarfile.open(Path(__file__).parent / "runs_of_0.1.0.tar.xz") as archive:
        archive.extractall(filter="data")


@pytest.mark.parametrize("name", RUNS)
def test_it_is_evaluated_exported_and_resumed(hopjax, name):
    (learner, kind), run = RUNS[name], Path(name, "seed=1" * (name == "sweep"))
    was = json.loads((run / "result.json").read_text())
    report = json.loads(hopjax("evaluate", run, "--json").stdout)
    if name not in ("general", "connect-four-table"):  # these are judged on a sample
        assert report["mean_return"] == pytest.approx(was["greedy"]["mean_return"])
    assert not kind or hopjax("export", run, "--format", kind).returncode == 0

    done = hopjax(f"train-{learner}", "--run-dir", name, "--resume", "--total-steps", 2048)
    now = checkpoints.load(run).notes["result"]
    assert done.returncode == 0 and now["steps"] == 2048 and now["episodes"] > was["episodes"]
    assert now["greedy"]["games"] == now["final"]["games"] or name == "connect-four-table"


@pytest.mark.parametrize(
    ("name", "learner", "game"), [("countdown", "qtable", "Countdown"), ("nim", "dqn", "Nim")]
)
def test_one_on_a_users_game_keeps_its_opponent_rewards_and_goal(
    hopjax, refusal, name, learner, game
):
    assert f"--game FILE.py:{game}" in refusal("evaluate", name)
    flags = "--game", f"{Path(__file__).parent / 'released_games.py'}:{game}", "--json"
    was = json.loads(Path(name, "result.json").read_text())["greedy"]["mean_return"]
    report = json.loads(hopjax("evaluate", name, *flags).stdout)
    assert abs(was) > 3 and report["mean_return"] == pytest.approx(was, abs=4 * (name == "nim"))
    done = hopjax(f"train-{learner}", "--run-dir", name, "--resume", "--total-steps", 2048, *flags)
    assert json.loads(done.stdout)["steps"] == 2048
    record = Path(name, "config.json").read_text()
    assert '"format_version": 3' in record and ('"mcts:40"' in record) == (name == "nim")
    assert "solitaire" not in record and "jumpin" not in record
