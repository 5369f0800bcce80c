"""A two-player game and a player for one of its seats, as a one-player game."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like import rng
from pgx_like.core import safe_step, select
from pgx_like.game import Array, Game, Outcome, Position, result_of
from pgx_like.tally import tallied
from pgx_like.wrappers import Wrapper

SEATS = "first", "second"


class Payoffs(NamedTuple):
    """Rewards that stand in for a game's own. These are QLearning_and_MCTS's for Connect Four."""

    win: float = 50
    draw: float = -10
    loss: float = -50
    move: float = -1  # any that does not end the game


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
    """A step is the learner's move and the opponent's replies, so a loss falls on the last move."""

    opponent: Player
    seat: int = 1
    """The learner's: 0 moves first."""
    payoffs: Payoffs | None = Payoffs()
    """None: the game's own rewards for that seat, summed over the step."""
    deterministic, has_fixed_starts, has_practice_starts = False, False, False

    def __post_init__(self) -> None:
        object.__setattr__(self, "inner", tallied(self.inner))
        object.__setattr__(self, "has_perfect_information", self.inner.has_perfect_information)
        object.__setattr__(self, "time_limit", self._own_share(self.inner.time_limit))

    @property
    def horizon(self) -> int:
        return self._own_share(self.inner.horizon)

    def start(self, key: Array = None) -> Position:
        position = jax.tree.map(jnp.asarray, self.inner.start(key))
        if self.inner.alternates and not self.seat:
            return position
        return self._replies(position, key)[0]

    def apply(self, position: Position, action: Array, key: Array = None) -> Position:
        return self.step(position, action, key)[0]

    def step(
        self, position: Position, action: Array, key: Array = None
    ) -> tuple[Position, Outcome]:
        after, paid = self._move(position, action, key, self.inner.alternates)
        if not self.inner.alternates:  # the opponent may have ended the game before any move
            before = self.outcome(position)
            paid = jnp.where(before.terminated, before.rewards[0], paid)
        after, more = self._replies(after, key)
        outcome = self.outcome(after)
        return after, outcome if self.payoffs else outcome._replace(rewards=(paid + more)[None])

    @property
    def pays_by_position(self) -> bool:
        return self.payoffs is not None

    def forfeit(self, position: Position) -> Outcome:
        return self._for_learner(self.inner.forfeit(position))

    def outcome(self, position: Position) -> Outcome:
        return self._for_learner(self.inner.outcome(position))

    def metrics(self, position: Position) -> dict[str, Array]:
        result = self._result(self.inner.outcome(position))
        return {"draw_rate": result == 0, "loss_rate": result < 0}

    def current_player(self, position: Position) -> Array:
        return np.int32(0)

    def _own_share(self, plies: int) -> int:
        return (plies + 1 - self.seat) // 2 if self.inner.alternates else plies

    def _result(self, outcome: Outcome) -> Array:
        """The learner's, if the game stops here."""
        return (1 - 2 * self.seat) * result_of(outcome.rewards) * outcome.terminated

    def _for_learner(self, outcome: Outcome) -> Outcome:
        reward, own = jnp.asarray(outcome.rewards, jnp.float32)[self.seat], self._result(outcome)
        if self.payoffs:
            win, draw, loss, move = np.array(self.payoffs, np.float32)
            final = jnp.where(own > 0, win, jnp.where(own < 0, loss, draw))
            reward = jnp.where(outcome.terminated, final, move)
        return Outcome(reward[None], outcome.terminated, own > 0)

    def _move(
        self, position: Position, action: Array, key: Array, is_open: bool = False
    ) -> tuple[Position, Array]:
        """And what it pays the learner. Unless known to be open, a game may be over already."""
        after, outcome = safe_step(self.inner, position, action, key)
        moved = after, jnp.asarray(outcome.rewards, jnp.float32)[self.seat]
        if is_open:
            return moved
        return select(self.inner.outcome(position).terminated, (position, np.float32(0)), moved)

    def _replies(self, position: Position, key: Array) -> tuple[Position, Array]:
        """The opponent moves for as long as it is its turn."""
        if key is None:
            raise ValueError("an opponent's move is left to chance: give `init` and `step` a key")
        game, seed = self.inner, rng.fold(*jax.random.key_data(key))
        choose = _for_one_board(self.opponent, game)

        def reply(position: Position, seed: Array) -> tuple[Position, Array]:
            return self._move(position, choose(position, seed), rng.key_of(~seed))

        def is_opponents_turn(carry: tuple[Array, Position, Array]) -> Array:
            plies, position, _ = carry
            is_open = ~game.outcome(position).terminated & (plies < game.time_limit)
            return is_open & (game.current_player(position) != self.seat)

        def again(carry: tuple[Array, Position, Array]) -> tuple[Array, Position, Array]:
            plies, position, paid = carry
            position, more = reply(position, seed + plies)
            return plies + 1, position, paid + more

        if game.alternates:
            return reply(position, seed)
        first = np.uint32(0), position, np.float32(0)
        return jax.lax.while_loop(is_opponents_turn, again, first)[1:]


def as_versus(game: Game) -> Versus | None:
    """The game, if it is one seat of a game of two."""
    return game if isinstance(game, Versus) else None


def without_opponent(game: Game) -> Game:
    return game.inner if isinstance(game, Versus) else game


def _for_one_board(player: Player, game: Game) -> Callable[[Position, Array], Array]:
    def choose(*batch: Any) -> Array:
        return player.choose(game, *batch).action

    if hasattr(player, "params"):  # they may be traced, which `custom_vmap` cannot close over
        return lambda *one: choose(*jax.tree.map(lambda x: x[None], one))[0]
    return _one_at_a_time(choose)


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
