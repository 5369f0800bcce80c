"""An afterstate network (Sutton and Barto, section 6.8)."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like import backend
from pgx_like.core import safe_apply
from pgx_like.game import Array, Game, Position
from train.networks import legal_moves
from train.networks.base import LAYERS, Params, Portable
from train.networks.dense import MLP, QNetwork, to_params
from train.networks.tied_weights import matrix_places, tied_places

ACCELERATOR_BLOCK = 2**21


@dataclass(frozen=True)
class Afterstate(QNetwork):
    """A move's Q-value is one output of an MLP, for the position as the move leaves it.

    All the moves that lead to one position then share what is learnt of it.
    """

    kind = "afterstate_network"
    mlp: MLP
    tied: bool = False
    """The weights are shared so that all turns and mirror images have the same value."""
    adds_reward: bool = False
    """The move's own reward is added, where the position that it leaves does not tell it."""

    def q_value(self, game: Game, params: Params, positions: Position, actions: Array) -> Array:
        return self._after(game, self.untie(game, params), self._before(game, positions), actions)

    def scores(self, game: Game, params: Params, positions: Position) -> Array:
        """Illegal moves get 0."""
        legal = jax.vmap(game.legal_action_mask)(positions)
        params, before = self.untie(game, params), self._before(game, positions)
        if backend.is_accelerator():
            return self._value_all(game, params, before, legal)
        return legal_moves.value_each(partial(self._after, game, params), before, legal)

    def _value_all(self, game: Game, params: Params, before: Any, legal: Array) -> Array:
        """Most of the work is wasted, but how much there is does not depend on the boards."""
        actions = np.arange(game.num_actions, dtype=np.int32)

        def of_board(one: Any) -> Array:
            copies = jax.tree.map(lambda x: jnp.broadcast_to(x, (len(actions), *x.shape)), one)
            return self._after(game, params, copies, actions)

        size = min(len(legal), ACCELERATOR_BLOCK // len(actions))
        return jnp.where(legal, lax.map(of_board, before, batch_size=size), 0)

    def initial_params(self, game: Game, seed: int) -> Params:
        params = self.mlp.initial_params(game, seed)
        if not self.tied:
            return params
        return jax.tree.map(lambda x, at: x.ravel()[: at.max() + 1], params, self._places(game))

    def untie(self, game: Game, params: Params) -> Params:
        """The parameters of `mlp`."""
        if not self.tied:
            return params
        return jax.tree.map(lambda free, at: free[at], params, self._places(game))

    def portable(self, game: Game, params: Params) -> Portable:
        layers = self.mlp.plain_layers(self.untie(game, params))
        if self._adds_effects(game):
            words = f"{LAYERS}. Move i's value is the one output for: observation + effects[i]"
            effects = np.asarray(game.action_effects).reshape(game.num_actions, -1)
            return Portable(layers, {"network": words}, effects=effects)
        usage = ". A move's is the one output for the position that it leaves"
        usage += ", plus the move's own reward" * self.adds_reward
        card = {"network": LAYERS} | ({"adds_reward": True} if self.adds_reward else {})
        return Portable(layers, card, usage, takes_features=True)

    def as_matrices(self, game: Game, params: Params) -> Params:
        if not self.tied:
            return params
        return jax.tree.map(lambda free, at: free[at], params, self._matrix_places(game))

    def from_matrices(self, game: Game, matrices: Params) -> Params:
        def free(matrix: Array, at: np.ndarray) -> Array:
            return matrix.ravel()[np.unique(at, return_index=True)[1]]

        return jax.tree.map(free, matrices, self._matrix_places(game)) if self.tied else matrices

    def _matrix_places(self, game: Game) -> Params:
        return to_params(matrix_places(game.rules, self.mlp.sizes))

    def _places(self, game: Game) -> Params:
        return to_params(tied_places(game.rules, self.mlp.sizes))

    def _after(self, game: Game, params: Params, before: Any, actions: Array) -> Array:
        value: Any = partial(self.mlp.apply, params)
        if self._adds_effects(game):
            return value(before + jnp.asarray(game.action_effects)[actions])[:, 0]
        after = jax.vmap(partial(safe_apply, game))(before, actions)
        values = value(jax.vmap(game.features)(after))[:, 0]
        if self.adds_reward:
            values += jax.vmap(game.rewards)(before, actions, after)[:, 0].astype(jnp.float32)
        return values

    def _before(self, game: Game, positions: Position) -> Any:
        return jax.vmap(game.observe)(positions) if self._adds_effects(game) else positions

    def _adds_effects(self, game: Game) -> bool:
        """Where each move has a fixed effect, the observations need only be made once."""
        return game.action_effects is not None and not self.adds_reward
