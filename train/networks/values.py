"""Value networks for two-player games. A move is worth what the position after it is worth."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like.game import Array, Game, Position
from train import lookahead
from train.networks.dense import MLP, Params


class ValueNetwork:
    """A `Network` that looks one move ahead by the rules."""

    mlp: MLP
    """Its last part."""

    def initial_params(self, game: Game, seed: int) -> Params:
        raise NotImplementedError

    def logits(self, game: Game, params: Params, positions: Position) -> Array:
        """float32[batch], whose tanh is the value for the player to move."""
        raise NotImplementedError

    def values(self, game: Game, params: Params, positions: Position) -> Array:
        return jnp.tanh(self.logits(game, params, positions))

    def scores(self, game: Game, params: Params, positions: Position) -> Array:
        actions = lookahead.every_action(game, len(jax.tree.leaves(positions)[0]))
        after = lookahead.successors(game, positions, actions)
        return after.values(self.values(game, params, after.positions)).T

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
