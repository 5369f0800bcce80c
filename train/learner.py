"""What the host loop asks of a learner."""

from typing import Any, NamedTuple, Protocol

from pgx_like.game import Array, Game
from train.config import RunConfig
from train.devices import Layout
from train.policy import Games, Network


class Tally(NamedTuple):
    """What a chunk did."""

    steps: Array
    episodes: Array
    updates: Array
    loss: Array  # summed over the updates
    figures: dict[str, Array]  # summed over the episodes
    gauges: dict[str, Array]  # as they stand at the end


class Learner(Protocol):
    grows: bool
    """Whether `make_room` may lengthen the state's arrays."""

    layout: Layout
    """The devices, and the parts of the state that they share out."""

    @property
    def config(self) -> RunConfig: ...
    @property
    def game(self) -> Game: ...
    @property
    def exam(self) -> Game:
        """The game that the policy is judged on. Its starts begin with those of `game`."""

    @property
    def network(self) -> Network: ...
    def bytes_needed(self) -> int: ...
    def init(self) -> Any: ...
    def make_room(self, state: Any) -> Any: ...
    def chunk(self, state: Any) -> tuple[Any, Tally]: ...
    def policy_params(self, state: Any) -> Any: ...

    def snapshot(self, params: Any) -> Any:
        """A copy of the policy's parameters on the host; the next chunk overwrites its input."""

    def review(self, state: Any, games: Games) -> tuple[Any, bool]:
        """Takes note of the greedy games, and says whether the goal is reached."""
