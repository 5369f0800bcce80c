"""Learning a puzzle backwards from its goal: `train-dqn` with `scrambles`.

Each board walks at random from the goal. Every position on the way gives the network two targets:

    the softmax of its outputs    the move that undoes the last one (EfficientCube; Takano, 2023)
    their mean                    1 - 2 × (the walk's moves so far) / depth (CayleyPy, 2025)

The depth at which walks end grows until the network can hardly tell what undoes their last moves.
Greedy play solves only easy positions. The rest takes a beam, which weighs both outputs.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like import rng
from pgx_like.blocks import at
from pgx_like.core import safe_apply, select
from pgx_like.errors import InputError
from pgx_like.game import Array, Game, Position
from pgx_like.solvers.breadth_first import undoes_in_one
from train.afterstates.learner import State, ValueIteration, in_batches
from train.configs.dqn import DQNConfig
from train.data import arena, rollout
from train.data.arena import Games
from train.data.hash_table import hashes
from train.data.rollout import EnvState, Transition
from train.networks import precision, q_networks
from train.networks.base import Params
from train.runner import fitting
from train.runner.devices import Footprint
from train.runner.learner import Metrics, Shown
from train.runner.progress import percent

FIRST_DEPTH, LEAST_DEPTH = 12, 6
GAIN, GROWTH = 0.15, 0.03
"""The depth settles where the network knows so many nats more than chance of the walks' last
quarter. It changes by at most this share in a round."""


class Step(NamedTuple):
    action: Array
    is_cut: Array
    position: Position
    undoes: Array  # bool[boards, num_actions]
    chance: Array  # the probability that a random move does
    share: Array  # of the depth, that the walk has come


class Scrambles(ValueIteration):
    config: DQNConfig
    build_network = staticmethod(q_networks.build)
    choose_layout, params_size = fitting.choose_layout, fitting.params_size

    @staticmethod
    def complete(config: DQNConfig, game: Game) -> DQNConfig:
        if not undoes_in_one(game):
            raise InputError("`scrambles` needs a puzzle where one move undoes any other")
        return fitting.complete(config, game)

    def init(self) -> State:
        """Its `walkers` are where the boards were a move ago."""
        state = super().init()
        return state._replace(depth=np.float32(FIRST_DEPTH), walkers=state.env_state.position)

    def round(self, state: State, seed: Array) -> tuple[State, Transition, Metrics]:
        with precision.rounded():
            state, moved, metrics = super().round(state, seed)
        far = metrics.pop("far").sum()
        gain = jnp.where(far, metrics.pop("gain").sum() / far, GAIN)
        depth = state.depth * (1 + GROWTH * jnp.clip(gain / GAIN - 1, -1, 1))
        depth = depth.clip(LEAST_DEPTH, max(4 * self.game.time_limit, LEAST_DEPTH))
        return state._replace(depth=depth), moved, metrics

    def play(self, state: State, seed: Array) -> tuple[State, Transition, Step]:
        """A walk's first move is made here, as no other code plays on from a finished game."""
        game, config = self.game, self.config
        goals = jax.vmap(lambda _: game.goal())(np.arange(config.num_envs))
        firsts = jax.vmap(game.apply)(goals, rng.legal_action(~seed, self.legal(goals)), None)
        how = partial(self.choose, state.depth, goals), seed, config.round_length, 2**30
        env_state, moved, steps = rollout.collect(
            game, state.env_state, lambda _: firsts, *how, state.walkers
        )
        state = state._replace(env_state=env_state, walkers=at(steps.position, -1))
        even = (n for n in range(config.round_updates, 0, -1) if not config.round_length % n)
        return state, moved, in_batches(steps, next(even))

    def choose(
        self, depth: Array, goals: Position, env_state: EnvState, came_from: Position, seed: Array
    ) -> Step:
        """Any move that neither goes back nor stays, where there is one."""
        game, positions, length = self.game, env_state.position, env_state.episode_length + 1
        legal, codes = self.legal(positions), _codes_after(game, positions)
        undoes = legal & (codes == hashes(game, select(length == 1, goals, came_from))[:, None])
        changes = legal & (codes != hashes(game, positions)[:, None])
        onward = changes & ~undoes
        action = rng.legal_action(seed, jnp.where(onward.any(axis=1)[:, None], onward, legal))
        # Each board has a depth of its own, so that they do not all begin again together.
        is_cut = length >= depth * np.linspace(0.8, 1.2, len(length), dtype=np.float32)
        chance = undoes.sum(axis=1) / jnp.maximum(changes.sum(axis=1), 1)
        return Step(action, is_cut, positions, undoes, chance, length / depth)

    def loss(self, params: Params, steps: Step) -> tuple[Array, Metrics]:
        outputs = self.network.scores(self.game, params, steps.position)
        has_label = steps.chance > 0
        policy = jax.nn.softmax(outputs, where=self.legal(steps.position))
        log_undo = jnp.log(policy.sum(axis=1, where=steps.undoes) + 1e-9) * has_label
        error = outputs.mean(axis=1) - (1 - 2 * steps.share)
        is_far = has_label & (steps.share > 0.75)
        gain = (log_undo - jnp.log(steps.chance)).sum(where=is_far)
        return (error**2 - log_undo).mean(), {"gain": gain, "far": is_far.sum()}

    # For the runner

    def evaluate(self, params: Params, seed: Array, count: int, is_final: bool = False) -> Games:
        """From scrambles of every length, as greedy play may solve none of the longest."""
        starts = jax.vmap(self.game.practice_start, (0, None))(rng.keys(~seed, count), 1.0)
        games = arena.play_greedy(self.game, self.network, params, starts, seed)
        return games._replace(values=games.values[:, :1], last=games.last if is_final else None)

    def gauges(self, state: State) -> Metrics:
        return {"depth": state.depth}

    @property
    def progress(self) -> Shown:
        return {
            "train/depth": "walks of {:.0f} moves".format,
            "greedy/win_rate": lambda share: f"greedy wins {percent(share, 0)}",
            "train/loss": "loss {:.3g}".format,
        }

    def footprint(self) -> Footprint:
        return fitting.footprint(self.config, self.game, self.config.round_steps)


def _codes_after(game: Game, positions: Position) -> Array:
    """uint32[boards, num_actions]"""

    def of_action(action: Array) -> Array:
        return hashes(game, jax.vmap(lambda one: safe_apply(game, one, action))(positions))

    return jax.vmap(of_action, out_axes=1)(np.arange(game.num_actions, dtype=np.int32))
