"""Double DQN (van Hasselt, Guez and Silver, 2016), on thousands of boards at once.

    for each round:
        play    a few moves on every board, epsilon-greedily, and put them in replay
        learn   a few times: sample a batch, and move each Q(s, a) toward its target,
                    r + γ Q_target(s', a'),  where a' is the legal move with the highest Q(s', ·)

Every method is a pure function of arrays. The runner compiles a `lax.scan` over rounds.
"""

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax

from pgx_like import rng
from pgx_like.core import select
from pgx_like.game import Array, Position
from train.configs.dqn import DQNConfig, Hyperparams
from train.data import exploration, replay, rollout
from train.data.replay import Batch, Replay
from train.data.rollout import EnvState, Transition
from train.networks import q_networks
from train.networks.agent import masked_argmax
from train.networks.base import Params
from train.networks.dense import QNetwork
from train.runner import run
from train.runner.compilation import global_norm, scan_if
from train.runner.learner import Learner, Metrics


class Weights(NamedTuple):
    params: Params
    target_params: Params
    optimizer_state: optax.OptState
    target_age: Array  # int32[], updates since the last copy


class State(NamedTuple):
    weights: Weights
    env_state: EnvState
    replay: Replay
    epsilon: Array  # float32[]
    hyperparams: Hyperparams
    seed: Array  # uint32[]
    rounds: Array  # uint32[]


class DQN(Learner):
    config: DQNConfig
    network: QNetwork
    build_network = staticmethod(q_networks.build)
    params_path = "weights.params"

    def init(self) -> State:
        config, params = self.config, self.initial_params()
        return State(
            Weights(params, params, self.optimizer(config.hyperparams).init(params), np.int32(0)),
            rollout.empty_env_state(self.game, config.num_envs),
            replay.empty(self.game, config.buffer_size, config.num_envs, config.round_length),
            np.float32(max(config.epsilon_start, config.epsilon_end)),
            config.hyperparams,
            np.uint32(config.seed),
            np.uint32(0),
        )

    def round(self, state: State, seed: Array) -> tuple[State, Transition, Metrics]:
        state, transitions = self.play(state, rng.fold(seed, 0))
        state = self.remember(state, transitions)
        state, metrics = self.learn(state, self.sample(state, rng.fold(seed, 1)))
        return state, transitions, metrics

    # Playing

    def play(self, state: State, seed: Array) -> tuple[State, Transition]:
        config = self.config

        def act(env_state: EnvState, _: Position, seed: Array) -> Array:
            q_values = self.network.scores(self.game, state.weights.params, env_state.position)
            ranking = self.ranking(state, q_values, rng.fold(seed, 1))
            return masked_argmax(ranking, self.legal(env_state.position))

        starts, limit = self.starts(state, ~seed), config.episode_limit or self.game.time_limit
        env_state, transitions, _ = rollout.collect(
            self.game, state.env_state, lambda _: starts, act, seed, config.round_length, limit
        )
        transitions = rollout.by_board(transitions)
        epsilon = exploration.decayed(state.epsilon, state.hyperparams, transitions.done)
        return state._replace(env_state=env_state, epsilon=epsilon), transitions

    def ranking(self, state: State, q_values: Array, seed: Array) -> Array:
        return exploration.epsilon_greedy(q_values, state.epsilon, seed)

    def remember(self, state: State, transitions: Transition) -> State:
        return state._replace(replay=replay.add(state.replay, transitions))

    # Learning

    def sample(self, state: State, seed: Array) -> Batch:
        """All of a round's batches at once: [updates, batch_size]."""
        shape = self.config.round_updates, self.config.batch_size
        return replay.sample(state.replay, rng.fold(seed, 0), shape, state.hyperparams.gamma)

    def is_ready(self, state: State) -> Array:
        return state.replay.holds(self.config.batch_size)

    def learn(self, state: State, batches: Batch) -> tuple[State, Metrics]:
        update, is_ready = partial(self.update, self.scheduled(state)), self.is_ready(state)
        weights, metrics = scan_if(is_ready, update, state.weights, batches)
        updates = is_ready * np.int32(self.config.round_updates)
        return state._replace(weights=weights), metrics | {"updates": updates}

    def update(
        self, hyperparams: Hyperparams, weights: Weights, batch: Batch
    ) -> tuple[Weights, Metrics]:
        """One gradient step, and every so often, a copy to the target network."""
        target = self.td_target(weights, batch, hyperparams)
        gradient = jax.grad(self.loss, has_aux=True)
        grads, metrics = gradient(weights.params, batch, target, hyperparams)
        steps, optimizer_state = self.optimizer(hyperparams).update(grads, weights.optimizer_state)
        params = optax.apply_updates(weights.params, steps)
        target_age = (weights.target_age + 1) % self.config.target_period
        target_params = select(target_age == 0, params, weights.target_params)
        weights = Weights(params, target_params, optimizer_state, target_age)
        return weights, metrics | {"grad_norm": global_norm(grads)}

    def td_target(self, weights: Weights, batch: Batch, hyperparams: Hyperparams) -> Array:
        """The online network picks the next move, and the target network values it."""
        _, _, reward, next_position, terminated, *_ = batch.transitions
        next_q_values = self.network.scores(self.game, weights.params, next_position)
        next_action = masked_argmax(next_q_values, self.legal(next_position))
        next_q = self.q_value(weights.target_params, next_position, next_action)
        return reward + batch.discount * jnp.where(terminated, 0, next_q)

    def loss(
        self, params: Params, batch: Batch, target: Array, hyperparams: Hyperparams
    ) -> tuple[Array, Metrics]:
        q = self.q_value(params, batch.transitions.position, batch.transitions.action)
        chex.assert_equal_shape([q, target])
        unit = self.config.output_unit  # so that the loss does not depend on the rewards' scale
        loss = optax.huber_loss(q / unit, target / unit).mean()
        return loss, {"loss": loss, "mean_q": q.mean()}

    def q_value(self, params: Params, positions: Position, actions: Array) -> Array:
        return self.network.q_value(self.game, params, positions, actions)

    def optimizer(self, hyperparams: Hyperparams) -> optax.GradientTransformation:
        adam = optax.adam(hyperparams.learning_rate, np.float32(0.9), np.float32(0.999))
        return optax.chain(optax.clip_by_global_norm(hyperparams.max_grad_norm), adam)


def train(
    config: DQNConfig | None = None, run_dir: str | Path | None = None, **how: Any
) -> run.Result:
    """Trains with the refinements that the config turns on. `run.train` lists the keywords."""
    return run.train(DQNConfig, config, run_dir, **how)
