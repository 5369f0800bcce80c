import pickle
import subprocess
import sys
from dataclasses import dataclass

import jax
import numpy as np
import pgx
import pytest
from flax import serialization
from lights_out import LightsOut
from pgx._src.api_test import api_test_batch
from pgx.experimental import act_randomly
from pgx.experimental import auto_reset as pgx_auto_reset
from tic_tac_toe import TicTacToe

import pgx_like
from pgx_like import conformance, rng
from pgx_like.connect_four import ConnectFour
from pgx_like.core import Env, auto_reset
from pgx_like.opponent import Versus
from pgx_like.solitaire import Solitaire
from train.mcts import MCTS

SEVEN = "B.M....\n.HH....\n..B..V.\n.....V.\n.MBB...\n.......\n.......\n"
GAMES = {
    "english": pgx_like.make("solitaire"),
    "hurried": Env(Solitaire(time_limit=20)),
    "french": pgx_like.make("solitaire", board="french"),
    "jumpin": pgx_like.make("jumpin"),
    "jumpin 7": pgx_like.make("jumpin", puzzles=SEVEN, slides=True),
    "one word": pgx_like.make("solitaire", board="OOOO\nOOOO\nO.OO\n", finish="b1"),
    "connect four": pgx_like.make("connect-four"),
    "connect four 6x7": pgx_like.make("connect-four", rows=6, columns=7),
    "against mcts": Env(Versus(ConnectFour(), MCTS(3))),
    "lights out": Env(LightsOut()),
    "tic-tac-toe": Env(TicTacToe()),
}


@pytest.mark.parametrize("check", conformance.CHECKS)
@pytest.mark.parametrize("name", GAMES)
def test_the_game_keeps_the_contract(name, check):
    check(GAMES[name])


def test_the_suite_catches_a_key_that_drops_a_word():
    @dataclass(frozen=True)
    class Forgetful(Solitaire):
        def key(self, position):
            return position[1:]

    with pytest.raises(AssertionError):
        conformance.keys_tell_positions_apart_exactly(Env(Forgetful()))


def test_pgx_own_helpers_run_on_it_and_reset_alike():
    env = pgx_like.make("solitaire")
    keys = jax.random.split(jax.random.PRNGKey(0), 16)
    ours, theirs = (jax.jit(jax.vmap(w(env.step, env.init))) for w in (auto_reset, pgx_auto_reset))
    state, resets = jax.vmap(env.init)(keys), 0
    for turn in range(40):
        action = act_randomly(jax.random.PRNGKey(turn), state.legal_action_mask)
        expected, state = theirs(state, action, keys), ours(state, action, keys)
        jax.tree.map(np.testing.assert_array_equal, state, expected)
        resets += state.terminated.sum()
    assert resets >= 16


def test_code_written_for_pgx_runs_here(tmp_path):
    env, theirs = pgx_like.make("connect_four"), pgx.make("connect_four")
    api_test_batch(env, num=2)
    assert (env.id, env.version, env.observation_shape) == (theirs.id, theirs.version, (6, 7, 2))
    assert [pgx_like.make(name).id for name in pgx_like.available_envs()] == [
        *pgx_like.available_envs()
    ]
    a, b = env.init(jax.random.key(0)), theirs.init(jax.random.key(0))
    for column in 3, 3, 0:
        a, b = env.step(a, column), theirs.step(b, column)
    for is_other in 0, 1:
        with pytest.deprecated_call():
            expected = theirs.observe(b, b.current_player ^ is_other)
        np.testing.assert_array_equal(env.observe(a, a.current_player ^ is_other), expected)
    assert isinstance(a, pgx_like.State) and isinstance(env, pgx_like.Env)
    pgx_like.save_svg(a, tmp_path / "a.svg")
    assert (tmp_path / "a.svg").read_text().count('class="disc"') == 3


@pytest.mark.parametrize("name", ["english", "jumpin", "connect four 6x7"])
def test_flax_and_pickle_restore_a_state_that_steps_on(name):
    env = GAMES[name]
    first = env.init(jax.random.key(0))
    state = env.step(first, first.legal_action_mask.argmax())
    for copy in (
        serialization.from_bytes(first, serialization.to_bytes(state)),
        pickle.loads(pickle.dumps(state)),
    ):
        assert (copy.env_id, copy.to_svg()) == (env.id, state.to_svg())
        jax.tree.map(np.testing.assert_array_equal, env.step(copy, 1), env.step(state, 1))


def test_importing_builds_no_array_and_changes_no_setting():
    program = """
import importlib, pkgutil, jax
before = dict(jax.config.values)
for name in ("pgx_like", "train", "hopjax"):
    for module in pkgutil.walk_packages(importlib.import_module(name).__path__, name + "."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
assert not jax.live_arrays()
assert before.items() <= jax.config.values.items()
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_random_legal_action_is_legal_and_even():
    mask = np.isin(np.arange(76), [0, 1, 31, 64, 75])
    actions = rng.legal_action(np.uint32(7), np.tile(mask, (50_000, 1)))
    np.testing.assert_allclose(np.bincount(actions, minlength=76) / 50_000, mask / 5, atol=0.007)
    assert mask[actions].all()


def test_neighbouring_seeds_give_unrelated_numbers():
    draws = np.array([rng.uniform(np.uint32(seed), (20_000,)) for seed in range(8)])
    np.testing.assert_allclose(np.corrcoef(draws), np.eye(8), atol=0.03)
    np.testing.assert_allclose(draws.mean(axis=1), 0.5, atol=0.01)
