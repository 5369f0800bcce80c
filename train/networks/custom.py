"""A user's own network."""

from dataclasses import dataclass
from functools import partial

import jax
import numpy as np
from flax import linen as nn

from pgx_like.errors import InputError
from pgx_like.game import Array, Game, Position
from train.networks.base import Params
from train.networks.dense import QNetwork


@dataclass(frozen=True)
class Custom(QNetwork):
    """A user's Flax module, from a batch of float32 observations to Q-values."""

    module: nn.Module

    def scores(self, game: Game, params: Params, positions: Position) -> Array:
        observations = jax.vmap(game.observe)(positions).astype(np.float32)
        return self.module.apply(params, observations)

    def initial_params(self, game: Game, seed: int) -> Params:
        return jax.device_get(self.module.init(jax.random.key(seed), _two_boards(game)))

    def check(self, game: Game) -> None:
        run = partial(self.module.init_with_output, jax.random.key(0))
        values, variables = jax.eval_shape(run, _two_boards(game))
        if values.shape != (2, game.num_actions):
            raise InputError(
                f"the network must give {game.num_actions} values for each board, but for two "
                f"boards it gives {values.shape}"
            )
        if others := variables.keys() - {"params"}:
            raise InputError(f"the network may have only params, and no {', '.join(others)}")


def _two_boards(game: Game) -> np.ndarray:
    return np.zeros((2, *game.observation_shape), np.float32)
