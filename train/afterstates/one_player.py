"""Value iteration for one player: `train-dqn` with `tree_backup` or `td_lambda`.

A move's target is found once, in the round that plays it, and is then kept in replay.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like import rng
from pgx_like.game import Array, Position
from train.afterstates import backup, episodic_memory, tree_backup
from train.afterstates.backup import Move
from train.afterstates.learner import State, ValueIteration
from train.configs.dqn import DQNConfig
from train.data import curriculum, exploration, priorities, replay, rollout
from train.data.augmentation import augment
from train.data.replay import Index, Replay
from train.data.rollout import EnvState, Transition
from train.networks import q_networks
from train.networks.base import Params
from train.runner import fitting
from train.runner.compilation import global_norm
from train.runner.devices import Footprint
from train.runner.learner import Metrics

POOL = 4
"""Starts for each board in a round of tree backup, where episodes may be short."""
SHARES = curriculum.Shares(made=0.02, usual=0.05, restarted=0.7)


class Example(NamedTuple):
    position: Position
    action: Array
    next_position: Position
    target: Array


class Batch(NamedTuple):
    examples: Example
    weight: Array  # in the loss
    drawn_from: Index


class OnePlayer(ValueIteration):
    config: DQNConfig
    can_stack = True
    build_network = staticmethod(q_networks.build)
    complete = staticmethod(fitting.complete)
    choose_layout, params_size = fitting.choose_layout, fitting.params_size

    def init(self) -> State:
        config = self.config
        size = max(config.buffer_size, config.batch_size)
        ring = replay.empty(self.game, size, config.num_envs, config.round_length)
        moves = ring.transitions
        examples = Example(moves.position, moves.action, moves.next_position, moves.reward)
        state = super().init()
        return state._replace(
            epsilon=np.float32(max(config.epsilon_start, config.epsilon_end)),
            replay=ring._replace(transitions=examples),
            priorities=np.zeros(ring.shape, np.float32) if config.priority_exponent else None,
            walkers=curriculum.no_walkers(self.game) if self.task.practice else None,
            memory=episodic_memory.empty(config.memory_slots) if config.memory_slots else None,
        )

    # Playing

    def play(self, state: State, seed: Array) -> tuple[State, Transition, Batch]:
        config, game, (seed, batch_seed) = self.config, self.game, rng.bits(seed, (2,))
        state = curriculum.walk(game, config, state, rng.fold(~seed, 0))
        pool = self.starts(state, ~seed, config.num_envs * (POOL if config.tree_backup else 1))

        def starts(seed: Array) -> Position:
            drawn = curriculum.draw(pool, rng.fold(seed, 0), config.num_envs)
            return drawn if config.tree_backup else pool

        length = config.round_length, config.episode_limit or game.time_limit
        env_state, moved, moves = rollout.collect(
            game, state.env_state, starts, partial(self.choose, state), seed, *length
        )
        paid = q_networks.as_paid(config, game, moved)
        moves = moves if config.tree_backup else self._by_lambda(state, paid)
        targets = backup.back_up(paid, moves, state.hyperparams.gamma).targets
        epsilon = exploration.decayed(state.epsilon, state.hyperparams, moved.done.T)
        state = self.remember(state._replace(env_state=env_state, epsilon=epsilon), moved, targets)
        return state, moved, self.sample(state, batch_seed)

    def starts(self, state: State, seed: Array, count: int = 0) -> Position:
        def is_won(ring: Replay, index: Index) -> Array:
            return ring.transitions.target[index] > 0.5

        count = count or self.config.num_envs
        if not self.task.practice:
            return self.task.train_starts(seed, count)
        return curriculum.starts(self.game, self.config, state, seed, count, is_won, SHARES)

    def choose(self, state: State, env_state: EnvState, came_from: Position, seed: Array) -> Move:
        config, game, seed = self.config, self.game, rng.fold(seed, 1)
        score = self.layout.by_share(partial(self.network.scores, game), None, 0, 0)
        scores = score(state.weights.params, env_state.position)
        if state.memory is not None:
            scores = episodic_memory.recall(game, state.memory, env_state.position, scores)
        blurred = exploration.with_value_noise(scores, state.hyperparams.value_noise, seed)
        ranking = exploration.epsilon_greedy(blurred, state.epsilon, seed)
        if config.exploring_starts:
            is_first = env_state.episode_length[:, None] == 0
            ranking = jnp.where(is_first, rng.uniform(~seed, scores.shape), ranking)
        how = q_networks.from_output(config, scores), ranking, config.cut_outside
        return tree_backup.choose(game, env_state, came_from if config.tree_backup else None, *how)

    def _by_lambda(self, state: State, moved: Transition) -> Move:
        """Peng's Q(λ). Chance may follow a move, so its guess is made from where it led."""

        def values(positions: Position) -> Array:
            scores = self.network.scores(self.game, state.weights.params, positions)
            q_values = q_networks.from_output(self.config, scores)
            return q_values.max(axis=1, where=self.legal(positions), initial=-jnp.inf)

        onward = jnp.where(moved.terminated, 0, jax.lax.map(values, moved.next_position))
        guess, one = moved.reward + state.hyperparams.gamma * onward, jnp.ones_like(onward)
        trace = (self.config.td_lambda or 0.0) * one
        return Move(moved.action, guess, trace, -jnp.inf * one, regret=0 * one, sign=one)

    def remember(self, state: State, moved: Transition, targets: Array) -> State:
        examples = rollout.by_board(
            Example(moved.position, moved.action, moved.next_position, targets)
        )
        if state.memory is not None:
            outputs = q_networks.to_output(self.config, targets)
            memory = episodic_memory.store(self.game, state.memory, moved, outputs)
            state = state._replace(memory=memory)
        return state._replace(
            priorities=priorities.add(state.priorities, state.replay, examples.target),
            replay=replay.add(state.replay, examples),
        )

    # Learning

    def sample(self, state: State, seed: Array) -> Batch:
        shape = self.config.round_updates, self.config.batch_size
        index, weight = priorities.draw(state.priorities, state.replay, rng.fold(seed, 0), shape)
        examples = replay.take(state.replay.transitions, *index)
        examples = augment(self.game, examples, ~seed) if self.config.augment else examples
        return self.layout.share_out(Batch(examples, weight, index), axis=1)

    def learn(self, state: State, batches: Batch) -> tuple[State, Metrics]:
        state, metrics = super().learn(state, batches)
        errors = batches.drawn_from, metrics.pop("td_errors"), self.config.priority_exponent
        return state._replace(priorities=priorities.revise(state.priorities, *errors)), metrics

    def loss(self, params: Params, batch: Batch) -> tuple[Array, Metrics]:
        positions, actions, _, target = batch.examples
        outputs = self.network.q_value(self.game, params, positions, actions)
        losses, metrics = q_networks.losses(self.config, outputs, target)
        return (batch.weight * losses).mean(), metrics

    # For the runner

    def of_gradient(self, grads: Params) -> Metrics:
        return {"grad_norm": global_norm(grads)}

    def gauges(self, state: State) -> Metrics:
        return {"epsilon": state.epsilon}

    def footprint(self) -> Footprint:
        return fitting.footprint(self.config, self.game, self.config.buffer_size)
