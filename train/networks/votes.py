"""A policy for a game whose actions are cells, and many: which moves are worth weighing.

Each tuple votes for its cells, by what they hold. All the tuples of one outline share a table, as
in a convolution, so a reply that is learnt in one place is known in all. A move's logit is the sum
of its cell's votes, and a number of its own.
"""

import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like.game import Array
from train.networks.base import Params


def initial_params(outlines: list[np.ndarray], kinds: int, actions: int) -> Params:
    """Off the board is one more kind."""
    cells = outlines[0].shape[1]
    tables = np.zeros((len(outlines), 2 * (kinds + 1) ** cells, cells), np.float32)
    return {"tables": tables, "own": np.zeros(2 * actions, np.float32)}


def logits(
    params: Params, outlines: list[np.ndarray], kinds: int, grids: Array, player: Array
) -> Array:
    """float32[batch, actions], from the cells' kinds as [rows, columns, batch]."""
    grids = jnp.pad(grids.astype(jnp.int32), ((1, 1), (1, 1), (0, 0)), constant_values=kinds)
    total = jnp.zeros(grids.shape, jnp.float32)
    for table, outline in zip(params["tables"], outlines, strict=True):
        places = outline.T - outline.min(axis=1)
        rows, columns = grids.shape[:2] - places.max(axis=0)
        entries = player
        for row, column in places:
            entries = entries * (kinds + 1) + grids[row : row + rows, column : column + columns]
        # The barrier keeps XLA from looking each entry up once for each of its cells.
        votes = lax.optimization_barrier(
            jnp.asarray(table).at[entries].get(mode="promise_in_bounds")
        )
        for i, (before, after) in enumerate(zip(places, places.max(axis=0) - places, strict=True)):
            total += jnp.pad(votes[..., i], (*zip(before, after, strict=True), (0, 0)))
    own = jnp.asarray(params["own"]).reshape(2, -1)[player]
    total = lax.optimization_barrier(total)[1:-1, 1:-1].reshape(-1, len(player)).T
    return own + jnp.pad(total, ((0, 0), (0, own.shape[1] - total.shape[1])))
