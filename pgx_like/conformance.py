"""The environment contract as checks that any game must pass.

Run each with pytest: `@pytest.mark.parametrize("check", CHECKS)`, then `check(Env(my_game))`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
from numpy.testing import assert_array_equal

from pgx_like import rng
from pgx_like.core import Env, State, auto_reset

BOARDS = 64


def states_have_the_documented_shapes(env: Env) -> None:
    state = _random_games(env)[0]
    is_binary = state.observation.dtype == np.bool_
    expected = {
        "observation": (env.observation_shape, np.bool_ if is_binary else np.float32),
        "legal_action_mask": ((env.num_actions,), np.bool_),
        "rewards": ((env.num_players,), np.float32),
        "terminated": ((), np.bool_),
        "truncated": ((), np.bool_),
        "current_player": ((), np.int32),
    }
    for name, (shape, dtype) in expected.items():
        field = getattr(state, name)
        assert (field.shape[2:], field.dtype) == (shape, dtype), name


def legal_play_ends_within_the_horizon(env: Env) -> None:
    states, _ = _random_games(env)
    assert (states.terminated | states.truncated)[env.game.horizon].all()
    assert not (states.terminated & states.truncated).any()


def every_mask_has_an_action_and_a_terminated_one_has_all(env: Env) -> None:
    states, _ = _random_games(env)
    assert states.legal_action_mask.any(axis=-1).all()
    assert states.legal_action_mask[states.terminated].all()


def a_finished_state_stays_and_pays_nothing(env: Env) -> None:
    last = _at(_random_games(env)[0], -1)
    for action in (0, env.num_actions - 1, -1):
        after = _step(env)(last, np.full(BOARDS, action), _keys())
        _assert_same(after, last.replace(rewards=np.zeros_like(last.rewards)))


def an_illegal_action_is_forfeited_and_moves_nothing(env: Env) -> None:
    states, _ = _random_games(env)
    for state in (_at(states, 0), _at(states, env.game.horizon // 2)):
        running = ~(state.terminated | state.truncated)
        mask = state.legal_action_mask
        masked = np.where(mask.all(axis=-1), -1, mask.argmin(axis=-1))
        wrapped = mask.argmax(axis=-1) - env.num_actions  # NumPy would read this as a legal index
        forfeit = jax.vmap(env.game.forfeit)(state.position)
        for action in (masked, wrapped, np.full(BOARDS, env.num_actions)):
            after = _step(env)(state, action, _keys())
            _assert_same(after.position, state.position)
            assert_array_equal(after.rewards[running], forfeit.rewards[running])
            assert_array_equal(after.terminated[running], forfeit.terminated[running])


def the_time_limit_truncates_and_keeps_the_mask(env: Env) -> None:
    states, actions = _random_games(env)
    late = _at(states, 0).replace(step_count=np.full(BOARDS, env.game.time_limit - 1, np.int32))
    after, unhurried = _step(env)(late, actions[0], _keys()), _at(states, 1)
    assert_array_equal(after.truncated, ~unhurried.terminated)
    assert_array_equal(after.terminated, unhurried.terminated)
    assert_array_equal(after.legal_action_mask, unhurried.legal_action_mask)


def auto_reset_starts_again_and_keeps_the_last_reward(env: Env) -> None:
    states, actions = _random_games(env)
    final = (states.terminated | states.truncated).argmax(axis=0)
    boards = np.arange(BOARDS)
    before, last = (_at(states, (time, boards)) for time in (final - 1, final))
    step = jax.jit(jax.vmap(auto_reset(env.step, env.init)))
    fresh = step(before, actions[final - 1, boards], _keys())
    if env.game.deterministic:
        assert_array_equal(fresh.rewards, last.rewards)
        assert_array_equal(fresh.terminated, last.terminated)
        assert not fresh.step_count.any()
    after = step(fresh, fresh.legal_action_mask.argmax(axis=-1), _keys())
    assert (after.step_count[fresh.step_count == 0] == 1).any()


def one_board_steps_as_it_does_in_a_batch(env: Env) -> None:
    states, actions = _random_games(env)
    state = env.step(env.init(_keys()[0]), int(actions[0, 0]), _keys()[0])
    _assert_same(state, _at(states, (1, 0)))


def keys_tell_positions_apart_exactly(env: Env) -> None:
    positions = _all_positions(env)
    keys = np.asarray(jax.vmap(env.game.key)(positions))
    whole = np.hstack([leaf.reshape(len(keys), -1) for leaf in jax.tree.leaves(positions)])
    assert keys.dtype == np.uint32
    distinct = [len(np.unique(rows, axis=0)) for rows in (keys, whole, np.hstack([keys, whole]))]
    assert len(set(distinct)) == 1


def symmetries_commute_with_the_rules(env: Env) -> None:
    game, positions = env.game, _all_positions(env)
    legal, outcome = jax.vmap(game.legal_action_mask), jax.vmap(game.outcome)
    transform = jax.jit(jax.vmap(game.transform, (0, None)))
    apply = jax.vmap(game.apply, (0, 0, None))
    mask = np.asarray(legal(positions))
    action = rng.legal_action(np.uint32(0), mask)
    assert_array_equal(game.action_permutations[0], np.arange(env.num_actions))
    for symmetry, permutation in enumerate(game.action_permutations):
        images = transform(positions, symmetry)
        assert_array_equal(legal(images)[:, permutation], mask)
        _assert_same(outcome(images), outcome(positions))
        if game.deterministic:
            moved = transform(apply(positions, action, _keys()[0]), symmetry)
            _assert_same(apply(images, permutation[action], _keys()[0]), moved)


def x64_changes_nothing(env: Env) -> None:
    expected = _random_games(env)
    with x64():
        _assert_same(_random_games.__wrapped__(env), expected)


CHECKS: tuple[Callable[[Env], None], ...] = (
    states_have_the_documented_shapes,
    legal_play_ends_within_the_horizon,
    every_mask_has_an_action_and_a_terminated_one_has_all,
    a_finished_state_stays_and_pays_nothing,
    an_illegal_action_is_forfeited_and_moves_nothing,
    the_time_limit_truncates_and_keeps_the_mask,
    auto_reset_starts_again_and_keeps_the_last_reward,
    one_board_steps_as_it_does_in_a_batch,
    keys_tell_positions_apart_exactly,
    symmetries_commute_with_the_rules,
    x64_changes_nothing,
)


@contextmanager
def x64() -> Iterator[None]:
    """JAX's own `enable_x64` has no one place in all the versions that we allow."""
    was = jax.config.read("jax_enable_x64")
    jax.config.update("jax_enable_x64", True)
    try:
        yield
    finally:
        jax.config.update("jax_enable_x64", was)


@cache
def _random_games(env: Env) -> tuple[State, np.ndarray]:
    """States [horizon + 1, BOARDS] of random legal play, and the action taken in each."""

    def play(state: State, seed: jax.Array) -> tuple[State, tuple[State, jax.Array]]:
        action = rng.legal_action(seed, state.legal_action_mask)
        return jax.vmap(env.step)(state, action, _keys()), (state, action)

    seeds = jnp.arange(env.game.horizon + 1, dtype=jnp.uint32)
    return jax.device_get(jax.lax.scan(play, jax.vmap(env.init)(_keys()), seeds)[1])


@cache
def _step(env: Env) -> Callable[..., State]:
    return jax.jit(jax.vmap(env.step))


def _keys() -> jax.Array:
    return rng.keys(np.uint32(0), BOARDS)


def _at(states: State, index: object) -> State:
    return jax.tree.map(lambda x: x[index], states)


def _all_positions(env: Env) -> object:
    return jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), _random_games(env)[0].position)


def _assert_same(found: object, expected: object) -> None:
    jax.tree.map(lambda a, b: assert_array_equal(a, b, strict=True), found, expected)
