"""PUCT (Rosin, 2011), guided by an agent, with proven results backed up as in MCTS-Solver.

Each simulation values all the moves of one new position. A move's edge starts with that value, as
one visit, and its prior is a softmax of those values. An edge also has bounds, which the rules set
and minimax carries up; once they meet, its value is exact and nothing under it is searched.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like import backend
from pgx_like.blocks import in_blocks
from pgx_like.errors import InputError
from pgx_like.game import Array, Game, Position, is_transparent, pack_words
from pgx_like.opponent import Choice, without_opponent
from train.networks import lookahead
from train.networks.agent import Agent, masked_argmax
from train.networks.base import Network
from train.search import tree as trees
from train.search.tree import MAX_SIMULATIONS, Descent, take

EXPLORATION, PRIOR_TEMPERATURE = (1.5, 0.1), (0.4, 0.1)
"""In most positions, and in one with more than `MANY_MOVES`, where a search that tried them all
would never look deeper."""
MANY_MOVES = 32
BLOCK = 64
ILLEGAL = -2
"""Both bounds of such an edge."""
WORK = 4200
"""Positions valued for a move, unless told otherwise: 600 simulations of Connect Four."""


class Edges(NamedTuple):
    """float32, for the player who makes the move. In a tree they are the columns of one array."""

    total: Array
    visits: Array
    prior: Array
    least: Array
    most: Array

    @property
    def value(self) -> Array:
        return jnp.clip(self.total / self.visits, self.least, self.most)

    @property
    def is_candidate(self) -> Array:
        """Of one node's [actions, boards]: unless another move is proved to be at least as good."""
        assured = self.least.max(axis=0)
        is_given_up = (assured == -1) & (self.most.max(axis=0) > -1)
        return (self.most > assured) | (self.least == assured) & ~is_given_up


class Found(NamedTuple):
    """[boards, actions]"""

    preference: Array  # float32, highest for the move to play
    value: Array  # float32, from -1 to 1
    is_candidate: Array  # bool
    is_proved: Array  # bool[boards]


@dataclass(frozen=True, eq=False)
class Searching:
    """A player: an agent, with so many simulations for each move."""

    agent: Agent
    simulations: int

    is_deterministic = True

    def __post_init__(self) -> None:
        require_searchable(self.agent.game, self.simulations)

    @property
    def seat(self) -> int | None:
        return self.agent.seat

    def choose(self, game: Game, positions: Position, seeds: Array) -> Choice:
        """Not for use under `jit`: it searches each unfinished position once, a block at a time."""
        agent, positions = self.agent, jax.device_get(positions)
        keys, is_over = map(np.asarray, _look(without_opponent(agent.game), positions))
        _, firsts, places = np.unique(keys * ~is_over[:, None], True, True, axis=0)
        one_block = partial(
            _choose, agent.game, agent.searched_network, self.simulations, agent.device_params
        )
        distinct = jax.tree.map(lambda x: x[firsts], positions)
        found = in_blocks(one_block, distinct, sizes=(min(len(keys), BLOCK),))
        return Choice(*(x[places.ravel()] for x in found))


@partial(jax.jit, static_argnums=0)
def _look(game: Game, positions: Position) -> tuple[Array, Array]:
    """Each position's bits and a 1, and whether its game is over."""
    keys = jnp.pad(jax.vmap(pack_words)(positions), ((0, 0), (0, 1)), constant_values=1)
    return keys, jax.vmap(game.outcome)(positions).terminated


def usual_simulations(game: Game) -> int:
    return min(max(WORK // game.num_actions, 1), 600) if is_transparent(game.rules) else 0


def require_searchable(game: Game, simulations: Any) -> None:
    if not (isinstance(simulations, int | np.integer) and 0 <= simulations <= MAX_SIMULATIONS):
        raise InputError(f"`search` must be from 0 to {MAX_SIMULATIONS:,}, not {simulations!r:.40}")
    if simulations and game.rules.num_players != 2:
        raise InputError("`search` is for a game of two players; in a puzzle, use `beam`")
    if simulations and not is_transparent(game.rules):
        raise InputError("`search` needs a game without chance or hidden information; leave it out")


def search(
    game: Game, network: Network, simulations: int, params: Any, positions: Position
) -> Found:
    """Takes an agent's `searched_network`. The first simulation values the root's moves."""
    with jax.default_matmul_precision("highest"):
        one_block = partial(_search, game, network, simulations, params)
        return trees.in_blocks(one_block, 22 * simulations * game.num_actions, 16, positions)


@partial(jax.jit, static_argnums=(0, 1, 2))
def _choose(
    game: Game, network: Network, simulations: int, params: Any, positions: Position
) -> Choice:
    found = search(game, network, simulations, params, positions)
    action = masked_argmax(found.preference, found.is_candidate)
    return Choice(action, jnp.take_along_axis(found.value, action[:, None], 1)[:, 0])


def _search(game: Game, network: Network, simulations: int, params: Any, roots: Position) -> Found:
    rules, count = without_opponent(game), len(jax.tree.leaves(roots)[0])
    size = game.num_actions * count  # of one node of every tree
    offsets = np.arange(0, size, count, dtype=np.int32)[:, None]
    is_open = ~jax.vmap(rules.outcome)(roots).terminated

    def node(edges: Array, first: Array) -> Edges:
        return Edges(*jnp.moveaxis(take(edges, first + offsets), -1, 0))

    def simulate(i: Array, tree: tuple[Array, Array]) -> tuple[Array, Array]:
        edges, child = tree
        root = node(edges, np.arange(count, dtype=np.int32))
        is_unproved = is_open & (root.least.max(axis=0) < root.most.max(axis=0)) & (i > 0)
        seeds = jnp.zeros(count, jnp.uint32)
        leaf = trees.descend(
            rules, child, lambda first, *_: _select(node(edges, first)), roots, is_unproved, seeds
        )
        new = _expand(game, network, params, leaf.position)
        edges = lax.dynamic_update_slice_in_dim(
            edges, jnp.stack(new, -1).reshape(size, -1), i * size, 0
        )
        edges = _back_up(rules, edges, leaf, new, node, count)
        # A descent stops at an edge that is proved, so those lose their nodes.
        taken = jnp.where(
            np.arange(len(leaf.path))[:, None] < leaf.depth, leaf.path >> 1, len(child)
        )
        last = Edges(*jnp.moveaxis(take(edges, taken), -1, 0))
        child = trees.attach(child, leaf.edge, i)
        return edges, child.at[jnp.where(last.least == last.most, taken, len(child))].set(
            0, mode="drop"
        )

    tree = jnp.zeros((simulations * size, 5), jnp.float32), jnp.zeros(simulations * size, jnp.int16)
    edges, _ = lax.fori_loop(np.int32(0), np.int32(simulations), simulate, tree)
    root = node(edges, np.arange(count, dtype=np.int32))
    # A win at once has a mean of exactly 1, which puts it before any other proved win.
    mean = root.total / root.visits
    preference = jnp.where(root.least > 0, mean, root.visits - 1 + mean / 2)
    is_proved = root.least.max(axis=0) == root.most.max(axis=0)
    return Found(preference.T, root.value.T, root.is_candidate.T, is_proved)


def _by_width(pair: tuple[float, float], legal: Array) -> Array:
    if len(legal) <= MANY_MOVES:
        return pair[0]
    return jnp.where(legal.sum(axis=0) <= MANY_MOVES, *map(np.float32, pair))


def _select(edges: Edges) -> Array:
    exploration = _by_width(EXPLORATION, edges.least > ILLEGAL)
    bonus = exploration * edges.prior * jnp.sqrt(edges.visits.sum(axis=0)) / edges.visits
    return lax.argmax(jnp.where(edges.is_candidate, edges.value + bonus, -jnp.inf), 0, jnp.int32)


def _expand(game: Game, network: Any, params: Any, positions: Position) -> Edges:
    rules = without_opponent(game)
    legal = jax.vmap(rules.legal_action_mask, out_axes=1)(positions)
    after = lookahead.successors(rules, positions, lookahead.every_action(rules, legal.shape[1]))
    values = jnp.where(legal, network.move_values(game, params, positions, after), ILLEGAL)
    prior = jax.nn.softmax(values / _by_width(PRIOR_TEMPERATURE, legal), axis=0, where=legal)
    bounds = (jnp.where(legal, bound, ILLEGAL) for bound in (after.least, after.most))
    return Edges(values, jnp.ones_like(values), prior, *bounds)


def _back_up(game: Game, edges: Array, leaf: Descent, new: Edges, node: Any, count: int) -> Array:
    """From the leaf to the root. What is carried up is a node's value and bounds, for player 0."""

    def for_other(flips: Array, value: Array, least: Array, most: Array) -> tuple[Array, ...]:
        pairs = (-value, value), (-most, least), (-least, most)
        return tuple(jnp.where(flips, *pair) for pair in pairs)

    def step(carry: tuple[Any, ...]) -> tuple[Any, ...]:
        depth, edges, *below = carry
        edge, player = divmod(leaf.path[depth - 1], 2)
        # XLA would put off reading a single row, and copy the whole tree to keep it. So read two.
        old = Edges(*take(edges, jnp.pad(edge, (0, int(count == 1))))[:count].T)
        value, least, most = for_other(player, *below)
        is_proved = old.least == old.most  # then the leaf may be a finished game
        value = jnp.where(is_proved, old.least, value)
        least, most = (jnp.where(is_proved, old.least, bound) for bound in (least, most))
        # A value of exactly 1 is kept for a win at once.
        total = old.total + lookahead.UNPROVED * value
        updated = Edges(total, old.visits + 1, old.prior, least, most)
        edges = edges.at[edge].set(jnp.stack(updated, axis=-1), mode="drop")
        siblings = node(edges, edge - edge % (game.num_actions * count) + edge % count)
        above = for_other(player, value, siblings.least.max(axis=0), siblings.most.max(axis=0))
        is_on_path = edge < len(edges)
        carried = (jnp.where(is_on_path, *pair) for pair in zip(above, below, strict=True))
        return depth - 1, edges, *carried

    at_leaf = (x.max(axis=0) for x in (new.total, new.least, new.most))
    first = leaf.depth, edges, *for_other(jax.vmap(game.current_player)(leaf.position), *at_leaf)
    if len(leaf.path) > backend.MOST_FIXED:  # `repeat` would copy the whole tree at each turn
        return lax.while_loop(lambda carry: carry[0] > 0, step, first)[1]
    return backend.repeat(lambda carry: carry[0] > 0, step, first, len(leaf.path))[1]
