import copy
from dataclasses import dataclass
from pathlib import Path

import jax
import numpy as np
import pytest
import torch
import torch_baseline as baseline

from pgx_like.conformance import x64
from pgx_like.solitaire import Solitaire
from train import dqn, presets
from train.data import replay
from train.dqn import DQN, DQNConfig
from train.networks.agent import masked_argmax
from train.networks.dense import to_params
from train.runner.setup import build_learner
from train.runner.task import Task

GAME = Solitaire()


def after_chunks(learner, count):
    state, chunk, tallies = learner.init(), jax.jit(learner.chunk), []
    for _ in range(count):
        state, tally = chunk(state)
        tallies.append(tally)
    return state, tallies


def batch_from(state, seed):
    places = replay.draw(state.replay, np.uint32(seed), (64,))
    return replay.look_up(state.replay, places, state.hyperparams.gamma, 31)


@pytest.fixture(scope="module")
def reference():
    learner = build_learner(presets.dqn("reference", rounds_per_chunk=50))
    return learner, *after_chunks(learner, 5)


def test_the_reference_preset_keeps_the_reference_schedule(reference):
    learner, state, tallies = reference
    assert state.replay.shape == (1, 10_000)
    assert [int(t.updates) for t in tallies] == [0, 37, 50, 50, 50]  # from the 64th move on
    assert state.weights.target_age == 187 % 100
    episodes = sum(int(t.episodes) for t in tallies)
    assert episodes >= 8
    assert state.epsilon == pytest.approx(0.995**episodes)
    assert learner.network.sizes == (49, 128, 128, 76)


def test_reference_updates_equal_those_of_plain_pytorch(reference):
    learner, state, _ = reference
    torch.manual_seed(0)
    online, target = baseline.network(), baseline.network()
    optimizer = torch.optim.Adam(online.parameters(), lr=5e-4)

    def as_params(network):
        layers = [(x.weight.detach().numpy().T, x.bias.detach().numpy()) for x in network[::2]]
        layers[-1] = layers[-1][0][:, :76], layers[-1][1][:76]
        return copy.deepcopy(to_params(layers))

    weights = learner.init().weights
    weights = weights._replace(params=as_params(online), target_params=as_params(target))
    update = jax.jit(learner.update)
    for seed in range(5):
        batch = batch_from(state, seed)
        moves = jax.device_get(batch.transitions)
        masks = np.pad(GAME.legal_action_mask(moves.next_position), ((0, 0), (0, 24)))
        boards, next_boards = GAME.observe(moves.position), GAME.observe(moves.next_position)
        rows = boards, moves.action.astype(int), moves.reward, next_boards, masks, moves.terminated
        baseline.update(online, target, optimizer, list(zip(*rows, strict=True)))
        weights, *_ = update(state.hyperparams, weights, batch)
    for ours, theirs in zip(
        *map(jax.tree.leaves, (weights.params, as_params(online))), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, atol=2e-5)  # five updates move them by 2.5e-3


def test_with_no_refinement_on_it_learns_as_the_plain_dqn_does(reference):
    config, refined = reference[0].config, after_chunks(reference[0], 2)[0]
    plain, tallies = after_chunks(DQN(config, Task.of(config, GAME)), 2)
    assert np.array_equal(plain.replay.transitions.action, refined.replay.transitions.action)
    for ours, theirs in zip(
        *(jax.tree.leaves(x.weights.params) for x in (plain, refined)), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)  # 37 updates move them by 0.02
    assert tallies[-1].of_updates.keys() == {"loss", "mean_q", "grad_norm"}


def test_the_logged_mean_q_and_gradient_norm_are_those_of_the_batch(reference):
    learner, state, _ = reference
    batch, (weights, hyperparams) = batch_from(state, 0), (state.weights, state.hyperparams)
    _, metrics = jax.jit(learner.update)(hyperparams, weights, batch)
    target = learner.td_target(weights, batch, hyperparams)
    grads = jax.grad(lambda x: learner.loss(x, batch, target, hyperparams)[0])(weights.params)
    q = learner.network.apply(weights.params, GAME.observe(batch.transitions.position))
    assert float(metrics["mean_q"]) == pytest.approx(
        float(q[np.arange(64), batch.transitions.action].mean()), 1e-4
    )
    norm = np.linalg.norm(np.concatenate([x.ravel() for x in jax.tree.leaves(grads)]))
    assert float(metrics["grad_norm"]) == pytest.approx(norm, 1e-4)


def test_acting_is_legal_greedy_and_random_as_epsilon_says():
    learner = build_learner(DQNConfig(value_noise=0))
    positions = np.tile(GAME.start(), (4096, 1))
    state = learner.init()._replace(epsilon=np.float32(0.4))
    legal = np.flatnonzero(GAME.legal_action_mask(GAME.start()))
    values = np.asarray(learner.network.scores(GAME, state.weights.params, positions[:1]))[0]
    assert values.argmax() not in legal
    ranking = learner.ranking(state, np.tile(values, (4096, 1)), np.uint32(3))
    shares = np.bincount(masked_argmax(ranking, learner.legal(positions)), minlength=76) / 4096
    assert shares[legal].sum() == 1
    expected = np.where(legal == legal[values[legal].argmax()], 0.7, 0.1)
    np.testing.assert_allclose(shares[legal], expected, atol=0.025)


@dataclass(frozen=True)
class Chancy(Solitaire):
    deterministic: bool = False


@pytest.mark.parametrize(("game", "raised"), [(GAME, True), (Chancy(), False)])
def test_only_a_deterministic_game_raises_targets_to_the_return(reference, game, raised):
    learner = build_learner(DQNConfig(return_weight=0), game)
    state = learner.init()
    batch = batch_from(reference[1], 0)
    targets = learner.td_target(
        state.weights, batch._replace(mc_return=np.full(64, 500.0)), state.hyperparams
    )
    assert ((targets == 500) == raised).all()


def test_the_imitation_loss_is_a_soft_margin_on_the_elite_half_alone(reference):
    learner = build_learner(DQNConfig(imitation_weight=3, output_gain=1))
    params = learner.network.initial_params(GAME, 0)
    batch = batch_from(reference[1], 0)._replace(mc_return=np.zeros(64, np.float32))
    positions, actions = jax.device_get((batch.transitions.position, batch.transitions.action))
    outputs = np.float64(learner.network.scores(GAME, params, positions)) / 20
    chosen = outputs[np.arange(64), actions]
    rivals = np.where(GAME.legal_action_mask(positions), np.exp(outputs / 0.1), 0).sum(axis=1)
    margins = -0.1 * np.log(np.exp(chosen / 0.1) / rivals)  # the cross-entropy of a softmax

    def loss(params):  # with targets that leave no TD error
        return learner.loss(params, batch, 20 * chosen, learner.config.hyperparams)[0]

    assert loss(params) == pytest.approx(3 * margins[:32].sum() / 64, rel=1e-3)

    def greedy_share(params):
        values = learner.network.scores(GAME, params, positions)
        greedy = np.where(GAME.legal_action_mask(positions), values, -np.inf).argmax(axis=1)
        return (greedy == actions)[:32].mean()

    trained, gradient = params, jax.jit(jax.grad(loss))
    for _ in range(200):
        trained = jax.tree.map(lambda x, g: x - 0.05 * g, trained, gradient(trained))
    assert greedy_share(trained) > greedy_share(params) + 0.3


def test_updates_are_made_though_no_episode_ever_finishes():
    config = DQNConfig(num_envs=64, steps_per_round=4, hidden_sizes=(8,), episode_limit=5)
    state, (tally,) = after_chunks(build_learner(config, resumed=Path()), 1)
    assert not state.best_episodes.terminated.any()
    assert tally.updates == 3 * 6 and 0 < tally.of_updates["loss"] < np.inf


def test_x64_changes_no_bit_of_training():
    learner = build_learner(DQNConfig(num_envs=16, steps_per_round=32, hidden_sizes=(8,)))
    expected, _ = after_chunks(learner, 2)
    with x64():
        found, _ = after_chunks(learner, 2)
    jax.tree.map(lambda a, b: np.testing.assert_array_equal(a, b, strict=True), found, expected)


@pytest.mark.parametrize("num_envs", [64, 32_769])
def test_it_learns_to_win_with_other_numbers_of_environments(tmp_path, num_envs):
    result = dqn.train(DQNConfig(num_envs=num_envs), tmp_path)
    grid = baseline.opening()
    for action in result.lines[0]:
        assert baseline.legal_mask(grid)[action]
        grid, _, reward, _ = baseline.step(grid, action)
    assert (result.won, reward) == (True, 100)
