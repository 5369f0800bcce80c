"""What a game is: pure functions on a compact position. This module does not import JAX."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Array: TypeAlias = Any
"""A NumPy array, a JAX array or a tracer. Rules are written once, for all three."""

Position: TypeAlias = Any
"""An array, or a pytree of arrays, that holds all there is to know about a game in progress."""


class Outcome(NamedTuple):
    """What arriving at a position means."""

    rewards: Array  # float32[num_players]
    terminated: Array  # bool[]
    won: Array  # bool[], the game's goal is reached


class Game(ABC):
    """The rules of a game. Environments, learners and solvers all call these functions.

    Each function takes one position; `jax.vmap` makes a batch. A game must be hashable, and equal
    to another with the same rules, so that JAX compiles for it once: make it a frozen dataclass.
    """

    num_players: int = 1
    deterministic: bool = True
    """Whether `apply` ignores its key."""
    only_costs: bool = False
    """Whether no reward is above 0."""
    time_limit: int
    """An episode is truncated after this many steps, illegal ones included."""

    @property
    @abstractmethod
    def num_actions(self) -> int: ...

    @property
    @abstractmethod
    def observation_shape(self) -> tuple[int, ...]: ...

    @property
    def rules(self) -> "Game":
        """The game itself, without any wrapper such as an opponent."""
        return self

    @property
    def horizon(self) -> int:
        """The most steps in an episode of legal moves."""
        return self.time_limit

    @abstractmethod
    def start(self, key: Array = None) -> Position: ...

    @property
    def starts(self) -> Position:
        """The problems that a policy is judged on, along a leading axis.

        A game that is not deterministic is judged on many games from `start` instead.
        """
        start = self.start()
        if isinstance(start, np.ndarray):
            return start[None]
        import jax  # here, as the solvers never wait for JAX

        return jax.tree.map(lambda x: x[None], start)

    def practice_start(self, key: Array, level: Array) -> Position:
        """One of many unfinished positions to train from: easy at level 0, and any at level 1."""
        return self.start(key)

    @property
    def has_practice_starts(self) -> bool:
        return type(self).practice_start is not Game.practice_start

    def test_starts(self, count: int, seed: int) -> Position:
        """Unfinished positions that can be won, to judge a policy on that has had practice."""
        import jax  # here, as the solvers never wait for JAX

        keys = jax.random.split(jax.random.key(seed), count)
        return jax.vmap(self.practice_start, (0, None))(keys, np.float32(1))

    def restart(self, position: Position) -> Position:
        """A position that can be won, given one from a game that was won."""
        return position

    @property
    def start_names(self) -> list[str]:
        return ["1"]

    @abstractmethod
    def legal_action_mask(self, position: Position) -> Array:
        """bool[num_actions]"""

    @abstractmethod
    def apply(self, position: Position, action: Array, key: Array = None) -> Position:
        """The position after a legal action."""

    @abstractmethod
    def forfeit(self, position: Position) -> Outcome:
        """What an illegal action costs. It leaves the position as it is."""

    @abstractmethod
    def observe(self, position: Position) -> Array:
        """[observation_shape]: bool, or float32 between 0 and 1."""

    def observe_as(self, position: Position, player: Array) -> Array:
        """What `observe` would give if it were this player's turn."""
        if self.num_players > 1:
            raise NotImplementedError(f"{type(self).__name__} does not define observe_as")
        return self.observe(position)

    @abstractmethod
    def outcome(self, position: Position) -> Outcome: ...

    @abstractmethod
    def key(self, position: Position) -> Array:
        """uint32[W], equal for two positions exactly when they are the same."""

    def current_player(self, position: Position) -> Array:
        return np.int32(0)

    def figures(self, position: Position) -> dict[str, Array]:
        """Numbers worth averaging over the last positions of episodes, by the average's name."""
        return {}

    @property
    def action_effects(self) -> np.ndarray | None:
        """float32[num_actions, *observation_shape], if each action always adds the same to it."""
        return None

    @property
    def action_permutations(self) -> np.ndarray:
        """int32[S, num_actions]: what each action becomes under each symmetry, identity first."""
        return np.arange(self.num_actions, dtype=np.int32)[None]

    def transform(self, position: Position, symmetry: Array) -> Position:
        """The image of a position under a row of `action_permutations`."""
        return position
