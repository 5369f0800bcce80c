"""Valuing each legal move of a batch of boards, and spending nothing on the other actions."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like.game import Array

BLOCK = 512
"""Moves that are valued at once."""
ACCELERATOR_BLOCK = 2**21


def value_each(
    value: Callable[[Any, Array], Any], before: Any, legal: Array, block: int = 0
) -> Any:
    """[boards, actions] for each of its results, with 0 for the rest. `value` takes rows of
    `before`, and an action for each."""
    boards, actions = legal.shape
    size, nowhere = block or min(max(boards, 8), BLOCK), legal.size
    # List the legal moves, each as board × actions + action, with no gaps between them.
    ranks = jnp.cumsum(legal, axis=1, dtype=jnp.int32)
    ends = jnp.cumsum(ranks[:, -1])
    places = jnp.where(legal, ranks - 1 + (ends - ranks[:, -1])[:, None], nowhere + size)
    listed = jnp.full(nowhere + size, nowhere, jnp.int32)
    listed = listed.at[places.ravel()].set(jnp.arange(nowhere, dtype=jnp.int32), mode="drop")

    def of_block(i: Array) -> tuple[Array, Any]:
        moves = lax.dynamic_slice_in_dim(listed, i * size, size)
        some = jax.tree.map(lambda x: jnp.asarray(x)[moves // actions], before)
        return moves, value(some, moves % actions)

    def add_block(i: Array, values: Any) -> Any:
        moves, found = of_block(i)
        return jax.tree.map(lambda old, new: old.at[moves].set(new, mode="drop"), values, found)

    of_block, blocks = jax.jit(of_block), (ends[-1] + size - 1) // size
    zeros = jax.tree.map(lambda x: jnp.zeros(nowhere, x.dtype), of_block.eval_shape(blocks)[1])
    values = lax.fori_loop(np.int32(0), blocks, add_block, zeros)
    return jax.tree.map(lambda x: x.reshape(legal.shape), values)


def value_all(value: Callable[[Any, Array], Array], before: Any, legal: Array) -> Array:
    """The same for an accelerator. Most of the work is wasted, but its amount is known ahead."""
    actions = np.arange(legal.shape[1], dtype=np.int32)

    def of_board(one: Any) -> Array:
        copies = jax.tree.map(lambda x: jnp.broadcast_to(x, (len(actions), *x.shape)), one)
        return value(copies, actions)

    size = min(len(legal), ACCELERATOR_BLOCK // len(actions))
    return jnp.where(legal, lax.map(of_board, before, batch_size=size), 0)
