"""Double DQN, with the argmax masked both when acting and in the target.

A round plays a few moves on every board, then makes a few updates from replay. A chunk is a scan
over rounds, and is all that gets compiled; `train.run` calls it until the greedy policy wins.

Each refinement is a setting, and lives in a module of its own: `elite`, `priorities`, `symmetry`
and `curriculum`; multi-step returns are in `replay`, and the dueling head is in `networks`.
"""

import math
from functools import partial
from itertools import pairwise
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
from train import (
    collector,
    curriculum,
    elite,
    networks,
    priorities,
    replay,
    run,
    run_folder,
    symmetry,
)
from train.collector import Boards, Moves
from train.devices import Layout
from train.dqn_config import DQNConfig
from train.journal import Result
from train.learner import Tally
from train.networks import Params
from train.policy import Games, masked_argmax
from train.replay import Places, Replay, Sample

LOSSES = {"game": optax.huber_loss, "win": optax.sigmoid_binary_cross_entropy}
ADAM_DECAYS = np.float32(0.9), np.float32(0.999)
"""The usual ones, as float32 so that x64 changes nothing."""
LAST_RATE = np.float32(0.02)
"""The share of the learning rate that is left at the end of a schedule."""


class Rates(NamedTuple):
    """The settings that are traced, so that changing one needs no new compilation. float32[]"""

    learning_rate: Array
    gamma: Array
    max_grad_norm: Array
    epsilon_end: Array
    epsilon_decay: Array
    value_noise: Array
    elite_temperature: Array
    imitation_weight: Array
    return_weight: Array


class Weights(NamedTuple):
    params: Params
    target_params: Params
    optimizer_state: optax.OptState
    target_age: Array  # int32[], updates since the last copy


class State(NamedTuple):
    weights: Weights
    boards: Boards
    replay: Replay
    elite: Moves | None
    priorities: Array | None  # float32, one for each move in replay
    epsilon: Array  # float32[]
    seed: Array  # uint32[]
    rounds: Array  # uint32[]
    rates: Rates


class DQN:
    """The pure functions of one learner, around its static settings."""

    grows = False
    params_path = "weights.params"

    def __init__(
        self,
        config: DQNConfig,
        game: Game | None = None,
        module: nn.Module | None = None,
        layout: Layout | None = None,
    ) -> None:
        self.config = config
        self.game = game = game or config.build_game()
        self.exam = curriculum.Exam(game) if config.practice else game
        self.layout = layout or Layout(1)
        self.unit = config.output_unit
        self.network = networks.build(config, game, module)
        # Where luck has a part, the best episodes are the lucky ones, and would mislead.
        self.elite_size = config.elite_episodes if game.deterministic else 0
        self.elite_batch = config.batch_size // 2 if self.elite_size else 0
        # How far replay is read on from a move: for the elite, to the end of its episode.
        self.horizon = game.horizon if self.elite_size else 1
        # Columns of replay: whole rounds, and room for an episode that ends early in the last one.
        steps = config.round_length
        wanted = max(config.buffer_size, config.batch_size)
        episode = game.horizon if self.elite_size or config.practice else 1
        columns = max(-(-wanted // config.num_envs), episode + steps - 1, config.return_steps)
        self.capacity = -(-columns // steps) * steps

    def q_values(self, params: Params, positions: Position) -> Array:
        return self.network.q_values(self.game, params, positions)

    def q_value(self, params: Params, positions: Position, actions: Array) -> Array:
        return self.network.q_value(self.game, params, positions, actions)

    def legal(self, positions: Position) -> Array:
        return jax.vmap(self.game.legal_action_mask)(positions)

    def act(self, state: State, positions: Position, seed: Array) -> Array:
        """Epsilon-greedy, on Q-values that each environment blurs by its own amount."""
        count = self.config.num_envs
        noise = rng.uniform(rng.fold(seed, 0), (count, self.game.num_actions))
        explores = rng.uniform(rng.fold(seed, 1), (count, 1)) < state.epsilon
        blur = state.rates.value_noise * jnp.arange(1, count + 1, dtype=jnp.float32) / count
        values = self.q_values(state.weights.params, positions) + blur[:, None] * noise
        return masked_argmax(jnp.where(explores, noise, values), self.legal(positions))

    def targets(self, weights: Weights, batch: Sample, rates: Rates) -> Array:
        """Double DQN: the online network picks the next move, and the target network values it."""
        moves, obtained = batch.moves, batch.obtained
        following = moves.next_position
        choice = masked_argmax(self.q_values(weights.params, following), self.legal(following))
        future = self._worth(self.q_value(weights.target_params, following, choice))
        target = moves.reward + batch.discount * jnp.where(moves.terminated, 0, future)
        if not self.elite_size:
            return target
        blend = ~self._is_elite() & (obtained > -jnp.inf)
        target = jnp.where(blend, target + rates.return_weight * (obtained - target), target)
        return jnp.maximum(target, obtained)  # a return obtained once can be obtained again

    def loss(self, params: Params, batch: Sample, targets: Array, rates: Rates) -> Any:
        """And each move's error."""
        moves, targets = batch.moves, targets / self.unit
        if self.elite_size:
            outputs = self.q_values(params, moves.position) / self.unit
            chosen = networks.pick(outputs, moves.action)
            shortfall = elite.shortfall(outputs, chosen, self.legal(moves.position))
            imitation = rates.imitation_weight * self._is_elite() * shortfall
        else:
            chosen, imitation = self.q_value(params, moves.position, moves.action) / self.unit, 0
        chex.assert_equal_shape([chosen, targets])
        losses = LOSSES[self.config.reward](chosen, targets) + imitation
        return (batch.weight * losses).mean(), self._worth(chosen) - targets

    def update(self, weights: Weights, batch: Sample, rates: Rates) -> tuple[Weights, Array, Array]:
        """The new weights, the loss and the errors."""
        targets = self.targets(weights, batch, rates)
        gradient = jax.value_and_grad(self.loss, has_aux=True)
        (loss, errors), grads = gradient(weights.params, batch, targets, rates)
        changes, optimizer_state = _optimizer(rates).update(grads, weights.optimizer_state)
        params = optax.apply_updates(weights.params, changes)
        target_age = (weights.target_age + 1) % self.config.target_period
        target_params = select(target_age == 0, params, weights.target_params)
        return Weights(params, target_params, optimizer_state, target_age), loss, errors

    def play(self, state: State, seed: Array) -> tuple[State, Moves]:
        """A round's moves, which go into replay."""
        config, game, rates = self.config, self.game, state.rates
        if config.practice:
            level = self._progress(state, config.curriculum_steps)
            starts = curriculum.starts(game, state.replay, ~seed, level)
        else:
            starts = collector.start_positions(game, ~seed, config.num_envs)
        act, limit = partial(self.act, state), config.episode_limit or game.time_limit
        boards, moves = collector.collect(
            game, state.boards, starts, act, seed, config.round_length, limit
        )
        if config.reward == "win":
            won = jax.vmap(jax.vmap(game.outcome))(moves.next_position).won
            moves = moves._replace(reward=won.astype(jnp.float32))
        if state.priorities is not None:
            state = state._replace(priorities=priorities.add(state.priorities, state.replay, moves))
        state = state._replace(boards=boards, replay=replay.add(state.replay, moves))
        if state.elite is not None:
            state = state._replace(elite=elite.keep_best(game, state.elite, state.replay, moves))
        decay = rates.epsilon_decay ** (moves.ended.sum(dtype=jnp.float32) / config.num_envs)
        return state._replace(epsilon=jnp.maximum(state.epsilon * decay, rates.epsilon_end)), moves

    def draw_batches(self, state: State, seed: Array) -> tuple[Sample, Places]:
        """A round's batches [updates, batch_size], elite moves first, and where the others lie."""
        config, rates = self.config, state.rates
        shape = (config.round_updates, config.batch_size - self.elite_batch)
        if state.priorities is None:
            places = replay.draw(state.replay, rng.fold(seed, 0), shape)
        else:
            places = priorities.draw(state.priorities, rng.fold(seed, 0), shape)
        batches = replay.look_up(
            state.replay, places, rates.gamma, self.horizon, config.return_steps
        )
        if state.priorities is not None:
            batches = batches._replace(weight=priorities.weights(state.priorities[places]))
        if state.elite is not None:
            shape = (config.round_updates, self.elite_batch)
            best = elite.sample(
                state.elite, rng.fold(seed, 1), shape, rates.gamma, rates.elite_temperature
            )
            batches = jax.tree.map(lambda *parts: jnp.concatenate(parts, axis=1), best, batches)
        if config.augment:
            batches = batches._replace(moves=symmetry.augment(self.game, batches.moves, ~seed))
        return self.layout.share_out(batches, axis=1), places

    def learn(self, state: State, seed: Array) -> tuple[State, Array, Array]:
        """A round's updates: how many, and their loss. None, until replay holds a batch."""
        config, rates = self.config, state.rates
        batches, places = self.draw_batches(state, seed)
        ready = state.replay.filled >= -(-config.batch_size // config.num_envs)
        if state.elite is not None:
            ready &= state.elite.terminated[0, -1]
        if config.schedule_steps:
            left = 1 - (1 - LAST_RATE) * self._progress(state, config.schedule_steps)
            rates = rates._replace(learning_rate=left * rates.learning_rate)

        def once(i: Array, carry: tuple[Weights, Array, Array]) -> tuple[Weights, Array, Array]:
            weights, total, errors = carry
            weights, loss, error = self.update(
                weights, jax.tree.map(lambda x: x[i], batches), rates
            )
            return weights, total + loss, errors.at[i].set(error)

        updates = ready * np.int32(config.round_updates)
        first = state.weights, np.float32(0), jnp.ones_like(batches.weight)
        weights, loss, errors = lax.fori_loop(np.int32(0), updates, once, first)
        if state.priorities is not None:
            errors, power = errors[:, self.elite_batch :], config.priority_exponent
            state = state._replace(
                priorities=priorities.revise(state.priorities, places, errors, power)
            )
        return state._replace(weights=weights), updates, loss

    def round(self, state: State, _: None) -> tuple[State, dict[str, Any]]:
        seed = rng.fold(state.seed, state.rounds)
        state, moves = self.play(state, rng.fold(seed, 0))
        state, updates, loss = self.learn(state, rng.fold(seed, 1))
        sums = {"episodes": moves.ended.sum(dtype=jnp.int32), "updates": updates, "loss": loss}
        sums["figures"] = collector.sum_episodes(self.game, moves)
        return state._replace(rounds=state.rounds + 1), sums

    def chunk(self, state: State) -> tuple[State, Tally]:
        state, sums = lax.scan(self.round, state, length=self.config.rounds_per_chunk)
        sums = jax.tree.map(lambda x: x.sum(), sums)
        sums["loss"] += 0 * optax.tree.norm(state.weights.params)  # NaN if they broke at the last
        return state, Tally(self.config.chunk_steps, gauges={"epsilon": state.epsilon}, **sums)

    def init(self) -> State:
        """Built in NumPy, which needs no compiling."""
        config = self.config
        rates = Rates(*(np.float32(getattr(config, name)) for name in Rates._fields))
        params = self.new_params()
        adam_shapes = jax.eval_shape(_optimizer(rates).init, params)
        optimizer_state = jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), adam_shapes)
        ring = collector.empty_moves(self.game, config.num_envs, self.capacity)
        best = collector.empty_moves(self.game, self.elite_size, self.game.horizon)
        return State(
            weights=Weights(params, params, optimizer_state, np.int32(0)),
            boards=collector.empty_boards(self.game, config.num_envs),
            replay=Replay(ring, np.int32(0), np.int32(0)),
            elite=best if self.elite_size else None,
            priorities=np.zeros_like(ring.reward) if config.priority_exponent else None,
            epsilon=np.float32(max(config.epsilon_start, config.epsilon_end)),
            seed=np.uint32(config.seed),
            rounds=np.uint32(0),
            rates=rates,
        )

    def new_params(self) -> Params:
        return self.network.initial_params(self.game, self.config.seed, self.config.output_gain)

    def policy_params(self, state: State) -> Params:
        return state.weights.params

    def snapshot(self, params: Params) -> Params:
        return jax.tree.map(np.array, params)

    def review(self, state: State, games: Games) -> tuple[State, bool]:
        return state, bool(games.figures["win_rate"].all()) and self.config.stops_early

    def make_room(self, state: State) -> State:
        return state

    def bytes_needed(self) -> int:
        """An upper estimate: the state, its copies while saving, and the largest temporaries."""
        config = self.config
        sizes = (
            math.prod(self.game.observation_shape),
            *config.hidden_sizes,
            self.game.num_actions,
        )
        move = sum(x.nbytes for x in jax.tree.leaves(collector.empty_moves(self.game, 1, 1)))
        params = sum(4 * (a + 1) * b for a, b in pairwise(sizes))
        state = config.num_envs * self.capacity * (move + 4) + 4 * params
        activations = 4 * sum(sizes) * (config.num_envs + 4 * config.batch_size)
        reach = self.horizon + config.return_steps + 4
        batches = config.round_updates * config.batch_size * reach * move
        return 4 * state + activations + batches + 64 * config.rounds_per_chunk

    def _progress(self, state: State, steps: int) -> Array:
        """From 0 to 1 over this many moves."""
        rounds = max(steps / (self.config.num_envs * self.config.round_length), 1)
        return jnp.minimum((state.rounds.astype(jnp.float32) + 1) / np.float32(rounds), 1)

    def _worth(self, q: Array) -> Array:
        """In reward."""
        return jax.nn.sigmoid(q) if self.config.reward == "win" else q

    def _is_elite(self) -> Array:
        return np.arange(self.config.batch_size) < self.elite_batch


def _optimizer(rates: Rates) -> optax.GradientTransformation:
    clip = optax.clip_by_global_norm(rates.max_grad_norm)
    adam = optax.adam(rates.learning_rate, *ADAM_DECAYS)
    return optax.flatten(optax.chain(clip, adam))  # one vector compiles sooner than six arrays


def prepare(config: DQNConfig, game: Game | None, network: nn.Module | None) -> DQN:
    """A learner on the devices that it is to train on, without the starts that nobody can win."""
    game = screen(config.for_one(game) if game else config.build_game()).game
    if config.practice and type(game).practice_start is Game.practice_start:
        raise InputError("this game offers no starts for --practice")
    layout = Layout.for_envs(
        config.num_envs, config.devices, ("boards", "replay.moves", "priorities")
    )
    return DQN(config, game, network, layout)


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
    config = run_folder.settle_config(DQNConfig, config, run_dir, resume)
    if config.is_sweep:
        raise InputError("with num_seeds or a sweep, call train.sweep.train")
    own = run_folder.name_parts(network=network, game=game)
    return run.run(prepare(config, game, network), run_dir, resume, on_progress, own)
