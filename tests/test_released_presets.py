"""A small run of each preset, as the release with format 2 wrote it, and what that release's
`evaluate --json --episodes 8` then gave as its mean return."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest

from hopjax import load

RUNS = (
    *("dqn-fast", "dqn-reference", "dqn-general", "dqn-lambda", "dqn-four"),
    *("dqn-jumpin", "dqn-jumpin-general", "selfplay-four"),
    *("qtable-jumpin", "qtable-jumpin-reference", "qtable-four", "qtable-four-reference"),
)
QUICK = "dqn-general", "selfplay-four"
AGAINST_RANDOM = {
    "dqn-four": 12.078125,
    "selfplay-four": 0.03125,
    "qtable-four": -3.125,
    "qtable-four-reference": -3.484375,
}
"""What that release gives for 64 games against `random`. Its `mcts:N` drew other numbers."""


@pytest.mark.parametrize(
    "name", [x if x in QUICK else pytest.param(x, marks=pytest.mark.slow) for x in RUNS]
)
def test_it_plays_as_it_did_and_is_exported_and_resumed(hopjax, name):
    with tarfile.open(Path(__file__).parent / "presets_of_format_2.tar.xz") as archive:
        archive.extractall(filter="data")
    games = (64, "--opponent", "random") if name in AGAINST_RANDOM else (8,)
    report = json.loads(hopjax("evaluate", name, "--json", "--episodes", *games).stdout)
    expected = AGAINST_RANDOM.get(name, float(Path(f"{name}.txt").read_text()))
    assert report["mean_return"] == pytest.approx(expected)
    assert hopjax("export", name, "--out", "agent.json").returncode == 0

    steps = 2 * json.loads(Path(name, "result.json").read_text())["steps"]
    done = hopjax("train", "--run-dir", name, "--resume", "--total-steps", steps, "--json")
    assert done.returncode == 0 and json.loads(done.stdout)["steps"] == steps
    policy = load(name, "latest")
    assert not np.isnan(policy.values_at(policy.game.rules.starts)).any()
