"""The 15-puzzle. Try:

hopjax train --game examples/fifteen.py:Fifteen --run-dir logs/fifteen
hopjax solve examples/fifteen.py:Fifteen boards.txt --run logs/fifteen
"""

import re
from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np

from pgx_like.appearance import Appearance, Piece
from pgx_like.game import Game, Outcome

SIDE = 4
CELLS = np.arange(SIDE**2)
GOAL = np.int8(np.roll(CELLS, -1))  # 1 to 15, and then the blank
STEPS = np.int32([-SIDE, SIDE, -1, 1])


@dataclass(frozen=True)
class Fifteen(Game):
    """A position is int8[16], by rows, with 0 for the blank. An action moves the blank."""

    num_actions = 4
    action_names = ("up", "down", "left", "right")
    observation_shape = (SIDE, SIDE, SIDE**2)
    time_limit = 200
    is_reversible = True
    only_costs = True

    def goal(self):
        return GOAL

    def legal_action_mask(self, position):
        row, column = jnp.divmod(jnp.argmin(position), SIDE)
        return jnp.stack([row > 0, row < SIDE - 1, column > 0, column < SIDE - 1])

    def apply(self, position, action, key=None):
        is_slid = jnp.argmin(position) + jnp.asarray(STEPS)[action] == CELLS
        tile = jnp.where(is_slid, position, 0).max()
        return jnp.where(is_slid, 0, jnp.where(position == 0, tile, position))

    def observe(self, position):
        return position.reshape(SIDE, SIDE, 1) == CELLS

    def outcome(self, position):
        is_solved = (position == GOAL).all()
        return Outcome(jnp.float32([-1]), terminated=is_solved, won=is_solved)

    def appearance(self):
        tiles = [Piece(f"tile {n}", "#f3e9d2", str(n), "tile") for n in CELLS[1:]]
        rules = "Slide the tiles into the gap, until they run from 1 to 15 by rows."
        return Appearance("The 15-puzzle", rules, lambda x: x.reshape(SIDE, SIDE), tiles)

    def to_text(self, position):
        rows = position.reshape(SIDE, SIDE).tolist()
        return "\n".join(" ".join(f"{tile or '.':>2}" for tile in row) for row in rows)

    def from_text(self, text):
        """Sixteen numbers, on one line or several. The blank is 0, a dot or an underscore."""
        words = re.findall(r"[^\s,;|()\[\]]+", text)
        tiles = [int(word) if word.isdecimal() else 0 if word in "._" else -1 for word in words]
        if sorted(tiles) != CELLS.tolist():
            raise ValueError(f"a board has each number from 0 to {CELLS[-1]} once; 0 is the blank")
        return np.int8(tiles)
