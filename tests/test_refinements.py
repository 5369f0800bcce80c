"""λ-returns, centred layers and Muon, each beside a slow and obvious model."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from pgx_like.errors import InputError
from pgx_like.game import Game, Outcome
from pgx_like.solitaire import Solitaire
from train import presets
from train.afterstates import backup
from train.data.rollout import Transition
from train.dqn import DQNConfig
from train.networks import optimizers
from train.networks.dense import MLP
from train.networks.values import DenseValue
from train.runner.setup import build_learner


@pytest.mark.parametrize("td_lambda", [0, 0.7, 1])
def test_a_lambda_return_is_the_weighted_mean_of_the_n_step_returns(td_lambda):
    generator, gamma, shape = np.random.default_rng(0), 0.9, (20, 8)
    reward, values = generator.normal(size=(2, *shape)).astype(np.float32)
    lot = generator.random(shape)
    terminated, done = lot < 0.1, lot < 0.2
    values[terminated] = -np.inf  # no move is legal there
    moved = Transition(None, None, reward.T, None, terminated.T, done.T, None, None)
    guess, one = (
        (reward + gamma * np.where(terminated, 0, values)).T,
        np.ones(shape[::-1], np.float32),
    )
    moves = backup.Move(None, guess, td_lambda * one, -np.inf * one, 0 * one, one)
    found = backup.back_up(moved, moves, gamma).targets.T
    for board, step in np.ndindex(shape):
        paid = expected = 0
        for n, at in enumerate(range(step, shape[1])):
            paid += gamma**n * reward[board, at]
            rest = 0 if terminated[board, at] else gamma ** (n + 1) * values[board, at]
            is_last = done[board, at] or at == shape[1] - 1
            expected += td_lambda**n * (1 if is_last else 1 - td_lambda) * (paid + rest)
            if is_last:
                break
        assert found[board, step] == pytest.approx(expected, abs=1e-5)


@dataclass(frozen=True)
class Corridor(Game):
    """Three steps. One action pays 1 at once; the other pays nothing, but 4 more at the end if
    it was the first. A position is the steps so far, and the first action."""

    num_actions, observation_shape, time_limit, has_goal = 2, (8,), 3, False

    def start(self, key=None):
        return jnp.int32([0, 0])

    def legal_action_mask(self, position):
        return jnp.ones(2, bool)

    def apply(self, position, action, key=None):
        return jnp.stack([position[0] + 1, jnp.where(position[0], position[1], action)])

    def rewards(self, position, action, after):
        return jnp.float32(1 - action + 4 * after[1] * (after[0] == 3))[None]

    def observe(self, position):
        return np.arange(8) == 2 * position[0] + position[1]

    def outcome(self, position):
        return Outcome(jnp.zeros(1), position[0] == 3)


@pytest.mark.parametrize(("td_lambda", "later"), [(0, 1), (1, 0.5)])
def test_a_dqn_on_lambda_returns_values_the_best_play_at_0_and_its_own_at_1(td_lambda, later):
    """It plays at random, which earns half of each later step's reward."""
    config = DQNConfig(
        td_lambda=td_lambda, elite_episodes=0, epsilon_start=1, epsilon_end=1, gamma=1,
        num_envs=64, steps_per_round=48, round_moves=3072, updates_per_round=32, batch_size=256,
        hidden_sizes=(32,), value_unit=4, learning_rate=1e-2, schedule_steps=3072 * 30,
        rounds_per_chunk=30, buffer_size=6144,
    )  # fmt: skip
    learner = build_learner(config, Corridor())
    params = learner.params(jax.jit(learner.chunk)(learner.init())[0])
    found = learner.network.scores(Corridor(), params, np.int32([[0, 0]]))[0]
    np.testing.assert_allclose(found, np.array([1, 4]) + 2 * later, atol=0.15)


def test_a_curriculum_begins_near_the_goal_and_grows_over_its_steps():
    config = presets.dqn("general", hidden_sizes=(8,), curriculum_steps=4096 * 100)
    learner = build_learner(config)
    state, starts = learner.init(), jax.jit(learner.starts)

    def pegs(rounds):
        drawn = starts(state._replace(rounds=np.uint32(rounds)), np.uint32(0))
        return np.asarray(jax.vmap(learner.game.observe)(drawn)).sum(axis=1)

    # A start is up to (rounds + 1)% of 31 jumps from the last peg, and one more.
    assert pegs(9).max() <= 5 < pegs(49).max() <= 17 < pegs(99).max() == 32


def test_lambda_returns_leave_no_rewards_for_self_imitation():
    with pytest.raises(InputError, match="elite_episodes"):
        DQNConfig(td_lambda=0.5)


def test_centred_layers_fold_into_plain_ones():
    network = MLP((6, 9, 5, 3), True, 4.0, dueling=True, centre_layers=True)
    params, inputs = network.initial_params(None, 0), np.random.default_rng(0).random((10, 6))
    *hidden, (last_kernel, last_bias) = network.plain_layers(params)
    x = inputs
    for kernel, bias in hidden:
        x = x @ kernel + bias
        np.testing.assert_allclose(x.mean(axis=1), 0, atol=1e-6)
        x = x.clip(0)
    np.testing.assert_allclose(
        x @ last_kernel + last_bias, network.apply(params, inputs), atol=1e-5
    )


@pytest.mark.parametrize("sizes", [(49, 32, 16, 1), (49, 19, 5, 1)])
def test_tied_weights_come_back_whole_from_their_matrices(sizes):
    game, network = Solitaire(), DenseValue(MLP(sizes), 1, tied=True)
    params = network.initial_params(game, 0)
    back = network.from_matrices(game, network.as_matrices(game, params))
    jax.tree.map(np.testing.assert_array_equal, back, params)


def test_muon_evens_out_the_directions_of_a_tied_kernels_update():
    game, network = Solitaire(), DenseValue(MLP((49, 64, 1)), 1, tied=True)
    grads = jax.tree.map(lambda x: x + 0.3, network.initial_params(game, 0))  # nearly of rank 1
    optimizer = optimizers.named("muon", np.float32(1), game, network)
    steps, _ = jax.jit(optimizer.update)(grads, optimizer.init(grads))
    before, after = (
        network.as_matrices(game, x)["params"]["Dense_0"]["kernel"] for x in (grads, steps)
    )
    assert np.linalg.cond(before) > 10 and np.linalg.cond(after) < 2
    assert (before * after).sum() < 0


def test_muons_steps_are_those_of_optax():
    game, network = Solitaire(), MLP((49, 64, 5))
    grads = network.initial_params(game, 0)
    ours = optimizers.named("muon", np.float32(0.1), game, network)
    theirs = optax.contrib.muon(0.1, beta=0.9, consistent_rms=0.2)
    found, expected = (jax.jit(x.update)(grads, x.init(grads), grads)[0] for x in (ours, theirs))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), found, expected)
