"""What the host loop asks of a learner."""

from abc import ABC, abstractmethod
from operator import attrgetter
from typing import Any, NamedTuple

import jax
import numpy as np

from pgx_like.game import Array, Game
from train.config import RunConfig
from train.devices import Footprint, Layout, compiler_options
from train.policy import Games, Network

JUDGED_GAMES = 1024
"""In a game of chance."""


class Tally(NamedTuple):
    """What a chunk did."""

    episodes: Array
    figures: dict[str, Array]  # summed over the episodes
    gauges: dict[str, Array]  # as they stand at the end
    updates: Array = 0
    loss: Array = 0  # summed over the updates


class Learner(ABC):
    """Pure functions of a state, around static settings. Only `chunk` is compiled."""

    config: RunConfig
    game: Game
    network: Network
    layout = Layout(1)
    """The devices, and the parts of the state that they share out."""
    params_path: str
    """Where in the state the policy's parameters are."""
    grows = False
    """Whether `make_room` may lengthen the state's arrays."""

    @abstractmethod
    def init(self) -> Any:
        """The first state. Build it in NumPy, which needs no compiling."""

    @abstractmethod
    def chunk(self, state: Any) -> tuple[Any, Tally]:
        """Plays `config.chunk_steps` moves, and learns from them."""

    @abstractmethod
    def new_params(self) -> Any:
        """Those of a policy that has learnt nothing."""

    @abstractmethod
    def footprint(self) -> Footprint: ...

    @property
    def exam(self) -> Game:
        """The game that the policy is judged on. Its starts begin with those of `game`."""
        return self.game

    @property
    def fresh_exam(self) -> Game | None:
        """Where `exam` is a sample, the best score of many is partly luck: this is another."""
        return None if self.game.deterministic else self.game

    @property
    def has_head_start(self) -> bool:
        """Whether the first state has learnt already, and so is the one to beat."""
        return False

    @property
    def judged_games(self) -> int:
        """After each chunk. A short one gets fewer, unless luck could then unseat a head start."""
        affordable = max(self.config.chunk_steps // (6 * self.exam.horizon), 64)
        return JUDGED_GAMES if self.has_head_start else min(affordable, JUDGED_GAMES)

    @property
    def compiler_options(self) -> dict[str, Any]:
        return compiler_options(is_brief=self.config.stops_early and self.game.deterministic)

    def policy_params(self, state: Any) -> Any:
        return attrgetter(self.params_path)(state)

    def snapshot(self, params: Any) -> Any:
        """A copy of the policy's parameters on the host; the next chunk overwrites its input."""
        return jax.tree.map(np.array, params)

    def review(self, state: Any, games: Games) -> tuple[Any, bool]:
        """Takes note of the greedy games, and says whether the goal is reached."""
        return state, bool(games.figures["win_rate"].all())

    def make_room(self, state: Any) -> Any:
        return state
