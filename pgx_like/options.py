"""Games by name, and their options, spelled alike in Python and in every command."""

from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pgx_like.connect_four import ConnectFour
from pgx_like.errors import InputError
from pgx_like.files import read_text, source_name
from pgx_like.game import Array, Game
from pgx_like.jumpin import JumpIn
from pgx_like.notation import connect_four as connect_four_text
from pgx_like.notation.jumpin import read_puzzles, write_puzzles
from pgx_like.notation.moves import read_cell
from pgx_like.notation.peg_boards import read_positions
from pgx_like.notation.peg_shapes import read_shape, write_shape
from pgx_like.pegboard import NAMED, Pegboard, name_of
from pgx_like.solitaire import Solitaire

OPTIONS = {
    "solitaire": ("board", "start", "finish"),
    "jumpin": ("puzzles", "slides"),
    "connect-four": ("rows", "columns"),
}
DEFAULT_PROBLEMS = {
    "english": ("d4", "d4"),
    "french": ("c1", "any"),
    "wiegleb": ("e5", "e5"),
    "diamond": ("d2", "any"),
}
"""A start and a finish that can be solved."""


class Problem(NamedTuple):
    name: str
    game: Game
    position: Array


@dataclass(frozen=True, kw_only=True)
class GameOptions:
    game: str = "solitaire"
    """The game: solitaire, jumpin or connect-four."""
    board: str | None = None
    """solitaire: english, french, wiegleb, diamond, or a file with a drawn shape. None: english, or
    the named board whose outline a position shows."""
    start: str | None = None
    """solitaire: the hole that starts empty, such as d4. None: the board's own."""
    finish: str | None = None
    """solitaire: the hole for the last peg, or any. None: the centre on english and wiegleb, else
    any."""
    puzzles: str | None = None
    """jumpin: a file of puzzles. None: the 60 that come with hopjax."""
    slides: bool = False
    """jumpin: a fox's whole slide is one move."""
    rows: int | None = None
    """connect-four: from 2 to 7. None: 4."""
    columns: int | None = None
    """connect-four: from 2 to 8. None: 5."""

    def __post_init__(self) -> None:
        """Spells the options one way, with a file's drawing in place of its path: a saved run must
        not depend on a file elsewhere. A drawing is told from a path by its line ends."""
        if self.game not in OPTIONS:
            raise InputError(f"there is no game {self.game!r}; the games are {', '.join(OPTIONS)}")
        for game, names in OPTIONS.items():
            for name in names:
                if game != self.game and getattr(self, name):
                    raise InputError(f"--{name} is an option of {game}, not of {self.game}")
        if self.board is not None:
            object.__setattr__(self, "board", _spell_board(str(self.board)))
        if self.puzzles is not None:
            drawn = write_puzzles(*read_puzzles(*_text_of(str(self.puzzles), "the puzzles")))
            object.__setattr__(self, "puzzles", drawn)
        for name in ("start", "finish"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, getattr(self, name).strip().lower())

    def build_game(self) -> Game:
        if self.game == "connect-four":
            return self._connect_four() or ConnectFour()
        if self.game == "jumpin":
            shipped = files("pgx_like").joinpath("puzzles.txt")
            return _jumpin(self.puzzles or shipped.read_text("utf-8"), "the puzzles", self.slides)
        return _solitaire(self.board or "english", self.start, self.finish)

    def problems(
        self, text: str | None = None, source: str = "the board", peg: str | None = None
    ) -> list[Problem]:
        """The positions drawn in a text, or with no text, the game's starts."""
        if text is None:
            return starting_problems(self.build_game())
        if self.game == "connect-four":
            found = connect_four_text.read_positions(text, source, self._connect_four())
            return [Problem(*position) for position in found]
        if self.game == "solitaire":
            names = {_shape(name)[0]: name for name in ([self.board] if self.board else NAMED)}
            problems = []
            for name, board, pegs in read_positions(text, source, list(names), peg):
                solitaire = _solitaire(names[board], self.start, self.finish)
                problems.append(Problem(name, solitaire, solitaire.pack(pegs)))
            return problems
        if self.puzzles is not None:
            raise InputError("give the puzzles as FILE or as --puzzles, not both")
        return starting_problems(_jumpin(text, source, self.slides))

    def _connect_four(self) -> ConnectFour | None:
        """If a size is given."""
        size = {
            n: getattr(self, n) for n in OPTIONS["connect-four"] if getattr(self, n) is not None
        }
        return ConnectFour(**size) if size else None


def named(problems: list[Problem], name: str | None) -> list[Problem]:
    """Those with this name; with no name, all."""
    chosen = [problem for problem in problems if name in (None, problem.name)]
    if not chosen:
        span = f"from {problems[0].name} to {problems[-1].name}"
        raise InputError(f"no position is named {name!r}; the names run {span}")
    return chosen


def only_one(problems: list[Problem]) -> Problem:
    if len(problems) > 1:
        are_alike = len({problem.name for problem in problems}) == 1
        mend = "give them different names" if are_alike else "pick it by name (--name)"
        raise InputError(f"there are {len(problems):,} positions, where one is wanted; {mend}")
    return problems[0]


def options_of(game: Game) -> dict[str, Any]:
    """The options that build this game."""
    game = game.rules
    if isinstance(game, ConnectFour):
        return {"game": "connect-four", "rows": game.rows, "columns": game.columns}
    if isinstance(game, JumpIn):
        return {
            "game": "jumpin",
            "puzzles": write_puzzles(game.board, game.puzzles),
            "slides": game.slides,
        }
    assert isinstance(game, Solitaire)
    board = _spell_board(write_shape(game.board, game.vacancy))
    finish = "any" if game.finish is None else game.board.names[game.finish]
    return {
        "game": "solitaire",
        "board": board,
        "start": game.board.names[game.vacancy],
        "finish": finish,
    }


def starting_problems(game: Game) -> list[Problem]:
    if len(game.start_names) == 1:
        return [Problem(game.start_names[0], game, game.start())]
    return [Problem(n, game, p) for n, p in zip(game.start_names, game.starts, strict=True)]


def problems_for(game: Game, text: str, source: str, peg: str | None = None) -> list[Problem]:
    """The positions drawn in a text, as `game` holds them."""
    found = _reader_for(game.rules).problems(text, source, peg)
    return [Problem(problem.name, game.rules, position_in(game, problem)) for problem in found]


@lru_cache(maxsize=8)
def _reader_for(game: Game) -> GameOptions:
    options: dict[str, Any] = options_of(game) | {"puzzles": None}
    return GameOptions(**options)


def position_in(game: Game, problem: Problem) -> Array:
    """A problem's position as `game` holds it, if the two have the same rules."""
    _, other, position = problem
    if game.rules is other or game.rules == other:
        return position
    if isinstance(game, JumpIn) and isinstance(other, JumpIn):
        puzzle = other.puzzle_at(position)
        fits = all(len(kind) <= room for kind, room in zip(puzzle[1:], game.room, strict=True))
        if fits and (game.board, game.slides) == (other.board, other.slides):
            return game.position_of(puzzle)
    if isinstance(game, Solitaire) and isinstance(other, Solitaire):  # noqa: SIM102
        if (game.board, game.finish) == (other.board, other.finish):
            return position
    raise InputError(
        f"position {problem.name}: the policy was trained for another board or other rules, or on "
        "fewer pieces"
    )


def _text_of(option: str, what: str) -> tuple[str, str]:
    """A drawing, or the file that the option names; and what to call it."""
    return (option, what) if _is_drawing(option) else (read_text(option), source_name(option))


def _is_drawing(option: str) -> bool:
    return "\n" in option or "\r" in option


def _spell_board(board: str) -> str:
    """A name, or a drawing that marks its start."""
    if board.lower() in NAMED:
        return board.lower()
    if not _is_drawing(board) and board != "-" and not Path(board).exists():
        raise InputError(f"--board {board} is neither a file nor one of {', '.join(NAMED)}")
    shape, vacancy = read_shape(*_text_of(board, "the board"))
    known = name_of(shape)
    if vacancy is None:
        from_middle = np.abs(np.array(shape.holes) - np.mean(shape.holes, axis=0)).sum(axis=1)
        return known or write_shape(shape, int(from_middle.argmin()))
    if known and shape.names[vacancy] == DEFAULT_PROBLEMS[known][0]:
        return known
    return write_shape(shape, vacancy)


def _shape(board: str) -> tuple[Pegboard, str, str]:
    """A board, with its default start and finish."""
    if board in NAMED:
        return NAMED[board], *DEFAULT_PROBLEMS[board]
    shape, vacancy = read_shape(board, "the board")
    return shape, shape.names[vacancy or 0], "any"


@lru_cache
def _solitaire(board: str, start: str | None, finish: str | None) -> Solitaire:
    shape, usual_start, usual_finish = _shape(board)
    finish = finish or usual_finish
    last = None if finish in ("any", "anywhere") else read_cell(shape.names, finish)
    return Solitaire(shape, read_cell(shape.names, start or usual_start), last)


@lru_cache(maxsize=4)
def _jumpin(text: str, source: str, slides: bool) -> JumpIn:
    board, puzzles = read_puzzles(text, source)
    return JumpIn(puzzles, board, slides, time_limit=200 if board.size == 5 else 1000)
