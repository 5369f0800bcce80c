"""A beam's guide, from a network that has learnt from scrambles (`afterstates.scrambles`).

    rank(move) = log softmax(outputs)[move] + NEARNESS × mean(outputs) + CARRY × rank(last move)

One call of the network then ranks all of a position's moves, where values would need one for each.
"""

from functools import partial
from typing import Any

import jax

from pgx_like import expansion
from pgx_like.blocks import batch_of_one, in_blocks
from pgx_like.game import Array, Game, Position
from pgx_like.solvers.breadth_first import Search
from pgx_like.solvers.levels import Limits
from train.networks import precision
from train.networks.base import Network
from train.search.beam import Guide

CARRY, NEARNESS = 0.6, 5.0
NEAR_GOAL = 1_000_000
"""The search from the goal ends before a level that would take it past about so many positions."""
SIZES = 1, 64, 512, 2048


def guide(game: Game, network: Network, params: Any) -> Guide:
    goal = expansion.look(game, batch_of_one(game.goal())).reopened()
    near = Search(game, goal, Limits(memory_gb=8))
    near.spread(game.horizon, lambda: near.would_pass(NEAR_GOAL))
    near.close()
    scores = partial(jax.jit(partial(_scores, game, network)), params)
    return Guide(partial(in_blocks, scores, sizes=SIZES), CARRY, near)


def usual_width(game: Game) -> int:
    """The more moves there are to choose from, the faster a beam loses the best line."""
    return min(max(512 * game.num_actions**2, 4096), 65_536)


def _scores(game: Game, network: Network, params: Any, positions: Position) -> Array:
    with precision.rounded():
        outputs = network.scores(game, params, positions)
    return ranks(outputs, jax.vmap(game.legal_action_mask)(positions))


def ranks(outputs: Array, legal: Array) -> Array:
    """But for what is carried."""
    return jax.nn.log_softmax(outputs, where=legal) + NEARNESS * outputs.mean(axis=1, keepdims=True)
