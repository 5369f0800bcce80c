"""Double DQN (van Hasselt, Guez and Silver, 2016), on thousands of boards at once.

    for each round:
        play    a few moves on every board, epsilon-greedily, and remember them
        learn   a few times: draw a batch, and move each Q(s, a) toward its target,
                    r + γ Q_target(s', a'),  where a' is the legal move with the highest Q(s', ·)

A chunk is a `lax.scan` over rounds, and is all that gets compiled. `train.run` calls it until the
greedy policy wins. Refinements are settings, each in its own module: `elite`, `priorities`,
`symmetry` and `curriculum`. On a first reading, pass over the lines that name them.
"""

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import linen as nn
from jax import lax

from pgx_like import rng
from pgx_like.core import select
from pgx_like.errors import InputError
from pgx_like.game import Array, Game, Position
from pgx_like.solvers.screening import screen
from train import collector, curriculum, elite, networks, run, run_folder
from train.collector import Boards, Moves
from train.devices import Footprint, Layout
from train.dqn_config import DQNConfig, Rates
from train.experience import Experience, Memory
from train.journal import Result
from train.learner import Learner, Tally
from train.networks import Params
from train.policy import masked_argmax
from train.replay import Sample

LOSSES = {"game": optax.huber_loss, "win": optax.sigmoid_binary_cross_entropy}
ADAM_DECAYS = np.float32(0.9), np.float32(0.999)
"""The usual ones, as float32 so that x64 changes nothing."""
LAST_RATE = np.float32(0.02)
"""The share of the learning rate that is left at the end of a schedule."""


class Weights(NamedTuple):
    params: Params
    target_params: Params
    optimizer_state: optax.OptState
    target_age: Array  # int32[], updates since the last copy


class State(NamedTuple):
    weights: Weights
    boards: Boards
    memory: Memory
    epsilon: Array  # float32[]
    seed: Array  # uint32[]
    rounds: Array  # uint32[]
    rates: Rates


class DQN(Learner):
    config: DQNConfig
    network: networks.Trainable
    params_path = "weights.params"

    def __init__(
        self, config: DQNConfig, game: Game | None = None, module: nn.Module | None = None
    ) -> None:
        self.config, self.game = config, game or config.build_game()
        self.network = networks.build(config, self.game, module)
        self.experience = Experience(config, self.game)
        self.q_values = partial(self.network.q_values, self.game)  # of every action
        self.q_value = partial(self.network.q_value, self.game)  # of one on each board
        self.legal = jax.vmap(self.game.legal_action_mask)

    def init(self) -> State:
        config, params = self.config, self.new_params()
        adam_shapes = jax.eval_shape(_optimizer(config.rates).init, params)
        optimizer_state = jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), adam_shapes)
        return State(
            weights=Weights(params, params, optimizer_state, target_age=np.int32(0)),
            boards=collector.empty_boards(self.game, config.num_envs),
            memory=self.experience.empty(),
            epsilon=np.float32(max(config.epsilon_start, config.epsilon_end)),
            seed=np.uint32(config.seed),
            rounds=np.uint32(0),
            rates=config.rates,
        )

    # Playing

    def act(self, state: State, positions: Position, seed: Array) -> Array:
        """Epsilon-greedy, on Q-values that each environment blurs by its own amount."""
        count = self.config.num_envs
        noise = rng.uniform(rng.fold(seed, 0), (count, self.game.num_actions))
        explores = rng.uniform(rng.fold(seed, 1), (count, 1)) < state.epsilon
        blur = state.rates.value_noise * jnp.arange(1, count + 1, dtype=jnp.float32) / count
        values = self.q_values(state.weights.params, positions) + blur[:, None] * noise
        return masked_argmax(jnp.where(explores, noise, values), self.legal(positions))

    def play(self, state: State, seed: Array) -> tuple[State, Moves]:
        """A round's moves [num_envs, round_length]."""
        config, game, rates = self.config, self.game, state.rates
        if config.practice:
            level = self._progress(state, config.curriculum_steps)
            starts = curriculum.starts(game, state.memory.replay, ~seed, level)
        else:
            starts = collector.start_positions(game, ~seed, config.num_envs)
        act, limit = partial(self.act, state), self.experience.limit
        boards, moves = collector.collect(
            game, state.boards, starts, act, seed, config.round_length, limit
        )
        if config.reward == "win":
            won = jax.vmap(jax.vmap(game.outcome))(moves.next_position).won
            moves = moves._replace(reward=won.astype(jnp.float32))
        episodes_each = moves.ended.sum(dtype=jnp.float32) / config.num_envs
        epsilon = jnp.maximum(state.epsilon * rates.epsilon_decay**episodes_each, rates.epsilon_end)
        memory = self.experience.add(state.memory, moves)
        return state._replace(boards=boards, memory=memory, epsilon=epsilon), moves

    # Learning

    def targets(self, weights: Weights, batch: Sample, rates: Rates) -> Array:
        """The online network picks the next move, and the target network values it."""
        following = batch.moves.next_position
        choice = masked_argmax(self.q_values(weights.params, following), self.legal(following))
        future = self._in_reward(self.q_value(weights.target_params, following, choice))
        targets = batch.moves.reward + batch.discount * jnp.where(batch.moves.terminated, 0, future)
        if self.experience.elite_size:
            return elite.lift(targets, batch, self.experience.is_elite, rates.return_weight)
        return targets

    def loss(self, params: Params, batch: Sample, targets: Array, rates: Rates) -> Any:
        """The batch's loss, and each move's error."""
        positions, actions, unit = batch.moves.position, batch.moves.action, self.config.output_unit
        if self.experience.elite_size:
            outputs = self.q_values(params, positions) / unit
            chosen = networks.pick(outputs, actions)
            shortfall = elite.shortfall(outputs, chosen, self.legal(positions))
            is_elite = self.experience.is_elite & (batch.obtained > -jnp.inf)  # not a stand-in
            imitation = rates.imitation_weight * is_elite * shortfall
        else:
            chosen, imitation = self.q_value(params, positions, actions) / unit, 0
        chex.assert_equal_shape([chosen, targets])
        losses = LOSSES[self.config.reward](chosen, targets / unit) + imitation
        return (batch.weight * losses).mean(), self._in_reward(chosen) - targets / unit

    def update(self, weights: Weights, batch: Sample, rates: Rates) -> tuple[Weights, Array, Array]:
        """One gradient step. It gives the new weights, the loss and the errors."""
        targets = self.targets(weights, batch, rates)
        gradient = jax.value_and_grad(self.loss, has_aux=True)
        (loss, errors), grads = gradient(weights.params, batch, targets, rates)
        changes, optimizer_state = _optimizer(rates).update(grads, weights.optimizer_state)
        params = optax.apply_updates(weights.params, changes)
        target_age = (weights.target_age + 1) % self.config.target_period
        target_params = select(target_age == 0, params, weights.target_params)
        return Weights(params, target_params, optimizer_state, target_age), loss, errors

    def learn(self, state: State, seed: Array) -> tuple[State, Array, Array]:
        """A round's updates: how many, and their loss. There are none until a batch is at hand."""
        config, memory, rates = self.config, state.memory, state.rates
        batches, places = self.experience.draw(memory, seed, rates.gamma, rates.elite_temperature)
        batches = self.layout.share_out(batches, axis=1)
        if config.schedule_steps:
            left = 1 - (1 - LAST_RATE) * self._progress(state, config.schedule_steps)
            rates = rates._replace(learning_rate=left * rates.learning_rate)

        def once(i: Array, carry: tuple[Weights, Array, Array]) -> tuple[Weights, Array, Array]:
            weights, total, errors = carry
            batch = jax.tree.map(lambda x: x[i], batches)
            weights, loss, error = self.update(weights, batch, rates)
            return weights, total + loss, errors.at[i].set(error)

        updates = self.experience.is_ready(memory) * np.int32(config.round_updates)
        first = state.weights, np.float32(0), jnp.ones_like(batches.weight)
        weights, loss, errors = lax.fori_loop(np.int32(0), updates, once, first)
        memory = self.experience.revise(memory, places, errors)
        return state._replace(weights=weights, memory=memory), updates, loss

    # Both, over and over

    def round(self, state: State, _: None) -> tuple[State, Tally]:
        seed = rng.fold(state.seed, state.rounds)
        state, moves = self.play(state, rng.fold(seed, 0))
        state, updates, loss = self.learn(state, rng.fold(seed, 1))
        tally = Tally(*collector.sum_episodes(self.game, moves), {}, updates, loss)
        return state._replace(rounds=state.rounds + 1), tally

    def chunk(self, state: State) -> tuple[State, Tally]:
        state, tallies = lax.scan(self.round, state, length=self.config.rounds_per_chunk)
        tally = jax.tree.map(jnp.sum, tallies)
        loss = tally.loss + 0 * optax.tree.norm(state.weights.params)  # NaN if they broke just now
        return state, tally._replace(loss=loss, gauges={"epsilon": state.epsilon})

    # For the host loop

    @property
    def exam(self) -> Game:
        return curriculum.Exam(self.game, 512, seed=0) if self.config.practice else self.game

    @property
    def fresh_exam(self) -> Game | None:
        if self.config.practice:
            return curriculum.Exam(self.game, 2048, seed=1)
        return super().fresh_exam

    def new_params(self) -> Params:
        return self.network.initial_params(self.game, self.config.seed, self.config.output_gain)

    def footprint(self) -> Footprint:
        config = self.config
        boards = config.num_envs + 4 * config.batch_size
        parts = self.experience.footprint(), networks.footprint(config, self.game, boards)
        return Footprint(*map(sum, zip(*parts, strict=True)))

    def _progress(self, state: State, steps: int) -> Array:
        """From 0 to 1 over this many moves."""
        rounds = max(steps / (self.config.num_envs * self.config.round_length), 1)
        return jnp.minimum((state.rounds.astype(jnp.float32) + 1) / np.float32(rounds), 1)

    def _in_reward(self, q: Array) -> Array:
        """Where only a win pays, the network gives log-odds."""
        return jax.nn.sigmoid(q) if self.config.reward == "win" else q


def _optimizer(rates: Rates) -> optax.GradientTransformation:
    clip = optax.clip_by_global_norm(rates.max_grad_norm)
    adam = optax.adam(rates.learning_rate, *ADAM_DECAYS)
    return optax.flatten(optax.chain(clip, adam))  # one vector compiles sooner than six arrays


def prepare(
    config: DQNConfig, game: Game | None, network: nn.Module | None, resume: bool = False
) -> DQN:
    """A learner on the devices that it is to train on, without the starts that nobody can win."""
    screened = screen(config.build_game(game))
    if config.episode_limit and not (config.practice or resume):
        screened.require_time_to_win(config.episode_limit)
    learner = DQN(config, screened.game, network)
    if config.practice and not learner.game.has_practice_starts:
        raise InputError("this game offers no starts for --practice")
    per_env = "boards", "memory.replay.moves", "memory.priorities"
    learner.layout = Layout.choose(config.num_envs, config.batch_size, config.devices, per_env)
    return learner


def train(
    config: DQNConfig | None = None,
    run_dir: str | Path | None = None,
    *,
    resume: bool = False,
    on_progress: run.OnProgress | None = None,
    network: nn.Module | None = None,
    game: Game | None = None,
) -> Result:
    """Trains in `run_dir`, or a new folder under `logs`. To resume, the config may be left out.

    A `network` or a `game` of your own must be given again to resume or to load the run.
    """
    config = run_folder.settle_config(DQNConfig, config, run_dir, resume, game, network)
    if config.is_sweep:
        raise InputError("with num_seeds or a sweep, call train.sweep.train")
    own = run_folder.name_parts(network=network, game=game)
    return run.run(prepare(config, game, network, resume), run_dir, resume, on_progress, own)
