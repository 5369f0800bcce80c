"""Tree backup, and a JumpIN' network that learns from random layouts and orders a search."""

import json
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
import onnxruntime
import pytest
from test_jumpin import PUZZLE, SHIPPED, game_of, images

from hopjax import load
from pgx_like import rng
from pgx_like.notation.jumpin import rows, write_puzzles
from pgx_like.solitaire import Solitaire
from pgx_like.solvers.jumpin import Solver
from train import dqn, presets
from train.afterstates import backup, episodic_memory, tree_backup
from train.data import rollout
from train.data.rollout import Transition
from train.runner.task import Task
from train.search.move_order import AgentOrder

FOUR = "B...B\n.....\n..B..\n.....\n..BM.\n"


def test_a_target_is_the_better_of_the_move_that_followed_and_the_moves_that_did_not():
    reward, terminated, done, made, rest = np.float32(
        [
            [0, 0, 1, 0, 0, 0, 0],
            [0, 0, 1, 0, 0, 0, 0],
            [0, 0, 1, 0, 1, 0, 0],
            [9, 9, 9, 9, 0.3, 9, 0.2],
            [9, 0.8, 0.1, 9, 0.1, 9, 0.6],
        ]
    )[..., None]
    moved = Transition(None, None, reward, None, terminated > 0, jax.numpy.bool(done), None, None)
    one = np.ones_like(made)
    found = backup.back_up(moved, backup.Move(None, made, one, rest, 0 * one, one), 0.5).targets
    np.testing.assert_allclose(found[:, 0], [0.4, 0.5, 1, 0.15, 0.3, 0.3, 0.2])


def test_random_layouts_are_sound_unfinished_and_can_be_won():
    game = SHIPPED.for_practice
    make = jax.jit(jax.vmap(game.practice_start, (0, None)))
    made = np.asarray(make(rng.keys(np.uint32(0), 100), np.float32(1)))
    puzzles = [game.puzzle_at(x, str(i)) for i, x in enumerate(made)]
    assert game_of(write_puzzles(game.board, puzzles)).starts.tolist() == made.tolist()
    assert all(answer.solvable and answer.lines[0] for answer in Solver(game).solve_all(made))
    assert len(np.unique(made, axis=0)) > 60


def test_the_features_symmetries_are_those_of_the_drawing():
    game = game_of(PUZZLE)
    drawn = images(tuple(rows(game.board, game.puzzles[0])))
    turned = (game_of("\n".join(image)) for image in drawn)
    features = game.features(game.start())
    assert features.reshape(4, 25).sum(axis=1).tolist() == [1, 2, 2, 2]
    assert {bytes(x.features(x.start())) for x in turned} == set(
        map(bytes, features[game.feature_symmetries])
    )


@pytest.fixture(scope="module")
def strategy(tmp_path_factory):
    config = presets.dqn("general", game="jumpin", schedule_steps=250_000, hidden_sizes=(128, 32))
    return dqn.train(config, tmp_path_factory.mktemp("strategy")).run_dir


def test_a_short_schedule_is_not_rounded_up_to_a_long_chunk(strategy):
    config = json.loads((strategy / "config.json").read_text())["config"]
    assert config["rounds_per_chunk"] == 31  # of 8,192 moves


@pytest.mark.slow
def test_it_orders_a_search_better_than_the_best_hand_made_order(hopjax, strategy):
    def lengths(order):
        lines = hopjax("solve", "jumpin", "--order", order, "--json").stdout.splitlines()
        return np.log([len(json.loads(line)["moves"]) for line in lines])

    assert lengths(strategy).mean() < lengths("burrowed").mean() - np.log(1.3)


def test_the_order_fits_puzzles_with_fewer_or_four_bunnies(hopjax, refusal, strategy):
    policy = load(strategy)
    for text in PUZZLE, FOUR:
        game = game_of(text)
        found = AgentOrder(policy, "")(game, game.starts)[0][game.legal_action_mask(game.start())]
        expected = policy.q_values(text)[0]
        np.testing.assert_allclose(found, expected[expected > -np.inf], atol=1e-5)
    Path("p.txt").write_text(FOUR)
    assert json.loads(hopjax("solve", "jumpin", "p.txt", "--order", strategy, "--json").stdout)[
        "moves"
    ]
    assert "--slides" in refusal("solve", "jumpin", "--order", strategy, "--slides")
    assert "burrowed" in refusal("solve", "jumpin", "--order", "burowed")


def test_its_export_values_the_position_that_a_move_leaves(hopjax, strategy):
    for name in "a.onnx", "a.pt", "a.safetensors":
        assert hopjax("export", strategy, "--out", name).returncode == 0
    policy = load(strategy)
    game, starts = policy.game, policy.game.starts
    boards, actions = np.nonzero(game.legal_action_mask(starts))
    inputs = {"observation": game.features(game.apply(starts[boards], actions))}
    (found,) = onnxruntime.InferenceSession("a.onnx").run(None, inputs)
    np.testing.assert_allclose(found, policy.q_values(starts)[boards, actions], atol=1e-4)


def test_with_puzzles_the_general_preset_learns_those():
    config = presets.dqn("general", game="jumpin", puzzles=PUZZLE)
    assert not config.practice and config.build_game().room == (1, 2, 2)


def test_a_schedule_ends_once_every_puzzle_is_played_in_the_fewest_moves(tmp_path):
    config = dqn.DQNConfig(game="jumpin", puzzles=PUZZLE, hidden_sizes=(32,), rounds_per_chunk=4)
    result, game = dqn.train(config, tmp_path), game_of(PUZZLE)
    (shortest,) = Solver(game).solve_all(game.starts)
    assert result.settled and result.steps < config.schedule_steps / 10
    assert len(result.lines[0]) == len(shortest.lines[0])
    task = replace(Task.of(config, game), optima=(3, 5))
    assert not task.is_optimal({"win_rate": np.bool([1, 1]), "mean_steps": np.int32([3, 6])})
    assert not task.is_optimal({"win_rate": np.bool([1, 0]), "mean_steps": np.int32([3, 5])})


def test_the_memory_gives_back_the_targets_that_were_backed_up_and_guesses_elsewhere():
    game, starts = SHIPPED, SHIPPED.starts[10:14]
    actions = game.legal_action_mask(starts).argmax(axis=1)
    after = game.apply(starts, actions).reshape(2, 2, -1)
    terminated, done = np.bool([[0, 0], [1, 0]]), jax.numpy.bool([[0, 1], [1, 0]])
    moved = Transition(None, None, None, after, terminated, done, None, None)
    empty = jax.numpy.asarray(episodic_memory.empty(2**16))
    memory = episodic_memory.store(game, empty, moved, np.float32([[1, 2], [3, 4]]))
    guesses = np.full((4, game.num_actions), -7, np.float32)
    expected = guesses.copy()
    expected[[0, 2], actions[[0, 2]]] = 1, 3  # play was cut after the other two
    assert (episodic_memory.recall(game, memory, starts, guesses) == expected).all()


@pytest.mark.parametrize(
    ("bounds", "longest"), [((), [8] * 8), ((0.0, 0.4), [8] + [2] * 7), ((0.6, 1.0), [2] * 8)]
)
def test_a_second_sure_move_cuts_an_episode_but_one_board_plays_out_wins(bounds, longest):
    game = Solitaire()

    def choose(env_state, came_from, seed):
        half = jax.numpy.full((8, game.num_actions), 0.5)
        ranking = rng.uniform(seed, half.shape)
        return tree_backup.choose(game, env_state, came_from, half, ranking, bounds)

    boards, starts = rollout.empty_env_state(game, 8), jax.numpy.asarray(game.starts)
    _, moved, _ = rollout.collect(game, boards, lambda _: starts, choose, np.uint32(0), 8, 99)
    assert moved.episode_length.max(axis=0).tolist() == longest


def test_a_newer_policy_is_kept_unless_it_is_clearly_worse_on_the_sample():
    task = Task(Solitaire(), True, "win", False, practice=True)
    old = {"win_rate": 0.9, "games": 900}  # a standard error of 0.01
    assert task.is_better({"win_rate": 0.885}, old) and not task.is_better({"win_rate": 0.875}, old)
