"""2048. Try:

hopjax train --game examples/twenty48.py:Twenty48 --run-dir logs/2048
hopjax play examples/twenty48.py:Twenty48 --run logs/2048
"""

import re
from dataclasses import dataclass
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like.appearance import Appearance, Piece
from pgx_like.game import Game, Outcome
from pgx_like.geometry.grids import SYMMETRIES

HIGHEST = 15  # two tiles of 2 ** 15 do not merge
SHIFTS = np.int32([0, 4, 8, 12])


def unpacked(lines):
    return lines[..., None] >> SHIFTS & 15


def packed(tiles):
    return sum(tiles[..., i] << SHIFTS[i] for i in range(4))


def turned(lines, action):
    """Up and down work on the columns."""
    return jnp.where(action % 2, packed(unpacked(lines).T), lines)


def slide(tiles):
    """What lines of four become, as they slide toward their first cell, and what that scores."""

    def closed_up(tiles):
        return np.take_along_axis(tiles, np.argsort(tiles == 0, stable=True), axis=1)

    tiles, scores = closed_up(tiles), np.zeros(len(tiles), np.float32)
    for first, second in pairwise(tiles.T):
        merges = (first == second) & (first > 0) & (first < HIGHEST)
        first += merges
        second *= ~merges
        scores += merges * 2**first
    return closed_up(tiles), scores


EVERY_LINE = unpacked(np.arange(16**4, dtype=np.int32))
FORTH, SCORES = slide(EVERY_LINE)
SLID = np.stack([packed(FORTH), packed(slide(EVERY_LINE[:, ::-1])[0][:, ::-1])])


@dataclass(frozen=True)
class Twenty48(Game):
    """A position is int32[4], a row each, with four bits for a cell: n for a tile of 2 ** n."""

    num_actions = 4
    action_names = ("left", "up", "right", "down")
    observation_shape = (4, 4)
    time_limit = 50_000
    has_goal = False
    grid_symmetries = SYMMETRIES

    def start(self, key=None):
        first, second = jax.random.split(key)
        return self.chance(self.chance(jnp.zeros(4, jnp.int32), first), second)

    def legal_action_mask(self, position):
        lines = jnp.stack([position, turned(position, 1)])
        return (jnp.asarray(SLID)[:, lines] != lines).any(axis=2).ravel()

    def afterstate(self, position, action):
        return turned(jnp.asarray(SLID)[action // 2, turned(position, action)], action)

    def chance(self, afterstate, key):
        """A 2 in any empty cell; or one time in ten, a 4."""
        where, which = jax.random.uniform(key, (2,), jnp.float32)
        is_empty = unpacked(afterstate).ravel() == 0
        ranks = jnp.cumsum(is_empty, dtype=jnp.int32)
        is_new = is_empty & (ranks == jnp.int32(where * ranks[-1]) + 1)
        return afterstate + packed(is_new.reshape(4, 4) * jnp.int32(1 + (which < 0.1)))

    def rewards(self, position, action, after):
        return jnp.asarray(SCORES)[turned(position, action)].sum(keepdims=True)

    def observe(self, position):
        return unpacked(position).astype(np.float32) / HIGHEST

    def outcome(self, position):
        return Outcome(jnp.zeros(1, jnp.float32), ~self.legal_action_mask(position).any())

    def appearance(self):
        colours = "eee4da ede0c8 f2b179 f59563 f67c5f e84e2b edcf72 edcc61 edc850 edc53f edc22e"
        colours = colours.split() + ["3c3a32"] * 4
        tiles = [Piece(str(2**n), f"#{x}", str(2**n), "tile") for n, x in enumerate(colours, 1)]
        rules = "Slide all the tiles one way. Two that are equal merge, and score their sum."
        return Appearance("2048", rules, unpacked, tiles)

    def to_text(self, position):
        rows = unpacked(position).tolist()
        return "\n".join("".join(f"{2**n if n else '.':>6}" for n in row) for row in rows)

    def from_text(self, text):
        """Sixteen tiles, on one line or several. An empty cell is 0, a dot or an underscore."""
        known = {str(2**n): n for n in range(1, HIGHEST + 1)} | dict.fromkeys("0._", 0)
        words = re.findall(r"[^\s,;|()\[\]]+", text)
        if len(words) != 16 or not known.keys() >= set(words):
            raise ValueError("a board has 16 cells, each 2, 4, 8 and so on, or 0 if it is empty")
        return packed(np.int32([known[word] for word in words]).reshape(4, 4))
