"""The Pgx environment contract, written once for every game."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like import rng
from pgx_like.files import require_output, write_output
from pgx_like.game import Array, Game, Outcome, Position, is_ours, picture


class _Fields(NamedTuple):
    position: Position
    step_count: Array  # int32[]
    current_player: Array  # int32[]
    observation: Array  # float32 or bool [observation_shape]
    legal_action_mask: Array  # bool[num_actions], all true once terminated
    rewards: Array  # float32[num_players], for the step that led here
    terminated: Array  # bool[], the game is over
    truncated: Array  # bool[], the time limit came first


class State(_Fields):
    """A named tuple, which JAX and Flax both take apart and rebuild unasked.

    They rebuild it from its class and its arrays alone, so each game has a subclass of its own.
    """

    game: ClassVar[Game]

    @property
    def env_id(self) -> str:
        return Env(self.game).id

    @property
    def _step_count(self) -> Array:
        """Pgx's name for it."""
        return self.step_count

    def replace(self, **fields: Any) -> Self:
        return self._replace(**{name.removeprefix("_"): value for name, value in fields.items()})

    def to_svg(self) -> str:
        """A picture of the board; of a batch, its first."""
        first = (0,) * jnp.ndim(self.terminated)
        position = jax.tree.map(lambda x: np.asarray(x)[first], self.position)
        return picture(self.game.rules, position)

    def save_svg(self, filename: str | Path) -> None:
        """As in Pgx, it replaces a file of that name."""
        require_output(Path(filename), "SVG", [".svg"])
        write_output(Path(filename), self.to_svg().encode(), force=True)

    def _repr_svg_(self) -> str:
        return str(self.to_svg())

    def __reduce__(self) -> tuple[Any, ...]:
        return _state_of, (self.game, *self)


@cache
def _state_class(game: Game) -> type[State]:
    return type("State", (State,), {"game": game})


def _state_of(game: Game, *arrays: Any, **named: Any) -> State:
    return _state_class(game)(*arrays, **named)


@dataclass(frozen=True)
class Env:
    """A game plus the bookkeeping of an episode. `jax.vmap` its methods to step many boards."""

    game: Game
    version: ClassVar[str] = "v0"
    """As in Pgx, it changes when the rules, the rewards or the observation do."""

    @property
    def id(self) -> str:
        """For a built-in game, its name in `make`."""
        return self.game.rules.env_id

    @property
    def num_actions(self) -> int:
        return self.game.num_actions

    @property
    def num_players(self) -> int:
        return self.game.num_players

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return self.game.observation_shape

    def init(self, key: Array) -> State:
        return self.state_at(self.game.start(key))

    def state_at(self, position: Position) -> State:
        """The first state of an episode that begins at `position`."""
        position = jax.tree.map(jnp.asarray, position)
        return self.resume(position, jnp.int32(0), self.game.outcome(position).terminated)

    def step(self, state: State, action: Array, key: Array = None) -> State:
        """Plays one action. A finished state stays as it is and pays nothing."""
        game, action = self.game, jnp.asarray(action)
        running = ~(state.terminated | state.truncated)
        in_range = jnp.clip(action, 0, game.num_actions - 1)
        legal = running & (action == in_range) & jnp.asarray(state.legal_action_mask)[in_range]
        before = jax.tree.map(jnp.asarray, state.position)
        moved, outcome = safe_step(game, before, in_range, key)
        position = select(legal, moved, before)
        if game.pays_by_position:  # XLA then shares this work with the next state's mask
            outcome = game.outcome(position)
        outcome = select(legal, outcome, game.forfeit(before))
        terminated = jnp.where(running, outcome.terminated, state.terminated)
        after = self.resume(position, state.step_count + running, terminated)
        return after.replace(rewards=jnp.where(running, outcome.rewards, after.rewards))

    def observe(self, state: State, player_id: Array = None) -> Array:
        """The board as that player sees it; by default, the one to move."""
        if player_id is None:
            return self.game.observe(state.position)
        return self.game.observe_as(state.position, player_id)

    def resume(self, position: Position, step_count: Array, terminated: Array) -> State:
        """The state of an episode that has come this far."""
        return _state_of(
            self.game,
            position=position,
            step_count=step_count,
            current_player=jnp.asarray(self.game.current_player(position), jnp.int32),
            observation=self.game.observe(position),
            legal_action_mask=self.game.legal_action_mask(position) | terminated,
            rewards=jnp.zeros(self.num_players, jnp.float32),
            terminated=terminated,
            truncated=~terminated & (step_count >= self.game.time_limit),
        )


def auto_reset(
    step: Callable[[State, Array, Array], State], init: Callable[[Array], State]
) -> Callable[[State, Array, Array], State]:
    """Wraps `step` so that an episode's last step returns the next episode's first state.

    As in Pgx, that state carries the last step's `rewards`, `terminated` and `truncated`. Its board
    is the new one, so a learner that bootstraps across a time limit must not take it as the
    successor.
    """

    def step_and_reset(state: State, action: Array, key: Array) -> State:
        step_key, init_key = jax.random.split(key)
        running = state.replace(terminated=jnp.bool_(False), truncated=jnp.bool_(False))
        after = step(running, action, step_key)
        return select(after.terminated | after.truncated, init(init_key), after).replace(
            rewards=after.rewards, terminated=after.terminated, truncated=after.truncated
        )

    return step_and_reset


def select(condition: Array, if_true: Any, if_false: Any) -> Any:
    """`jnp.where` over two pytrees. The condition's axes are the leaves' leading axes."""

    def where(a: Array, b: Array) -> Array:
        trailing = range(jnp.ndim(condition), jnp.ndim(a))
        return jnp.where(jnp.expand_dims(condition, tuple(trailing)), a, b)

    return jax.tree.map(where, if_true, if_false)


def safe_apply(game: Game, position: Position, action: Array, key: Array = None) -> Position:
    """`game.apply`, for any action on any board. The result of one that cannot be played is some
    other position."""
    return game.apply(*_playable(game, position, action), key)


def safe_step(
    game: Game, position: Position, action: Array, key: Array = None
) -> tuple[Position, Outcome]:
    """`game.step`, likewise."""
    return game.step(*_playable(game, position, action), key)


def safe_afterstate(game: Game, position: Position, action: Array) -> Position:
    """`game.afterstate`, likewise."""
    return game.afterstate(*_playable(game, position, action))


def _playable(game: Game, position: Position, action: Array) -> tuple[Position, Array]:
    """The move itself, or a legal one in its place.

    Under `vmap` every board makes a move, wanted or not, and a loop in a user's `apply` need not
    end for one that is illegal.
    """
    if is_ours(game) or not _may_notice(game):
        return position, action
    position = jax.tree.map(jnp.asarray, position)
    legal = jnp.asarray(game.legal_action_mask(position))
    action = jnp.clip(jnp.asarray(action, jnp.int32), 0, game.num_actions - 1)
    move = position, jnp.where(legal[action], action, jax.lax.argmax(legal, 0, jnp.int32))
    stand_in = jax.tree.map(lambda x, like: x.astype(like.dtype), _first_move(game), move)
    return select(legal.any() & ~game.outcome(position).terminated, move, stand_in)


@lru_cache(maxsize=16)
def _may_notice(game: Game) -> bool:
    """Whether its rules have a loop of unknown length, or call out of JAX. Without either, a
    result that is thrown away leaves no trace, and choosing another move would only cost time."""

    def rules(position: Position, action: Array) -> Any:
        after, outcome = game.step(position, action, rng.key_of(0))
        views = game.observe, game.legal_action_mask, game.current_player
        return outcome, [view(after) for view in views]

    program = jax.make_jaxpr(rules)(position_shapes(game), np.int32(0))
    return bool(program.effects or re.search(r"\bwhile\[|callback\[", str(program)))


@lru_cache(maxsize=16)
def _first_move(game: Game) -> tuple[Position, Array]:
    def first() -> tuple[Position, Array]:
        start = jax.tree.map(jnp.asarray, game.start(rng.key_of(0)))
        return start, jnp.argmax(game.legal_action_mask(start))

    return computed(first)


def computed(function: Callable[..., Any], *arguments: Any) -> Any:
    """Its result in NumPy, even in the middle of a trace, where `jit` would give tracers."""
    return jax.device_get(jax.jit(function).lower(*arguments).compile()(*arguments))


def codes_of(batch: Any) -> np.ndarray:
    """A 64-bit hash of each row of a pytree of arrays."""
    generator, codes = np.random.default_rng(0), np.uint64(0)
    for leaf in jax.tree.leaves(batch):
        rows = np.ascontiguousarray(leaf).reshape(len(leaf), math.prod(leaf.shape[1:]))
        rows = rows.view(np.uint8)
        weights = generator.integers(2**64, size=rows.shape[1], dtype=np.uint64)
        codes = codes + np.einsum("ij,j->i", rows, weights)
    return np.asarray(codes)


def start_all(game: Game, seed: Array, count: int) -> Position:
    """So many starts, as `start` draws them."""
    return jax.vmap(game.start)(rng.keys(seed, count))


def step_all(
    game: Game, positions: Position, actions: Array, keys: Array
) -> tuple[Position, Outcome]:
    """`safe_step` on each board."""
    positions, actions = jax.vmap(partial(_playable, game))(positions, actions)
    if not game.pays_by_position:
        return jax.vmap(game.step)(positions, actions, keys)
    # Mapped apart, the boards' axis comes first again in between, which makes JumpIN' 10% faster.
    after = jax.vmap(game.apply)(positions, actions, keys)
    return after, jax.vmap(game.outcome)(after)


def apply_all(game: Game, positions: Position, actions: Array, seeds: Array) -> Position:
    """A move on each board, with a uint32 seed each for whatever the rules leave to chance."""
    return jax.vmap(partial(safe_apply, game))(positions, actions, jax.vmap(rng.key_of)(seeds))


def position_shapes(game: Game) -> Position:
    """The shapes and types of a position's arrays."""
    return jax.eval_shape(lambda: jax.tree.map(jnp.asarray, game.start(rng.key_of(0))))
