"""What the runner asks of a learner, and what it gives every learner in return."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any, ClassVar, NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like import rng
from pgx_like.game import Array, Game, Position
from pgx_like.opponent import Player
from pgx_like.registry import entry_for
from train.configs.base import RunConfig
from train.data import arena, rollout
from train.data.arena import Games
from train.data.rollout import Transition
from train.networks.base import Network
from train.runner.compilation import global_norm
from train.runner.devices import Footprint, Layout
from train.runner.progress import percent
from train.runner.task import Task
from train.scoring import reports
from train.search.policy import Policy

EVAL_GAMES = 1024
"""In a sample."""
LAST_RATE = 0.02
"""The share of the learning rate that is left at the end of a schedule."""
RATING = "score/elo"

type Metrics = dict[str, Array]
type Rated = tuple[Player, float]
"""With its Elo."""
type Score = Callable[[Policy, Sequence[Rated]], dict[str, float]]
"""From a policy, and the last ones of its run that had a `RATING`, to TensorBoard scalars."""
type Shown = dict[str, Callable[[float], str]]
"""For each TensorBoard tag, how to write its value."""


class ChunkMetrics(NamedTuple):
    episodes: Array  # int32[], how many ended
    of_episodes: Metrics  # summed over those
    updates: Array  # int32[]
    of_updates: Metrics  # summed over those
    gauges: Metrics  # as they stand at the end


class Learner(ABC):
    """Pure functions of a state, around static settings.

    The state is a named tuple of arrays. It has `seed` and `rounds`, both uint32[].
    """

    params_path: ClassVar[str]
    """Where in the state the agent's parameters are."""
    can_stack: ClassVar[bool] = False
    """Whether a sweep may run several states as one program, under `vmap`."""
    grows: ClassVar[bool] = False
    """Whether `make_room` may lengthen the state's arrays."""
    scoring_pace: ClassVar[int] = 10
    """Scoring takes at most one part in so many of the time."""
    reports_score: ClassVar[bool] = False
    """Whether the last score is a part of the result."""
    slowing: float = 1.0
    """How much longer a run's rounds take than its first few."""
    layout = Layout(1)
    """The devices, and the parts of the state that they share out."""

    def __init__(
        self, config: RunConfig, task: Task, module: Any = None, start_params: Any = None
    ) -> None:
        """`module` is a user's own network, and `start_params` those of an earlier run."""
        self.config, self.task, self.start_params = config, task, start_params
        self.network = self.build_network(config, task.game, module)
        self.schedule_rounds: Array = np.float32(config.schedule_rounds)
        """Traced in the engine's programs, so that a schedule can be fixed after compiling."""

    # What a learner defines

    @staticmethod
    @abstractmethod
    def build_network(config: Any, game: Game, module: Any) -> Network: ...

    @abstractmethod
    def init(self) -> Any:
        """The first state. Build it in NumPy, which needs no compiling."""

    @abstractmethod
    def round(self, state: Any, seed: Array) -> tuple[Any, Transition, Metrics]:
        """Plays and learns: the new state, the transitions along two axes, and metrics to log.

        Each metric is averaged. `updates` counts the round's, and a `loss` of NaN stops the run.
        """

    # What it may change

    @staticmethod
    def complete(config: Any, game: Game) -> Any:
        """A new run's config, with whatever it leaves to be measured. It may refuse the game."""
        return config

    def gauges(self, state: Any) -> Metrics:
        """More to log, as it stands after a chunk."""
        return {}

    def review(self, state: Any, games: Games) -> tuple[Any, bool]:
        """Takes note of the greedy games, and says whether the goal of winning is reached."""
        return state, bool(games.metrics["win_rate"].all())

    @property
    def remarks(self) -> list[str]:
        """To tell the user before training."""
        return []

    def scorer(self) -> Score:
        """For `score`."""
        by_solver = reports.scorer(self.game)
        return lambda policy, earlier: by_solver(policy)

    @property
    def progress(self) -> Shown:
        """What the progress line shows."""
        task, own = self.task, entry_for(self.task.game.rules).progress
        shown: Shown = {f"greedy/{name}": f"{label} {{:.3g}}".format for name, label in own.items()}
        shown["train/positions"] = "{:,.0f} positions".format
        if task.is_sampled or len(task.game.start_names) > 1:  # with one, it is 0% until the end
            shown["greedy/win_rate"] = lambda share: f"greedy wins {percent(share, 0)}"
        return shown | {
            "greedy/loss_rate": lambda share: f"losses {percent(share)}",
            "play/mean_return": "return {:,.2f}".format,
            "train/loss": "loss {:.3g}".format,
        }

    def make_room(self, state: Any) -> Any:
        """Between chunks, on the host."""
        return state

    def snapshot(self, params: Any) -> Any:
        """A copy of the agent's parameters on the host; the next chunk overwrites its input."""
        return jax.tree.map(np.array, params)

    def choose_layout(self) -> Layout:
        return Layout(1)

    def footprint(self) -> Footprint:
        """So that a run that would not fit in memory is refused."""
        return Footprint(0)

    def params_size(self) -> int:
        """Likewise for a new agent's parameters alone, in bytes."""
        return 0

    # What it may use

    @property
    def game(self) -> Game:
        return self.task.game

    def initial_params(self) -> Any:
        if self.start_params is not None:
            return self.start_params
        return self.network.initial_params(self.task.game, self.config.seed)

    def starts(self, state: Any, seed: Array) -> Position:
        """One for each environment, for the episodes that begin in a round."""
        return self.task.train_starts(seed, self.config.num_envs)

    def scheduled(self, state: Any) -> Any:
        """The state's `hyperparams`, with the `learning_rate` of this round."""
        if not getattr(self.config, "schedule_steps", None):
            return state.hyperparams
        left = jnp.maximum(1 - state.rounds / self.schedule_rounds, LAST_RATE)
        return state.hyperparams._replace(learning_rate=state.hyperparams.learning_rate * left)

    def legal(self, positions: Position) -> Array:
        return jax.vmap(self.game.legal_action_mask)(positions)

    # What the runner calls

    def chunk(self, state: Any) -> tuple[Any, ChunkMetrics]:
        """So many rounds that calling them costs little: all that gets compiled."""

        def once(state: Any, _: None) -> tuple[Any, Any]:
            after, transitions, metrics = self.round(state, rng.fold(state.seed, state.rounds))
            chex.assert_size(transitions.done, self.config.round_steps)
            updates = metrics.pop("updates", np.int32(bool(metrics)))
            sums = {name: updates * value.mean() for name, value in metrics.items()}
            counted = *rollout.sum_episodes(self.game, transitions), updates, sums
            return after._replace(rounds=state.rounds + 1), counted

        state, counted = lax.scan(once, state, length=self.rounds_per_call)
        metrics = ChunkMetrics._make((*jax.tree.map(jnp.sum, counted), self.gauges(state)))
        if "loss" in metrics.of_updates:  # NaN, if the last update broke the parameters
            metrics.of_updates["loss"] += 0 * global_norm(self.params(state))
        return state, metrics

    def evaluate(self, params: Any, seed: Array, count: int, is_final: bool = False) -> Games:
        """The greedy games that the task judges an agent by."""
        starts = self.task.eval_starts(~seed, count, is_final)
        given = self.network, params, starts, seed
        games = arena.play_greedy(self.task.game, *given, keeps_moves=self.task.fixed_starts)
        last = games.last if is_final else None
        return games._replace(values=games.values[:, :1], last=last)

    @property
    def rounds_per_call(self) -> int:
        """With `minutes`, the program is compiled before a chunk is sized. On several CPU devices,
        JAX 0.12.2 takes more memory with each round of a call: 7 GB after 128 of JumpIN'."""
        leaks = self.layout.count > 1 and jax.default_backend() == "cpu"
        return 1 if self.config.minutes or leaks else self.config.rounds_per_chunk

    @property
    def is_brief(self) -> bool:
        """Whether compiling is likely to take longer than training. One board is slow to win."""
        return self.task.stops_at_goal and self.config.num_envs > 1

    @property
    def eval_games(self) -> int:
        """After each chunk. A short one gets fewer, unless luck could then decide too much."""
        if self.config.start_from or self.task.stops_at_goal:
            return EVAL_GAMES
        return min(max(self.judged_steps // (6 * self.task.game.horizon), 64), EVAL_GAMES)

    @property
    def judged_steps(self) -> int:
        """A chunk's moves; or where `minutes` sizes the chunk after compiling, a usual chunk's."""
        return 16 * self.config.round_steps if self.config.minutes else self.config.chunk_steps

    @property
    def final_games(self) -> int:
        """New games for the result, as the best of many samples is partly luck. 0: none."""
        return EVAL_GAMES * self.task.is_sampled

    def params(self, state: Any) -> Any:
        return attrgetter(self.params_path)(state)
