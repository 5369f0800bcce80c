"""Pgx's games (Koyamada and others, 2023), as `Game`s. A position is Pgx's own `State`."""

from dataclasses import dataclass, fields
from functools import cache, cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like.appearance import NO_CELL, Appearance, Piece
from pgx_like.errors import InputError
from pgx_like.extras import need
from pgx_like.game import Array, Game, Outcome, Position, pack_words
from pgx_like.geometry.grids import SYMMETRIES

MINATAR = "asterix", "breakout", "freeway", "seaquest", "space_invaders"
WITH_CHANCE = {"2048": 5000, "backgammon": 5000} | {
    f"minatar-{name}": 2501 if name == "freeway" else 1000 for name in MINATAR
}
"""The time limit of each. Freeway ends by itself then; in the others, a player might never stop."""
WITHOUT_CHANCE = {
    "tic_tac_toe": 9,
    "connect_four": 42,
    "othello": 128,
    "hex": 122,
    "go_9x9": 162,
    "go_19x19": 722,
    "animal_shogi": 256,
    "gardner_chess": 256,
    "chess": 512,
    "shogi": 512,
}
"""The most moves that each can last. Their two players take turns."""
GRID_SYMMETRIES = {"hex": ("half-turn",), "connect_four": ("left-right",)} | dict.fromkeys(
    ("tic_tac_toe", "othello", "2048"), SYMMETRIES
)
RULES = {
    "hex": "Join your two sides with a chain: black the top and bottom, white the left and right.",
    "othello": "Trap a line of the other's discs between yours, and they turn. Most discs wins.",
    "2048": "Slide the tiles. Two of n merge into n + 1, which scores 2 to that power.",
    "backgammon": "Bear off all your checkers. Black goes from the top right round to the bottom "
    "right, and white the other way. A move is a point, counted to your own end, and a die.",
}
MOVES = {
    "hex": [*map(str, range(121)), "swap"],
    "othello": [*map(str, range(64)), "pass"],
    "2048": ["left", "up", "right", "down"],
    "backgammon": ["pass"] * 6
    + [f"{point} by {die}" for point in ("bar", *range(24, 0, -1)) for die in range(1, 7)],
}
"""For a page."""
HIDDEN_CARDS = "its cards are hidden, and hopjax's opponents and searches see the whole position"
REFUSED = {
    "kuhn_poker": HIDDEN_CARDS,
    "leduc_holdem": HIDDEN_CARDS,
    "sparrow_mahjong": "it has three players, and hopjax plays games of one or two",
    "bridge_bidding": "it has four players, and hopjax plays games of one or two",
}


@cache
def make(name: str) -> "PgxGame":
    if name in REFUSED:
        raise InputError(f"pgx:{name} cannot be played here: {REFUSED[name]}")
    if name not in (served := WITHOUT_CHANCE | WITH_CHANCE):
        raise InputError(f"there is no game {f'pgx:{name}'[:60]!r}; Pgx's are {', '.join(served)}")
    return PgxGame(name)


@dataclass(frozen=True)
class PgxGame(Game):
    name: str

    def __post_init__(self) -> None:
        is_board_game = self.name in WITHOUT_CHANCE
        vars(self).update(
            num_players=self._env.num_players,
            has_goal=self._env.num_players == 2,
            deterministic=is_board_game,
            alternates=is_board_game,
            # MinAtar's observations leave out its timers, and the last action, which may stick.
            has_perfect_information=not self.name.startswith("minatar"),
            grid_symmetries=GRID_SYMMETRIES.get(self.name, ()),
            is_hexagonal=self.name == "hex",
            time_limit=(WITHOUT_CHANCE | WITH_CHANCE)[self.name],
        )
        _ = self._opening  # now, and not in the middle of a trace

    @property
    def env_id(self) -> str:
        return f"pgx:{self.name}"

    @property
    def num_actions(self) -> int:
        return len(self._opening.legal_action_mask)

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return self._opening.observation.shape

    def start(self, key: Array = None) -> Position:
        return self._opening if key is None or self.deterministic else self._init(key)

    def legal_action_mask(self, position: Position) -> Array:
        return position.legal_action_mask

    def apply(self, position: Position, action: Array, key: Array = None) -> Position:
        return self._env.step(position, action, key)

    def observe(self, position: Position) -> Array:
        return position.observation

    def outcome(self, position: Position) -> Outcome:
        return Outcome(position.rewards, position.terminated)

    def current_player(self, position: Position) -> Array:
        return position.current_player

    def key(self, position: Position) -> Array:
        """Positions that look alike to the player to move count as one."""
        return pack_words((position.observation, position.terminated))

    def appearance(self) -> Appearance:
        passes = [*map(str, range(self.num_actions - 1)), "pass"] * self.name.startswith("go_")
        look = Appearance(rules=RULES.get(self.name, ""), moves=MOVES.get(self.name, passes))
        if self.name != "backgammon":
            return look
        sides = ("black", "#33302b"), ("white", "#fdfbf5")
        stacks = [Piece(f"{x} {n}", colour, str(n)) for x, colour in sides for n in range(1, 16)]
        dice = [Piece(f"die {n}", "#a8281b", str(n), "tile") for n in range(1, 7)]
        return look._replace(cells=_backgammon_cells, pieces=stacks + dice)

    def for_replay(self, position: Position) -> Position:
        """Go's private fields hold the whole game's history."""
        return position.replace(**{f.name: None for f in fields(position) if f.name[0] == "_"})

    def _init(self, key: Array) -> Position:
        """Pgx picks the first player at random, and here it is always player 0."""
        if self.num_players > 1:
            keys = jax.random.split(key, 32)
            key = keys[jax.vmap(self._env.init)(keys).current_player.argmin()]
        return self._env.init(key)

    @cached_property
    def _env(self) -> Any:
        return need("pgx").make(self.name)

    @cached_property
    def _opening(self) -> Position:
        return jax.device_get(jax.jit(lambda: self._init(jax.random.key(0)))())


def _backgammon_cells(position: Position) -> Array:
    """Two rows of points; and between them the bar on the left, and the dice."""
    board, dice = position._board, position._playable_dice
    board = jnp.where(position.current_player, -board[np.r_[23:-1:-1, 25, 24, 27, 26]], board)
    stacks = jnp.where(board < 0, 15 - board, board)
    gap = np.full(3, NO_CELL, np.int32)
    middle = jnp.concat([stacks[24:26], gap, jnp.where(dice < 0, 0, 31 + dice), gap])
    return jnp.stack([stacks[11::-1], middle, stacks[12:24]])
