"""For `mcts:N`: a tree for each board, all grown in step, in flat arrays.

Each simulation adds a node, and node 0 is the root. An edge's index is by (node, action, board).
Nodes hold no positions, as playing the moves again on the way down is quicker than fetching them.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like import backend, rng
from pgx_like.core import apply_all, select
from pgx_like.game import Array, Game, Position

MAX_SIMULATIONS = 30_000
"""A node's number is an int16."""
BLOCK_BYTES = {False: 2**23, True: 2**30}
"""Boards are searched in blocks whose trees are about this large, on a CPU or an accelerator."""

type Select = Callable[[Array, Position, Array], Array]
"""From each board's node (as its first edge), position and seed, to the action to follow."""


class Descent(NamedTuple):
    depth: Array  # int32[]
    position: Position  # [boards]
    node: Array  # int32[boards], -1 once the board has left its tree or ended its game
    edge: Array  # int32[boards], the last one taken
    path: Array  # int32[horizon, boards], 2 × edge + the player who took it


def in_blocks(search: Callable[..., Any], tree_bytes: int, least: int, *boards: Any) -> Any:
    """`search(*boards)`, on at least so many boards at a time."""
    count = len(jax.tree.leaves(boards)[0])
    blocks = -(-count // max(BLOCK_BYTES[backend.is_accelerator()] // tree_bytes, least))
    size = -(-count // blocks)
    parts = jax.tree.map(lambda x: jnp.resize(x, (blocks, size, *x.shape[1:])), boards)
    found = lax.map(lambda part: search(*part), parts)
    return jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:])[:count], found)


def descend(
    game: Game,
    child: Array,
    choose: Select,
    positions: Position,
    is_open: Array,
    seed: Array,
    plays_out: bool = False,
) -> Descent:
    """Follows `choose` to a move that has no node yet or ends the game, and plays that too.

    `child` is each edge's node, or 0. A board that has left its tree takes an edge past the end.
    If it `plays_out`, such a board goes on to its game's end, and `choose` gets a negative edge.
    """
    count, nowhere = len(seed), len(child)
    boards, nodes = jnp.arange(count, dtype=jnp.int32), nowhere // (count * game.num_actions)

    def is_playing(positions: Position) -> Array:
        return ~jax.vmap(game.outcome)(positions).terminated

    def step(at: Descent) -> Descent:
        first, luck = at.node * game.num_actions * count + boards, rng.fold(seed, at.depth)
        action = choose(first, at.position, luck)
        inside, edge = at.node >= 0, first + action * count
        moves = is_playing(at.position) if plays_out else inside
        position = select(moves, apply_all(game, at.position, action, luck), at.position)
        node = take(child, edge).astype(jnp.int32)
        goes_on = inside & (node > 0) & is_playing(position)
        edge = jnp.where(inside, edge, nowhere)
        taken = 2 * edge + jax.vmap(game.current_player)(at.position)
        return Descent(
            at.depth + 1,
            position,
            jnp.where(goes_on, node, -1),
            jnp.where(inside, edge, at.edge),
            lax.dynamic_update_index_in_dim(at.path, taken, at.depth, 0),
        )

    def is_unfinished(at: Descent) -> Array:
        is_open = is_playing(at.position) if plays_out else at.node >= 0
        return is_open.any() & (at.depth < most)

    most = game.horizon if plays_out else min(game.horizon, nodes)
    node, path = is_open.astype(jnp.int32) - 1, jnp.full((most, count), 2 * nowhere, jnp.int32)
    root = Descent(np.int32(0), positions, node, jnp.full_like(node, nowhere), path)
    return backend.repeat(is_unfinished, step, root, most, unroll=4 if plays_out else 1)


def attach(child: Array, edge: Array, node: Array) -> Array:
    return child.at[edge].set(node.astype(jnp.int16), mode="drop")


def take(array: Array, index: Array) -> Array:
    return array.at[index].get(mode="clip", wrap_negative_indices=False)
