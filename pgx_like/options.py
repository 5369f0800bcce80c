"""Games by name, and their options, spelled alike in Python and in every command."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from pgx_like import registry
from pgx_like.errors import InputError
from pgx_like.game import Game
from pgx_like.problems import Problem, starting_problems
from pgx_like.settings import setting

GAME_HELP = (
    "solitaire, jumpin, connect-four, pgx:NAME, ludax:NAME, or your own as FILE.py:Class, "
    "module:Class or FILE.ldx."
)
_option = partial(setting, "Boards and puzzles")


@dataclass(frozen=True, kw_only=True)
class GameOptions:
    """Building a game from these never imports a user's code, as they may come from a file."""

    game: str = _option("solitaire", GAME_HELP)
    board: str | None = _option(
        None,
        "solitaire: english, french, wiegleb, diamond, triangle, or a file with a drawn shape. "
        "None: english, or the board whose outline a position shows.",
    )
    diagonal: bool = _option(False, "solitaire: on a square grid, pegs may also jump diagonally.")
    start: str | None = _option(
        None, "solitaire: the hole that starts empty, such as d4. None: the board's own."
    )
    finish: str | None = _option(
        None,
        "solitaire: the hole for the last peg, or any; or for several pegs, holes such as a4,g4 or "
        "a file that draws them. None: the centre on english and wiegleb, else any.",
    )
    peg: str | None = _option(
        None, "solitaire: the symbol that stands for a peg, where a drawing leaves it open."
    )
    puzzles: str | None = _option(None, "jumpin: a file of puzzles. None: the 60 in hopjax.")
    slides: bool = _option(False, "jumpin: a fox's whole slide is one move.")
    rows: int | None = _option(None, "connect-four: from 2 to 7. None: 4, or what a file shows.")
    columns: int | None = _option(None, "connect-four: from 2 to 8. None: 5, or what a file shows.")

    def __post_init__(self) -> None:
        """Spells the options one way, with a file's drawing in place of its path: a saved run must
        not depend on a file elsewhere."""
        entry = registry.named(self.game)
        for other in registry.BUILT_IN.values():
            for name in other.options:
                if other is not entry and getattr(self, name):
                    raise InputError(f"`{name}` is an option of {other.name}, not of {self.game}")
        for name, value in entry.spell(**self._given()).items():
            object.__setattr__(self, name, value)

    def build_game(self) -> Game:
        return registry.named(self.game).build(**self._given())

    def problems(
        self, text: str | None = None, source: str = "the board", first: str | None = None
    ) -> list[Problem]:
        """The positions drawn in a text, or with no text, the game's starts. `first` is the
        symbol of Connect Four's first player."""
        if first is not None and self.game != "connect-four":
            raise InputError(f"`first` is an option of connect-four, not of {self.game}")
        symbol = None if first is None else str(first)
        if text is None:
            return starting_problems(self.build_game())
        return registry.named(self.game).read(str(text), source, symbol, **self._given())

    def _given(self) -> dict[str, Any]:
        options = {name: getattr(self, name) for name in registry.named(self.game).options}
        return {name: value for name, value in options.items() if value is not None}
