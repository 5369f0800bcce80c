"""What a run says of itself, as it goes and at its end."""

import json
from pathlib import Path

import numpy as np
import pytest
from test_own_games import LIGHTS, TINY, Toll

from hopjax.reports.advice import advise
from hopjax.reports.curves import side_by_side
from pgx_like import status
from train.configs.qtable import QTableConfig
from train.configs.selfplay import SelfPlayConfig
from train.runner import setup
from train.runner.events import EventLog, read_scalars
from train.runner.progress import ProgressLine
from train.runner.reporter import Reporter
from train.runner.result import Result


def test_a_run_that_has_not_learnt_says_so_and_suggests_no_export(hopjax):
    done = hopjax("train-dqn", *LIGHTS, *TINY, "--total-steps", 1, "--run-dir", "run")
    assert done.returncode == 0 and "It has not learnt this game" in done.stdout
    assert "--resume --total-steps 2048" in done.stdout and "export" not in done.stdout
    done = hopjax("train-dqn", *LIGHTS, "--run-dir", "run", "--resume", "--json")
    assert json.loads(done.stdout)["has_learnt"] is False


@pytest.mark.parametrize(
    ("curve", "words"),
    [
        (np.full(16, 3.1), "random play does about as well"),
        (np.linspace(3, 5, 16), "still improving"),
        (np.minimum(np.linspace(3, 9, 16), 5), None),
        (5 + np.resize([0.5, -0.5, 0.4, -0.3, 0.6], 16), None),
    ],
)
def test_a_curve_is_judged_against_random_play_and_its_own_noise(tmp_path, curve, words):
    """A random player scores 3 of 6 here."""
    log = EventLog(tmp_path, 0, {})
    for step, value in enumerate(curve, start=2):
        log.scalars(step, {"greedy/mean_return": value})
    result = Result(tmp_path, 17, goal="return", greedy={"mean_return": curve[-1], "games": 1024})
    advice = advise(result, setup.with_defaults(QTableConfig(), Toll()), Toll())
    assert words in advice.lines[0] if words else not advice.lines
    assert advice.has_learnt == (curve[-1] > 4)


def test_a_beam_and_a_match_tell_how_far_they_are(hopjax, winner, monkeypatch):
    shown = []
    monkeypatch.setattr(ProgressLine, "show", lambda _, text: shown.append(text))
    assert hopjax("evaluate", winner["run_dir"], "--beam", 2).returncode == 0
    assert "0 of 1 searched. A beam of 2, at move 20" in shown
    assert hopjax("rank", "random", "mcts:2", "--games", 8).returncode == 0
    assert "Match 1 of 1: random against mcts:2. Move 5: 0 of 4 games over" in shown
    shown.clear()
    status.tell("Nobody listens now.")
    assert not shown


def test_an_earlier_score_is_marked_with_its_step(monkeypatch):
    shown = []
    monkeypatch.setattr(ProgressLine, "show", lambda _, text: shown.append(text))
    learner = setup.build_learner(setup.settle(SelfPlayConfig, None, None, None, None))
    reporter = Reporter(learner, Path(), later_steps=learner.config.schedule_steps - 1000)
    rate = {"train/steps_per_second": (learner.config.schedule_steps - 1000) / 125}
    reporter.show(Result(Path(), 1000), rate | {"score/ladder_score": 0.25})
    reporter.show(Result(Path(), 2000), rate)
    assert "4:10 left" in shown[0]
    assert shown[0].endswith("  ladder 25%") and shown[1].endswith("(at step 1,000: ladder 25%)")


def test_a_sweeps_seeds_are_scored_at_the_same_steps_and_it_says_of_how_many_games(hopjax):
    flags = "--rows 3 --columns 4 --num-envs 8 --steps-per-round 4 --schedule-steps 192"
    hopjax(
        "train-selfplay", *flags.split(), "--ladder", "random", "--num-seeds", 2, "--run-dir", "a"
    )
    for seed in "seed=0", "seed=1":
        assert list(read_scalars(Path("a", seed))["score/ladder_score"]) == [32, 64, 128, 192]
    closing = hopjax("train-selfplay", "--run-dir", "a/seed=0", "--resume").stdout
    assert closing.count("(distinct games: ") == closing.count("95% interval") == 2


def test_a_plot_holds_no_value_that_was_not_measured():
    steps, values, measured = side_by_side(
        [{1: 0.1, 2: 0.2, 4: 0.4}, {1: 0.5, 3: 0.6, 4: 0.7, 6: 1}]
    )
    assert (steps, measured) == ([1, 4, 6], [True, True, False])
    assert values.tolist() == [[0.1, 0.4, 0.4], [0.5, 0.7, 1]]
