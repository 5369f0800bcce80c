"""Games in the language of Ludax (Todd and others, 2025), which compiles a text to JAX.

Ludax gives the rules alone. Here a game also gets an observation, names for its moves, a drawing,
a time limit, and whatever symmetries its text leaves no doubt of.
"""

import math
import re
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from string import ascii_lowercase
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like.appearance import Appearance
from pgx_like.errors import InputError
from pgx_like.extras import need
from pgx_like.files import read_text
from pgx_like.game import Array, Game, Outcome, pack_words
from pgx_like.geometry.grids import SYMMETRIES

MAX_LETTERS, MAX_SIDE = 20_000, 19
DIRECTIONS = {
    8: ("nw", "n", "ne", "w", "e", "sw", "s", "se"),
    6: ("nw", "ne", "w", "e", "sw", "se"),
}
"""In Ludax's order, by how many neighbours a cell has."""
READ_LATER = {
    "previous_actions": "prev_move|last_move_in",
    "scores": r"\w*score",
    **{name: name for name in ("passed", "captured", "hopped", "promoted", "action_was")},
}
"""Parts of Ludax's state, and the words by which a later move may depend on them."""
DIRECTED = r"edge|row|column|region|pattern|center|set_forward|direction|orientation|move"
"""Rules with none of these words are the same in every mirror."""


class Play(NamedTuple):
    state: Any  # Ludax's
    rewards: Array  # float32[2]
    is_over: Array


@cache
def make(name: str) -> "LudaxGame":
    """One of those that come with Ludax."""
    games = need("ludax.games")
    if name not in games.__all__:
        known = ", ".join(games.__all__)
        raise InputError(f"there is no game {f'ludax:{name}'[:60]!r}; Ludax's are {known}")
    return LudaxGame(getattr(games, name), f"ludax:{name}")


def read(path: str | Path) -> "LudaxGame":
    """The game in an .ldx file."""
    if not Path(path).is_file():
        raise InputError(f"there is no file {path}")
    return LudaxGame("\n".join(read_text(str(path)).splitlines()), Path(path).name)


@dataclass(frozen=True)
class LudaxGame(Game):
    """Where pieces are placed, an action is a cell of the grid. Else it is Ludax's own."""

    text: str = field(repr=False)
    name: str

    num_players = 2

    def __post_init__(self) -> None:
        info, orders = self._env.game_info, self._orders
        if self._says("connected") and info.board_size > 127:  # it numbers groups in an int8
            raise InputError(f"{self.name}: Ludax gets `connected` wrong on over 127 cells")
        is_filled = info.move_type == "place" and not self._says("capture|force_pass|occupied")
        vars(self).update(
            alternates=set(orders) == {("P1", "P2")} and not self._says("extra_turn"),
            is_hexagonal=info.num_directions == 6,
            time_limit=info.board_size if is_filled else max(2 * info.board_size, 200),
        )
        vars(self).update(grid_symmetries=self._symmetries())
        try:
            jax.eval_shape(self.apply, self._opening, np.int32(0))
        except Exception as error:  # its rules are first run here
            raise self._refusal(error) from None
        if self._opening.is_over:
            raise InputError(f"{self.name}: the first player has no legal move")

    @property
    def env_id(self) -> str:
        return self.name

    @cached_property
    def num_actions(self) -> int:
        return len(self._their_actions)

    @cached_property
    def observation_shape(self) -> tuple[int, ...]:
        return jax.eval_shape(self.observe, self._opening).shape

    def start(self, key: Array = None) -> Play:
        return self._opening

    def current_player(self, position: Play) -> Array:
        return position.state.current_player.astype(np.int32)

    def legal_action_mask(self, position: Play) -> Array:
        legal, theirs = position.state.legal_action_mask, self._their_actions
        return legal if len(theirs) == len(legal) else legal[theirs] & (theirs >= 0)

    def apply(self, position: Play, action: Array, key: Array = None) -> Play:
        return self._step(position, action)

    def outcome(self, position: Play) -> Outcome:
        return Outcome(position.rewards, position.is_over)

    def observe(self, position: Play) -> Array:
        """The mover's pieces and the other's; the same for each further kind that one player may
        have; then any scores, and how far a turn of several moves has gone.

        Where the two face each other, the second sees the board turned round."""
        state, info = position.state, self._env.game_info
        mover, board = state.current_player, jnp.asarray(state.board)
        sides = [board == mover, board == 1 - mover]
        kinds = range(1, 1 if info.disjoint_asymmetric else len(board))
        planes = [x.any(axis=0) for x in sides] + [x[kind] for kind in kinds for x in sides]
        grid = jnp.stack(planes, axis=-1)[self._cells] & (self._cells >= 0)[..., None]
        if info.move_type == "move" and set(info.forward_directions) == {"up", "down"}:
            grid = jnp.where(mover == 1, grid[::-1, ::-1], grid)
        more = []
        if self._says(READ_LATER["scores"]):
            scores = jnp.roll(state.scores, mover)
            more += [*(scores / (abs(scores) + 8))]
        if self._period > 2:
            more.append(state.phase_step_count / self._period)
        if not more:
            return grid
        everywhere = jnp.broadcast_to(jnp.stack(more), (*self._cells.shape, len(more)))
        return jnp.concatenate([grid, everywhere], axis=-1, dtype=np.float32)

    def key(self, position: Play) -> Array:
        """Ludax keeps the last moves and more, whether or not the rules read them."""
        names = ["board", "legal_action_mask", "current_player", "phase_idx", "phase_step_count"]
        names += [name for name, words in READ_LATER.items() if self._says(words)]
        if self._says(r"\w*custodial|connected") and self._says(r"force_pass|mover:\s*\w+"):
            names.append("previous_actions")  # these start from a player's last move
        return pack_words(([getattr(position.state, name, ()) for name in names], position[1:]))

    # Text

    @cached_property
    def action_names(self) -> list[str]:
        """A cell, such as c3; a cell and a direction, c3-ne; or two cells, c3-c6."""
        info = self._env.game_info
        cells = [self._cell_name(*place) for place in np.argwhere(self._cells >= 0)]
        if info.action_type == "action_to":
            names = [self._cell_name(*place) for place in np.ndindex(self._cells.shape)]
        else:
            ends = (
                cells if info.action_type == "action_from_to" else DIRECTIONS[info.num_directions]
            )
            names = [f"{cell}-{end}" for cell in cells for end in ends]
        kinds, passes = divmod(self.num_actions, len(names))
        return [x + "'" * kind for kind in range(kinds) for x in names] + ["pass"] * passes

    def appearance(self) -> Appearance:
        return Appearance(title=next(iter(re.findall(r'game\s+"(.*?)"', self.text)), ""))

    def to_text(self, position: Play) -> str:
        """x and o; in capitals, and then by other letters, for further kinds of piece."""
        board, info = np.asarray(position.state.board), self._env.game_info
        kinds = (board >= 0).argmax(axis=0) * (not info.disjoint_asymmetric)
        letters = np.array([*"xoXOyqYQzp."])[
            np.where(board.max(axis=0) < 0, -1, 2 * kinds + board.max(axis=0))
        ]
        rows = np.where(self._cells >= 0, letters[self._cells], " ")
        lines = [
            f"{' ' * i * self.is_hexagonal}{i + 1:2} {' '.join(row)}" for i, row in enumerate(rows)
        ]
        top = " " * (3 - self.is_hexagonal) + " ".join(ascii_lowercase[: rows.shape[1]])
        return "\n".join(line.rstrip() for line in (top, *lines))

    def from_text(self, text: str) -> Play:
        """The moves that lead to it."""
        position = self._opening
        for name in text.lower().replace(",", " ").split():
            if name not in self.action_names:
                raise ValueError(f"{name[:20]!r} is no move; give the moves so far, as `play` does")
            action = np.int32(self.action_names.index(name))
            if position.is_over or not self.legal_action_mask(position)[action]:
                raise ValueError(f"{name} is not legal there")
            position = jax.device_get(self.apply(position, action))
        return position

    # Ludax

    @cached_property
    def _env(self) -> Any:
        ludax = need("ludax")
        sides = re.findall(r"\d+", "".join(re.findall(r"\(\s*board\b[^)]*", self.text)))
        if len(self.text) > MAX_LETTERS or any(int(side) > MAX_SIDE for side in sides):
            raise InputError(
                f"{self.name} is too large: a game has up to {MAX_LETTERS:,} characters, and its "
                f"board up to {MAX_SIDE} cells a side"
            )
        # All its games share this dict, and one whose pieces find no shape left in it fails.
        need("ludax.game_info").RenderingInfo.piece_shape_mapping.clear()
        try:
            return ludax.LudaxEnvironment(game_str=self.text)
        except Exception as error:  # Ludax raises many kinds
            raise self._refusal(error) from None

    def _refusal(self, error: Exception) -> InputError:
        """With the line where the parser stopped, or else the one that holds what is named."""
        error, lines = getattr(error, "orig_exc", error), self.text.rstrip().splitlines() or [""]
        said = next(iter(str(error).splitlines()), "")[:200]
        number, problem = None, f"Ludax cannot play it: {said}"
        if isinstance(error, import_module("lark").UnexpectedInput):
            number, problem = len(lines), "it ends too soon; close each bracket"
            if error.line > 0:
                word = re.match(r"\(?\s*[^\s()]*", self.text[error.pos_in_stream :]).group()  # type: ignore[union-attr]
                number, problem = error.line, f"Ludax did not expect {word[:30] or ')'!r} here"
        elif named := re.search(r"'(\".*?\")'", said):
            number = next((i for i, x in enumerate(lines, start=1) if named[1] in x), None)
        if number is None:
            return InputError(f"{self.name}: {problem}")
        shown = "".join(filter(str.isprintable, lines[number - 1].strip()[:120]))
        return InputError(f"{self.name}, line {number}: {problem}\n    {shown}")

    @cached_property
    def _opening(self) -> Play:
        return jax.device_get(jax.jit(lambda: self._of(self._env.init(None)))())

    @cached_property
    def _step(self) -> Any:
        def step(position: Play, action: Array) -> Play:
            state = jax.tree.map(jnp.asarray, position.state)
            whole = need("ludax.config").State(state, state.current_player, state.legal_action_mask)
            # Its public `step` adds only what an illegal move costs, in three `cond`s.
            after = self._env._step(whole, jnp.asarray(self._their_actions)[action], None)
            return jax.tree.map(
                lambda x, like: x.astype(like.dtype), self._of(after), self._opening
            )

        return jax.jit(step)

    def _of(self, whole: Any) -> Play:
        """Where the rules leave a player with no move and no result, the game is drawn."""
        state = jax.tree.map(jnp.asarray, whole.game_state)
        state = state._replace(phase_step_count=state.phase_step_count % self._period)
        is_stuck = ~state.legal_action_mask.any()
        return Play(state, jnp.asarray(whole.rewards), whole.terminated | is_stuck)

    @cached_property
    def _cells(self) -> np.ndarray:
        """int[rows, columns]: Ludax's number of each, or -1 in the corners that a hexagon lacks."""
        info = self._env.game_info
        if info.hex_diameter is None:
            return np.arange(info.board_size).reshape(info.board_dims)
        side = info.hex_diameter
        is_cell = abs(np.indices((side, side)).sum(axis=0) - side + 1) <= side // 2
        return np.where(is_cell, is_cell.cumsum().reshape(side, side) - 1, -1)

    @cached_property
    def _their_actions(self) -> np.ndarray:
        actions, info = np.arange(int(self._env.num_actions), dtype=np.int32), self._env.game_info
        if info.action_type != "action_to":
            return actions
        return np.append(self._cells, actions[info.board_size :]).astype(np.int32)

    @cached_property
    def _orders(self) -> list[tuple[str, ...]]:
        """For each phase, who moves in turn."""
        found = re.findall(r"(?:repeat|once_through)\s*\(([^)]*)\)", self.text)
        return [tuple(re.findall("P[12]", order)) for order in found]

    @cached_property
    def _period(self) -> int:
        return math.lcm(*map(len, self._orders))

    def _symmetries(self) -> tuple[str, ...]:
        if self._says(DIRECTED):
            return ()
        is_square = len(set(self._cells.shape)) == 1
        if self.is_hexagonal:
            return ("half-turn", "diagonal", "antidiagonal")[: 3 if is_square else 1]
        return SYMMETRIES[: None if is_square else 3]

    def _says(self, words: str) -> bool:
        return bool(re.search(rf"\b(?:{words})\b", re.sub('".*?"', "", self.text)))

    @staticmethod
    def _cell_name(row: int, column: int) -> str:
        return f"{ascii_lowercase[column]}{row + 1}"
