"""Self-play by TD(λ) on afterstates (Sutton, 1988; Tesauro, 1995), on thousands of boards at once.

    for each round:
        play    a few moves on every board, for both seats. A move's value is that of the position
                that it leaves, or where the rules settle it, the result.
        learn   move each position's value toward its λ-return, which follows the game for as long
                as the moves were nearly the best (Watkins's Q(λ))

It is `afterstates.learner` with no replay. With chance, a move's value is that of its afterstate
(see `networks.chance`), and there may be one player, whose values are the returns to come.
"""

from functools import partial, reduce
from itertools import accumulate
from pathlib import Path
from typing import Any, cast

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax

from pgx_like import backend, rng
from pgx_like.game import Array, Position
from train.afterstates import backup, proposals, with_chance
from train.afterstates.backup import Move
from train.afterstates.both_seats import BothSeats
from train.afterstates.learner import State, in_batches
from train.configs.selfplay import SelfPlayConfig
from train.data import rollout
from train.data.rollout import EnvState, Transition
from train.networks import legal_moves, lookahead, translation
from train.networks.base import Params
from train.networks.chance import ChanceValue
from train.networks.tables import Tables
from train.networks.tuples import TupleNetwork
from train.networks.values import MANY_ACTIONS
from train.runner import run
from train.runner.devices import Layout
from train.runner.learner import EVAL_GAMES, Learner, Metrics, Shown

MARGIN = 0.15
"""A move that is worth this much less than the best cuts the return."""


class SelfPlay(BothSeats):
    def play(self, state: State, seed: Array) -> tuple[State, Transition, Any]:
        starts, choose = self.starts(state, ~seed), partial(self.choose, state)
        length = self.config.steps_per_round, self.game.time_limit
        env_state, moved, moves = rollout.collect(
            self.game, state.env_state, lambda _: starts, choose, seed, *length
        )
        if isinstance(self.network, ChanceValue):
            examples: Any = with_chance.examples(self.network, self.game, moved, moves)
        else:
            unpaid = moved._replace(reward=jnp.zeros_like(moves.guess))  # a guess holds any result
            returns = backup.back_up(unpaid, moves, gamma=1, highest=1).values
            examples = moved.position, returns, moves.weight, moves.lesson
        batches = in_batches(examples, self.config.updates_per_round or 1)
        return state._replace(env_state=env_state), moved, batches

    def choose(self, state: State, env_state: EnvState, _: Position, seed: Array) -> Move:
        """By a softmax over the values; or at random, among the moves that the rules leave open."""
        config, hyperparams = self.config, state.hyperparams
        boards, positions = np.arange(config.num_envs), env_state.position
        is_opening = env_state.episode_length < boards % ((config.opening_moves or 0) + 1)
        epsilon = hyperparams.epsilon * np.float32(boards / len(boards))
        is_random = is_opening | (rng.uniform(rng.fold(seed, 1), boards.shape) < epsilon)
        weigh = self.layout.by_share(self.weigh, None, 0, 0, 0, 1)
        seeds = rng.bits(rng.fold(seed, 0), boards.shape)
        given = state.weights.params, positions, is_random, seeds
        actions, legal, priors, values, after = weigh(*given)
        chex.assert_shape([values, legal], (None, config.num_envs))

        scores, lesson = values, None
        if priors is not None:
            scores, lesson = proposals.improve(actions, legal, priors, values)
        by_rules = np.float32(50) * ((after.most > -1).astype(jnp.float32) + (after.least > 0))
        logits = jnp.where(is_random, by_rules, scores / hyperparams.temperature)
        move = draw(jnp.where(legal, logits, -jnp.inf), rng.fold(seed, 2))

        def of_move(x: Array) -> Array:
            return jnp.take_along_axis(x, move[None], axis=0, mode="clip")[0]

        lowest, margin = -1 if self.game.num_players == 2 else -np.inf, config.value_unit or 1
        best, chosen = values.max(axis=0, where=legal, initial=lowest), of_move(values)
        is_followed = of_move(after.least < after.most) & (chosen >= best - MARGIN * margin)
        # In a small game the rules see a win in one for themselves, unless it takes an extra turn.
        is_asked = (best < 1) | (legal & (after.sign > 0) & (after.least > 0)).any(axis=0)
        is_asked |= self.game.num_actions > lookahead.MAX_REPLIES
        return Move(
            action := of_move(actions),
            guess=chosen,
            trace=hyperparams.td_lambda * is_followed,
            rest=jnp.full_like(best, lowest),
            regret=best - chosen,
            sign=of_move(after.sign),
            weight=is_asked,
            lesson=lesson,
            afterstate=self.network.afterstate(self.game, positions, action),
        )

    def weigh(self, params: Params, positions: Position, is_random: Array, seeds: Array) -> Any:
        """[width, boards] each: some actions; which are legal; any policy's logits for them; their
        values; and what the rules say of them."""
        game, network, legal = self.game, self.network, self.legal(positions)
        priors = network.logits(game, params, positions) if network.has_policy else None
        actions = lookahead.every_action(game, len(legal)).T
        if (width := self.config.width or game.num_actions) < game.num_actions:
            leaning = None if priors is None else priors * ~is_random[:, None]
            actions, legal = proposals.draw(legal, leaning, width, seeds)

        value = partial(network.weigh, game, params)

        def value_one(board: tuple[Position, Array], which: Array) -> Any:
            action = jnp.take_along_axis(board[1], which[:, None], axis=1, mode="clip")
            return jax.tree.map(jnp.ravel, value(board[0], action.T))

        if game.num_actions <= MANY_ACTIONS or network.has_policy or backend.is_accelerator():
            found = value(positions, actions.T)
        else:
            found = legal_moves.value_each(value_one, (positions, actions), legal)
            found = jax.tree.map(jnp.transpose, found)
        priors = None if priors is None else jnp.take_along_axis(priors, actions, axis=1).T
        return actions.T, legal.T, priors, *found

    def loss(self, params: Params, batch: Any) -> tuple[Array, Metrics]:
        """The KL divergence, with a value as the chance of a win. Unlike a squared error, it
        still pulls where tanh is flat."""
        positions, returns, is_asked, lesson = batch
        if self.config.shared_rate:
            network = cast(TupleNetwork, self.network)
            sums = network.sums(self.game, params, positions)
            outputs, more = network.head(params, sums), translation.off_centre(sums)
        else:
            outputs, more = self.network.outputs(self.game, params, positions), 0
        chex.assert_equal_shape([outputs, returns])
        if lesson is not None:
            more += proposals.loss(self.network.logits(self.game, params, positions), lesson)
        predicted = jax.nn.log_sigmoid(jnp.stack([2 * outputs, -2 * outputs]))
        errors = optax.kl_divergence(predicted, jnp.stack([1 + returns, 1 - returns]) / 2, axis=0)
        return (is_asked * errors).mean() + more, {}


class Alone(SelfPlay):
    """One player, against chance."""

    evaluate, final_games = Learner.evaluate, EVAL_GAMES
    network: ChanceValue
    slowing = 1.2  # as the games grow longer, and tables outgrow the cache

    def loss(self, params: Params, batch: Any) -> tuple[Array, Metrics]:
        views, returns, is_known, _ = batch
        errors = self.network.outputs(self.game, params, views) - returns
        return (is_known * optax.l2_loss(errors / (self.config.value_unit or 1))).mean(), {}

    def learn(self, state: State, batches: Any) -> tuple[State, Metrics]:
        """Tables need no gradient, which would be as large as they are."""
        if not isinstance(tables := self.network.inner, Tables):
            return super().learn(state, batches)
        rate = self.scheduled(state).learning_rate

        def update(params: Params, batch: Any) -> tuple[Params, Array]:
            views, returns, is_known, _ = batch
            params, errors = tables.toward(params, views.observations, returns, is_known, rate)
            return params, (is_known * abs(errors)).mean()

        params, errors = jax.lax.scan(update, state.weights.params, batches)
        state = state._replace(weights=state.weights._replace(params=params))
        return state, {"td_error": errors, "updates": np.int32(len(errors))}

    def choose_layout(self) -> Layout:
        """Copies of a table would each need every update. XLA's threads share the look-ups."""
        if self.network.lookups:
            return Layout.choose(self.config.num_envs, self.config.num_envs, 1)
        return super().choose_layout()

    def optimizer(self, hyperparams: Any) -> optax.GradientTransformation:
        return optax.identity() if self.network.lookups else super().optimizer(hyperparams)

    @property
    def eval_games(self) -> int:
        """Few, if they may grow long."""
        return min(max(self.judged_steps // self.game.horizon, 8), EVAL_GAMES)

    @property
    def progress(self) -> Shown:
        return {"play/mean_return": lambda x: f"return {x:,.{2 * (abs(x) < 100)}f}"}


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
