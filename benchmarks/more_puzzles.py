"""Three puzzles that no setting was tuned on. In each, numbered pieces are to be put in order."""

from dataclasses import dataclass
from functools import cached_property

import jax.numpy as jnp
import numpy as np

from pgx_like.game import Game, Outcome


@dataclass(frozen=True)
class Sorting(Game):
    """A subclass has `moves`: int[actions, pieces], where each piece comes from."""

    is_reversible = only_costs = True
    num_actions = property(lambda self: len(self.moves))
    observation_shape = property(lambda self: 2 * self.moves.shape[1:])

    def goal(self):
        return np.arange(self.moves.shape[1], dtype=np.int8)

    def legal_action_mask(self, position):
        return jnp.ones(self.num_actions, bool)

    def apply(self, position, action, key=None):
        return position[jnp.asarray(self.moves)[action]]

    def observe(self, position):
        return position[:, None] == self.goal()

    def outcome(self, position):
        is_solved = (position == self.goal()).all()
        return Outcome(jnp.float32([-1]), is_solved, is_solved)

    def from_text(self, text):
        return np.int8(text.split())


class TopSpin(Sorting):
    """A ring of 20 slides either way, and a turntable reverses its first four."""

    time_limit = 300

    @cached_property
    def moves(self):
        ring = np.arange(20)
        return np.array([np.roll(ring, 1), np.roll(ring, -1), np.r_[3, 2, 1, 0, 4:20]])


class Loopover(Sorting):
    """Any row or column of a 4×4 grid goes round by one cell."""

    time_limit = 60

    @cached_property
    def moves(self):
        grid = np.arange(16).reshape(4, 4)
        return np.array(
            [
                np.where(
                    np.indices((4, 4))[1 - axis] == line, np.roll(grid, way, axis), grid
                ).ravel()
                for axis in (0, 1)
                for line in range(4)
                for way in (1, -1)
            ]
        )


class Pancakes(Sorting):
    """The top of a stack of 20 is turned over, down to any depth."""

    time_limit = 60

    @cached_property
    def moves(self):
        return np.array([np.r_[np.arange(n)[::-1], n:20] for n in range(2, 21)])
