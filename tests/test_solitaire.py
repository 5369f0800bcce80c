import json

import jax
import numpy as np
import pytest
import torch_baseline as model

import pgx_like
from pgx_like.notation.solitaire import write_move
from train.export.torch import REFERENCE_MOVES

ENV = pgx_like.make("solitaire")
GAME = ENV.game
ACTIONS = {write_move(GAME, None, action): action for action in range(76)}
step = jax.jit(ENV.step)


def opening():
    return ENV.init(jax.random.key(0))


def with_pegs(*names):
    return ENV.state_at(GAME.pack(np.isin(GAME.board.names, names)))


def play(state, moves):
    for action in map(ACTIONS.get, moves.split()):
        state = step(state, action)
    return state


def test_the_english_board_has_its_published_size():
    assert (ENV.num_actions, ENV.num_players, ENV.observation_shape) == (76, 1, (49,))
    assert opening().observation.sum() == 32
    assert len(GAME.action_permutations) == 8


def test_jump_sequences_match_oeis_a350561():
    positions, ways, counts = GAME.start()[None], np.ones(1), []
    for _ in range(9):
        counts.append(int(ways.sum()))
        if len(counts) < 9:
            parent, action = np.nonzero(GAME.legal_action_mask(positions))
            children = GAME.apply(positions[parent], action)
            positions, index = np.unique(children, axis=0, return_inverse=True)
            ways = np.bincount(index, ways[parent])
    assert counts == [1, 4, 12, 60, 400, 2960, 24600, 221072, 2076744]


def test_random_games_agree_with_a_plain_grid():
    generator = np.random.default_rng(0)
    for _ in range(30):
        state, grid, done = opening(), model.opening(), False
        while not done:
            legal = model.legal_mask(grid)[:76]
            np.testing.assert_array_equal(state.legal_action_mask, legal)
            action = generator.choice(np.flatnonzero(legal))
            state, (grid, _, reward, done) = step(state, action), model.step(grid, action)
            np.testing.assert_array_equal(state.observation, grid.ravel())
            assert (state.rewards[0], state.terminated) == (reward, done)


@pytest.mark.parametrize(
    ("pegs", "move", "reward", "terminated"),
    [
        ("d2 d3", "d2-d4", 100, True),
        ("d2 d3", "d3-d1", 50, True),
        ("d2 d3 e7", "d2-d4", -50, True),
        ("d2 d3 d5", "d2-d4", 1, False),
        ("d2 d3", "d4-d2", -10, False),
        ("e7 e6", "e7-e5", 50, True),  # e7 is the one bit in the second word
    ],
)
def test_rewards(pegs, move, reward, terminated):
    state = play(with_pegs(*pegs.split()), move)
    assert (state.rewards[0], state.terminated) == (reward, terminated)


def test_the_shortest_dead_end():
    state = play(opening(), "d2-d4 d5-d3 b4-d4 e4-c4 g4-e4 d7-d5")
    assert state.terminated
    assert state.observation.sum() == 26


def test_two_hundred_illegal_moves_truncate():
    state = opening()
    for _ in range(200):
        assert not state.truncated
        state = step(state, 99)
    assert state.truncated
    assert not state.terminated


def test_the_reference_action_order(data):
    board = GAME.board
    table = json.loads((data / "solitaire/reference_actions.json").read_text())
    ends = [(board.index[r, c], board.index[r + 2 * dr, c + 2 * dc]) for r, c, dr, dc in table]
    assert [write_move(GAME, None, board.actions[end]) for end in ends] == REFERENCE_MOVES


def test_every_recorded_reference_game_replays_exactly(data):
    ours = [*map(ACTIONS.get, REFERENCE_MOVES), *range(76, 100)]
    games = json.loads((data / "solitaire/reference_games.json").read_text())
    assert len(games) == 30
    for game in games:
        state = opening()
        for record in game:
            state = step(state, ours[record["action"]])
            assert (state.rewards[0], state.terminated) == (record["reward"], record["terminated"])
            assert "".join(str(int(x)) for x in state.observation.tolist()) == record["board"]
            legal = np.flatnonzero(state.legal_action_mask & ~state.terminated)
            assert legal.tolist() == sorted(ours[action] for action in record["legal"])
