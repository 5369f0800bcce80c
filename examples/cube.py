"""Rubik's cube, in quarter turns. Try:

hopjax train --game examples/cube.py:Cube --run-dir logs/cube
echo "R U2 F' L D B2" | hopjax solve examples/cube.py:Cube - --run logs/cube
"""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import jax.numpy as jnp
import numpy as np

from pgx_like.appearance import NO_CELL, Appearance, Piece
from pgx_like.game import Game, Outcome

FACES = "URFDLB"
COLOURS = {"white": "#fdfbf5", "red": "#c8322b", "green": "#2f9e4f", "yellow": "#f5d52e"}
COLOURS |= {"orange": "#f28a1e", "blue": "#2661c4"}
OUTWARD = np.array([(0, 1, 0), (1, 0, 0), (0, 0, 1), (0, -1, 0), (-1, 0, 0), (0, 0, -1)])
DOWNWARD = np.array([(0, 0, 1), *[(0, -1, 0)] * 2, (0, 0, -1), *[(0, -1, 0)] * 2])
"""Each face's directions in space, as it lies in the cube's net."""


@dataclass(frozen=True)
class Cube(Game):
    """A position is int8[54]: each sticker's colour, face by face, and on a face by rows."""

    side: int = 3
    action_names = tuple(face + way for face in FACES for way in ("", "'"))
    time_limit = 60
    is_reversible = True
    only_costs = True

    @property
    def num_actions(self):
        return len(self.action_names)

    @property
    def observation_shape(self):
        return 6 * self.side**2, 6

    @cached_property
    def turns(self):
        """int32[actions, stickers]: where each sticker comes from."""
        offsets = range(1 - self.side, self.side, 2)
        places = np.array(
            [
                self.side * out + row * down + column * np.cross(out, down)
                for out, down in zip(OUTWARD, DOWNWARD, strict=True)
                for row, column in product(offsets, offsets)
            ]
        )
        turns = []
        for name in self.action_names:
            axis, way = OUTWARD[FACES.index(name[0])], -1 if "'" in name else 1
            height = (places @ axis)[:, None]
            turned = height * axis + way * np.cross(axis, places)
            sources = np.where(height >= self.side - 1, turned, places)
            turns.append((sources[:, None] == places).all(axis=2).argmax(axis=1))
        return np.int32(turns)

    def goal(self):
        return np.repeat(np.arange(6, dtype=np.int8), self.side**2)

    def legal_action_mask(self, position):
        return jnp.ones(self.num_actions, bool)

    def apply(self, position, action, key=None):
        return jnp.asarray(position)[jnp.asarray(self.turns)[action]]

    def observe(self, position):
        return position[:, None] == np.arange(6)

    def outcome(self, position):
        is_solved = (position == self.goal()).all()
        return Outcome(jnp.float32([-1]), terminated=is_solved, won=is_solved)

    def appearance(self):
        def net(position):
            face = dict(zip(FACES, position.reshape(6, self.side, self.side) + 1, strict=True))
            face["."] = np.full((self.side, self.side), NO_CELL, np.int8)
            return jnp.block([[face[x] for x in band] for band in (".U..", "LFRB", ".D..")])

        stickers = [Piece(name, colour, shape="tile") for name, colour in COLOURS.items()]
        rules = "Make each face one colour. A letter turns that face clockwise, and with ', back."
        rules += " U is at the top and D at the bottom; between them are L, F, R and B."
        return Appearance("Rubik's cube", rules, net, stickers)

    def to_text(self, position):
        """The net: U, then L F R B, then D."""
        rows = np.array(list(FACES))[position].reshape(6, self.side, self.side)
        face = dict(zip(FACES, ([" ".join(row) for row in one] for one in rows), strict=True))
        face["."] = [" " * (2 * self.side - 1)] * self.side
        bands = (zip(*map(face.get, band), strict=True) for band in (".U", "LFRB", ".D"))
        return "\n".join("  ".join(row) for band in bands for row in band)

    def from_text(self, text):
        """A scramble of the solved cube, such as R U2 F'. Among capitals, r is a wide turn."""
        position, text = self.goal(), re.sub("[\u2019\u2032`]", "'", text)
        for move in re.findall(r"\w\d*'?|[^\s,;()]", text.upper() if text.islower() else text):
            if (name := move.replace("2", "", 1)) not in self.action_names:
                raise ValueError(f"{move} is no turn; a scramble is written as R U2 F'")
            for _ in range(1 + ("2" in move)):
                position = position[self.turns[self.action_names.index(name)]]
        return position


@dataclass(frozen=True)
class Pocket(Cube):
    """The 2×2×2 cube. Three faces are enough, as they leave one corner in its place."""

    side: int = 2
    action_names = Cube.action_names[:6]
