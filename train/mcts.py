"""UCT (Kocsis and Szepesvári, 2006), for many boards of a two-player game at once."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like import backend, rng
from pgx_like.core import apply_all, select
from pgx_like.errors import InputError
from pgx_like.game import Array, Game, Position, result_of
from pgx_like.opponent import Choice
from train.search import tree as trees
from train.search.tree import Descent, take

VISIT = np.uint32(1 << 16)
"""An edge's tally is one word, [ visits | points ], with 2 points for a win and 1 for a draw."""


class Tree(NamedTuple):
    """Each edge's."""

    tally: Array  # uint32, for the player who makes the move
    child: Array  # int16, the node that it leads to; 0 until it is tried


@dataclass(frozen=True)
class MCTS:
    """A player. It takes the most visited move, and among those, the one with most points."""

    playouts: int
    exploration: float = 2.0
    """UCB1's C, for values from -1 to 1."""

    @partial(jax.jit, static_argnums=(0, 1))
    def choose(self, game: Game, positions: Position, seeds: Array) -> Choice:
        tally = self.search(game, positions, seeds)
        action = tally.argmax(axis=1).astype(jnp.int32)
        return Choice(action, _mean_value(tally.max(axis=1)))

    @partial(jax.jit, static_argnums=(0, 1))
    def search(self, game: Game, positions: Position, seeds: Array) -> Array:
        """uint32[boards, num_actions], the root's tallies."""
        if objection := objection_to(game):
            raise InputError(objection)
        tree_bytes = 6 * (self.playouts + 1) * game.num_actions
        least = min(max(2**27 // tree_bytes, 1), 64)
        return trees.in_blocks(partial(self._search, game), tree_bytes, least, positions, seeds)

    def _search(self, game: Game, positions: Position, seeds: Array) -> Array:
        shape = self.playouts + 1, game.num_actions, len(seeds)
        is_open = ~jax.vmap(game.outcome)(positions).terminated
        # An accelerator's loops all run to the game's end, so there one does the playout too.
        in_one = backend.is_accelerator()

        def simulate(i: Array, tree: Tree) -> Tree:
            def choose(first: Array, position: Position, luck: Array) -> Array:
                offsets = np.arange(0, shape[1] * len(seeds), len(seeds), dtype=np.int32)[:, None]
                tallies = take(tree.tally, first + offsets)
                if in_one:  # outside the tree, every move is untried
                    tallies *= first >= 0
                return self._select(tallies, jax.vmap(game.legal_action_mask)(position), luck)

            seed = rng.fold(seeds, i)
            leaf = trees.descend(game, tree.child, choose, positions, is_open, seed, in_one)
            last = leaf.position if in_one else play_out(game, leaf.position, ~seed)
            result = result_of(jax.vmap(game.outcome)(last).rewards)
            return Tree(
                _back_up(tree.tally, leaf, result), trees.attach(tree.child, leaf.edge, i + 1)
            )

        tree = Tree(*(jnp.zeros(np.prod(shape), kind) for kind in (jnp.uint32, jnp.int16)))
        tree = lax.fori_loop(np.int32(0), np.int32(self.playouts), simulate, tree)
        return tree.tally.reshape(shape)[0].T

    def _select(self, tallies: Array, legal: Array, seed: Array) -> Array:
        """An untried move at random, or with none left, the highest upper bound. The tallies are
        [actions, boards], as XLA vectorises across boards, but not across a short last axis."""
        n = (tallies >> 16).astype(jnp.float32)
        bounds = _mean_value(tallies) + self.exploration * jnp.sqrt(jnp.log(1 + n.sum(0)) / n)
        highest, untried = jnp.where(n > 0, bounds, -jnp.inf).argmax(axis=0), legal & (n == 0).T
        return jnp.where(untried.any(axis=1), _one_of(seed, untried), highest.astype(jnp.int32))


def _one_of(seeds: Array, allowed: Array) -> Array:
    return jax.vmap(rng.legal_action)(seeds, allowed)


def objection_to(game: Game) -> str | None:
    """Why it cannot play this game."""
    if not game.has_perfect_information:
        return "mcts would see what this game hides; choose random, or a trained run"
    return None


def play_out(game: Game, positions: Position, seeds: Array) -> Position:
    """The end of a random game from each position."""

    def step(carry: tuple[Array, Position, Array]) -> tuple[Array, Position, Array]:
        ply, position, over = carry
        luck = rng.fold(seeds, ply)
        action = _one_of(luck, jax.vmap(game.legal_action_mask)(position))
        position = select(over, position, apply_all(game, position, action, luck))
        return ply + 1, position, jax.vmap(game.outcome)(position).terminated

    first = np.int32(0), positions, jax.vmap(game.outcome)(positions).terminated
    _, last, _ = lax.while_loop(
        lambda carry: (carry[0] < game.horizon) & ~carry[2].all(), step, first
    )
    return last


def _back_up(tally: Array, leaf: Descent, result: Array) -> Array:
    first, second = (VISIT + (1 + own).astype(jnp.uint32) for own in (result, -result))

    def credit(depth: Any, tally: Array) -> Array:
        taken = leaf.path[depth]
        return tally.at[taken >> 1].add(jnp.where(taken & 1, second, first), mode="drop")

    if backend.is_accelerator():  # all depths in one scatter
        return credit(slice(None), tally)
    return lax.fori_loop(np.int32(0), leaf.depth, credit, tally)


def _mean_value(tally: Array) -> Array:
    return (tally & 0xFFFF).astype(jnp.float32) / (tally >> 16).astype(jnp.float32) - 1
