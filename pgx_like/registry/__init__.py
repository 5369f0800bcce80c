"""From a game, or its name, to its `Entry`: all that the commands need of it besides its rules."""

from pathlib import PureWindowsPath
from typing import Any

from pgx_like.errors import InputError
from pgx_like.game import Game, Position, picture
from pgx_like.problems import Problem
from pgx_like.registry.connect_four import ConnectFourEntry
from pgx_like.registry.entry import Entry, LibraryEntry, relabelled
from pgx_like.registry.jumpin import JumpInEntry
from pgx_like.registry.solitaire import SolitaireEntry
from pgx_like.registry.variant import entry_of_subclass

BUILT_IN = {entry.name: entry for entry in (SolitaireEntry(), JumpInEntry(), ConnectFourEntry())}
LIBRARIES = "pgx:", "ludax:"


def named(name: str) -> Entry:
    if name in BUILT_IN:
        return BUILT_IN[name]
    if name.startswith(LIBRARIES):
        return LibraryEntry(name)
    if is_users(name):
        return Entry(name)
    raise InputError(
        f"there is no game {name!r}; the games are {', '.join(BUILT_IN)}, pgx:NAME, ludax:NAME, "
        "and your own as FILE.py:Class or FILE.ldx"
    )


def is_users(name: str) -> bool:
    return (":" in name or is_text(name)) and not name.startswith(LIBRARIES)


def is_text(name: str) -> bool:
    """Whether it names a file in Ludax's language."""
    return name.lower().endswith(".ldx")


def short_name(name: str) -> str:
    """A user's game is known by its class, or its .ldx file's name, wherever that now lies."""
    return PureWindowsPath(name).name if is_text(name) else name.rpartition(":")[2]


def entry_for(game: Game) -> Entry:
    kind: type = type(game)
    for entry in BUILT_IN.values():
        if isinstance(game, entry.kind):
            return entry if kind is entry.kind else entry_of_subclass(kind, entry)
    return Entry(game.env_id)


def is_stock(game: Game, name: str) -> bool:
    """Whether it is the built-in game of this name, with the rules that its solver knows."""
    return entry_for(game) is BUILT_IN[name]


def write_line(game: Game, position: Position, actions: list[int]) -> list[str]:
    return entry_for(game).write_line(game, position, actions)


def options_of(game: Game) -> dict[str, Any]:
    """The `GameOptions` that build a built-in game."""
    entry = entry_for(game.rules)
    return {"game": entry.name} | entry.options_of(game.rules)


def solver_options(name: str, **options: Any) -> dict[str, Any]:
    """Those that are given. One that belongs to another game's solver is refused."""
    given = {
        key: value for key, value in options.items() if value is not None and value is not False
    }
    own = named(name).solver_options if name in BUILT_IN else Entry.solver_options
    for other in BUILT_IN.values():
        if wrong := given.keys() & set(other.solver_options).difference(own):
            raise InputError(f"`{min(wrong)}` is for {other.name} only")
    return given


def problems_for(game: Game, text: str, source: str, symbol: str | None = None) -> list[Problem]:
    """The positions drawn in a text, as `game` holds them. Each keeps its drawing's labels."""
    return entry_for(game.rules).read_for(game.rules, text, source, symbol)


def position_in(game: Game, problem: Problem) -> Position:
    """A problem's position as `game` holds it, if the two have the same rules."""
    return entry_for(game.rules).position_in(game.rules, problem)


def as_held_by(game: Game, problem: Problem) -> Problem:
    """With the position and the actions of `game`, and the problem's own labels."""
    labels = getattr(problem.game, "own_labels", None)
    return Problem(problem.name, relabelled(game.rules, labels), position_in(game, problem))


def labels_in_json(game: Game) -> dict[str, Any]:
    """Says so, where moves are named by other labels than the usual ones."""
    labels = getattr(game, "own_labels", None)
    return (
        {"labels": {edge: list(x) for edge, x in labels._asdict().items() if x}} if labels else {}
    )


def size_in_json(game: Game) -> dict[str, int]:
    return entry_for(game).size(game)


def _picture(game: Game, position: Position) -> str:
    return entry_for(game).draw_svg(game, position, [], "")


for _entry in BUILT_IN.values():
    picture.register(_entry.kind, _picture)
