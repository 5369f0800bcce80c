"""An agent: parameters, and a function from positions to a score for each move."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like.core import Env
from pgx_like.errors import InputError
from pgx_like.game import Array, Game, Position, is_ours, result_of
from pgx_like.opponent import SEATS, Choice, Versus, without_opponent
from pgx_like.random_games import random_games
from pgx_like.tally import Tally, with_tallies
from train.blocks import in_blocks

NO_MOVE = -1


class Network(Protocol):
    """A function approximator, or a table. It must be hashable."""

    def initial_params(self, game: Game, seed: int) -> Any:
        """Those of an agent that has learnt nothing."""

    def scores(self, game: Game, params: Any, positions: Position) -> Array:
        """float32[batch, num_actions], higher for a better move: Q-values, or a policy's logits."""

    def has_seen(self, game: Game, params: Any, positions: Position) -> Array:
        """bool[batch], or True: whether those scores rest on anything."""
        return np.True_


@dataclass(frozen=True)
class Rescaled(Network):
    """The scores of an agent of one seat, with a win at about 1 and a loss at about -1."""

    inner: Network
    win: float
    loss: float
    paid_seat: int | None = None
    """If its scores are that seat's rewards to come, to which those so far are added."""

    def initial_params(self, game: Game, seed: int) -> Any:
        return self.inner.initial_params(game, seed)

    def scores(self, game: Game, params: Any, positions: Position) -> Array:
        scores = self.inner.scores(game, params, positions)
        if self.paid_seat is not None and isinstance(positions, Tally):
            scores += positions.returns_so_far[:, self.paid_seat, None]
        return (2 * scores - self.win - self.loss) / (self.win - self.loss or 1)

    def has_seen(self, game: Game, params: Any, positions: Position) -> Array:
        return self.inner.has_seen(game, params, positions)


@dataclass(frozen=True, eq=False)
class Agent:
    """As a `Player`, it makes the legal move with the highest score."""

    game: Game
    """The one that it learnt, with its opponent and seat."""
    network: Network
    params: Any
    stakes: tuple[float, float] | None = field(default=None, kw_only=True)
    """With one seat: its scores for a sure win and a sure loss, if its scores are not returns."""

    is_deterministic = True

    @cached_property
    def searched_network(self) -> Network:
        """Its network, as a tree search takes it."""
        game = self.game
        if not isinstance(game, Versus):
            return self.network
        if self.stakes:
            return Rescaled(self.network, *self.stakes)
        if game.payoffs:
            return Rescaled(self.network, game.payoffs.win, game.payoffs.loss)
        return Rescaled(self.network, *_usual_returns(game.rules, game.seat), game.seat)

    @property
    def seat(self) -> int | None:
        """The one that it has learnt, if it has not learnt them all."""
        return self.game.seat if isinstance(self.game, Versus) else None

    def require_seat(self, seat: int, name: str = "the policy") -> None:
        if self.seat not in (None, seat):
            raise InputError(
                f"{name} has learnt to move {SEATS[1 - seat]}, and knows nothing of moving "
                f"{SEATS[seat]}; change the seats"
            )

    def values_at(self, positions: Position) -> np.ndarray:
        """float32[batch, num_actions]. Those of illegal actions mean nothing."""
        positions = with_tallies(without_opponent(self.game), positions)
        return in_blocks(partial(scores, self.game, self.network, self.device_params), positions)

    def choose(self, game: Game, positions: Position, seeds: Array) -> Choice:
        return greedy(game, self.network, self.device_params, positions)

    @cached_property
    def device_params(self) -> Any:
        if all(isinstance(x, jax.Array) for x in jax.tree.leaves(self.params)):
            return self.params  # they may be traced
        with jax.ensure_compile_time_eval():  # or the first use under `jit` would keep a tracer
            return jax.device_put(self.params)


def _usual_returns(game: Game, seat: int) -> tuple[float, float]:
    """A player's, in the random games that it wins and in those that it loses."""
    if is_ours(game):
        return 1, -1
    returns = random_games(Env(game)).states.rewards.sum(axis=0)
    results, own = (1 - 2 * seat) * result_of(returns), returns[:, seat]
    win = own[results > 0].mean() if (results > 0).any() else own.max() + 1
    loss = own[results < 0].mean() if (results < 0).any() else own.min() - 1
    return float(win), float(loss)


def masked_argmax(values: Array, legal_action_mask: Array) -> Array:
    return lax.argmax(jnp.where(legal_action_mask, values, -jnp.inf), values.ndim - 1, jnp.int32)


@partial(jax.jit, static_argnums=(0, 1))
def greedy(game: Game, network: Network, params: Any, positions: Position) -> Choice:
    values = scores(game, network, params, positions)
    legal = jax.vmap(game.legal_action_mask)(positions)
    return Choice(masked_argmax(values, legal), values.max(axis=1, where=legal, initial=-jnp.inf))


@partial(jax.jit, static_argnums=(0, 1))
def scores(game: Game, network: Network, params: Any, positions: Position) -> Array:
    """Matrix units that round (TF32, bfloat16) are off, so a win here is a win in an export."""
    with jax.default_matmul_precision("highest"):
        return network.scores(game, params, positions)
