"""The programs and sizes that an accelerator gets, run on the CPU."""

import re
from dataclasses import replace

import jax
import numpy as np
import on_accelerator
import pytest
from default_runs import learner_for
from test_hint_table import SOME
from test_page import random_positions, untrained

from hopjax import load
from pgx_like import backend
from pgx_like.connect_four import ConnectFour
from pgx_like.opponent import RandomPlayer
from pgx_like.solvers.jumpin import Solver
from train import dqn, presets, qtable
from train.configs.selfplay import SelfPlayConfig
from train.data import arena, hash_table
from train.mcts import MCTS
from train.networks import legal_moves
from train.runner import run_folder
from train.runner.setup import build_learner, settle
from train.search import puct


@pytest.fixture
def shaped(monkeypatch):
    """Changes the shapes. What was traced for the others must not be used again."""

    def choose(shapes):
        monkeypatch.setenv("HOPJAX_SHAPES", shapes)
        jax.clear_caches()

    choose("accelerator")
    yield choose
    jax.clear_caches()


def settled(config):
    return settle(type(config), config, None, None, None)


def loops_of_unknown_length(config):
    """In a chunk as JAX traces it. A loop of known length is a `scan` there."""
    learner = build_learner(settled(config))
    return len(re.findall(r"\bwhile\[", str(jax.make_jaxpr(learner.chunk)(learner.init()))))


@pytest.mark.parametrize(
    "config",
    [
        presets.dqn("general"),
        presets.dqn("fast"),
        presets.dqn("fast", game="jumpin"),
        presets.dqn("fast", game="connect-four"),
        SelfPlayConfig(),
    ],
)
def test_no_chunk_of_a_network_makes_the_host_wait(shaped, config):
    assert not loops_of_unknown_length(config)


def test_the_cpus_chunk_would(shaped):
    shaped("cpu")
    assert loops_of_unknown_length(presets.dqn("fast"))


@pytest.mark.parametrize(("end", "most"), [(3, 10), (3, 200), (130, 200)])
def test_a_loop_ends_where_it_would_on_a_cpu(shaped, end, most):
    """A short one makes all its turns instead."""
    turns = backend.repeat(lambda x: x < end, lambda x: x + 1, np.int32(0), most)
    assert turns == (most if most <= backend.MOST_FIXED else end)


def test_networks_and_their_search_give_the_same_values(shaped):
    def answers():
        found = []
        for policy in map(untrained, ("triangle", "jumpin by kind", "tuples")):
            found.append(policy.values_at(random_positions(policy.game, 64)))
        start = jax.tree.map(lambda x: x[:4], random_positions(policy.game, 64))
        return [*found, puct.search(policy, 20, start).value]

    theirs = answers()
    shaped("cpu")
    for found, expected in zip(theirs, answers(), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_uct_is_as_strong_in_one_loop_as_in_two(shaped):
    def score():
        starts = arena.draw_starts(game, 2000, np.uint32(0))
        return arena.play_match(game, (MCTS(8), RandomPlayer()), starts, 0).results.mean()

    game = ConnectFour()
    theirs = score()
    shaped("cpu")
    assert theirs > 0.3 and abs(theirs - score()) < 0.08  # three standard errors


def test_a_table_is_exact_even_if_keys_often_find_no_row(shaped, monkeypatch, tmp_path):
    monkeypatch.setattr(hash_table, "TRIES", 1)
    monkeypatch.setattr(
        hash_table, "_home", lambda keys, slots, home=hash_table._home: home(keys, slots) & -64
    )
    config = qtable.QTableConfig(puzzles=SOME, num_envs=64, table_rows=2**14)
    theirs = qtable.train(config, tmp_path / "a")
    found = load(theirs.run_dir)
    positions = found.game.from_key(found.params.keys[1 : found.params.used])
    positions = positions[~found.game.outcome(positions).terminated]
    distances = [len(answer.lines[0]) for answer in Solver(found.game).solve_all(positions[::5])]
    assert theirs.settled and len(positions) > 500
    assert (-found.q_values(positions[::5]).max(axis=1) == distances).all()


def test_the_replay_ratio_does_not_depend_on_the_boards(shaped):
    def ratio(config):
        return config.round_updates * config.batch_size / (config.num_envs * config.round_length)

    for preset, expected, batches in (
        ("fast", 6 * 64 / 4096, [64, 1024, 4096]),
        ("general", 2, [4096] * 3),
    ):
        configs = [settled(presets.dqn(preset, num_envs=4**n)) for n in (6, 8, 10)]
        assert [ratio(config) for config in configs] == [expected] * 3
        assert [config.batch_size for config in configs] == batches
    assert settled(presets.dqn("general", schedule_steps=700_000)).batch_size == 256
    assert settled(presets.dqn("general", optimizer="adam")).batch_size == 256
    own = presets.dqn("fast", num_envs=65_536, batch_size=64)
    assert settled(own).batch_size == 64 and settled(own).round_updates == 6


def test_a_run_keeps_its_sizes_when_it_resumes_on_a_cpu(shaped, tmp_path):
    config = presets.dqn("fast", num_envs=16_384, total_steps=1)
    dqn.train(config, tmp_path)
    shaped("cpu")
    assert dqn.train(replace(config, total_steps=70_000), tmp_path, resume=True).updates
    assert run_folder.read_config(tmp_path).batch_size == 256


def test_the_accelerator_benchmark_notices_a_shape_that_gives_other_scores(monkeypatch):
    monkeypatch.setenv("HOPJAX_SHAPES", "accelerator")  # which it changes, and this restores
    learner = learner_for("solitaire", board="triangle", hidden_sizes=(8,), tie_weights=False)
    params, right = learner.initial_params(), legal_moves.value_all
    assert on_accelerator.disagreement(learner, params) is None
    monkeypatch.setattr(legal_moves, "value_all", lambda *given: 1.01 * right(*given))
    assert "scores differ by 0.01" in on_accelerator.disagreement(learner, params)
