"""The DQN that hopjax trains: `train.dqn`, with each refinement that the config turns on.

With all of them off, it makes the plain one's updates.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from pgx_like import rng
from pgx_like.core import select
from pgx_like.game import Array, Position
from train.configs.dqn import Hyperparams
from train.data import curriculum, exploration, priorities, replay, rollout
from train.data.augmentation import augment
from train.data.replay import Batch, Index, Replay
from train.data.rollout import EnvState, Transition
from train.dqn import DQN, Weights
from train.networks import optimizers, q_networks
from train.networks.base import Params
from train.networks.dense import pick
from train.refinements import self_imitation
from train.runner import fitting
from train.runner.devices import Footprint
from train.runner.learner import Metrics

SHARES = curriculum.Shares(made=0.1, usual=0.1, restarted=1.0)


class State(NamedTuple):
    """The plain DQN's, and three more."""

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


class RefinedDQN(DQN):
    can_stack = True
    complete = staticmethod(fitting.complete)
    choose_layout, params_size = fitting.choose_layout, fitting.params_size

    def init(self) -> Any:
        config, game = self.config, self.game
        ring = replay.empty(game, self._buffer_size, config.num_envs, config.round_length)
        best = rollout.empty_transitions(game, self._best_count, game.horizon)
        return State(
            *super().init()._replace(replay=ring),
            best_episodes=best if self._best_count else None,
            priorities=np.zeros(ring.shape, np.float32) if config.priority_exponent else None,
            walkers=curriculum.no_walkers(game) if self.task.practice else None,
        )

    # Playing

    def play(self, state: Any, seed: Array) -> tuple[Any, Transition]:
        state = curriculum.walk(self.game, self.config, state, rng.fold(~seed, 0))
        return super().play(state, seed)

    def starts(self, state: Any, seed: Array) -> Position:
        def is_won(ring: Replay, index: Index) -> Array:
            return replay.look_up(ring, index, np.float32(1), self.game.horizon).mc_return > 0

        if not self.task.practice:
            return super().starts(state, seed)
        how = self.config.num_envs, is_won, SHARES
        return curriculum.starts(self.game, self.config, state, seed, *how)

    def ranking(self, state: Any, q_values: Array, seed: Array) -> Array:
        blurred = exploration.with_value_noise(q_values, state.hyperparams.value_noise, seed)
        return super().ranking(state, blurred, seed)

    def remember(self, state: Any, transitions: Transition) -> Any:
        transitions = q_networks.as_paid(self.config, self.game, transitions)
        added = priorities.add(state.priorities, state.replay, transitions.reward)
        state = state._replace(priorities=added)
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
        index, weight = priorities.draw(state.priorities, state.replay, rng.fold(seed, 0), shape)
        batches = replay.look_up(state.replay, index, gamma, self._horizon, config.return_steps)
        batches = batches._replace(weight=weight)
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
        state, metrics = super().learn(state, batches)
        errors = jnp.where(metrics["updates"], metrics.pop("td_errors"), 1)
        row, column, errors = (x[:, self._imitated :] for x in (*batches.drawn_from, errors))
        exponent = self.config.priority_exponent
        revised = priorities.revise(state.priorities, (row, column), errors, exponent)
        return state._replace(priorities=revised), metrics

    def td_target(self, weights: Weights, batch: Batch, hyperparams: Hyperparams) -> Array:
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
            outputs = self.network.scores(self.game, params, positions)
            chosen, legal = pick(outputs, actions), self.legal(positions)
            imitation = self_imitation.imitation_loss(outputs / unit, chosen / unit, legal)
            is_imitated = self._is_imitated & (batch.mc_return > -jnp.inf)  # and not a stand-in
            imitation *= hyperparams.imitation_weight * is_imitated
        else:
            chosen, imitation = self.network.q_value(self.game, params, positions, actions), 0
        losses, metrics = q_networks.losses(self.config, chosen, target)
        loss = (batch.weight * (losses + imitation)).mean()
        return loss, metrics | {"loss": loss}

    def q_value(self, params: Params, positions: Position, actions: Array) -> Array:
        return q_networks.from_output(self.config, super().q_value(params, positions, actions))

    def optimizer(self, hyperparams: Hyperparams) -> optax.GradientTransformation:
        rate, most = hyperparams.learning_rate, hyperparams.max_grad_norm
        return optimizers.named(self.config.optimizer, rate, self.game, self.network, most)

    # For the runner

    def gauges(self, state: Any) -> Metrics:
        return {"epsilon": state.epsilon}

    def footprint(self) -> Footprint:
        return fitting.footprint(self.config, self.game, self._buffer_size, self._horizon)

    def _with_best_episodes(self, state: State, batches: Batch, seed: Array) -> Batch:
        shape, horizon = (self.config.round_updates, self._imitated), self.game.horizon
        rates = state.hyperparams.gamma, state.hyperparams.elite_temperature
        assert state.best_episodes is not None
        best = self_imitation.sample(state.best_episodes, seed, shape, *rates)
        if self._limit < horizon or horizon == self.game.time_limit:  # perhaps none ever finishes
            stand_ins = jax.tree.map(lambda x: x[:, : self._imitated], batches)
            best = select(self_imitation.has_any(state.best_episodes), best, stand_ins)
        return jax.tree.map(lambda *parts: jnp.concatenate(parts, axis=1), best, batches)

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
        episode = self.game.horizon if self._best_count or self.task.practice else 1
        columns = max(episode + config.round_length - 1, config.return_steps)
        return max(config.buffer_size, config.batch_size, columns * config.num_envs)
