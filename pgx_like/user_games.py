"""A game in a user's own file or module. Only a command line may name one, as this runs it."""

import inspect
import linecache
import sys
import traceback
from importlib import import_module, util
from pathlib import Path
from types import ModuleType

from pgx_like.errors import InputError
from pgx_like.game import Game

_files: set[str] = set()
"""Those that were loaded."""


def load(name: str, plays: bool = False) -> Game:
    """From FILE.py:Class or module:Class. Its shapes are checked, and if it `plays`, its rules."""
    source, _, attribute = name.rpartition(":")
    try:
        module = _import(source)
        kind = getattr(module, attribute, None)
        if not (isinstance(kind, type) and issubclass(kind, Game)):
            raise InputError(f"{source} has no game {attribute!r}; {_games_in(module)}")
        return _checked(kind, plays)
    except (Exception, SystemExit) as error:
        if message := explain(error):
            raise InputError(message) from None
        raise


def explain(error: BaseException) -> str | None:
    """If an error arose in a user's game: what it says, and their last line on the way there."""
    frames = traceback.extract_tb(error.__traceback__)
    places = [(frame.filename, frame.lineno) for frame in frames if frame.filename in _files]
    text = next(iter(str(error).splitlines()), "")
    if isinstance(error, SyntaxError) and error.filename in _files:
        places, text = [(error.filename, error.lineno)], error.msg
    if not places:
        return None
    advice = " Rules are traced: use jnp.where, not if." * ("TracerBool" in type(error).__name__)
    return _at(*places[-1], f"{type(error).__name__}: {text[:300]}{advice}")


def _import(source: str) -> ModuleType:
    """Its neighbours can be imported too, but hide no installed package."""
    is_file = source.lower().endswith(".py")
    if is_file and not Path(source).is_file():
        raise InputError(f"there is no file {source}")
    if (folder := str(Path(source).resolve().parent if is_file else Path.cwd())) not in sys.path:
        sys.path.append(folder)
    try:
        spec = (
            util.spec_from_file_location(f"_game_{Path(source).stem}", Path(source).resolve())
            if is_file
            else util.find_spec(source)
        )
    except (ImportError, ValueError):
        spec = None
    if spec is None or spec.loader is None:
        raise InputError(f"there is no module {source!r}; a file is named as FILE.py:Class")
    _files.add(str(spec.origin))
    if not is_file:
        return import_module(source)
    module = sys.modules[spec.name] = util.module_from_spec(spec)  # dataclasses look for it there
    spec.loader.exec_module(module)
    return module


def _games_in(module: ModuleType) -> str:
    classes = (x for x in vars(module).values() if isinstance(x, type) and issubclass(x, Game))
    names = [x.__name__ for x in classes if x.__module__ == module.__name__]
    return f"it has {', '.join(names)}" if names else "a game is a subclass of pgx_like.game.Game"


def _checked(kind: type[Game], plays: bool) -> Game:
    from pgx_like import conformance  # here, as it imports JAX
    from pgx_like.core import Env

    _files.add(inspect.getfile(kind))
    if missing := sorted(kind.__abstractmethods__):
        raise _blame(kind, "", f"it must define {', '.join(missing)}")
    try:
        game = kind()
    except TypeError as error:
        raise InputError(explain(error) or _blame(kind, "", f"{error}; give defaults")) from None
    try:
        for check in conformance.RULE_CHECKS[: None if plays else 1]:
            check(Env(game))
    except conformance.BrokenRule as error:
        raise _blame(kind, error.method, str(error)) from None
    return game


def _blame(kind: type, method: str, problem: str) -> InputError:
    """At the line that defines the method, or else the class."""
    member = getattr(kind, method, None)
    member = getattr(member, "fget", member)
    is_own = inspect.isfunction(member) and inspect.getfile(member) in _files
    culprit = member if is_own and member else kind
    lines, first = inspect.getsourcelines(culprit)
    decorators = next((i for i, x in enumerate(lines) if x.split()[0] in ("def", "class")), 0)
    return InputError(_at(inspect.getfile(culprit), first + decorators, problem))


def _at(file: str, line: int | None, problem: str) -> str:
    path = Path(file)
    shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    return f"{shown}, line {line}: {problem}\n    {linecache.getline(file, line or 0).strip()}"
