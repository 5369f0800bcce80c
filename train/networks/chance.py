"""Valuing a move in a game of chance, without seeing the roll that it will get.

    afterstate   the game gives the position between the move and chance, and that is valued
    mean         chance does few things: the value is the mean of those of all that may follow
    pair         two fixed rolls stand for the afterstate. What they agree on is the move's doing

The rolls are those of `pgx_like.rolls`. The same ones serve every move, and play uses others.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like import rng
from pgx_like.core import safe_afterstate
from pgx_like.game import Array, Game, Position
from pgx_like.rolls import Rolls, step_by_each
from train.networks import lookahead
from train.networks.base import Params, Portable
from train.networks.dense import MLP
from train.networks.lookahead import Successors
from train.networks.tables import Tables
from train.networks.thermometer import Thermometer
from train.networks.values import ValueNetwork

type Way = Literal["afterstate", "mean", "pair"]

FEW_ACTIONS = 6
"""Among more, only the legal ones are valued."""
USAGES = {
    "afterstate": ". It is for a move's afterstate",
    "mean": ". Value a move by the mean over the positions that it may leave",
    "pair": ". It is for a move, by the two observations that it leaves with the two `keys`",
}


class View(NamedTuple):
    """What a network is given: [batch, 1], or for a pair, [batch, 2]."""

    observations: Array
    players: Array  # who is to move


class Afterstate(NamedTuple):
    """[batch]. A move is worth `known` + `factor` × the value of its `view`."""

    view: View
    known: Array
    factor: Array


@dataclass(frozen=True)
class ChanceValue(ValueNetwork):
    """With one player, a value is the return to come. With two, it is from -1 to 1."""

    inner: Tables | Thermometer
    way: Way
    rolls: Rolls
    players: int
    gamma: float = 1.0

    @property
    def mlp(self) -> MLP:  # type: ignore[override]
        return MLP((1,)) if isinstance(self.inner, Tables) else self.inner.mlp

    @property
    def table_shape(self) -> tuple[int, ...]:
        return self.inner.shape if isinstance(self.inner, Tables) else (0,)

    @property
    def lookups(self) -> int:
        return self.inner.lookups if isinstance(self.inner, Tables) else 0

    def initial_params(self, game: Game, seed: int) -> Params:
        return self.inner.initial_params(game, seed)

    def outputs(self, game: Game, params: Params, positions: View) -> Array:
        return self.inner.outputs(params, *positions)

    def values(self, game: Game, params: Params, positions: View) -> Array:
        outputs = self.outputs(game, params, positions)
        return outputs if self.players == 1 else jnp.tanh(outputs)

    def q_value(self, game: Game, params: Params, positions: Position, actions: Array) -> Array:
        if self.way == "mean":

            def value(after: Position) -> Array:
                return self.values(game, params, view_of(game, after))

            return self.expected(game, value, positions, actions)
        view, known, factor = self.afterstate(game, positions, actions)
        return known + factor * self.values(game, params, view)

    def weigh(
        self, game: Game, params: Params, positions: Position, actions: Array
    ) -> tuple[Array, Successors]:
        each = jax.tree.map(lambda x: jnp.concat([x] * len(actions)), positions)
        values = self.q_value(game, params, each, actions.ravel()).reshape(actions.shape)
        one = jnp.ones_like(values)
        return values, Successors(None, sign=one, least=-one, most=one)  # nothing is proved

    def weighs_all(self, game: Game) -> bool:
        return game.num_actions <= FEW_ACTIONS

    def afterstate(self, game: Game, positions: Position, actions: Array) -> Any:
        if self.way == "mean":
            return None
        movers = jax.vmap(game.current_player)(positions)
        if self.way == "afterstate":
            after = jax.vmap(partial(safe_afterstate, game))(positions, actions)
            view = view_of(game, after)
        else:
            pair = step_by_each(game, positions, actions, (self.rolls.seeds * 2)[:2])[0]
            view = jax.vmap(partial(view_of, game), out_axes=1)(pair)
            view = jax.tree.map(lambda x: x[:, :, 0], view)
        if self.way == "afterstate" and self.players == 1:
            known = jax.vmap(game.rewards)(positions, actions, after)[:, 0].astype(jnp.float32)
        else:  # what does not depend on the key, `vmap` works out only once
            rolled, outcome = step_by_each(game, positions, actions, self.rolls.seeds)
            known = _mean(self.rolls, paid(game, movers, rolled, outcome.rewards))
        if self.players == 1:
            return Afterstate(view, known, jnp.full_like(known, self.gamma))
        sign, goes_on = signs(movers, view.players[:, 0]), _mean(self.rolls, ~outcome.terminated)
        return Afterstate(view, known, lookahead.UNPROVED * sign * goes_on)

    def expected(
        self, game: Game, value: Callable[[Position], Array], positions: Position, actions: Array
    ) -> Array:
        """Of each move, by the `value` of a batch of positions for whoever is to move there."""
        after, (rewards, terminated, _) = step_by_each(game, positions, actions, self.rolls.seeds)
        movers = jax.vmap(game.current_player)
        later = value(jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), after))
        later = signs(movers(positions), jax.vmap(movers)(after)) * later.reshape(terminated.shape)
        now = paid(game, movers(positions), after, rewards)
        return _mean(self.rolls, now + jnp.where(terminated, 0, self.gamma * later))

    def portable(self, game: Game, params: Params) -> Portable:
        views = 1 + (self.way == "pair")
        found = self.inner.portable(params, views)
        card = found.card | {"chance": self.way, "observations": views, "gamma": self.gamma}
        if self.players == 2:
            first = "The observations, then the number of the player to move in each. "
            card["network"] = f"{first}{card['network']}; then tanh"
        if self.way == "pair":
            keys = jax.vmap(rng.key_of)(np.array(self.rolls.seeds[:2], np.uint32))
            card["keys"] = jax.random.key_data(keys).tolist()
        return found._replace(card=card, usage=USAGES[self.way], views=views)


def view_of(game: Game, positions: Position) -> View:
    players = jax.vmap(game.current_player)(positions).astype(jnp.int32)
    return View(jax.vmap(game.observe)(positions)[:, None], players[:, None])


def paid(game: Game, movers: Array, after: Position, rewards: Array) -> Array:
    """What moves along two axes pay their players: with two, the result."""
    if game.num_players == 1:
        return rewards.reshape(rewards.shape[:2]).astype(jnp.float32)
    movers = jnp.broadcast_to(movers, rewards.shape[:2])
    is_over, result = jax.vmap(jax.vmap(partial(lookahead.result_for, game)))(after, movers)
    return jnp.where(is_over, result, 0)


def signs(movers: Array, next_movers: Array) -> Array:
    return jnp.where(movers == next_movers, np.float32(1), np.float32(-1))


def _mean(rolls: Rolls, values: Array) -> Array:
    return (np.array(rolls.shares, np.float32)[:, None] * values).sum(axis=0)
