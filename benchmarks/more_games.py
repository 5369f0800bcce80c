"""Two games, written as a user would: rules only, with no symmetries declared."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like.game import Game, Outcome

SIDES = np.array(
    [
        [3 * row + column, 3 * row + column + 3, 12 + 4 * row + column, 13 + 4 * row + column]
        for row, column in np.ndindex(3, 3)
    ]
)
"""Each box's edges. The twelve that run across come first."""


class Paper(NamedTuple):
    edges: jax.Array  # bool[24]
    boxes: jax.Array  # int8[9]: 1 for player 0's, -1 for player 1's
    player: jax.Array


@dataclass(frozen=True)
class DotsAndBoxes(Game):
    """On 3×3 boxes. Whoever draws a box's fourth side takes it, and moves again."""

    num_players, num_actions, observation_shape, time_limit = 2, 24, (42,), 24

    def start(self, key=None):
        return Paper(jnp.zeros(24, bool), jnp.zeros(9, jnp.int8), jnp.int32(0))

    def current_player(self, paper):
        return paper.player

    def legal_action_mask(self, paper):
        return ~paper.edges

    def apply(self, paper, action, key=None):
        edges = paper.edges | (np.arange(24) == action)
        taken = edges[SIDES].all(axis=1) & (paper.boxes == 0)
        boxes = jnp.where(taken, (1 - 2 * paper.player).astype(jnp.int8), paper.boxes)
        return Paper(edges, boxes, jnp.where(taken.any(), paper.player, 1 - paper.player))

    def observe(self, paper):
        own = paper.boxes * (1 - 2 * paper.player)
        return jnp.concatenate([paper.edges, own > 0, own < 0])

    def outcome(self, paper):
        is_over = paper.edges.all()
        return Outcome(is_over * jnp.sign(paper.boxes.sum()) * np.float32([1, -1]), is_over)


ROWS, COLUMNS = 5, 4


class Board(NamedTuple):
    pawns: jax.Array  # int8[5, 4], as the mover sees it: 1 for its own, which go up; -1 the other's
    player: jax.Array


@dataclass(frozen=True)
class Breakthrough(Game):
    """A pawn steps forward, straight or aslant, and takes aslant. The first across wins."""

    num_players, alternates, time_limit = 2, True, 60
    num_actions, observation_shape = ROWS * COLUMNS * 3, (ROWS, COLUMNS, 2)

    def start(self, key=None):
        rows = np.int8([-1, -1, *[0] * (ROWS - 4), 1, 1])
        return Board(jnp.asarray(rows.repeat(COLUMNS).reshape(ROWS, COLUMNS)), jnp.int32(0))

    def current_player(self, board):
        return board.player

    def legal_action_mask(self, board):
        padded = jnp.pad(board.pawns, 1, constant_values=1)
        left, ahead, right = (padded[:ROWS, i : i + COLUMNS] for i in range(3))
        is_free = jnp.stack([left < 1, ahead == 0, right < 1], axis=-1)
        return (is_free & (board.pawns == 1)[..., None]).ravel()

    def apply(self, board, action, key=None):
        cells, start = np.arange(ROWS * COLUMNS).reshape(ROWS, COLUMNS), action // 3
        end = start - COLUMNS + action % 3 - 1
        pawns = jnp.where(cells == end, 1, jnp.where(cells == start, 0, board.pawns))
        return Board(-pawns[::-1, ::-1], 1 - board.player)

    def observe(self, board):
        return jnp.stack([board.pawns > 0, board.pawns < 0], axis=-1)

    def outcome(self, board):
        is_lost = (board.pawns[-1] < 0).any() | ~(board.pawns > 0).any()
        return Outcome(is_lost * jnp.where(np.arange(2) == board.player, -1.0, 1.0), is_lost)


@dataclass(frozen=True)
class Pig(Game):
    """A position is int32[4]: the mover's score, the other's, the turn's total, and the mover."""

    goal_score: int = 100
    num_players, deterministic, time_limit = 2, False, 1000
    num_actions, action_names, observation_shape = 2, ("roll", "hold"), (3,)

    def start(self, key=None):
        return np.zeros(4, np.int32)

    def current_player(self, position):
        return position[3]

    def legal_action_mask(self, position):
        return jnp.ones(2, bool)

    def apply(self, position, action, key=None):
        own, other, turn, mover = position
        die = jax.random.randint(key, (), 1, 7, jnp.int32)
        passed = jnp.stack([other, own + turn * (action == 1), 0, 1 - mover])
        goes_on = (action == 0) & (die > 1)
        return jnp.where(goes_on, jnp.stack([own, other, turn + die, mover]), passed)

    def observe(self, position):
        return jnp.minimum(position[:3].astype(np.float32) / self.goal_score, 1)

    def outcome(self, position):
        has_won = position[0] + position[2] >= self.goal_score
        return Outcome(jnp.float32([1, -1]) * (1 - 2 * position[3]) * has_won, has_won)

    def to_text(self, position):
        own, other, turn, mover = position.tolist()
        return f"X {(own, other)[mover]:3}   O {(other, own)[mover]:3}   this turn {turn:3}"
