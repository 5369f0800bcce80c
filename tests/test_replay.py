"""The rollout and replay, against returns and rankings worked out in plain Python."""

from functools import cache

import jax
import numpy as np
import pytest

from pgx_like import rng
from pgx_like.solitaire import Solitaire
from train.data import priorities, replay, rollout
from train.data.augmentation import augment
from train.refinements import self_imitation as elites

ENVS, STEPS, CAPACITY, ROUNDS, ELITE, GAMMA = 6, 4, 36, 40, 5, np.float32(0.9)


@cache
def random_play(game):
    """Every move [ENVS, ROUNDS * STEPS], and the replay and the elite at the end."""

    def choose(boards, _, seed):
        return rng.legal_action(rng.fold(seed, 1), game.legal_action_mask(boards.position))

    starts = np.tile(game.start(), (ENVS, 1))

    @jax.jit
    def play_round(boards, ring, elite, seed):
        how = choose, seed, STEPS, game.time_limit
        boards, moves, _ = rollout.collect(game, boards, lambda _: starts, *how)
        moves = rollout.by_board(moves)
        ring = replay.add(ring, moves)
        return boards, ring, elites.keep_best(game, elite, ring, moves), moves

    boards = rollout.empty_env_state(game, ENVS)
    ring = replay.Replay(rollout.empty_transitions(game, ENVS, CAPACITY), 0, 0)
    elite, history = rollout.empty_transitions(game, ELITE, game.horizon), []
    for seed in range(ROUNDS):
        boards, ring, elite, moves = play_round(boards, ring, elite, np.uint32(seed))
        history.append(moves)
    return jax.tree.map(lambda *x: np.concatenate(x, axis=1), *history), ring, elite


def identify(moves, index):
    return tuple(moves.position[index].tolist()), int(moves.action[index])


def discounted_returns(history):
    """For each (position, action), its returns: -inf where the episode was cut or goes on."""
    found = {}
    for env in range(ENVS):
        total = -np.inf
        for t in reversed(range(ROUNDS * STEPS)):
            if history.done[env, t]:
                total = 0 if history.terminated[env, t] else -np.inf
            total = history.reward[env, t] + GAMMA * total
            found.setdefault(identify(history, (env, t)), []).append(total)
    return found


def test_a_time_limit_resets_the_board_but_records_the_real_successor():
    game = Solitaire(time_limit=5)
    history, _, _ = random_play(game)
    assert history.done[:, 4::5].all()
    assert not history.terminated.any()
    assert (game.count_pegs(history.next_position[:, 4::5]) == 27).all()
    assert (history.position[:, ::5] == game.start()).all()


@pytest.mark.parametrize("game", [Solitaire(), Solitaire(time_limit=24)])
def test_samples_carry_the_return_that_followed(game):
    history, ring, elite = random_play(game)
    expected = discounted_returns(history)
    recent = jax.device_get(
        replay.look_up(ring, replay.draw(ring, 1, (3000,)), GAMMA, game.horizon)
    )
    best = jax.device_get(elites.sample(elite, np.uint32(1), (300,), GAMMA, np.float32(5)))
    for moves, _, obtained, *_ in (recent, best):
        for i, value in enumerate(obtained):
            assert np.isclose(value, expected[identify(moves, i)], atol=1e-3).any()
    assert np.isfinite(best.mc_return).all()
    kept = {identify(history, (env, -t - 1)) for env in range(ENVS) for t in range(CAPACITY)}
    assert {identify(recent.transitions, i) for i in range(3000)} == kept


def test_the_elite_are_the_best_episodes_with_distinct_endings():
    game = Solitaire()
    history, _, elite = random_play(game)
    over = history.terminated
    endings = dict(
        zip(map(bytes, history.next_position[over]), history.episode_return[over], strict=True)
    )
    assert elite.episode_return[:, -1].tolist() == sorted(endings.values(), reverse=True)[:ELITE]
    assert len(np.unique(elite.next_position[:, -1], axis=0)) == ELITE
    for row in range(ELITE):
        position = game.start()
        for action in np.asarray(elite.action[row, -int(elite.episode_length[row, -1]) :]):
            assert game.legal_action_mask(position)[action]
            position = game.apply(position, action)
        np.testing.assert_array_equal(position, elite.next_position[row, -1])


def test_an_episode_longer_than_an_elite_row_is_sampled_from_its_last_moves():
    _, _, elite = random_play(Solitaire())
    narrow = jax.tree.map(lambda x: x[:1, -4:], elite)
    found = elites.sample(narrow, np.uint32(0), (2000,), np.float32(1), np.float32(1))
    to_go = np.asarray(elite.episode_length[0, -1] - found.transitions.episode_length)
    np.testing.assert_allclose(np.bincount(to_go) / 2000, [0.25] * 4, atol=0.04)
    assert (found.mc_return == narrow.reward[0, -1] + to_go).all()  # each earlier jump pays 1


@pytest.mark.parametrize("game", [Solitaire(), Solitaire(time_limit=24)])
def test_a_multi_step_move_stops_at_an_episodes_end_and_at_the_newest_move(game):
    history, ring, _ = random_play(game)
    rows, ago = np.indices((ENVS, CAPACITY)).reshape(2, -1)
    batch = jax.device_get(
        replay.look_up(ring, (rows, (ring.cursor - 1 - ago) % CAPACITY), GAMMA, 1, 3)
    )
    for i, (env, first) in enumerate(zip(rows, ROUNDS * STEPS - 1 - ago, strict=True)):
        last = first
        while last < min(first + 2, ROUNDS * STEPS - 1) and not history.done[env, last]:
            last += 1
        rewards = history.reward[env, first : last + 1]
        assert identify(batch.transitions, i) == identify(history, (env, first))
        assert batch.transitions.reward[i] == pytest.approx(
            rewards @ GAMMA ** np.arange(len(rewards))
        )
        assert batch.discount[i] == pytest.approx(GAMMA ** len(rewards))
        assert (batch.transitions.next_position[i] == history.next_position[env, last]).all()
        assert batch.transitions.terminated[i] == history.terminated[env, last]


def test_moves_are_drawn_in_proportion_to_their_priorities():
    table = np.float32([[0, 1, 0, 0.5, 0.5], [0, 0, 0, 0, 0], [0.25, 0, 0.75, 1, 0]])
    counts = np.zeros(table.shape)
    np.add.at(counts, priorities.draw(table, None, np.uint32(0), (40_000,))[0], 1)
    assert not counts[table == 0].any()
    np.testing.assert_allclose(counts / 40_000, table / table.sum(), atol=0.01)
    places = np.array([0, 0, 2]), np.array([1, 1, 3])
    revised = priorities.revise(jax.numpy.asarray(table), places, np.float32([-0.24, 0.03, 9]), 0.5)
    np.testing.assert_allclose(revised[places], [0.5, 0.5, 1])


def test_an_augmented_move_is_a_real_move():
    game = Solitaire()
    history = random_play(game)[0]
    moves = jax.device_get(augment(game, history, np.uint32(0)))
    assert 0.8 < np.mean(moves.action != history.action) < 0.9
    assert np.take_along_axis(
        game.legal_action_mask(moves.position), moves.action[..., None], 2
    ).all()
    assert (game.apply(moves.position, moves.action) == moves.next_position).all()
