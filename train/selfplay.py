"""Self-play by TD(λ) on afterstates (Sutton, 1988; Tesauro, 1995), on thousands of boards at once.

    for each round:
        play    a few moves on every board, for both seats. A move's value is that of the position
                that it leaves, or where the rules settle it, the result.
        learn   move each position's value toward its λ-return, which follows the game for as long
                as the moves were nearly the best (Watkins's Q(λ))

It is `afterstates.learner` for two players, with no replay.
"""

from functools import partial, reduce
from itertools import accumulate
from pathlib import Path
from typing import Any, cast

import chex
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like import rng
from pgx_like.game import Array, Position
from train.afterstates import backup
from train.afterstates.backup import Move
from train.afterstates.both_seats import BothSeats
from train.afterstates.learner import State, in_batches
from train.configs.selfplay import SelfPlayConfig
from train.data import rollout
from train.data.rollout import EnvState, Transition
from train.networks import lookahead, translation
from train.networks.base import Params
from train.networks.lookahead import Successors
from train.networks.tuples import TupleNetwork
from train.runner import run
from train.runner.learner import Metrics

MARGIN = 0.15
"""A move that is worth this much less than the best cuts the return."""


class SelfPlay(BothSeats):
    def play(self, state: State, seed: Array) -> tuple[State, Transition, Any]:
        starts, choose = self.starts(state, ~seed), partial(self.choose, state)
        length = self.config.steps_per_round, self.game.time_limit
        env_state, moved, moves = rollout.collect(
            self.game, state.env_state, lambda _: starts, choose, seed, *length
        )
        unpaid = moved._replace(reward=jnp.zeros_like(moves.guess))  # a guess holds any result
        returns = backup.back_up(unpaid, moves, gamma=1, highest=1).values
        examples = moved.position, returns, moves.weight
        batches = in_batches(examples, self.config.updates_per_round or 1)
        return state._replace(env_state=env_state), moved, batches

    def choose(self, state: State, env_state: EnvState, _: Position, seed: Array) -> Move:
        """By a softmax over the values; or at random, among the moves that the rules leave open."""
        config, hyperparams = self.config, state.hyperparams
        boards = np.arange(config.num_envs)
        actions, legal = self.candidates(env_state.position, rng.fold(seed, 0))
        weigh = self.layout.by_share(self.weigh, None, 0, 1, 1)
        values, after = weigh(state.weights.params, env_state.position, actions)
        chex.assert_shape([values, legal], (None, config.num_envs))

        is_opening = env_state.episode_length < boards % ((config.opening_moves or 0) + 1)
        epsilon = hyperparams.epsilon * np.float32(boards / len(boards))
        is_random = is_opening | (rng.uniform(rng.fold(seed, 1), boards.shape) < epsilon)
        by_rules = np.float32(50) * ((after.most > -1).astype(jnp.float32) + (after.least > 0))
        logits = jnp.where(is_random, by_rules, values / hyperparams.temperature)
        move = draw(jnp.where(legal, logits, -jnp.inf), rng.fold(seed, 2))

        def of_move(x: Array) -> Array:
            return jnp.take_along_axis(x, move[None], axis=0, mode="clip")[0]

        best, chosen = values.max(axis=0, where=legal, initial=-1), of_move(values)
        is_followed = of_move(after.least < after.most) & (chosen >= best - MARGIN)
        # In a small game the rules see a win in one for themselves, unless it takes an extra turn.
        is_asked = (best < 1) | (legal & (after.sign > 0) & (after.least > 0)).any(axis=0)
        is_asked |= self.game.num_actions > lookahead.MAX_REPLIES
        return Move(
            of_move(actions),
            guess=chosen,
            trace=hyperparams.td_lambda * is_followed,
            rest=-jnp.ones_like(best),
            regret=best - chosen,
            sign=of_move(after.sign),
            weight=is_asked,
        )

    def weigh(
        self, params: Params, positions: Position, actions: Array
    ) -> tuple[Array, Successors]:
        after = lookahead.successors(self.game, positions, actions)
        values = after.values(self.network.values(self.game, params, after.positions))
        return values, after._replace(positions=None)

    def candidates(self, positions: Position, seed: Array) -> tuple[Array, Array]:
        """[width, boards] twice: the actions to weigh, and which of them are legal."""
        legal, width = self.legal(positions), self.config.width or self.game.num_actions
        if width >= self.game.num_actions:
            return lookahead.every_action(self.game, len(legal)), legal.T
        tickets, actions = lax.top_k(legal + rng.uniform(seed, legal.shape) / 2, width)
        return actions.T, tickets.T >= 1

    def loss(self, params: Params, batch: Any) -> tuple[Array, Metrics]:
        positions, returns, is_asked = batch
        if self.config.shared_rate:
            network = cast(TupleNetwork, self.network)
            sums = network.sums(self.game, params, positions)
            values, penalty = jnp.tanh(network.head(params, sums)), translation.off_centre(sums)
        else:
            values, penalty = self.network.values(self.game, params, positions), 0
        chex.assert_equal_shape([values, returns])
        return (is_asked * (values - returns) ** 2).mean() + penalty, {}


def draw(logits: Array, seed: Array) -> Array:
    """For each board, a move of [moves, boards] by its softmax. XLA vectorises it row by row."""
    weights = jnp.exp(logits - reduce(jnp.maximum, logits))
    *below, total = accumulate(weights)
    luck = rng.uniform(seed, total.shape) * total
    return sum(((x <= luck) & (x < total) for x in below), jnp.zeros(total.shape, jnp.int32))


def train(
    config: SelfPlayConfig | None = None, run_dir: str | Path | None = None, **how: Any
) -> run.Result:
    """`run.train` lists the keywords."""
    return run.train(SelfPlayConfig, config, run_dir, **how)
