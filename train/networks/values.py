"""Value networks for two-player games. A move is worth what the position after it is worth."""

from dataclasses import dataclass
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like.game import Array, Game, Position
from train.networks import legal_moves, lookahead
from train.networks.base import Kind, Params, Portable
from train.networks.dense import MLP

MANY_ACTIONS = 128
"""Among more, only the legal ones are valued."""
LAST = "linear layers of these sizes, with ReLU between them; then tanh"
USAGE = ". Value a move by the position that it leaves"


class ValueNetwork:
    """A `Network` that looks one move ahead by the rules."""

    kind: ClassVar[Kind] = "value_network"
    mlp: MLP
    """Its last part."""

    @property
    def table_shape(self) -> tuple[int, ...]:
        return (0,)

    @property
    def lookups(self) -> int:
        """In those tables, for one position."""
        return 0

    def initial_params(self, game: Game, seed: int) -> Params:
        raise NotImplementedError

    def logits(self, game: Game, params: Params, positions: Position) -> Array:
        """float32[batch], whose tanh is the value for the player to move."""
        raise NotImplementedError

    def values(self, game: Game, params: Params, positions: Position) -> Array:
        return jnp.tanh(self.logits(game, params, positions))

    def scores(self, game: Game, params: Params, positions: Position) -> Array:
        def value(boards: Position, actions: Array) -> Array:
            after = lookahead.successors(game, boards, actions)
            return self.move_values(game, params, boards, after)

        legal = jax.vmap(game.legal_action_mask)(positions)
        if game.num_actions <= MANY_ACTIONS:
            return value(positions, lookahead.every_action(game, len(legal))).T
        legal &= ~jax.vmap(game.outcome)(positions).terminated[:, None]
        return legal_moves.value_each(
            lambda x, actions: value(x, actions[None])[0], positions, legal
        )

    def move_values(
        self, game: Game, params: Params, positions: Position, after: lookahead.Successors
    ) -> Array:
        """float32[moves, boards], from -1 to 1."""
        return after.values(self.values(game, params, after.positions))

    def portable(self, game: Game, params: Params) -> Portable:
        first = "The observation with the number of the player to move after it; then "
        return Portable(self.mlp.plain_layers(params), {"network": first + LAST}, USAGE)

    def has_seen(self, game: Game, params: Params, positions: Position) -> Array:
        return np.True_


@dataclass(frozen=True)
class DenseValue(ValueNetwork):
    """For any game: an MLP on the flat observation, and then the number of the player to move."""

    mlp: MLP

    def initial_params(self, game: Game, seed: int) -> Params:
        return self.mlp.initial_params(game, seed)

    def logits(self, game: Game, params: Params, positions: Position) -> Array:
        player = jax.vmap(game.current_player)(positions)[:, None]
        observation = jax.vmap(game.observe)(positions).reshape(len(player), -1)
        inputs = jnp.concatenate([x.astype(jnp.float32) for x in (observation, player)], axis=1)
        outputs: Array = self.mlp.apply(params, inputs)
        return outputs[:, 0]
