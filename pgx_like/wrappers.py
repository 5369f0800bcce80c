"""Games that are made of other games."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like.core import safe_afterstate, safe_apply, safe_step, select
from pgx_like.game import Array, Game, Outcome, Position, pack_words, uses_key


@dataclass(frozen=True)
class Wrapper(Game):
    """Does all that `inner` does. A subclass changes a part, and loses what rested on that part."""

    inner: Game

    def __post_init__(self) -> None:
        facts = "num_players", "deterministic", "has_goal", "alternates", "only_costs", "time_limit"
        for name in (*facts, "has_perfect_information", "is_hexagonal"):
            object.__setattr__(self, name, getattr(self.inner, name))
        object.__setattr__(self, "deterministic", self.deterministic and not self.has_afterstates)
        is_reversible = self.inner.is_reversible and not self._changes("apply", "outcome")
        object.__setattr__(self, "is_reversible", is_reversible)

    @property
    def rules(self) -> Game:
        return self.inner.rules

    @property
    def num_actions(self) -> int:
        return self.inner.num_actions

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return self.inner.observation_shape

    def start(self, key: Array = None) -> Position:
        return self.inner.start(key)

    @property
    def horizon(self) -> int:
        return min(self.inner.horizon, self.time_limit)

    @property
    def starts(self) -> Position:
        return super().starts if self._changes("start") else self.inner.starts

    @property
    def start_names(self) -> list[str]:
        return super().start_names if self._changes("start", "starts") else self.inner.start_names

    @property
    def has_fixed_starts(self) -> bool:
        if self._changes("starts"):
            return True
        return not uses_key(self.start) if self._changes("start") else self.inner.has_fixed_starts

    @property
    def has_practice_starts(self) -> bool:
        return self._changes("practice_start") or self.inner.has_practice_starts

    def practice_start(self, key: Array, level: Array) -> Position:
        return self.inner.practice_start(key, level)

    def test_starts(self, count: int, seed: int) -> Position:
        if self._changes("practice_start"):
            return super().test_starts(count, seed)
        return self.inner.test_starts(count, seed)

    def restart(self, position: Position) -> Position:
        return self.inner.restart(position)

    def legal_action_mask(self, position: Position) -> Array:
        return self.inner.legal_action_mask(position)

    def apply(self, position: Position, action: Array, key: Array = None) -> Position:
        return safe_apply(self.inner, position, action, key)

    def afterstate(self, position: Position, action: Array) -> Position:
        return safe_afterstate(self.inner, position, action)

    def chance(self, afterstate: Position, key: Array) -> Position:
        return self.inner.chance(afterstate, key)

    @property
    def has_afterstates(self) -> bool:
        if self._changes("afterstate", "chance"):
            return callable(self.afterstate) and callable(self.chance)
        return self.inner.has_afterstates and not self._changes("apply", "step")

    def rewards(self, position: Position, action: Array, after: Position) -> Array:
        if self._changes("outcome"):
            return super().rewards(position, action, after)
        return self.inner.rewards(position, action, after)

    def step(
        self, position: Position, action: Array, key: Array = None
    ) -> tuple[Position, Outcome]:
        if self._changes("apply", "outcome", "rewards"):
            return super().step(position, action, key)
        return safe_step(self.inner, position, action, key)

    @property
    def pays_by_position(self) -> bool:
        is_inherited = not self._changes("outcome") and not self.inner.pays_by_position
        return not (self._changes("rewards") or is_inherited)

    def forfeit(self, position: Position) -> Outcome:
        return self.inner.forfeit(position)

    def observe(self, position: Position) -> Array:
        return self.inner.observe(position)

    def outcome(self, position: Position) -> Outcome:
        return self.inner.outcome(position)

    def key(self, position: Position) -> Array:
        return self.inner.key(position)

    def for_replay(self, position: Position) -> Position:
        return self.inner.for_replay(position)

    def to_text(self, position: Position) -> str | None:
        return self.inner.to_text(position)

    @property
    def action_names(self) -> list[str]:
        return self.inner.action_names

    @property
    def env_id(self) -> str:
        return self.inner.env_id

    def metrics(self, position: Position) -> dict[str, Array]:
        return self.inner.metrics(position)

    def current_player(self, position: Position) -> Array:
        return self.inner.current_player(position)

    def observe_as(self, position: Position, player: Array) -> Array:
        if self.num_players == 1:
            return self.observe(position)
        return self.inner.observe_as(position, player)

    @property
    def action_effects(self) -> np.ndarray | None:
        return None if self._changes("apply", "observe") else self.inner.action_effects

    def features(self, position: Position) -> Array:
        return self.inner.features(position)

    @property
    def feature_symmetries(self) -> np.ndarray | None:
        return None if self._changes("apply", "observe") else self.inner.feature_symmetries

    @property
    def action_permutations(self) -> np.ndarray:
        return self.inner.action_permutations

    def transform(self, position: Position, symmetry: Array) -> Position:
        return self.inner.transform(position, symmetry)

    def _changes(self, *names: str) -> bool:
        return any(getattr(type(self), name) is not getattr(Wrapper, name) for name in names)


@dataclass(frozen=True)
class AsSeen(Wrapper):
    """Positions that look alike to the player to move have one key."""

    def key(self, position: Position) -> Array:
        return pack_words((self.observe(position), self.legal_action_mask(position)))


@dataclass(frozen=True)
class Folded(Wrapper):
    """One position stands for all its images, and one move for all that are alike there."""

    # What is left has no symmetry, and no positions but the least images.
    action_permutations, transform = Game.action_permutations, Game.transform
    has_practice_starts = False

    @property
    def starts(self) -> Position:
        return jax.vmap(lambda start: least_image(self.inner, start)[0])(self.inner.starts)

    def start(self, key: Array = None) -> Position:
        return least_image(self.inner, self.inner.start(key))[0]

    def legal_action_mask(self, position: Position) -> Array:
        is_least = least_image(self.inner, position)[1] == np.arange(self.num_actions)
        return self.inner.legal_action_mask(position) & is_least

    def apply(self, position: Position, action: Array, key: Array = None) -> Position:
        return self.step(position, action, key)[0]

    def step(
        self, position: Position, action: Array, key: Array = None
    ) -> tuple[Position, Outcome]:
        after, outcome = safe_step(self.inner, position, action, key)
        return least_image(self.inner, after)[0], outcome


def least_image(game: Game, position: Position) -> tuple[Position, Array]:
    """The image with the least key, and the least action there that each action can become."""
    permutations = game.action_permutations
    least, actions = position, jnp.asarray(permutations[0])
    for symmetry, permutation in enumerate(permutations[1:], start=1):
        image = game.transform(position, jnp.int32(symmetry))
        is_less, is_same = np.False_, np.True_
        for word, other in zip(game.key(image), game.key(least), strict=True):
            is_less, is_same = is_less | is_same & (word < other), is_same & (word == other)
        least, actions = select(is_less, (image, permutation), (least, actions))
        actions = jnp.where(is_same, jnp.minimum(actions, permutation), actions)
    return least, actions
