"""The settings of tabular Q-learning. They stand apart from it so that `--help` needs no JAX."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from pgx_like.errors import InputError
from pgx_like.game import Array, Game
from train.config import MAX_SIZE, NO_SYMMETRY, RunConfig, Unused


class Rates(NamedTuple):
    """The settings that are traced, so that changing one needs no new compilation. float32[]"""

    alpha: Array
    gamma: Array
    epsilon: Array


@dataclass(frozen=True, kw_only=True)
class QTableConfig(RunConfig):
    """The game, the budget and the recipe."""

    learner: ClassVar[str] = "qtable"

    game: str = "jumpin"
    """The game: jumpin, connect-four or solitaire."""
    num_envs: int = 2048
    """Boards played at once."""

    reward: Literal["game", "inverse-length"] = "game"
    """game: the game's own, learnt after each move.
    inverse-length: 1 / length for a win, learnt only then, backwards along the episode."""
    alpha: float = 1.0
    """Learning rate."""
    alpha_boost: float = 0.0
    """A move that is learnt for the nth time has a rate of at least this / (n + 1), up to 1."""
    gamma: float = 1.0
    """Discount."""
    epsilon: float = 0.0
    """Chance of a random legal move. Ties between values are always broken at random."""
    backward_pass: bool = True
    """With the game's reward, learn each round's moves again, newest first."""
    share_symmetries: bool = False
    """Positions that are turns or mirror images of each other share their values."""
    start_from: str | None = None
    """connect-four: a q_data.dat or q_data.dat.gz to go on from."""
    episode_limit: int = 1000
    """A training episode is cut after this many moves."""

    steps_per_round: int = 32
    """Moves by each environment between backward passes."""
    rounds_per_chunk: int = 2
    """Rounds in one compiled call. Logging, the greedy games and checkpoints come between calls."""
    trace_length: int = 65_536
    """With inverse-length, how many of an episode's last moves the backward pass reaches."""
    table_rows: int = 524_288
    """Positions that the table has room for at first, rounded up to a power of two. It grows."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for size in ("episode_limit", "steps_per_round", "trace_length"):
            self.require(size, 1, MAX_SIZE)
        self.require("table_rows", 2, MAX_SIZE // 64)
        self.require("alpha", 1e-12, 1)
        self.require("alpha_boost", 0, 100)
        self.require("gamma", 1e-12, 1)
        self.require("epsilon", 0, 1)
        if self.reward not in ("game", "inverse-length"):
            raise InputError(f"--reward must be game or inverse-length, not {self.reward!r}")
        if self.start_from is not None:
            object.__setattr__(self, "start_from", str(Path(self.start_from).resolve()))

    def unused(self, game: Game, has_own_network: bool) -> dict[str, Unused]:
        other = "backward_pass" if self.is_episodic else "trace_length"
        found = self._unused(f"it is not for --reward {self.reward}", other)
        if len(game.action_permutations) == 1:
            found |= self._unused(NO_SYMMETRY, "share_symmetries")
        return found

    @property
    def rates(self) -> Rates:
        return Rates(*(np.float32(getattr(self, name)) for name in Rates._fields))

    @property
    def is_episodic(self) -> bool:
        return self.reward == "inverse-length"

    @property
    def stops_early(self) -> bool:
        return not self.is_episodic

    @property
    def chunk_steps(self) -> int:
        return self.num_envs * self.steps_per_round * self.rounds_per_chunk
