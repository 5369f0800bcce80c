"""Games by name, and their options, spelled alike in Python and in every command."""

from dataclasses import dataclass, replace
from functools import lru_cache
from importlib.resources import files
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pgx_like.connect_four import ConnectFour
from pgx_like.errors import InputError
from pgx_like.files import read_text, source_name
from pgx_like.game import Array, Game
from pgx_like.jumpin import JumpIn
from pgx_like.labels import Labels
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
    """connect-four: from 2 to 7. None: 4, or what a file of positions shows."""
    columns: int | None = None
    """connect-four: from 2 to 8. None: 5, or what a file of positions shows."""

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
            is_half_standard = (self.rows, self.columns) in ((6, None), (None, 7))
            if is_half_standard and not connect_four_text.has_grid(text, source):
                raise InputError(
                    f"{source}: moves alone do not show the board; give both --rows and --columns "
                    "(the standard board has 6 and 7)"
                )
            found = connect_four_text.read_positions(text, source, self._connect_four())
            return [Problem(*position) for position in found]
        if self.game == "solitaire":
            names = {_shape(name)[0]: name for name in ([self.board] if self.board else NAMED)}
            problems = []
            for name, board, pegs, labels in read_positions(text, source, list(names), peg):
                solitaire = _solitaire(names[board], self.start, self.finish, labels)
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
            "puzzles": write_puzzles(game.board, game.puzzles, game.own_labels),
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
    starts = game.starts
    if not isinstance(starts, np.ndarray):
        import jax  # here, as the solvers never wait for JAX

        batch = jax.device_get(starts)
        starts = [jax.tree.map(itemgetter(i), batch) for i in range(len(game.start_names))]
    return [Problem(n, game, p) for n, p in zip(game.start_names, starts, strict=True)]


def problems_for(game: Game, text: str, source: str, peg: str | None = None) -> list[Problem]:
    """The positions drawn in a text, as `game` holds them. Each keeps its drawing's labels."""
    rules = game.rules
    if isinstance(rules, Solitaire):
        return [
            Problem(name, _labelled(rules, labels), rules.pack(pegs))
            for name, _, pegs, labels in read_positions(text, source, [rules.board], peg)
        ]
    if isinstance(rules, ConnectFour):
        return [Problem(*found) for found in connect_four_text.read_positions(text, source, rules)]
    if not isinstance(rules, JumpIn):
        raise InputError(f"{type(rules).__name__} has no text form; give its positions as arrays")
    return [as_held_by(rules, p) for p in starting_problems(_jumpin(text, source, rules.slides))]


def labels_in_json(game: Game) -> dict[str, Any]:
    """Says so, where moves are named by other labels than the usual ones."""
    labels = getattr(game, "own_labels", None)
    return (
        {"labels": {edge: list(x) for edge, x in labels._asdict().items() if x}} if labels else {}
    )


def size_in_json(game: Game) -> dict[str, int]:
    """The same moves mean one thing on one Connect Four board, and another on the next."""
    return {"rows": game.rows, "columns": game.columns} if isinstance(game, ConnectFour) else {}


def as_held_by(game: Game, problem: Problem) -> Problem:
    """With the position and the actions of `game`, and the problem's own labels."""
    labels = getattr(problem.game, "own_labels", None)
    return Problem(problem.name, _labelled(game.rules, labels), position_in(game, problem))


def position_in(game: Game, problem: Problem) -> Array:
    """A problem's position as `game` holds it, if the two have the same rules."""
    game, (_, other, position) = game.rules, problem
    if game is other or game == other:
        return position
    if isinstance(game, JumpIn) and isinstance(other, JumpIn):
        puzzle = other.puzzle_at(position)
        fits = all(len(kind) <= room for kind, room in zip(puzzle[1:], game.room, strict=True))
        if fits and (game.board, game.slides) == (other.board, other.slides):
            return game.position_of(puzzle)
    if isinstance(game, Solitaire) and isinstance(other, Solitaire):  # noqa: SIM102
        if (game.board, game.finish) == (other.board, other.finish):
            return position
    if isinstance(game, ConnectFour) and size_in_json(game) == size_in_json(other):
        return position
    raise InputError(
        f"position {problem.name} has another board, other rules or more pieces than the game that "
        "it is given to"
    )


def _labelled(game: Any, labels: Labels | None) -> Game:
    return (
        game if labels == getattr(game, "own_labels", None) else _relabel(game, own_labels=labels)
    )


_relabel = lru_cache(maxsize=8)(replace)
"""A new game would work out its tables again."""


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
def _solitaire(
    board: str, start: str | None, finish: str | None, labels: Labels | None = None
) -> Solitaire:
    """A hole that the user names is read in the labels of their drawing."""
    shape, usual_start, usual_finish = _shape(board)
    game = Solitaire(shape, own_labels=labels)

    def hole(given: str | None, usual: str) -> int:
        return read_cell(game.names, given) if given else read_cell(shape.names, usual)

    last = None if (finish or usual_finish) in ("any", "anywhere") else hole(finish, usual_finish)
    return replace(game, vacancy=hole(start, usual_start), finish=last)


@lru_cache(maxsize=4)
def _jumpin(text: str, source: str, slides: bool) -> JumpIn:
    board, puzzles, labels = read_puzzles(text, source)
    return JumpIn(puzzles, board, slides, 200 if board.size == 5 else 1000, own_labels=labels)
