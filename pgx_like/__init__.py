"""Board games as pure functions, behind the Pgx environment contract."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pgx_like.options import GameOptions

if TYPE_CHECKING:
    from pgx_like.core import Env, State

__all__ = ["Env", "GameOptions", "State", "available_envs", "make", "save_svg"]


def make(game: str, **options: Any) -> "Env":
    """The environment for a game, by name. Its options are the fields of `GameOptions`."""
    from pgx_like.core import Env  # here, so that solvers and `--help` never wait for JAX

    if game == "connect_four":  # Pgx's name, for Pgx's board
        game, options = "connect-four", {"rows": 6, "columns": 7} | options
    return Env(GameOptions(game=game, **options).build_game())


def available_envs() -> tuple[str, ...]:
    return "connect-four", "connect_four", "jumpin", "solitaire"


def save_svg(states: "State", filename: str | Path) -> None:
    states.save_svg(filename)


def __getattr__(name: str) -> Any:
    """The two classes need JAX, so they are imported when they are first named."""
    if name not in ("Env", "State"):
        raise AttributeError(f"module 'pgx_like' has no attribute {name!r}")
    return getattr(import_module("pgx_like.core"), name)
