"""Expectimax (Michie, 1966): looking ahead through chance.

The best few moves are played with each of the agent's rolls, and a move is worth the mean of the
positions that it leaves. A position is worth its best move, found in the same way or by the agent.
Each position shares its budget among those that follow, so the search goes deepest where chance
has the fewest choices: on a crowded board, or in the middle of a turn.
"""

from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like.game import Array, Game, Position
from train.data.hash_table import hashes
from train.networks.base import Network, Params
from train.networks.chance import ChanceValue
from train.networks.legal_moves import value_each

USUAL = 100
"""About how many positions it may open for a move, unless told otherwise."""
WIDTHS = 3, 2, 2
"""How many moves it looks into, at each depth."""
BLOCK = 128
"""Positions that are valued at once."""


@dataclass(frozen=True)
class Expectimax(Network):
    inner: ChanceValue
    budget: int
    """However small, it looks one move deep."""

    def initial_params(self, game: Game, seed: int) -> Params:
        return self.inner.initial_params(game, seed)

    def scores(self, game: Game, params: Params, positions: Position) -> Array:
        """A move that it does not look into scores below all those that it does."""
        boards, rolls = len(jax.tree.leaves(positions)[0]), self.inner.rolls
        block = min(max(boards, 4), BLOCK)

        def of_moves(depth: int, positions: Position, budgets: Array) -> Array:
            """With no budget, the agent's own values."""
            legal = jax.vmap(game.legal_action_mask)(positions)
            legal &= ~jax.vmap(game.outcome)(positions).terminated[:, None]
            values = jnp.where(legal, self.inner.scores(game, params, positions), -jnp.inf)
            if depth == len(WIDTHS):
                return values
            best = jax.lax.top_k(values, min(WIDTHS[depth], game.num_actions))[1]
            is_open = (budgets > 0)[:, None]
            is_tried = legal & is_open & jax.nn.one_hot(best, len(legal.T), dtype=bool).any(axis=1)
            given = positions, _padded(budgets / is_tried.sum(axis=1))
            deep = value_each(partial(of_move, depth), given, is_tried, block // 4)
            return jnp.where(is_tried, deep, jnp.where(is_open, -jnp.inf, values))

        def of_move(depth: int, given: tuple[Position, Array], actions: Array) -> Array:
            def of_positions(after: Position) -> Array:
                """Of [rolls × moves]. Those of a move that are alike are valued once."""
                codes = hashes(game, after) + jax.vmap(game.current_player)(after).astype("uint32")
                codes = jax.lax.optimization_barrier(codes.reshape(len(rolls.seeds), -1))
                order = np.arange(len(codes), dtype=np.int32)[:, None]
                first = jnp.where(codes[:, None] == codes, order[..., None], len(codes)).min(axis=0)
                is_first = jax.lax.optimization_barrier(first) == order
                count = is_first.sum(axis=0)
                # Each is opened if it can afford as many again, for two moves.
                budgets = given[1] / count * (given[1] / count >= 2 * count)
                each = after, _padded(jnp.tile(budgets, len(first)))
                values = value_each(of_position, each, is_first.reshape(-1, 1), block)
                return jnp.take_along_axis(values.reshape(first.shape), first, axis=0)

            def of_position(given: tuple[Position, Array], _: Array) -> Array:
                return of_moves(depth + 1, *given).max(axis=1)

            return self.inner.expected(game, of_positions, given[0], actions)

        values = of_moves(0, positions, jnp.full(boards, self.budget, jnp.float32))
        return jnp.maximum(values, jnp.finfo(jnp.float32).min)


def _padded(budgets: Array) -> Array:
    """`value_each` fills a block up with the row after the last, which must search no further."""
    return jnp.pad(budgets, (0, 1))
