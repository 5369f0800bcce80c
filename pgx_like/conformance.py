"""The environment contract as checks that any game must pass.

Run each with pytest: `@pytest.mark.parametrize("check", CHECKS)`, then `check(Env(my_game))`.
"""

import random
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import jax
import numpy as np
from numpy.testing import assert_array_equal

from pgx_like import grid_symmetries, rng
from pgx_like.blocks import at
from pgx_like.core import Env, State, auto_reset, position_shapes, safe_apply, select
from pgx_like.errors import InputError
from pgx_like.game import Game, Outcome, is_plain_puzzle, is_scrambled, uses_key
from pgx_like.random_games import keys_for, random_games, some_moves


class BrokenRule(AssertionError):
    """What is wrong with a game, and which of its methods is to blame."""

    def __init__(self, method: str, problem: str) -> None:
        super().__init__(problem)
        self.method = method


def the_rules_give_the_documented_shapes(env: Env) -> None:
    """It only traces them, so it is quick."""
    game = env.game
    for name in ("time_limit", "num_actions"):
        value = getattr(game, name, None)
        is_count = isinstance(value, int | np.integer) and value > 0
        _require(is_count, name, f"{name} must be a whole number above 0, not {value!r:.40}")
    _require(game.num_players in (1, 2), "", "a game has one player or two")
    _require(
        _is_hashable(game), "", "a game must be hashable: a frozen dataclass, with no array fields"
    )
    is_shape = isinstance(game.observation_shape, tuple)
    _require(is_shape, "observation_shape", "observation_shape must be a tuple, such as (9,)")
    names = {name.lower() for name in game.action_names if isinstance(name, str)}
    are_named = len(names) == len(game.action_names) == game.num_actions
    _require(
        are_named, "action_names", f"action_names must be {game.num_actions} different strings"
    )
    position, action = position_shapes(game), np.int32(0)
    key = jax.eval_shape(jax.random.key, 0)

    def traced(method: str, *more: Any) -> Any:
        return jax.eval_shape(getattr(game, method), position, *more)

    if game.has_afterstates:
        _require_two_parts(game, position)
    after = traced("apply", action, key)
    start, moved = (jax.tree.map(_type_of, x) for x in (position, after))
    _require(start == moved, "apply", f"apply must give {start}, as start does, not {moved}")
    outcome, rewards = traced("outcome"), (game.num_players,)
    _require(isinstance(outcome, Outcome), "outcome", "outcome must give an Outcome")
    for method, part, found, shape, kinds in (
        ("observe", "", traced("observe"), game.observation_shape, "biuf"),
        ("legal_action_mask", "", traced("legal_action_mask"), (game.num_actions,), "b"),
        ("outcome", "'s rewards", outcome.rewards, rewards, "f"),
        ("outcome", "'s terminated", outcome.terminated, (), "b"),
        ("outcome", "'s won", outcome.won, (), "b"),
        ("rewards", "", traced("rewards", action, after), rewards, "f"),
        ("current_player", "", traced("current_player"), (), "iu"),
    ):
        kind = {"b": "bool", "iu": "int32"}.get(kinds, "float32")
        fits = getattr(found, "shape", None) == tuple(shape) and found.dtype.kind in kinds
        _require(fits, method, f"{method}{part} must be {kind}{list(shape)}, not {_type_of(found)}")
    if game.has_fixed_starts:
        starts = game.starts
        each = jax.tree.map(lambda x: np.shape(x)[1:] if np.ndim(x) else None, starts)
        is_stacked = each == jax.tree.map(np.shape, position)
        _require(is_stacked, "starts", "starts must be positions, stacked along a first axis")
        count = len(jax.tree.leaves(starts)[0])
        _require(
            len(game.start_names) == count, "start_names", f"start_names must be {count} names"
        )
    is_sound = not is_scrambled(game) or is_plain_puzzle(game)
    _require(is_sound, "goal", "goal is for a puzzle with no chance and nothing hidden")
    is_random = game.deterministic and uses_key(game.apply, position, action)
    _require(not is_random, "apply", "apply uses its key, so set deterministic = False")


def _require_two_parts(game: Game, position: Any) -> None:
    def luck() -> Any:
        return random.getstate(), str(np.random.get_state()[1:3])

    before = luck()
    program, shapes = jax.make_jaxpr(game.afterstate, return_shape=True)(position, np.int32(0))
    start, moved = (jax.tree.map(_type_of, x) for x in (position, shapes))
    problem = f"afterstate must give {start}, as start does, not {moved}"
    _require(start == moved, "afterstate", problem)
    is_sure = before == luck() and not re.search("= (random_|threefry)", str(program))
    _require(is_sure, "afterstate", "afterstate draws random numbers; leave that to chance")
    _require(uses_key(game.chance, position), "chance", "chance ignores its key")


def a_move_is_its_two_parts(env: Env) -> None:
    if not (game := env.game).has_afterstates:
        return

    @jax.jit
    @partial(jax.vmap, in_axes=(None, None, 0))
    @partial(jax.vmap, in_axes=(0, 0, None))
    def both_ways(position: Any, action: Any, key: Any) -> Any:
        afterstate = game.afterstate(position, action)
        return game.apply(position, action, key), game.chance(afterstate, key)

    whole, parts = jax.device_get(both_ways(*some_moves(game, 512)[:2], rng.keys(0, 64)))
    is_same = jax.tree.all(jax.tree.map(np.allclose, whole, parts))
    _require(is_same, "afterstate", "apply is not afterstate and then chance; leave apply out")
    varies = any((x != x[0]).any() for x in jax.tree.leaves(parts))
    _require(varies, "chance", "chance ignores its key: in random games, all keys gave one result")


def random_play_meets_nothing_amiss(env: Env) -> None:
    if is_scrambled(game := env.game):
        goal = jax.tree.map(jax.numpy.asarray, game.goal())
        _require(game.outcome(goal).won, "goal", "goal must be a position whose outcome is won")
        can_leave = np.any(game.legal_action_mask(goal))
        _require(can_leave, "legal_action_mask", "the goal needs legal moves, to be scrambled by")
    states = random_games(env).states
    running, player = ~(states.terminated | states.truncated), states.current_player
    _require(running[0].all(), "start", "start gave a position where the game is over")
    has_moves = states.legal_action_mask.any(axis=-1)[running].all()
    _require(has_moves, "legal_action_mask", "a position has no legal move, and is not terminated")
    _require(np.isfinite(states.rewards).all(), "outcome", "a reward is NaN or infinite")
    _require(np.isfinite(states.observation).all(), "observe", "an observation is NaN or infinite")
    has_gains = env.game.only_costs and (states.rewards > 0).any()
    _require(not has_gains, "outcome", "a reward is above 0, though only_costs is set")
    everyone = set(player[running].tolist()) == set(range(env.num_players))
    _require(everyone, "current_player", "current_player must give each player's turn, from 0")
    if env.game.alternates:
        in_turn = (player == np.arange(len(player))[:, None] % 2)[running].all()
        _require(in_turn, "current_player", "alternates is set, but the players do not take turns")


def states_have_the_documented_shapes(env: Env) -> None:
    state = random_games(env).states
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
    states = random_games(env).states
    has_ended = (states.terminated | states.truncated)[-1].all()
    _require(has_ended, "horizon", "a game of legal moves goes on past the horizon")
    assert not (states.terminated & states.truncated).any()


def every_mask_has_an_action_and_a_terminated_one_has_all(env: Env) -> None:
    states = random_games(env).states
    assert states.legal_action_mask.any(axis=-1).all()
    assert states.legal_action_mask[states.terminated].all()


def a_finished_state_stays_and_pays_nothing(env: Env) -> None:
    last = at(random_games(env).states, -1)
    for action in (0, env.num_actions - 1, -1):
        after = _step(env)(last, np.full_like(last.step_count, action), keys_for(env))
        _assert_same(after, last.replace(rewards=np.zeros_like(last.rewards)))


def an_illegal_action_is_forfeited_and_moves_nothing(env: Env) -> None:
    states = random_games(env).states
    for state in (at(states, 0), at(states, (len(states.terminated) - 1) // 2)):
        running = ~(state.terminated | state.truncated)
        mask = state.legal_action_mask
        masked = np.where(mask.all(axis=-1), -1, mask.argmin(axis=-1))
        wrapped = mask.argmax(axis=-1) - env.num_actions  # NumPy would read this as a legal index
        forfeit = jax.vmap(env.game.forfeit)(state.position)
        for action in (masked, wrapped, np.full_like(masked, env.num_actions)):
            after = _step(env)(state, action, keys_for(env))
            _assert_same(after.position, state.position)
            assert_array_equal(after.rewards[running], forfeit.rewards[running])
            assert_array_equal(after.terminated[running], forfeit.terminated[running])


def the_time_limit_truncates_and_keeps_the_mask(env: Env) -> None:
    states, actions, _ = random_games(env)
    late = at(states, 0).replace(step_count=np.full_like(actions[0], env.game.time_limit - 1))
    after, unhurried = _step(env)(late, actions[0], keys_for(env)), at(states, 1)
    assert_array_equal(after.truncated, ~unhurried.terminated)
    assert_array_equal(after.terminated, unhurried.terminated)
    assert_array_equal(after.legal_action_mask, unhurried.legal_action_mask)


def auto_reset_starts_again_and_keeps_the_last_reward(env: Env) -> None:
    states, actions, _ = random_games(env)
    final = (states.terminated | states.truncated).argmax(axis=0)
    boards = np.arange(len(final))
    before, last = (at(states, (time, boards)) for time in (final - 1, final))
    step = jax.jit(jax.vmap(auto_reset(env.step, env.init)))
    fresh = step(before, actions[final - 1, boards], keys_for(env))
    if env.game.deterministic:
        assert_array_equal(fresh.rewards, last.rewards)
        assert_array_equal(fresh.terminated, last.terminated)
        assert not fresh.step_count.any()
    after = step(fresh, fresh.legal_action_mask.argmax(axis=-1), keys_for(env))
    assert (after.step_count[fresh.step_count == 0] == 1).any()


def one_board_steps_as_it_does_in_a_batch(env: Env) -> None:
    states, actions, _ = random_games(env)
    state = env.step(env.init(keys_for(env)[0]), int(actions[0, 0]), keys_for(env)[0])
    _assert_same(state, at(states, (1, 0)))


def keys_tell_positions_apart_exactly(env: Env) -> None:
    positions = _all_positions(env)
    keys = np.asarray(jax.jit(jax.vmap(env.game.key))(positions))
    whole = np.hstack([leaf.reshape(len(keys), -1) for leaf in jax.tree.leaves(positions)])
    _require((keys.ndim, keys.dtype) == (2, np.uint32), "key", "key must be uint32[words]")
    distinct = [len(np.unique(rows, axis=0)) for rows in (keys, whole, np.hstack([keys, whole]))]
    _require(len(set(distinct)) == 1, "key", "keys must be equal exactly when positions are")


def symmetries_commute_with_the_rules(env: Env) -> None:
    game, permutations = env.game, env.game.action_permutations
    is_first = np.array_equal(permutations[0], np.arange(env.num_actions))
    _require(is_first, "action_permutations", "action_permutations must begin with the identity")

    @jax.jit
    @partial(jax.vmap, in_axes=(0, None, None))
    def both_ways(position: Any, symmetry: jax.Array, permutation: jax.Array) -> Any:
        mask, image = game.legal_action_mask(position), game.transform(position, symmetry)
        found = [game.legal_action_mask(image)[permutation], game.outcome(image)]
        expected = [mask, game.outcome(position)]
        if game.deterministic:
            action = rng.legal_action(game.key(position).sum(), mask)
            found.append(safe_apply(game, image, permutation[action]))
            expected.append(game.transform(safe_apply(game, position, action), symmetry))
            is_open = ~game.outcome(position).terminated
            found[-1] = select(is_open, found[-1], expected[-1])
        return found, expected

    for symmetry, permutation in enumerate(permutations if len(permutations) > 1 else ()):
        found, expected = both_ways(_all_positions(env), np.int32(symmetry), permutation)
        is_same = jax.tree.all(jax.tree.map(np.array_equal, found, expected))
        _require(is_same, "transform", f"symmetry {symmetry} does not commute with the rules")


def grid_symmetries_hold(env: Env) -> None:
    try:
        grid_symmetries.confirmed(env.game, env.game.grid_symmetries)
    except InputError as error:
        raise BrokenRule("", str(error)) from None


def x64_changes_nothing(env: Env) -> None:
    expected = random_games(env)
    with x64():
        _assert_same(random_games.__wrapped__(env), expected)


RULE_CHECKS: tuple[Callable[[Env], None], ...] = (
    the_rules_give_the_documented_shapes,
    random_play_meets_nothing_amiss,
    a_move_is_its_two_parts,
    legal_play_ends_within_the_horizon,
    keys_tell_positions_apart_exactly,
    symmetries_commute_with_the_rules,
    grid_symmetries_hold,
)
"""Those that training rests on. They raise `BrokenRule`."""
CHECKS: tuple[Callable[[Env], None], ...] = (
    *RULE_CHECKS,
    states_have_the_documented_shapes,
    every_mask_has_an_action_and_a_terminated_one_has_all,
    a_finished_state_stays_and_pays_nothing,
    an_illegal_action_is_forfeited_and_moves_nothing,
    the_time_limit_truncates_and_keeps_the_mask,
    auto_reset_starts_again_and_keeps_the_last_reward,
    one_board_steps_as_it_does_in_a_batch,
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
def _step(env: Env) -> Callable[..., State]:
    return jax.jit(jax.vmap(env.step))


def _all_positions(env: Env) -> object:
    return jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), random_games(env).states.position)


def _assert_same(found: object, expected: object) -> None:
    jax.tree.map(lambda a, b: assert_array_equal(a, b, strict=True), found, expected)


def _require(holds: object, method: str, problem: str) -> None:
    if not holds:
        raise BrokenRule(method, problem)


def _is_hashable(game: object) -> bool:
    try:
        hash(game)
    except TypeError:
        return False
    return True


def _type_of(array: Any) -> str:
    return f"{array.dtype}{list(array.shape)}" if hasattr(array, "shape") else type(array).__name__
