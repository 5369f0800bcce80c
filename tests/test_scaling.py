"""Sweeps, several devices, several hosts, and what accelerators need."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from dataclasses import replace

import jax
import numpy as np
import pytest

from hopjax import load
from pgx_like import GameOptions, rng
from train import checkpoints, dqn, presets, sweep
from train.dqn import DQN, DQNConfig
from train.events import read_scalars
from train.qtable import QTable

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


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--sweep batch-size=1,2", "cannot vary 'batch_size'"),
        ("--sweep gamma=a", "wants numbers"),
        ("--sweep gamma=0.9,2", "--gamma must be"),
        ("--num-seeds 1000 --sweep gamma=0.9,1", "at most 1,024"),
        ("--sweep epsilon=0.2 epsilon-end=0,0.5", "leave those out"),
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
from train import dqn, presets, sweep
from train.engine import Engine

learner = dqn.prepare(dqn.DQNConfig(num_envs=64, elite_episodes=0), None, None)
engine = Engine(learner, [learner.init()])
engine.make_room(), engine.advance([0])
state = engine.state_of(0)
assert {x.data.shape[0] for x in state.memory.replay.moves.action.addressable_shards} == {16}
draw = lambda memory: learner.experience.draw(memory, 1, 0.9, 1.0)[0]
batches = jax.jit(lambda memory: learner.layout.share_out(draw(memory), 1))(state.memory)
batch = jax.jit(lambda b: jax.tree.map(lambda x: x[0], b))(batches)
assert {x.data.shape for x in batch.moves.action.addressable_shards} == {(16,)}
arguments = state.weights, batch, state.rates
assert "all-reduce" in jax.jit(learner.update).lower(*arguments).compile().as_text()
sharded, plain = (jax.jit(learner.update)(*x) for x in (arguments, jax.device_get(arguments)))
jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=2e-6, rtol=1e-5), sharded, plain)

small = "--num-envs 64 --total-steps 1 --rounds-per-chunk 2 --hidden-sizes 16 --run-dir"
assert cli.run(f"train-dqn --preset general --num-seeds 2 {small} sweep".split()) == 0
assert cli.run("train-dqn --run-dir run --json".split()) == 0
assert cli.run("train-dqn --num-envs 66".split()) == 2
"""


def test_four_devices_share_the_work_and_leave_a_checkpoint_for_one(hopjax, tmp_path):
    _, errors, code = finish(start("-c", SHARDED, cwd=tmp_path, devices=4))
    assert code == 0, errors
    assert "device: 4 × CPU" in errors and "66 does not divide among 4 devices; use 68" in errors
    assert json.loads(hopjax("evaluate", "run", "--json").stdout)["win_rate"] == 1
    assert hopjax("export", "sweep/seed=1", "--format", "safetensors").returncode == 0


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


def test_a_port_in_use_is_named(refusal):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert "cannot listen" in refusal("train-dqn", "--coordinator", address, "--num-hosts", 2)


def test_a_host_that_never_joins_ends_the_wait(tmp_path):
    for process in [host(i, free_port(), "--join-seconds", 2, cwd=tmp_path) for i in range(2)]:
        _, errors, code = finish(process)
        assert code == 1 and "not all 2 hosts joined" in errors


LEARNERS = {
    "fast": lambda: DQN(SMALL),
    "general": lambda: DQN(presets.dqn("general", num_envs=64, rounds_per_chunk=1, augment=True)),
    "jumpin": lambda: DQN(DQNConfig(game="jumpin", num_envs=64, rounds_per_chunk=1)),
    "connect four": lambda: DQN(DQNConfig(game="connect-four", num_envs=64, opponent="mcts:2")),
    "table": lambda: QTable(presets.qtable("fast", num_envs=64)),
    "study": lambda: QTable(presets.qtable("reference")),
    "table, connect four": lambda: QTable(
        presets.qtable("fast", game="connect-four", opponent="perfect", columns=4)
    ),
}


@pytest.mark.parametrize("name", LEARNERS)
def test_a_chunk_lowers_for_accelerators_and_never_calls_the_host(name):
    learner = LEARNERS[name]()
    chunk, state = jax.jit(learner.chunk), learner.init()
    program = jax.export.export(chunk, platforms=("cuda", "tpu"))(state).mlir_module()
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
