"""The DQN that hopjax trains: `train.dqn`, with each refinement that the config turns on.

With all of them off, it makes the plain one's updates.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax

from pgx_like import backend, rng
from pgx_like.core import select
from pgx_like.game import Array, Position
from train.afterstates import backup
from train.afterstates.backup import Move
from train.configs import sizes
from train.configs.dqn import DQNConfig, Hyperparams
from train.data import arena, priorities, replay, rollout
from train.data.replay import Batch, Replay
from train.data.rollout import EnvState, Transition
from train.dqn import DQN, Weights
from train.networks import q_networks
from train.networks.afterstate import ACCELERATOR_BLOCK
from train.networks.base import Params
from train.networks.dense import pick
from train.networks.muon import muon
from train.refinements import (
    curriculum,
    episodic_memory,
    self_imitation,
    tree_backup,
)
from train.refinements.augmentation import augment
from train.runner.compilation import from_zeros
from train.runner.devices import Footprint, Layout
from train.runner.learner import Metrics
from train.runner.task import Task

LOSSES = {"game": optax.huber_loss, "win": optax.sigmoid_binary_cross_entropy}
LAST_RATE = np.float32(0.02)
"""The share of the learning rate that is left at the end of a schedule."""
POOL = 4
"""Starts for each board in a round of tree backup, where episodes may be short."""


class State(NamedTuple):
    """The plain DQN's, and four more."""

    weights: Weights
    env_state: EnvState
    replay: Replay
    epsilon: Array
    hyperparams: Hyperparams
    seed: Array
    rounds: Array
    best_episodes: Transition | None  # for self-imitation
    priorities: Array | None  # float32, one for each transition in replay
    walkers: Position | None  # for practice in a game whose moves can be undone
    memory: Array | None  # episodic


class RefinedDQN(DQN):
    can_stack = True

    @classmethod
    def complete(cls, config: DQNConfig, task: Task) -> DQNConfig:
        """Without a `value_unit`, it is the power of two nearest to random play's Q-values."""
        config = sizes.for_accelerator(config) if backend.is_accelerator() else config
        config = sizes.fit_chunks(config)
        if config.value_unit is not None:
            return config
        games = jax.device_get(arena.play_randomly(task.game, 64).metrics)
        length = games["mean_steps"].mean()
        # In a game that is played for its score, a good player lasts far longer than a random one.
        longest = length if task.game.has_goal else task.game.time_limit
        reach = min(longest, 1 / max(1 - config.gamma, 1e-9)) / length
        typical = reach * np.sqrt(np.mean(np.float64(games["mean_return"]) ** 2))
        return config.fitted({"value_unit": 2.0 ** round(math.log2(typical or 1))}, kept=None)

    def init(self) -> Any:
        config, game = self.config, self.game
        ring = replay.empty(game, self._buffer_size, config.num_envs, config.round_length)
        best = rollout.empty_transitions(game, self._best_count, game.horizon)
        walkers = rollout.empty_env_state(game, curriculum.WALKERS).position
        plain = super().init()._replace(replay=ring)
        if config.replays_targets:
            plain = plain._replace(weights=plain.weights._replace(target_params=None))
        return State(
            *plain,
            best_episodes=best if self._best_count else None,
            priorities=np.zeros(ring.shape, np.float32) if config.priority_exponent else None,
            walkers=walkers if self.task.practice and game.is_reversible else None,
            memory=episodic_memory.empty(config.memory_slots) if config.memory_slots else None,
        )

    # Playing

    def play(self, state: Any, seed: Array) -> tuple[Any, Transition]:
        config, game = self.config, self.game
        if state.walkers is not None:
            how = rng.fold(~seed, 0), self._level(state), state.rounds == 0
            state = state._replace(walkers=curriculum.walk(game, state.walkers, *how))
        if not config.tree_backup:
            return super().play(state, seed)

        def choose(env_state: EnvState, came_from: Position, seed: Array) -> Move:
            seed = rng.fold(seed, 1)
            score = self.layout.by_share(partial(self.network.scores, game), None, 0, 0)
            scores = score(state.weights.params, env_state.position)
            if state.memory is not None:
                scores = episodic_memory.recall(game, state.memory, env_state.position, scores)
            ranking = self.ranking(state, scores, seed)
            if config.exploring_starts:
                is_first = env_state.episode_length[:, None] == 0
                ranking = jnp.where(is_first, rng.uniform(~seed, scores.shape), ranking)
            how = self._from_output(scores), ranking, config.cut_outside
            return tree_backup.choose(game, env_state, came_from, *how)

        def starts(seed: Array) -> Position:
            return curriculum.draw(pool, rng.fold(seed, 0), config.num_envs)

        pool = self.starts(state, ~seed, config.num_envs * POOL)
        env_state, (moved, moves) = backup.collect(
            game, state.env_state, starts, choose, seed, config.round_length, self._limit
        )
        targets = backup.back_up(self._as_paid(moved), moves, state.hyperparams.gamma).targets
        if state.memory is not None:
            memory = episodic_memory.store(game, state.memory, moved, self._to_output(targets))
            state = state._replace(memory=memory)
        moved = jax.tree.map(lambda x: x.swapaxes(0, 1), moved._replace(reward=targets))
        return self.after_play(state, env_state, moved), moved

    def starts(self, state: Any, seed: Array, count: int = 0) -> Position:
        count = count or self.config.num_envs
        if state.walkers is not None:
            return curriculum.draw(state.walkers, seed, count)
        if not self.task.practice:
            return self.task.train_starts(seed, count)
        how = self._level(state), self.config.replays_targets
        return curriculum.recalled(self.game, state.replay, seed, count, *how)

    def ranking(self, state: Any, q_values: Array, seed: Array) -> Array:
        """Value noise: each environment blurs the Q-values by an amount of its own."""
        count = len(q_values)
        blur = state.hyperparams.value_noise * jnp.arange(1, count + 1, dtype=jnp.float32) / count
        noise = blur[:, None] * rng.uniform(rng.fold(seed, 0), q_values.shape)
        return super().ranking(state, q_values + noise, seed)

    def remember(self, state: Any, transitions: Transition) -> Any:
        transitions = transitions if self.config.tree_backup else self._as_paid(transitions)
        if self.config.td_lambda is not None:
            transitions = transitions._replace(reward=self._lambda_returns(state, transitions))
        if state.priorities is not None:
            state = state._replace(
                priorities=priorities.add(state.priorities, state.replay, transitions)
            )
        state = super().remember(state, transitions)
        if state.best_episodes is None:
            return state
        best = self_imitation.keep_best(self.game, state.best_episodes, state.replay, transitions)
        return state._replace(best_episodes=best)

    # Learning

    def sample(self, state: Any, seed: Array) -> Batch:
        """In each batch, the moves to imitate come first."""
        config, gamma = self.config, state.hyperparams.gamma
        shape = config.round_updates, config.batch_size - self._imitated
        if state.priorities is None:
            index = replay.draw(state.replay, rng.fold(seed, 0), shape)
        else:
            index = priorities.draw(state.priorities, rng.fold(seed, 0), shape)
        batches = replay.look_up(state.replay, index, gamma, self._horizon, config.return_steps)
        if state.priorities is not None:
            batches = batches._replace(weight=priorities.weights(state.priorities[index]))
        if state.best_episodes is not None:
            batches = self._with_best_episodes(state, batches, rng.fold(seed, 1))
        if config.augment:
            batches = batches._replace(transitions=augment(self.game, batches.transitions, ~seed))
        return self.layout.share_out(batches, axis=1)

    def is_ready(self, state: Any) -> Array:
        """A finished episode to imitate is waited for as long as an episode lasts."""
        if state.best_episodes is None:
            return super().is_ready(state)
        has_waited = state.replay.filled >= min(self._limit, self.game.horizon)
        return super().is_ready(state) & (self_imitation.has_any(state.best_episodes) | has_waited)

    def learn(self, state: Any, batches: Batch) -> tuple[Any, Metrics]:
        config, hyperparams = self.config, state.hyperparams
        if config.schedule_steps:
            left = 1 - (1 - LAST_RATE) * _progress(state, self.schedule_rounds)
            decayed = hyperparams._replace(learning_rate=left * hyperparams.learning_rate)
            state = state._replace(hyperparams=decayed)
        state, metrics = super().learn(state, batches)
        errors = jnp.where(metrics["updates"], metrics.pop("td_errors"), 1)
        if state.priorities is not None:
            row, column, errors = (x[:, self._imitated :] for x in (*batches.drawn_from, errors))
            revised = priorities.revise(
                state.priorities, (row, column), errors, config.priority_exponent
            )
            state = state._replace(priorities=revised)
        return state._replace(hyperparams=hyperparams), metrics

    def update(
        self, hyperparams: Hyperparams, weights: Weights, batch: Batch
    ) -> tuple[Weights, Metrics]:
        if not self.config.replays_targets:
            return super().update(hyperparams, weights, batch)
        stand_in = weights._replace(target_params=weights.params)  # there is no target network
        weights, metrics = super().update(hyperparams, stand_in, batch)
        return weights._replace(target_params=None), metrics

    def td_target(self, weights: Weights, batch: Batch, hyperparams: Hyperparams) -> Array:
        if self.config.replays_targets:
            return batch.transitions.reward
        target = super().td_target(weights, batch, hyperparams)
        if not self._best_count:
            return target
        return self_imitation.sil_target(
            target, batch, self._is_imitated, hyperparams.return_weight
        )

    def loss(
        self, params: Params, batch: Batch, target: Array, hyperparams: Hyperparams
    ) -> tuple[Array, Metrics]:
        (positions, actions, *_), unit = batch.transitions, self.config.output_unit
        if self._best_count:
            outputs = self.network.scores(self.game, params, positions) / unit
            chosen = pick(outputs, actions)
            imitation = self_imitation.imitation_loss(outputs, chosen, self.legal(positions))
            is_imitated = self._is_imitated & (batch.mc_return > -jnp.inf)  # and not a stand-in
            imitation *= hyperparams.imitation_weight * is_imitated
        else:
            chosen, imitation = (
                self.network.q_value(self.game, params, positions, actions) / unit,
                0,
            )
        chex.assert_equal_shape([chosen, target])
        losses = LOSSES[self.config.reward](chosen, target / unit) + imitation
        loss, q = (batch.weight * losses).mean(), self._from_output(chosen)
        return loss, {"loss": loss, "mean_q": unit * q.mean(), "td_errors": q - target / unit}

    def q_value(self, params: Params, positions: Position, actions: Array) -> Array:
        return self._from_output(super().q_value(params, positions, actions))

    def optimizer(self, hyperparams: Hyperparams) -> optax.GradientTransformation:
        if self.config.optimizer == "adam":  # one flat vector needs fewer kernels
            return from_zeros(optax.flatten(super().optimizer(hyperparams)))
        clip = optax.clip_by_global_norm(hyperparams.max_grad_norm)
        views = (
            partial(f, self.game) for f in (self.network.as_matrices, self.network.from_matrices)
        )
        return optax.chain(clip, muon(hyperparams.learning_rate, *views))

    # For the runner

    def gauges(self, state: Any) -> Metrics:
        return {"epsilon": state.epsilon}

    def choose_layout(self) -> Layout:
        config, per_env = self.config, ("env_state", "replay.transitions", "priorities")
        work = config.num_envs, config.batch_size
        return Layout.choose(*work, config.devices, per_env, config.cpu_devices)

    def params_size(self) -> int:
        return 4 * q_networks.count(self.config, self.game)[0]

    def footprint(self) -> Footprint:
        """The weights, the target's and Adam's, and replay; then activations, and the batches."""
        config = self.config
        weights, activations = q_networks.count(config, self.game)
        board = _bytes(rollout.empty_env_state(self.game, 1))
        move = _bytes(rollout.empty_transitions(self.game, 1, 1))
        columns = replay.capacity(self._buffer_size, config.num_envs, config.round_length)
        drawn = config.round_updates * config.batch_size * (self._horizon + config.return_steps + 4)
        boards = config.num_envs
        if config.afterstate and backend.is_accelerator():
            boards = min(boards * self.game.num_actions, ACCELERATOR_BLOCK)
        return Footprint(
            16 * weights
            + 8 * config.memory_slots
            + config.num_envs * (board + columns * (move + 4)),
            4 * activations * (boards + 4 * config.batch_size) + drawn * move,
        )

    def _with_best_episodes(self, state: State, batches: Batch, seed: Array) -> Batch:
        shape, horizon = (self.config.round_updates, self._imitated), self.game.horizon
        rates = state.hyperparams.gamma, state.hyperparams.elite_temperature
        assert state.best_episodes is not None
        best = self_imitation.sample(state.best_episodes, seed, shape, *rates)
        if self._limit < horizon or horizon == self.game.time_limit:  # perhaps none ever finishes
            stand_ins = jax.tree.map(lambda x: x[:, : self._imitated], batches)
            best = select(self_imitation.has_any(state.best_episodes), best, stand_ins)
        return jax.tree.map(lambda *parts: jnp.concatenate(parts, axis=1), best, batches)

    def _lambda_returns(self, state: State, transitions: Transition) -> Array:
        def values(positions: Position) -> Array:
            scores = self.network.scores(self.game, state.weights.params, positions)
            return self._from_output(scores).max(
                axis=1, where=self.legal(positions), initial=-jnp.inf
            )

        moved = jax.tree.map(lambda x: x.swapaxes(0, 1), transitions)
        gamma = state.hyperparams.gamma
        onward = jnp.where(moved.terminated, 0, jax.lax.map(values, moved.next_position))
        one = jnp.ones_like(onward)
        trace, guess = (self.config.td_lambda or 0.0) * one, moved.reward + gamma * onward
        moves = Move(moved.action, guess, trace, -jnp.inf * one, regret=0 * one, sign=one)
        return backup.back_up(moved, moves, gamma).targets.T

    def _as_paid(self, transitions: Transition) -> Transition:
        if self.config.reward == "game":
            return transitions
        won = jax.vmap(jax.vmap(self.game.outcome))(transitions.next_position).won
        return transitions._replace(reward=won.astype(jnp.float32))

    def _from_output(self, output: Array) -> Array:
        """Where only a win pays, the network gives log-odds."""
        return jax.nn.sigmoid(output) if self.config.reward == "win" else output

    def _to_output(self, q: Array) -> Array:
        return jax.scipy.special.logit(q).clip(-30, 30) if self.config.reward == "win" else q

    def _level(self, state: State) -> Array:
        rounds = max(self.config.curriculum_steps / self.config.round_steps, 1)
        return _progress(state, np.float32(rounds))

    @property
    def _best_count(self) -> int:
        """Where luck has a part, the best episodes are the lucky ones, and would mislead."""
        return self.config.elite_episodes if self.game.deterministic else 0

    @property
    def _imitated(self) -> int:
        """How many of a batch's moves come from the best episodes."""
        return self.config.batch_size // 2 if self._best_count else 0

    @property
    def _is_imitated(self) -> np.ndarray:
        return np.arange(self.config.batch_size) < self._imitated

    @property
    def _horizon(self) -> int:
        """How far replay is read on from a move: for self-imitation, to its episode's end."""
        return self.game.horizon if self._best_count else 1

    @property
    def _limit(self) -> int:
        return self.config.episode_limit or self.game.time_limit

    @property
    def _buffer_size(self) -> int:
        """With room for an episode that ends early in the last round, where one is read whole."""
        config = self.config
        episode = (
            self.game.horizon
            if self._best_count or (self.task.practice and not config.replays_targets)
            else 1
        )
        columns = max(episode + config.round_length - 1, config.return_steps)
        return max(config.buffer_size, config.batch_size, columns * config.num_envs)


def _progress(state: State, rounds: Array) -> Array:
    """From 0 to 1 over so many."""
    return jnp.minimum((state.rounds.astype(jnp.float32) + 1) / rounds, 1)


def _bytes(tree: Any) -> int:
    return sum(x.nbytes for x in jax.tree.leaves(tree))
