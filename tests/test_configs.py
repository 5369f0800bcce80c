"""Settings from files and from earlier runs, sweeps over any of them, and a third learner."""

import csv
import json
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from tensorboard.backend.event_processing import data_provider, plugin_event_multiplexer
from tensorboard.context import RequestContext
from tensorboard.plugins.base_plugin import TBContext
from tensorboard.plugins.hparams import api_pb2, backend_context, list_session_groups

from hopjax import load
from pgx_like import rng
from train import dqn, qtable, sweep
from train.configs import learners
from train.configs.base import RunConfig
from train.data import rollout
from train.networks.agent import masked_argmax
from train.networks.dense import MLP
from train.runner import checkpoints
from train.runner.events import read_scalars
from train.runner.learner import Learner
from train.runner.setup import completed

BOARD = "OOOO\nOOOO\nO.OO\n"
SMALL = {"num_envs": 32, "round_moves": 256, "hidden_sizes": (8,), "total_steps": 2048}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    config = dqn.DQNConfig(**SMALL, board=BOARD, dueling=True, seed=7)
    return dqn.train(config, tmp_path_factory.mktemp("first")).run_dir


def settings(run):
    return json.loads(Path(run, "config.json").read_text())["config"]


def test_a_runs_config_repeats_it_and_flags_override_it(hopjax, first):
    hopjax("train-dqn", "--config", first / "config.json", "--run-dir", "same")
    ours, theirs = (checkpoints.load(Path(run)).arrays for run in ("same", first))
    assert all(np.array_equal(ours[name], theirs[name]) for name in theirs)
    hopjax("train-dqn", "--config", first, "--run-dir", "other", "--seed", 8, "--gamma", 0.5)
    assert settings("other") == settings(first) | {"seed": 8, "gamma": 0.5}


def test_toml_is_read_as_people_write_it(hopjax, first):
    Path("in").mkdir()
    Path("in/shape.txt").write_text(BOARD)
    text = """\ufeff# Mine
Board = "shape.txt"
num-envs = 32
total_steps = 2.048e3
seed = 1
episodes = "none"

[network]
hidden-sizes = [8]
dueling = true
round_moves = 256
"""
    Path("in/a.toml").write_bytes(text.replace("\n", "\r\n").encode())
    hopjax("train-dqn", "--config", "in/a.toml", "--run-dir", "run", "--seed", 7)
    assert settings("run") == settings(first)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("gama = 1", "no setting 'gama'; is it gamma?"),
        ("gamma = 'high'", "gamma needs a number"),
        ("gamma = 2", "--gamma must be"),
        ("# nothing", "holds no settings"),
        ("gamma: 1", "not TOML"),
        ("gamma = 1\n[a]\nGamma = 1", "sets gamma twice"),
        ("preset = 'quick'", "no preset quick"),
        ("game = 'JumpIN'\raugment = true", "--augment would do nothing"),
    ],
)
def test_a_bad_file_is_refused(refusal, text, words):
    Path("a.toml").write_text(text)
    assert words in refusal("train-dqn", "--config", "a.toml")


def test_a_config_is_plain_data():
    config = dqn.DQNConfig(game="jumpin", gamma=0.5)
    assert dqn.DQNConfig(**json.loads(json.dumps(asdict(config)))) == config


def test_a_dqn_starts_from_old_weights_with_new_settings(hopjax, refusal, first):
    shutil.copytree(first, "old")
    flags = "train-dqn", "--start-from", "old", "--total-steps", 1024, "--run-dir", "run"
    assert "--hidden-sizes (8,), which its weights need" in refusal(*flags, "--hidden-sizes", 9)
    assert "other observations or moves" in refusal(*flags, "--board", "english")
    assert "a run of train-dqn" in refusal("train-qtable", "--start-from", "old")
    assert hopjax(*flags, "--learning-rate", 1e-12).returncode == 0
    changed = {k: v for k, v in settings("run").items() if v != settings(first)[k]}
    assert changed.keys() == {"start_from", "total_steps", "learning_rate", "seed"}
    both = (jax.tree.leaves(load(*x).params) for x in (["run", "latest"], [first]))
    assert all(np.allclose(a, b, atol=1e-6) for a, b in zip(*both, strict=True))
    shutil.rmtree("old")
    assert (
        hopjax("train-dqn", "--run-dir", "run", "--resume", "--total-steps", 2048).returncode == 0
    )


def test_a_table_starts_from_a_run_and_sweeps_in_turn(refusal, tmp_path):
    small = {"game": "connect-four", "opponent": "random", "num_envs": 16, "table_rows": 4096}
    old = qtable.train(qtable.QTableConfig(**small, total_steps=1), "old")
    config = qtable.QTableConfig(start_from="old", total_steps=1, sweep=("epsilon=0,1",))
    for setting in sweep.train(config, "sweep").settings:
        table, before = (load(x.run_dir, "latest").params for x in (setting.results[0], old))
        assert (
            table.used > before.used
            and (table.keys[: before.used] == before.keys[: before.used]).all()
        )
    assert "another game" in refusal("train-qtable", "--start-from", "old", "--rows", 3)


def test_a_sweep_that_is_stopped_early_keeps_each_members_own_defaults(tmp_path):
    def stop(result, scalars):
        raise KeyboardInterrupt

    config = dqn.DQNConfig(**SMALL, sweep=("game=solitaire,jumpin",))
    with pytest.raises(KeyboardInterrupt):
        sweep.train(config, tmp_path, on_progress=stop)
    alone = completed(dqn.DQNConfig(**SMALL, game="jumpin"), None, None)
    alone = json.loads(json.dumps(alone.settings()))
    assert settings(tmp_path / "game=jumpin,seed=0") == alone


def test_a_sweep_varies_shapes_and_lists_every_run(hopjax, first):
    varied = "--sweep", "dueling=true,false", "hidden-sizes=8,4x4", "gamma=0.995"
    done = hopjax("train-dqn", "--config", first, "--run-dir", "sweep", *varied)
    assert done.returncode == 0 and "part 4 of 4" in done.stderr
    member = Path("sweep/dueling=true,hidden_sizes=8,gamma=0.995,seed=7")
    jax.tree.map(
        np.testing.assert_array_equal, *(load(x, "latest").params for x in (member, first))
    )
    assert hopjax("train-dqn", "--run-dir", "sweep", "--resume").stdout == done.stdout

    rows = list(csv.DictReader(Path("sweep/results.csv").read_text().splitlines(keepends=True)))
    assert [
        (row["seed"], row["dueling"], row["hidden_sizes"], row["num_envs"]) for row in rows
    ] == [("7", dueling, sizes, "32") for dueling in ("true", "false") for sizes in ("8", "4x4")]
    for row in rows:
        result = json.loads(Path("sweep", row["run"], "result.json").read_text())
        assert float(row["final_mean_return"]) == result["final"]["mean_return"]

    # As TensorBoard's HParams tab asks for them.
    events = plugin_event_multiplexer.EventMultiplexer().AddRunsFromDirectory("sweep").Reload()
    context = backend_context.Context(
        TBContext(data_provider=data_provider.MultiplexerDataProvider(events, "sweep"))
    )
    request = api_pb2.ListSessionGroupsRequest(
        slice_size=9, allowed_statuses=api_pb2.Status.values()
    )
    groups = (
        list_session_groups.Handler(RequestContext(), context, "", request).run().session_groups
    )
    listed = {
        (x.hparams["dueling"].bool_value, x.hparams["hidden_sizes"].string_value) for x in groups
    }
    assert listed == {(a, b) for a in (True, False) for b in ("8", "4x4")}
    assert all("greedy/mean_return" in {m.name.tag for m in x.metric_values} for x in groups)


@dataclass(frozen=True, kw_only=True)
class ReinforceConfig(RunConfig):
    """A policy gradient, with no Q-values anywhere."""

    learner = "reinforce"
    step_size: float = 0.05

    @property
    def chunk_steps(self):
        return self.num_envs * 10 * self.rounds_per_chunk


class State(NamedTuple):
    params: Any
    seed: Any
    rounds: Any


class Reinforce(Learner):
    params_path = "params"

    @staticmethod
    def build_network(config, game, module):
        return MLP((*game.observation_shape, 32, game.num_actions))

    def init(self):
        return State(self.initial_params(), np.uint32(self.config.seed), np.uint32(0))

    def round(self, state, seed):
        def act(boards, _, seed):
            positions = boards.position
            logits = self.network.scores(self.game, state.params, positions)
            noise = -jnp.log(-jnp.log(rng.uniform(seed, logits.shape) + 1e-9))
            return masked_argmax(logits + noise, self.legal(positions))

        starts = self.starts(state, seed)
        first = rollout.begin(self.game, starts)
        _, played, _ = rollout.collect(self.game, first, lambda _: starts, act, seed, 10, 10)
        played = rollout.by_board(played)
        is_first = (played.episode_length == np.arange(1, 11)).ravel()
        returns = (played.reward.ravel() * is_first).reshape(-1, 10).sum(axis=1)
        advantage = jnp.repeat((returns - returns.mean()) / (returns.std() + 1), 10) * is_first
        positions = played.position.reshape(len(is_first), -1)

        def loss(params):
            logits = self.network.scores(self.game, params, positions)
            log_p = jax.nn.log_softmax(jnp.where(self.legal(positions), logits, -1e9))
            return -10 * (advantage * log_p[np.arange(len(log_p)), played.action.ravel()]).mean()

        value, grads = jax.value_and_grad(loss)(state.params)
        params = jax.tree.map(lambda x, g: x - self.config.step_size * g, state.params, grads)
        return state._replace(params=params), played, {"loss": value}


def test_a_third_learner_is_one_class_its_config_and_a_line_in_the_list(hopjax, monkeypatch):
    listing = learners.Listing(f"{__name__}:ReinforceConfig", f"{__name__}:Reinforce", "a third")
    monkeypatch.setitem(learners.LEARNERS, "reinforce", listing)
    Path("shape").write_text(BOARD)
    flags = "--board shape --num-envs 256 --step-size 0.2 --give-up-episodes 200000 --run-dir run"
    assert "The greedy policy wins" in hopjax("train-reinforce", *flags.split()).stdout
    assert hopjax("train-reinforce", "--run-dir", "run", "--resume").returncode == 0
    assert json.loads(hopjax("evaluate", "run", "--json").stdout)["win_rate"] == 1
    assert hopjax("export", "run", "--format", "onnx").returncode == 0
    assert {"train/loss", "play/win_rate"} <= read_scalars(Path("run")).keys()
