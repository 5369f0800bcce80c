"""Expectimax (Michie, 1966): looking ahead through chance.

The best few moves are played with each of the agent's rolls, and a move is worth the mean of the
positions that it leaves. A position is worth its best move, found in the same way or by the agent.
"""

from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp

from pgx_like.game import Array, Game, Position
from train.networks import legal_moves
from train.networks.base import Network, Params
from train.networks.chance import ChanceValue

USUAL = 100
"""Positions that it may open for a move, unless told otherwise."""
WIDTH, MOST_DEPTH = 3, 3
"""Moves in each position, where it looks more than one move deep."""


@dataclass(frozen=True)
class Expectimax(Network):
    inner: ChanceValue
    positions: int
    """At its deepest level it opens at most so many, or those of two moves."""

    def initial_params(self, game: Game, seed: int) -> Params:
        return self.inner.initial_params(game, seed)

    def scores(self, game: Game, params: Params, positions: Position) -> Array:
        """A move that it does not look into scores below all those that it does."""
        rolls = self.inner.rolls
        each = min(WIDTH, game.num_actions) * len(rolls.seeds)
        depth = max(n for n in range(1, MOST_DEPTH + 1) if n == 1 or each**n <= self.positions)
        width = WIDTH if depth > 1 else max(self.positions // len(rolls.seeds), 2)

        def deeper(depth: int, positions: Position) -> Array:
            """With -inf for a move that cannot be made, or is not looked into."""
            legal = jax.vmap(game.legal_action_mask)(positions)
            legal &= ~jax.vmap(game.outcome)(positions).terminated[:, None]
            values = jnp.where(legal, self.inner.scores(game, params, positions), -jnp.inf)
            if not depth:
                return values
            best = jax.lax.top_k(values, min(width, game.num_actions))[1]
            is_tried = legal & jax.nn.one_hot(best, game.num_actions, dtype=bool).any(axis=1)
            value = partial(self.inner.expected, game, rolls, lambda x: deeper(depth - 1, x).max(1))
            return jnp.where(is_tried, legal_moves.value_each(value, positions, is_tried), -jnp.inf)

        return jnp.maximum(deeper(depth, positions), jnp.finfo(jnp.float32).min)
