"""Value networks (Sutton and Barto, section 6.8). A move is worth what its afterstate is worth: the
position that it leaves. All the moves that lead to one position share what is learnt of it."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like import backend
from pgx_like.core import safe_apply
from pgx_like.game import Array, Game, Position
from train.networks import legal_moves, lookahead
from train.networks.base import LAYERS, Kind, Params, Portable
from train.networks.dense import MLP, QNetwork, to_params
from train.networks.tied_weights import matrix_places, tied_places

MANY_ACTIONS = 16
"""With two players: among more, only the legal ones are valued."""
LAST = "linear layers of these sizes, with ReLU between them; then tanh"
USAGE = ". Value a move by the position that it leaves"


class ValueNetwork(QNetwork):
    """It looks one move ahead by the rules.

    With one player, a move's score is the output for its afterstate. With two, it is the tanh of
    that, for the mover, or where the rules settle it, the result.
    """

    mlp: MLP
    """Its last part."""
    players: int = 2
    adds_reward: bool = False
    """With one: the move's own reward is added, where its afterstate does not tell it."""
    has_policy: bool = False
    """With two: whether it also has `logits`, which tell the moves that are worth weighing."""

    @property
    def kind(self) -> Kind:
        return "afterstate_network" if self.players == 1 else "value_network"

    @property
    def table_shape(self) -> tuple[int, ...]:
        return (0,)

    @property
    def lookups(self) -> int:
        """In those tables, for one position."""
        return 0

    def outputs(self, game: Game, params: Params, positions: Position) -> Array:
        """float32[batch]"""
        raise NotImplementedError

    def logits(self, game: Game, params: Params, positions: Position) -> Array:
        """float32[batch, actions]"""
        raise NotImplementedError

    def values(self, game: Game, params: Params, positions: Position) -> Array:
        """With two players: from -1 to 1, for the one to move."""
        return jnp.tanh(self.outputs(game, params, positions))

    def move_values(
        self,
        game: Game,
        params: Params,
        positions: Position,
        actions: Array,
        after: lookahead.Successors,
    ) -> Array:
        """With two players: float32[moves, boards], from -1 to 1."""
        return after.values(self.values(game, params, after.positions))

    def weigh(
        self, game: Game, params: Params, positions: Position, actions: Array
    ) -> tuple[Array, lookahead.Successors]:
        """Those values, and what the rules say of the moves."""
        after = lookahead.successors(game, positions, actions)
        values = self.move_values(game, params, positions, actions, after)
        return values, after._replace(positions=None)

    def afterstate(self, game: Game, positions: Position, actions: Array) -> Any:
        """With chance: what is valued in each move's place, unless that is positions."""
        return None

    def q_value(self, game: Game, params: Params, positions: Position, actions: Array) -> Array:
        if self.players == 2:
            return self.weigh(game, params, positions, actions[None])[0][0]
        after = jax.vmap(partial(safe_apply, game))(positions, actions)
        values = self.outputs(game, params, after)
        if self.adds_reward:
            values += jax.vmap(game.rewards)(positions, actions, after)[:, 0].astype(jnp.float32)
        return values

    def weighs_all(self, game: Game) -> bool:
        """Whether to value every action is quicker than to list the legal ones."""
        return self.players == 2 and game.num_actions <= MANY_ACTIONS

    def scores(self, game: Game, params: Params, positions: Position) -> Array:
        legal = jax.vmap(game.legal_action_mask)(positions)
        if self.weighs_all(game):
            every = lookahead.every_action(game, len(legal))
            return self.weigh(game, params, positions, every)[0].T
        legal &= ~jax.vmap(game.outcome)(positions).terminated[:, None]
        return legal_moves.value_each(partial(self.q_value, game, params), positions, legal)


@dataclass(frozen=True)
class DenseValue(ValueNetwork):
    """For any game: an MLP on `Game.features`; or with two players, on the flat observation and
    then the number of the player to move."""

    mlp: MLP
    players: int = 2
    tied: bool = False
    """The weights are shared so that all turns and mirror images have the same value."""
    adds_reward: bool = False

    def initial_params(self, game: Game, seed: int) -> Params:
        params = self.mlp.initial_params(game, seed)
        if not self.tied:
            return params
        return jax.tree.map(lambda x, at: x.ravel()[: at.max() + 1], params, self._places(game))

    def outputs(self, game: Game, params: Params, positions: Position) -> Array:
        if self.players == 1:
            return self._apply(self.untie(game, params), jax.vmap(game.features)(positions))
        player = jax.vmap(game.current_player)(positions)[:, None]
        observation = jax.vmap(game.observe)(positions).reshape(len(player), -1)
        inputs = jnp.concatenate([x.astype(jnp.float32) for x in (observation, player)], axis=1)
        return self._apply(params, inputs)

    def q_value(self, game: Game, params: Params, positions: Position, actions: Array) -> Array:
        if not self._adds_effects(game):
            return super().q_value(game, params, positions, actions)
        observations = jax.vmap(game.observe)(positions)
        return self._with_effects(game, self.untie(game, params), observations, actions)

    def scores(self, game: Game, params: Params, positions: Position) -> Array:
        if self.players == 2:
            return super().scores(game, params, positions)
        params, before = self.untie(game, params), positions
        value: Any = DenseValue(self.mlp, 1, adds_reward=self.adds_reward).q_value
        if self._adds_effects(game):
            value, before = self._with_effects, jax.vmap(game.observe)(positions)
        each = legal_moves.value_all if backend.is_accelerator() else legal_moves.value_each
        legal = jax.vmap(game.legal_action_mask)(positions)
        return each(partial(value, game, params), before, legal)

    def untie(self, game: Game, params: Params) -> Params:
        """The parameters of `mlp`."""
        return _spread(params, self._places(game)) if self.tied else params

    def portable(self, game: Game, params: Params) -> Portable:
        layers = self.mlp.plain_layers(self.untie(game, params))
        if self.players == 2:
            first = "The observation with the number of the player to move after it; then "
            return Portable(layers, {"network": first + LAST}, USAGE)
        if self._adds_effects(game):
            words = f"{LAYERS}. Move i's value is the one output for: observation + effects[i]"
            effects = np.asarray(game.action_effects).reshape(game.num_actions, -1)
            return Portable(layers, {"network": words}, effects=effects)
        usage = ". A move's is the one output for the position that it leaves"
        usage += ", plus the move's own reward" * self.adds_reward
        card = {"network": LAYERS} | ({"adds_reward": True} if self.adds_reward else {})
        return Portable(layers, card, usage, takes_features=True)

    def as_matrices(self, game: Game, params: Params) -> Params:
        return _spread(params, self._places(game, matrix_places)) if self.tied else params

    def from_matrices(self, game: Game, matrices: Params) -> Params:
        def free(matrix: Array, at: np.ndarray) -> Array:
            return matrix.ravel()[np.unique(at, return_index=True)[1]]

        if not self.tied:
            return matrices
        return jax.tree.map(free, matrices, self._places(game, matrix_places))

    def _places(self, game: Game, places: Any = tied_places) -> Params:
        return to_params(places(game.rules, self.mlp.sizes))

    def _apply(self, params: Params, inputs: Array) -> Array:
        outputs: Array = self.mlp.apply(params, inputs)
        return outputs[:, 0]

    def _with_effects(self, game: Game, params: Params, seen: Array, actions: Array) -> Array:
        return self._apply(params, seen + jnp.asarray(game.action_effects)[actions])

    def _adds_effects(self, game: Game) -> bool:
        """Where each move has a fixed effect, the observations need only be made once."""
        return self.players == 1 and game.action_effects is not None and not self.adds_reward


def _spread(params: Params, places: Params) -> Params:
    return jax.tree.map(lambda free, at: free[at], params, places)
