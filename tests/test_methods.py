"""`hopjax train`: the method follows from the game, and the length from `--minutes`."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import odd_games
import onnxruntime
import pytest
from lights_out import LightsOut
from test_own_games import LIGHTS, NOUGHTS, TINY
from tic_tac_toe import TicTacToe

from hopjax import load
from pgx_like.game import Game
from pgx_like.solvers.breadth_first import count_positions
from train import dqn, presets
from train.configs.methods import for_game
from train.configs.selfplay import SelfPlayConfig
from train.export import onnx
from train.networks.dense import MLP
from train.networks.values import DenseValue
from train.runner import checkpoints, pacing, setup
from train.search.policy import Policy

SHORT = "--num-envs", 8, "--steps-per-round", 4


@dataclass(frozen=True)
class AnyLights(LightsOut):
    def start(self, key=None):
        return jax.random.randint(key, (), 1, 2**self.num_actions).astype(np.uint32)


@dataclass(frozen=True)
class Rooms(AnyLights):
    """Each start has a number of its own above its lights, so a table would never meet it again."""

    side: int = 2

    def start(self, key=None):
        return jax.random.bits(key) | 1


@dataclass(frozen=True)
class Priced(AnyLights):
    """Each switch has a price, which the lights that it leaves do not show."""

    def rewards(self, position, action, after):
        return -1 - jnp.float32(action)[None]


def config_of(run):
    return json.loads(Path(run, "config.json").read_text())["config"]


@pytest.fixture
def timed(monkeypatch):
    """The rounds are really played, and then said to take half a minute each."""
    measure = pacing._measure
    monkeypatch.setattr(pacing, "MOST_TIMED", 0)
    monkeypatch.setattr(pacing, "_measure", lambda *x: measure(*x) and pacing.Speed(30, 0, 0))


@pytest.mark.parametrize(
    ("game", "learner", "words"),
    [
        ("solitaire", "dqn", "any position"),
        ("jumpin", "qtable", "few positions"),
        ("connect-four", "selfplay", "two players"),
        ("pgx:2048", "selfplay", "chance"),
        (TicTacToe(), "selfplay", "nothing hidden"),
        (odd_games.Fist(), "dqn", "hidden information"),
        (odd_games.Blind(), "dqn", "does not show"),
        (LightsOut(), "qtable", "512 positions"),
        (LightsOut(5), "dqn", "too many positions"),
    ],
)
def test_the_method_follows_from_the_game(game, learner, words):
    method = for_game(game) if isinstance(game, str) else for_game("a.py:Name", game)
    assert method.learner == learner and words in method.game_is
    assert method.settings.get("afterstate", False) == (game in ("solitaire", LightsOut(5)))


def test_positions_are_counted_as_published():
    assert count_positions(TicTacToe(), 6000) == 5478 and not count_positions(TicTacToe(), 5477)
    assert count_positions(LightsOut(4), 10**6) == 2**12  # the switches' matrix has rank 12
    assert count_positions(AnyLights(), 10**6) == 2**9
    assert count_positions(Rooms(), 10**6) is None


def test_train_says_what_it_chose_and_resumes_with_it(hopjax, refusal):
    done = hopjax("train", *LIGHTS, "--run-dir", "run")
    first, second, *_ = done.stderr.splitlines()
    assert first == "LightsOut is a puzzle, with no chance and 512 positions."
    assert "(train-qtable)" in second and "The greedy policy wins" in done.stdout
    assert hopjax("train", *LIGHTS, "--run-dir", "run", "--resume").stdout == done.stdout
    assert "cannot vary 'minutes'" in refusal("train-dqn", "--sweep", "minutes=1,2")
    assert "name a game" in refusal("train")
    assert "unrecognized arguments: --gamma" in refusal("train", *LIGHTS, "--gamma", 1)
    assert "or --total-steps" in refusal("train-dqn", "--minutes", 1, "--total-steps", 9)


def test_with_an_opponent_train_learns_one_seat_for_as_long_as_it_is_told(hopjax):
    flags = "--opponent", "random", "--total-steps", 1, "--rounds-per-chunk", 1, "--run-dir", "run"
    assert "(train-dqn)" in hopjax("train", *NOUGHTS, *flags).stderr
    assert config_of("run")["minutes"] is None and load("run", game=TicTacToe()).seat == 0


@pytest.mark.parametrize(
    ("learner", "game", "length"),
    [
        ("selfplay", NOUGHTS, "schedule_steps"),
        ("dqn", (*NOUGHTS, "--hidden-sizes", 8, "--updates-per-round", 1), "schedule_steps"),
        ("qtable", NOUGHTS, "give_up_steps"),
    ],
)
def test_minutes_fix_a_length_that_a_resume_keeps_to_the_bit(
    hopjax, timed, monkeypatch, learner, game, length
):
    command = f"train-{learner}", *game, *SHORT, "--no-score", "--json"
    with monkeypatch.context() as patch:
        patch.setattr(pacing, "LATEST", 0)  # so that it stops after one chunk
        cut = hopjax(*command, "--minutes", 10, "--run-dir", "cut")
    steps = config_of("cut")[length]
    assert cut.returncode == 0 and json.loads(cut.stdout)["steps"] < steps
    assert ("The time ran out" in cut.stderr) == (learner != "qtable")
    assert 32 * 12 < steps < 32 * 20  # 20 rounds would fill the ten minutes
    resumed = hopjax(*command, "--minutes", 10, "--run-dir", "cut", "--resume")
    assert json.loads(resumed.stdout)["steps"] >= steps == config_of("cut")[length]

    Path("whole").mkdir()
    Path("whole/config.json").write_bytes(Path("cut/config.json").read_bytes())
    hopjax(*command, "--run-dir", "whole", "--resume")
    ours, theirs = (checkpoints.load(Path(run)).arrays for run in ("cut", "whole"))
    assert all(np.array_equal(ours[name], theirs[name], equal_nan=True) for name in theirs)


def test_a_sweep_shares_the_minutes_and_gives_all_the_same_length(hopjax, timed):
    flags = *NOUGHTS, *SHORT, "--no-score", "--num-seeds", 2, "--run-dir", "run"
    done = hopjax("train-selfplay", *flags, "--minutes", 10)
    (steps,) = {config_of(f"run/seed={seed}")["schedule_steps"] for seed in (0, 1)}
    assert done.returncode == 0 and 32 * 6 < steps < 32 * 10
    assert hopjax("train-selfplay", *flags, "--resume").stdout == done.stdout


def test_train_shortens_a_run_that_would_take_over_ten_minutes(hopjax, timed):
    hopjax("train", *NOUGHTS, "--num-envs", 8, "--no-score", "--run-dir", "run")
    config = config_of("run")
    assert 12 < config["schedule_steps"] / (8 * config["steps_per_round"]) < 20


@pytest.mark.slow
def test_any_puzzle_has_afterstates_tree_backup_muon_and_a_beam(hopjax):
    game = "--game", "test_methods:AnyLights"
    method = "--afterstate", "--tree-backup", "--optimizer", "muon", "--learning-rate", 8e-3
    sizes = "--num-envs", 64, "--schedule-steps", 400_000, "--round-moves", 1024
    hopjax("train-dqn", *game, *method, *sizes, "--updates-per-round", 8, "--run-dir", "run")
    greedy, beam = (
        json.loads(hopjax("evaluate", "run", *game, "--json", *flags).stdout)
        for flags in ((), ("--beam", 512))
    )
    # With all 512 positions in the beam, it is breadth-first: half the switches, on average.
    assert greedy["win_rate"] > 0.8 and beam["win_rate"] == 1 and 4 < beam["mean_steps"] < 5
    assert hopjax("export", "run", *game, "--out", "a.onnx").returncode == 0
    lights = np.uint32([5])
    after = AnyLights().observe(AnyLights().apply(lights[0], 3))
    found = onnxruntime.InferenceSession("a.onnx").run(
        ["value"], {"observation": np.float32(after).reshape(1, 9)}
    )
    assert found[0] == pytest.approx(load("run", game=AnyLights()).q_values(lights)[0, 3], 1e-4)


def test_a_reward_that_depends_on_the_move_is_added_to_the_afterstates_value(refusal):
    config = setup.settle(
        dqn.DQNConfig, dqn.DQNConfig(afterstate=True, elite_episodes=0), None, Priced(), None
    )
    learner, game = setup.build_learner(config, Priced()), Priced()
    # Each of these positions is one switch from the same one.
    before = jax.vmap(game.apply, (None, 0))(np.uint32(5), np.arange(9))
    values = learner.network.scores(game, learner.initial_params(), before).diagonal()
    np.testing.assert_allclose(values - values[0], -np.arange(9), atol=1e-5)
    assert "train-selfplay values afterstates" in refusal(
        "train-dqn", *NOUGHTS, *TINY, "--afterstate"
    )


def test_a_count_ends_at_the_time_limit_of_a_game_that_could_go_on():
    class Counter(LightsOut):
        def apply(self, position, action, key=None):
            return position + 1

    assert count_positions(Counter(), 10**6) == Counter.time_limit + 1


def test_muon_moves_a_self_play_networks_kernels():
    given = SelfPlayConfig(approximator="mlp", optimizer="muon", num_envs=8, rounds_per_chunk=1)
    learner = setup.build_learner(setup.settle(SelfPlayConfig, given, None, None, None))
    before = learner.init()
    kernels = (
        learner.params(state)["params"]["Dense_0"]["kernel"]
        for state in (before, jax.jit(learner.chunk)(before)[0])
    )
    assert abs(np.subtract(*kernels)).mean() > 1e-4


def test_on_another_board_a_timed_preset_keeps_its_schedule_and_is_timed_again():
    config = setup.settle(dqn.DQNConfig, presets.dqn("general", minutes=2), None, None, None)
    config = pacing._with_length(config, 50_000, 3)
    same = dqn.DQNConfig.merged(*config.handed_on({}))
    other = dqn.DQNConfig.merged(*config.handed_on({"board": "french"}))
    assert (same.minutes, same.schedule_steps) == (None, 50_000)
    assert other.chosen()["minutes"] == 2 and other.schedule_steps == 50_000
    assert dqn.DQNConfig.merged(*replace(config, num_seeds=2).handed_on({})).minutes == 2


def test_a_grid_with_fixed_effects_exports_a_graph_that_chooses():
    class Filling(LightsOut):
        action_effects = -np.eye(9, dtype=np.float32).reshape(9, 3, 3)

    network = DenseValue(MLP((9, 4, 1)), 1)
    policy = Policy(Filling(), network, network.initial_params(Filling(), 0))
    given = {"observation": np.ones((1, 9), np.float32), "mask": np.ones((1, 9), bool)}
    found = onnxruntime.InferenceSession(onnx.write(policy)).run(["q_values"], given)[0]
    np.testing.assert_allclose(found, policy.values_at(np.uint32([511])), atol=1e-6)


def test_every_setting_knows_its_source():
    config = replace(presets.dqn("general", gamma=1.0, num_envs=256), seed=3)
    config = setup.settle(dqn.DQNConfig, config, None, None, None)
    expected = {
        "gamma": "user",
        "seed": "user",
        "optimizer": "preset",
        "target_period": "preset",
        "elite_temperature": "fitted",
    }
    assert config.sources.items() >= (expected | {"augment": "default"}).items()
    assert dqn.DQNConfig(game="jumpin").sources["afterstate"] == "recipe"


def test_every_hook_is_on_one_page():
    page = (Path(__file__).parent.parent / "docs/your-game.md").read_text()
    hooks = {name for name in (*vars(Game), *Game.__annotations__) if not name.startswith("_")}
    assert {name for name in hooks if not re.search(rf"`{name}\b", page)} == set()
