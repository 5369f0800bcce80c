"""Value iteration along played games, for one player or two.

    for each round:
        play    a few moves on every board, each by `choose`, which values the moves
        back up those values, from the last move to the first, into targets (see `backup`)
        learn   a few gradient steps toward the targets, at a rate that falls

There is no target network. Every method is a pure function of arrays.
"""

from abc import abstractmethod
from contextlib import nullcontext
from typing import Any, NamedTuple

import jax
import numpy as np
import optax
from jax import lax

from pgx_like.game import Array, Position
from train.data import rollout
from train.data.rollout import EnvState, Transition
from train.networks import optimizers, precision
from train.networks.base import Params
from train.runner.learner import Learner, Metrics


class Weights(NamedTuple):
    params: Params
    optimizer_state: optax.OptState


class State(NamedTuple):
    weights: Weights
    env_state: EnvState
    hyperparams: Any  # the config's
    seed: Array  # uint32[]
    rounds: Array  # uint32[]
    # With one player:
    epsilon: Array = None  # float32[]
    replay: Any = None
    priorities: Array = None  # float32, one for each move in replay
    walkers: Position = None  # for practice in a game whose moves can be undone
    memory: Array = None  # episodic
    depth: Array = None  # float32[], of walks from the goal


class ValueIteration(Learner):
    config: Any
    network: Any
    params_path = "weights.params"

    @abstractmethod
    def play(self, state: State, seed: Array) -> tuple[State, Transition, Any]:
        """The moves, and the batches to learn from, along a first axis."""

    @abstractmethod
    def loss(self, params: Params, batch: Any) -> tuple[Array, Metrics]:
        """And the other metrics."""

    def init(self) -> State:
        config, params = self.config, self.initial_params()
        weights = Weights(params, self.optimizer(config.hyperparams).init(params))
        env_state = rollout.empty_env_state(self.game, config.num_envs)
        return State(weights, env_state, config.hyperparams, np.uint32(config.seed), np.uint32(0))

    def round(self, state: State, seed: Array) -> tuple[State, Transition, Metrics]:
        with precision.rounded() if self.config.optimizer == "muon" else nullcontext():
            state, moved, batches = self.play(state, seed)
            state, metrics = self.learn(state, batches)
        return state, moved, metrics

    def learn(self, state: State, batches: Any) -> tuple[State, Metrics]:
        optimizer = self.optimizer(self.scheduled(state))

        def update(weights: Weights, batch: Any) -> tuple[Weights, Metrics]:
            (loss, metrics), grads = self.gradient(weights.params, batch)
            steps, optimizer_state = optimizer.update(grads, weights.optimizer_state)
            weights = Weights(optax.apply_updates(weights.params, steps), optimizer_state)
            return weights, metrics | {"loss": loss} | self.of_gradient(grads)

        weights, metrics = lax.scan(update, state.weights, batches)
        updates = np.int32(len(metrics["loss"]))
        return state._replace(weights=weights), metrics | {"updates": updates}

    def gradient(self, params: Params, batch: Any) -> Any:
        return jax.value_and_grad(self.loss, has_aux=True)(params, batch)

    def of_gradient(self, grads: Params) -> Metrics:
        return {}

    def optimizer(self, hyperparams: Any) -> optax.GradientTransformation:
        rate, most = hyperparams.learning_rate, getattr(hyperparams, "max_grad_norm", None)
        return optimizers.named(self.config.optimizer, rate, self.game, self.network, most)


def in_batches(tree: Any, updates: int) -> Any:
    """From [steps, boards] to [updates, moves]. Each takes every nth move of every board."""

    def split(x: Array) -> Array:
        x = jax.numpy.moveaxis(x.reshape(-1, updates, *x.shape[1:]), 0, 2)
        return x.reshape(len(x), -1, *x.shape[3:])

    return jax.tree.map(split, tree)
