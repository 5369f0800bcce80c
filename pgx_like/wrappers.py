"""Games that are made of other games."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like.core import select
from pgx_like.game import Array, Game, Outcome, Position


@dataclass(frozen=True)
class Wrapper(Game):
    """Does all that `inner` does. A subclass changes a part."""

    inner: Game

    def __post_init__(self) -> None:
        for name in ("num_players", "deterministic", "only_costs", "time_limit"):
            object.__setattr__(self, name, getattr(self.inner, name))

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

    def legal_action_mask(self, position: Position) -> Array:
        return self.inner.legal_action_mask(position)

    def apply(self, position: Position, action: Array, key: Array = None) -> Position:
        return self.inner.apply(position, action, key)

    def forfeit(self, position: Position) -> Outcome:
        return self.inner.forfeit(position)

    def observe(self, position: Position) -> Array:
        return self.inner.observe(position)

    def outcome(self, position: Position) -> Outcome:
        return self.inner.outcome(position)

    def key(self, position: Position) -> Array:
        return self.inner.key(position)

    def figures(self, position: Position) -> dict[str, Array]:
        return self.inner.figures(position)


@dataclass(frozen=True)
class Folded(Wrapper):
    """One position stands for all its images, and one move for all that are alike there."""

    @property
    def starts(self) -> Position:
        return jax.vmap(lambda start: least_image(self.inner, start)[0])(self.inner.starts)

    def start(self, key: Array = None) -> Position:
        return least_image(self.inner, self.inner.start(key))[0]

    def legal_action_mask(self, position: Position) -> Array:
        is_least = least_image(self.inner, position)[1] == np.arange(self.num_actions)
        return self.inner.legal_action_mask(position) & is_least

    def apply(self, position: Position, action: Array, key: Array = None) -> Position:
        return least_image(self.inner, self.inner.apply(position, action, key))[0]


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
