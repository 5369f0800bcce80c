"""A game of two players. Try: hopjax train-dqn --game examples/tic_tac_toe.py:TicTacToe"""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np

from pgx_like.appearance import Appearance, Piece
from pgx_like.game import Game, Outcome

CELLS = np.arange(9, dtype=np.int32).reshape(3, 3)
LINES = np.vstack([CELLS, CELLS.T, CELLS.diagonal(), np.fliplr(CELLS).diagonal()])


@dataclass(frozen=True)
class TicTacToe(Game):
    """A position is int8[9]: 1 for X, who is player 0, -1 for O, and 0 for an empty cell."""

    num_players = 2
    num_actions = 9
    observation_shape = (3, 3, 2)
    time_limit = 9

    def start(self, key=None):
        return jnp.zeros(9, jnp.int8)

    def current_player(self, position):
        return position.sum(dtype=jnp.int32)

    def legal_action_mask(self, position):
        return position == 0

    def apply(self, position, action, key=None):
        return position.at[action].set(self.mark(position))

    def observe(self, position):
        """The marks of the player to move, and then the other's."""
        own = position.reshape(3, 3) * self.mark(position)
        return jnp.stack([own == 1, own == -1], axis=-1)

    def outcome(self, position):
        sums = position[LINES].sum(axis=1)
        result = (sums == 3).any().astype(jnp.float32) - (sums == -3).any()
        return Outcome(jnp.stack([result, -result]), (result != 0) | position.all())

    def mark(self, position):
        return 1 - 2 * position.sum(dtype=jnp.int8)

    def to_text(self, position):  # optional; an empty cell shows the action that takes it
        marks = [{1: "X", -1: "O"}.get(mark, str(i)) for i, mark in enumerate(position.tolist())]
        return "\n".join(" ".join(marks[i : i + 3]) for i in (0, 3, 6))

    def appearance(self):  # optional too, for its web page
        marks = [Piece("X", "#8f1d14", "X", "text"), Piece("O", "#173f73", "O", "text")]
        rules = "Get three in a row, a column or a diagonal."
        return Appearance("Tic-tac-toe", rules, lambda x: x.reshape(3, 3) % 3, marks)
