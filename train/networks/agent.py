"""An agent: parameters, and a function from positions to a score for each move."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like.blocks import in_blocks
from pgx_like.core import Env
from pgx_like.errors import InputError
from pgx_like.game import Array, Game, Position, is_ours, result_of
from pgx_like.opponent import SEATS, Choice, Versus, as_versus, without_opponent
from pgx_like.random_games import random_games
from pgx_like.tally import Tally, with_tallies
from train.networks import lookahead
from train.networks.base import Network

NO_MOVE = -1


@dataclass(frozen=True)
class Rescaled(Network):
    """The scores of an agent of one seat, with a win at about 1 and a loss at about -1."""

    inner: Network
    win: float
    loss: float
    paid_seat: int | None = None
    """If its scores are that seat's rewards to come, to which those so far are added."""

    has_policy = False

    def initial_params(self, game: Game, seed: int) -> Any:
        return self.inner.initial_params(game, seed)

    def scores(self, game: Game, params: Any, positions: Position) -> Array:
        scores = self.inner.scores(game, params, positions)
        if self.paid_seat is not None and isinstance(positions, Tally):
            scores += positions.returns_so_far[:, self.paid_seat, None]
        return (2 * scores - self.win - self.loss) / (self.win - self.loss or 1)

    def has_seen(self, game: Game, params: Any, positions: Position) -> Array:
        return self.inner.has_seen(game, params, positions)

    def move_values(
        self,
        game: Versus,
        params: Any,
        positions: Position,
        actions: Array,
        after: lookahead.Successors,
    ) -> Array:
        """As a `ValueNetwork`'s. It values the other seat's moves by its own best reply."""
        both = jax.tree.map(lambda *x: jnp.concatenate(x), positions, after.positions)
        is_own = jax.vmap(game.inner.current_player)(both) == game.seat
        is_known = is_own & self.has_seen(game, params, both)
        values = jnp.tanh(1.5 * self.scores(game, params, both)) * is_known[:, None]
        count, legal = after.sign.shape[1], jax.vmap(game.legal_action_mask)(after.positions)
        replied = after.values(values[count:].max(axis=1, where=legal, initial=-1))
        direct = jnp.take_along_axis(values[:count].T, actions, axis=0)
        direct = jnp.clip(lookahead.UNPROVED * direct, after.least, after.most)
        return jnp.where(is_own[:count], direct, replied)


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
    def searched_network(self) -> Any:
        """Its network as a tree search takes it, with `move_values`."""
        if (game := self.versus) is None:
            return self.network
        if self.stakes:
            return Rescaled(self.network, *self.stakes)
        if game.payoffs:
            return Rescaled(self.network, game.payoffs.win, game.payoffs.loss)
        return Rescaled(self.network, *_usual_returns(game.rules, game.seat), game.seat)

    @property
    def versus(self) -> Versus | None:
        return as_versus(self.game)

    @property
    def seat(self) -> int | None:
        """The one that it has learnt, if it has not learnt them all."""
        return self.versus.seat if self.versus else None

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
