"""How a game looks on its web page, where it says so."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

NO_CELL = -128


class Piece(NamedTuple):
    name: str
    colour: str = "#e8dcc3"
    """As in CSS, in six hexadecimal digits."""
    text: str = ""
    shape: Literal["disc", "tile", "text"] = "disc"
    is_ground: bool = False
    """Whether it is a part of the board, such as a goal, which a piece may cover."""


class Appearance(NamedTuple):
    """What is left out is worked out from the game."""

    title: str = ""
    rules: str = ""
    """A sentence or two."""
    cells: Callable[[Any], Any] | None = None
    """From a position to int[rows, columns], the same whoever is to move: 0 for an empty cell, n
    for `pieces[n - 1]`, and `NO_CELL` for a gap in the board. It is traced, as the rules are."""
    pieces: Sequence[Piece] = ()
    """With none, a cell shows its number."""
    numbers: Callable[[Any], dict[str, Any]] | None = None
    """From a position to whole numbers by name, such as scores or dice. Any but 0 is shown."""
    moves: Sequence[str] = ()
    """In place of `action_names`. With these, moves are buttons, but for those that are cells."""
