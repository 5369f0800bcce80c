"""A puzzle. Try: hopjax train-qtable --game examples/lights_out.py:LightsOut

Pressing a light switches it and its neighbours, and the goal is to put them all out.
"""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np

from pgx_like.appearance import Appearance, Piece
from pgx_like.game import Game, Outcome


@dataclass(frozen=True)
class LightsOut(Game):
    """A position is one uint32, with a bit for each light."""

    side: int = 3
    time_limit = 12
    only_costs = True  # lets the Q-table prove that its play is optimal

    @property
    def num_actions(self):
        return self.side**2

    @property
    def observation_shape(self):
        return self.side, self.side

    def start(self, key=None):
        return np.uint32(2**self.num_actions - 1)

    def legal_action_mask(self, position):
        return jnp.ones(self.num_actions, bool)

    def apply(self, position, action, key=None):
        row, column = np.divmod(np.arange(self.num_actions), self.side)
        near = abs(row - row[:, None]) + abs(column - column[:, None]) <= 1
        switches = (near @ 2 ** np.arange(self.num_actions)).astype(np.uint32)
        return position ^ jnp.asarray(switches)[action]

    def observe(self, position):
        bits = position >> np.arange(self.num_actions, dtype=np.uint32) & 1
        return bits.reshape(self.side, self.side) == 1

    def appearance(self):
        rules = "Put all the lights out. Pressing one switches it and its neighbours."
        return Appearance("Lights Out", rules, self.observe, [Piece("light", "#ffd84a")])

    def outcome(self, position):
        return Outcome(jnp.float32([-1]), terminated=position == 0, won=position == 0)
