"""Sweeps, several devices, several hosts, and what accelerators need."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import jax
import jax.export
import numpy as np
import pytest

from hopjax import cluster, load
from hopjax.reports import sweep as sweep_report
from pgx_like import GameOptions, rng
from pgx_like.errors import InputError
from train import dqn, presets, sweep
from train.configs.selfplay import SelfPlayConfig
from train.dqn import DQNConfig
from train.runner import checkpoints, devices
from train.runner.events import read_scalars
from train.runner.result import Result
from train.runner.setup import build_learner, settle

SMALL = DQNConfig(num_envs=64, hidden_sizes=(16,), total_steps=32_768)
FLAGS = ["--num-envs", "64", "--hidden-sizes", "16", "--run-dir", "run", "--json"]


def start(*arguments, cwd, devices=1):
    flags = {"XLA_FLAGS": f"--xla_force_host_platform_device_count={devices}"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)], cwd=cwd, env=os.environ | flags, **pipes
    )


def finish(process):
    try:
        return *process.communicate(timeout=120), process.returncode
    finally:
        process.kill()


def host(number, port, *flags, cwd):
    cluster = "--coordinator", f"127.0.0.1:{port}", "--num-hosts", 2, "--host-id", number
    return start("-m", "hopjax", "train-dqn", *FLAGS, *cluster, *flags, cwd=cwd, devices=2)


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def assert_close(a, b, tolerance):
    jax.tree.map(lambda x, y: np.testing.assert_allclose(x, y, atol=tolerance), a, b)


def test_a_sweep_member_learns_as_it_does_alone_and_is_a_run_of_its_own(hopjax, refusal, tmp_path):
    config = replace(SMALL, num_seeds=2, sweep=("learning-rate=1e-4,1e30", "epsilon=0.3"))
    summary = sweep.train(config, tmp_path / "sweep")
    sound, broken = summary.settings
    assert sound.rates == {"learning_rate": 1e-4, "epsilon": 0.3}
    assert all(r.failure for r in broken.results) and not any(r.failure for r in sound.results)

    rates = {"learning_rate": 1e-4, "epsilon_start": 0.3, "epsilon_end": 0.3}
    alone, member = dqn.train(replace(SMALL, seed=1, **rates), tmp_path / "alone"), sound.results[1]
    assert (member.episodes, member.updates) == (alone.episodes, alone.updates) != (0, 0)
    assert_close(*(load(run.run_dir, "latest").params for run in (alone, member)), 1e-5)
    assert member.episodes != sound.results[0].episodes
    assert read_scalars(member.run_dir).keys() == read_scalars(alone.run_dir).keys()

    assert hopjax("export", member.run_dir, "--format", "onnx").returncode == 0
    assert "name one of its runs" in refusal("evaluate", "sweep")
    shown = hopjax("train-dqn", "--run-dir", "sweep", "--resume", "--total-steps", 49_152).stdout
    assert "49,152 ± 0" in shown and "(2 turned NaN)" in shown
    assert (tmp_path / "sweep/curves.png").read_bytes().startswith(b"\x89PNG")


def test_a_sweep_is_ranked_by_its_final_policies_and_names_the_best_apart(capsys, tmp_path):
    def setting(gamma, final, best):
        final, best = ({"mean_return": x, "win_rate": x == 130, "games": 1} for x in (final, best))
        return sweep.Setting({"gamma": gamma}, [Result(tmp_path, 9, greedy=best, final=final)])

    lucky, steady = setting(0.9, final=-20, best=130), setting(1, final=80, best=80)
    assert sorted([lucky, steady], key=sweep._rank) == [steady, lucky]
    assert [lucky.to_json()[name]["mean_return"]["mean"] for name in ("final", "best")] == [
        -20,
        130,
    ]
    sweep_report.show(
        sweep.Summary(SMALL, tmp_path, [steady, lucky]), SMALL.build_game(), as_json=False
    )
    heading, _, row, *_ = (" ".join(line.split()) for line in capsys.readouterr().out.splitlines())
    assert heading == "Final return Final wins Best return Best wins Steps"
    assert row == "gamma=0.9 -20.00 ± 0.00 0 of 1 (0.0%) 130.00 ± 0.00 1 of 1 (100.0%) 9 ± 0"


@pytest.mark.parametrize(
    ("there", "num_envs", "batch_size", "used"),
    [(3, 4096, 64, 1), (8, 4096, 64, 1), (8, 4096, 1024, 4), (3, 4096, 4096, 2), (8, 63, 4096, 1)],
)
def test_by_default_a_run_uses_the_devices_that_help(
    monkeypatch, there, num_envs, batch_size, used
):
    monkeypatch.setattr(jax, "device_count", lambda: there)
    assert devices.Layout.choose(num_envs, batch_size, None).count == 1
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    assert devices.Layout.choose(num_envs, batch_size, None).count == used


@pytest.mark.skipif(devices.cores() < 2, reason="needs two cores")
@pytest.mark.slow
def test_afterstates_are_learnt_on_two_cores_as_on_one(tmp_path):
    tiny = {"board": "triangle", "schedule_steps": 4096, "rounds_per_chunk": 1, "optimizer": "adam"}
    flags = [f"--{name}={value}" for name, value in tiny.items()]
    command = sys.executable, "-m", "hopjax", "train-dqn", "--preset=general", "--run-dir=two"
    done = subprocess.run([*command, *flags], cwd=tmp_path, capture_output=True, text=True)
    assert "device: 2 × CPU" in done.stderr, done.stderr
    config = f"presets.dqn('general', **{tiny})"
    program = f"from train import dqn, presets; dqn.train({config}, 'call')"
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True
    )
    assert "device: 2 × CPU" in done.stderr, done.stderr
    dqn.train(presets.dqn("general", devices=1, **tiny), tmp_path / "one")
    one, two = (load(tmp_path / name, "latest") for name in ("one", "two"))
    starts = one.game.test_starts(64, 0)
    legal = one.game.legal_action_mask(starts)
    expected, found = (agent.q_values(starts)[legal] for agent in (one, two))
    np.testing.assert_allclose(found, expected, atol=np.ptp(expected) / 50)


@pytest.mark.parametrize(
    ("on_gpu", "on_host", "short"), [(4, 99, "the GPU"), (99, 2, "the host"), (6, 4, None)]
)
def test_a_gpu_and_its_host_are_counted_apart(monkeypatch, on_gpu, on_host, short):
    stats = {"bytes_limit": on_gpu * 10**9, "bytes_in_use": 0}
    gpu = SimpleNamespace(platform="gpu", device_kind="T4", memory_stats=lambda: stats)
    monkeypatch.setattr(jax, "local_devices", lambda: [gpu])
    monkeypatch.setattr(devices, "_free_on_host", lambda: on_host * 10**9)
    with pytest.raises(InputError, match=short) if short else nullcontext():
        devices.require_memory(devices.Footprint(10**9, 3 * 10**9), devices.Layout(1))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--sweep batch-sizes=1,2", "cannot vary 'batch_sizes'"),
        ("--sweep dueling", "NAME=VALUE"),
        ("--sweep hidden-sizes=8,0", "--hidden-sizes must be"),
        ("--sweep gamma=a", "needs a number"),
        ("--sweep gamma=0.9,2", "--gamma must be"),
        ("--num-seeds 1000 --sweep gamma=0.9,1", "at most 1,024"),
        ("--sweep epsilon=0.2 epsilon-end=0,0.5", "leave those out"),
        ("--elite-episodes 0 --sweep imitation-weight=0,1", "--imitation-weight would do nothing"),
        ("--devices 2", "too many"),
        ("--num-hosts 2", "--coordinator ADDRESS:PORT"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(refusal, tmp_path, flags, words):
    assert words in refusal("train-dqn", *flags.split())
    assert not list(tmp_path.iterdir())


SHARDED = """
import jax, numpy as np
from hopjax import cli
from train import dqn, presets, presets, sweep
from train.runner.engine import Engine
from train.runner.setup import build_learner

learner = build_learner(dqn.DQNConfig(num_envs=64, elite_episodes=0, devices=4))
engine = Engine(learner)
engine.load([learner.init()])
engine.make_room(), engine.advance([0])
state = engine.state_of(0)
assert {x.data.shape[0] for x in state.replay.transitions.action.addressable_shards} == {16}
batches = jax.jit(learner.sample)(state, 1)
batch = jax.jit(lambda b: jax.tree.map(lambda x: x[0], b))(batches)
assert {x.data.shape for x in batch.transitions.action.addressable_shards} == {(16,)}
arguments = state.hyperparams, state.weights, batch
assert "all-reduce" in jax.jit(learner.update).lower(*arguments).compile().as_text()
sharded, plain = (jax.jit(learner.update)(*x) for x in (arguments, jax.device_get(arguments)))
jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=2e-6, rtol=1e-5), sharded, plain)

small = "--num-envs 64 --total-steps 1 --rounds-per-chunk 2 --hidden-sizes 16 --devices 4 --run-dir"
assert cli.run(f"train-dqn --preset general --num-seeds 2 {small} sweep".split()) == 0
assert cli.run("train-dqn --run-dir run --json --devices 4".split()) == 0
assert cli.run("train-selfplay --devices 4 --num-envs 64 --total-steps 1 --no-score".split()) == 0
assert cli.run("train-dqn --num-envs 66 --devices 4".split()) == 2
"""


@pytest.mark.slow
def test_four_devices_share_the_work_and_leave_a_checkpoint_for_one(hopjax, tmp_path):
    _, errors, code = finish(start("-c", SHARDED, cwd=tmp_path, devices=4))
    assert code == 0, errors
    assert "device: 4 × CPU" in errors and "66 does not divide among 4 devices; use 68" in errors
    assert json.loads(hopjax("evaluate", "run", "--json").stdout)["win_rate"] == 1
    assert hopjax("export", "sweep/seed=1", "--format", "safetensors").returncode == 0


@pytest.mark.slow
def test_two_hosts_resume_after_one_is_killed(hopjax, tmp_path):
    budget, port = ("--total-steps", 16_384 * 5, "--checkpoint-seconds", 0), free_port()
    first, second = (host(i, port, *budget, cwd=tmp_path) for i in range(2))
    deadline = time.monotonic() + 120
    while not checkpoints.exist(tmp_path / "run") and time.monotonic() < deadline:
        assert first.poll() is None, finish(first)
        time.sleep(0.02)
    second.send_signal(signal.SIGKILL)
    (_, errors, code), _ = finish(first), finish(second)
    # If the loss comes while Orbax waits for the other host, it is JAX that ends the process.
    assert code and ("--resume" in errors or "stopped sending heartbeats" in errors), errors

    port = free_port()
    both = [host(i, port, "--resume", "--checkpoint-seconds", 99, cwd=tmp_path) for i in range(2)]
    (result, errors, code), (silent, _, other) = map(finish, both)
    assert (code, other, silent) == (0, 0, ""), errors
    assert json.loads(result)["steps"] == 16_384 * 5 and "Resuming at step" in errors
    assert list(read_scalars(tmp_path / "run")["train/epsilon"]) == list(
        range(16_384, 90_000, 16_384)
    )
    assert len(list(tmp_path.glob("run/events.*"))) == 2
    assert hopjax("evaluate", "run").returncode == hopjax("export", "run").returncode == 0


HOST = """
import os, sys, jax, numpy as np
from hopjax.cluster import Cluster
from train import dqn
from train.runner.engine import Engine
from train.runner.setup import build_learner

number = int(sys.argv[2])
del os.environ["JAX_PLATFORMS"]  # JAX has read it
with Cluster(coordinator=f"127.0.0.1:{sys.argv[1]}", num_hosts=2, host_id=number).joined():
    config = dqn.DQNConfig(num_envs=64, hidden_sizes=(16,), elite_episodes=0, rounds_per_chunk=1)
    learner = build_learner(config)
    engine = Engine(learner)
    engine.load([learner.init()])
    engine.make_room(), engine.advance([0])
    own = [x.addressable_data(0).ravel() for x in jax.tree.leaves(engine.params_of(0))]
    np.save(f"{number}.npy", np.concatenate(own))
    print(jax.config.read("jax_cuda_visible_devices"), file=sys.stderr)
"""


def test_two_hosts_hold_the_weights_that_one_would_and_take_their_own_gpus(tmp_path, monkeypatch):
    (tmp_path / "jax_plugins").mkdir()  # as if the CUDA plugin were installed
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6,7")
    port = free_port()
    ends = list(map(finish, [start("-c", HOST, port, i, cwd=tmp_path) for i in range(2)]))
    assert [(errors.split()[-1], code) for _, errors, code in ends] == [("0,1", 0), ("2,3", 0)], (
        ends
    )
    learner = build_learner(
        DQNConfig(num_envs=64, hidden_sizes=(16,), elite_episodes=0, rounds_per_chunk=1)
    )
    before, after = (
        np.concatenate([np.ravel(x) for x in jax.tree.leaves(state.weights.params)])
        for state in (learner.init(), jax.jit(learner.chunk)(learner.init())[0])
    )
    first, second = (np.load(tmp_path / f"{i}.npy") for i in range(2))
    assert (first == second).all() and abs(first - after).max() < 1e-4 < abs(first - before).mean()


def test_only_processes_in_one_place_share_gpus():
    assert cluster.share_of_gpus(["a", "b", "a"], 1, 4) == range(4)
    with pytest.raises(InputError, match="cannot share its 1 GPUs"):
        cluster.share_of_gpus(["a", "a"], 0, 1)


def test_a_coordinator_whose_name_means_loopback_is_named_as_the_cause(tmp_path):
    program = (
        "import socket; from hopjax.cli import main\n"
        "resolve = socket.getaddrinfo\n"
        "socket.getaddrinfo = lambda name, port: resolve('127.0.1.1', port)\n"
        "import jax, time; jax.distributed.initialize = lambda *_, **__: time.sleep(9); main()"
    )
    flags = "--coordinator", "node0:7777", "--num-hosts", 2, "--host-id", 1, "--join-seconds", 1
    _, errors, code = finish(start("-c", program, "train-dqn", *flags, cwd=tmp_path))
    assert code == 1 and "node0 means 127.0.1.1" in errors.splitlines()[-1]
    assert "--host-id" not in errors
    assert not cluster._hidden_loopback("127.0.0.1") and not cluster._hidden_loopback("localhost")


def test_a_port_in_use_is_named(refusal):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert "cannot listen" in refusal("train-dqn", "--coordinator", address, "--num-hosts", 2)


def test_a_host_that_never_joins_ends_the_wait(tmp_path):
    for process in [host(i, free_port(), "--join-seconds", 2, cwd=tmp_path) for i in range(2)]:
        _, errors, code = finish(process)
        assert code == 1 and "not all 2 hosts joined" in errors


LEARNERS = {
    "fast": lambda: build_learner(SMALL),
    "general": lambda: build_learner(
        presets.dqn("general", num_envs=64, rounds_per_chunk=1, augment=True)
    ),
    "jumpin": lambda: build_learner(DQNConfig(game="jumpin", num_envs=64, rounds_per_chunk=1)),
    "connect four": lambda: build_learner(
        DQNConfig(game="connect-four", num_envs=64, opponent="mcts:2")
    ),
    "table": lambda: build_learner(presets.qtable("fast", num_envs=64)),
    "self-play": lambda: build_learner(settle(SelfPlayConfig, None, None, None, None)),
    "study": lambda: build_learner(presets.qtable("reference")),
    "table, connect four": lambda: build_learner(
        presets.qtable("fast", game="connect-four", opponent="perfect", columns=4)
    ),
}


@pytest.mark.parametrize("name", LEARNERS)
def test_a_chunk_lowers_for_accelerators_and_never_calls_the_host(name):
    learner = LEARNERS[name]()
    chunk, state = jax.jit(learner.chunk), learner.init()
    unversioned = [jax.export.DisabledSafetyCheck.custom_call("LayoutConstraint")]
    export = jax.export.export(chunk, platforms=("cuda", "tpu"), disabled_checks=unversioned)
    program = export(state).mlir_module()
    assert not [
        word for word in ("callback", "infeed", "outfeed", "stablehlo.send") if word in program
    ]
    if name in ("fast", "table"):
        state, _ = chunk(jax.device_put(state))
        with jax.transfer_guard("disallow"):
            jax.block_until_ready(chunk(state))
            with pytest.raises(jax.errors.JaxRuntimeError, match="Disallowed"):
                chunk(learner.init())


@pytest.mark.parametrize("name", ["solitaire", "jumpin", "connect-four"])
def test_no_rule_or_key_goes_through_a_matrix_unit(name):
    game = GameOptions(game=name).build_game()

    def everything(key):
        start = jax.tree.map(jax.numpy.asarray, game.practice_start(key, 1.0))
        position = game.transform(game.apply(start, jax.numpy.int32(0)), jax.numpy.int32(0))
        rules = game.legal_action_mask, game.observe, game.outcome, game.key, game.restart
        return [rule(position) for rule in rules]

    program = jax.jit(jax.vmap(everything)).lower(rng.keys(0, 8)).as_text()
    assert "stablehlo.dot" not in program and "stablehlo.convolution" not in program
    assert "stablehlo.dot" in jax.jit(lambda x: x @ x).lower(np.ones((2, 2))).as_text()


POD = """
import jax
from hopjax.cluster import Cluster

jax.distributed.initialize = lambda *_, **__: None
Cluster._take_own_gpus = lambda _: None
with Cluster(coordinator="127.0.0.1:1", num_hosts=2, host_id=1).joined():
    print("the result")
"""


def test_process_0_prints_the_result_whatever_its_host_id(tmp_path):
    assert finish(start("-c", POD, cwd=tmp_path))[0] == "the result\n"
