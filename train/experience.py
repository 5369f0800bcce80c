"""What the DQN remembers of its play, and the batches that it draws from that.

Plain DQN needs only `replay`. The elite, priorities and augmentation are each a setting.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like import rng
from pgx_like.core import select
from pgx_like.game import Array, Game
from train import collector, elite, priorities, replay, symmetry
from train.collector import Moves
from train.devices import Footprint
from train.dqn_config import DQNConfig
from train.replay import Places, Replay, Sample


class Memory(NamedTuple):
    replay: Replay
    elite: Moves | None
    priorities: Array | None  # float32, one for each move in replay


class Experience:
    """The pure functions of a `Memory`, around its sizes."""

    def __init__(self, config: DQNConfig, game: Game) -> None:
        self.config, self.game = config, game
        # Where luck has a part, the best episodes are the lucky ones, and would mislead.
        self.elite_size = config.elite_episodes if game.deterministic else 0
        self.elite_batch = config.batch_size // 2 if self.elite_size else 0
        # How far replay is read on from a move: with an elite, to the end of its episode.
        self.horizon = game.horizon if self.elite_size else 1
        # Whether the time limit can cut an episode, so that none need ever finish.
        self.limit = config.episode_limit or game.time_limit
        self.may_lack_elite = self.limit < game.horizon or game.horizon == game.time_limit
        # Columns of replay: whole rounds, and room for an episode that ends early in the last one.
        steps, wanted = config.round_length, max(config.buffer_size, config.batch_size)
        episode = game.horizon if self.elite_size or config.practice else 1
        columns = max(-(-wanted // config.num_envs), episode + steps - 1, config.return_steps)
        self.capacity = -(-columns // steps) * steps

    @property
    def is_elite(self) -> np.ndarray:
        """bool[batch_size]"""
        return np.arange(self.config.batch_size) < self.elite_batch

    def empty(self) -> Memory:
        ring = collector.empty_moves(self.game, self.config.num_envs, self.capacity)
        best = collector.empty_moves(self.game, self.elite_size, self.game.horizon)
        return Memory(
            replay=Replay(ring, np.int32(0), np.int32(0)),
            elite=best if self.elite_size else None,
            priorities=np.zeros_like(ring.reward) if self.config.priority_exponent else None,
        )

    def add(self, memory: Memory, moves: Moves) -> Memory:
        ring, best, weights = memory
        if weights is not None:
            weights = priorities.add(weights, ring, moves)
        ring = replay.add(ring, moves)
        if best is not None:
            best = elite.keep_best(self.game, best, ring, moves)
        return Memory(ring, best, weights)

    def is_ready(self, memory: Memory) -> Array:
        """Whether there is a batch to draw. An elite is waited for as long as an episode lasts."""
        ready = memory.replay.filled >= -(-self.config.batch_size // self.config.num_envs)
        if memory.elite is None:
            return ready
        has_waited = memory.replay.filled >= min(self.limit, self.game.horizon)
        return ready & (memory.elite.terminated[0, -1] | has_waited)

    def draw(
        self, memory: Memory, seed: Array, gamma: Array, elite_temperature: Array
    ) -> tuple[Sample, Places]:
        """A round's batches [updates, batch_size], elite moves first, and where the others lie."""
        config = self.config
        shape = config.round_updates, config.batch_size - self.elite_batch
        if memory.priorities is None:
            places = replay.draw(memory.replay, rng.fold(seed, 0), shape)
        else:
            places = priorities.draw(memory.priorities, rng.fold(seed, 0), shape)
        batches = replay.look_up(memory.replay, places, gamma, self.horizon, config.return_steps)
        if memory.priorities is not None:
            batches = batches._replace(weight=priorities.weights(memory.priorities[places]))
        if memory.elite is not None:
            shape = config.round_updates, self.elite_batch
            best = elite.sample(memory.elite, rng.fold(seed, 1), shape, gamma, elite_temperature)
            if self.may_lack_elite:
                stand_ins = jax.tree.map(lambda x: x[:, : self.elite_batch], batches)
                best = select(memory.elite.terminated[0, -1], best, stand_ins)
            batches = jax.tree.map(lambda *parts: jnp.concatenate(parts, axis=1), best, batches)
        if config.augment:
            batches = batches._replace(moves=symmetry.augment(self.game, batches.moves, ~seed))
        return batches, places

    def revise(self, memory: Memory, places: Places, errors: Array) -> Memory:
        """Takes note of how wrong the network was about the moves that `draw` gave."""
        if memory.priorities is None:
            return memory
        errors, power = errors[:, self.elite_batch :], self.config.priority_exponent
        return memory._replace(
            priorities=priorities.revise(memory.priorities, places, errors, power)
        )

    def footprint(self) -> Footprint:
        """Replay, and a round's batches."""
        config = self.config
        move = sum(x.nbytes for x in jax.tree.leaves(collector.empty_moves(self.game, 1, 1)))
        drawn = config.round_updates * config.batch_size * (self.horizon + config.return_steps + 4)
        return Footprint(config.num_envs * self.capacity * (move + 4), drawn * move)
