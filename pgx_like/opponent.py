"""A two-player game and a player for one of its seats, as a one-player game."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like import rng
from pgx_like.core import select
from pgx_like.game import Array, Game, Outcome, Position
from pgx_like.wrappers import Wrapper

SEATS = "first", "second"
WIN, LOSS, DRAW, MOVE = map(np.float32, (50, -50, -10, -1))


class Choice(NamedTuple):
    action: Array  # int32[boards]
    value: Array  # float32[boards], the move's worth as the player sees it; NaN for no opinion


class Player(Protocol):
    """It must be hashable. What it chooses on a finished board is ignored."""

    def choose(self, game: Game, positions: Position, seeds: Array) -> Choice:
        """A legal move on each of a batch of boards, each with a uint32 seed of its own."""


@dataclass(frozen=True)
class RandomPlayer:
    @partial(jax.jit, static_argnums=(0, 1))
    def choose(self, game: Game, positions: Position, seeds: Array) -> Choice:
        action = jax.vmap(rng.legal_action)(seeds, jax.vmap(game.legal_action_mask)(positions))
        return Choice(action, jnp.full(len(seeds), jnp.nan, jnp.float32))


@dataclass(frozen=True)
class Versus(Wrapper):
    """A step is the learner's move and the opponent's reply, so a loss falls on the last move."""

    opponent: Player
    seat: int = 1
    """The learner's: 0 moves first."""
    deterministic = False
    has_practice_starts = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "time_limit", (self.inner.time_limit + 1 - self.seat) // 2)

    @property
    def horizon(self) -> int:
        return (self.inner.horizon + 1 - self.seat) // 2

    def start(self, key: Array = None) -> Position:
        position = jax.tree.map(jnp.asarray, self.inner.start(key))
        return self._reply(position, key) if self.seat else position

    def apply(self, position: Position, action: Array, key: Array = None) -> Position:
        return self._reply(self.inner.apply(position, action, key), key)

    def forfeit(self, position: Position) -> Outcome:
        return self._for_learner(self.inner.forfeit(position))

    def outcome(self, position: Position) -> Outcome:
        return self._for_learner(self.inner.outcome(position))

    def figures(self, position: Position) -> dict[str, Array]:
        reward = self.outcome(position).rewards[0]
        return {"draw_rate": reward == DRAW, "loss_rate": reward == LOSS}

    def current_player(self, position: Position) -> Array:
        return np.int32(0)

    def _for_learner(self, outcome: Outcome) -> Outcome:
        own = outcome.rewards[self.seat]
        final = jnp.where(own > 0, WIN, jnp.where(own < 0, LOSS, DRAW))
        return Outcome(
            jnp.where(outcome.terminated, final, MOVE)[None], outcome.terminated, own > 0
        )

    def _reply(self, position: Position, key: Array) -> Position:
        if key is None:
            raise ValueError("an opponent's move is left to chance: give `init` and `step` a key")
        data = jax.random.key_data(key)
        choose = _one_at_a_time(lambda *batch: self.opponent.choose(self.inner, *batch).action)
        seed = rng.fold(data[0], data[1])
        after = self.inner.apply(position, choose(position, seed), rng.key_of(~seed))
        return select(self.inner.outcome(position).terminated, position, after)


def _one_at_a_time(function: Callable[..., Array], axes: int = 0) -> Callable[..., Array]:
    """A function of a batch as a function of one board, which `vmap` turns back into the first.

    Left to itself, `vmap` would copy a search's whole tree at every turn of its loops.
    """

    @jax.custom_batching.custom_vmap
    def call(position: Position, seed: Array) -> Array:
        batch = jax.tree.map(lambda x: x.reshape(-1, *x.shape[axes:]), (position, seed))
        return function(*batch).reshape(seed.shape)

    @call.def_vmap
    def _(size: int, is_batched: list[Any], *arguments: Any) -> tuple[Array, bool]:
        def spread(x: Array, has_axis: bool) -> Array:
            return x if has_axis else jnp.broadcast_to(x, (size, *x.shape))

        batch = jax.tree.map(spread, list(arguments), is_batched)
        return _one_at_a_time(function, axes + 1)(*batch), True

    return call
