"""What the commands need from a game besides its rules: its text, its pictures and its solver."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rich.text import Text

from pgx_like.connect_four import ConnectFour
from pgx_like.game import Array, Game
from pgx_like.jumpin import JumpIn
from pgx_like.notation import arrays
from pgx_like.notation import connect_four as connect_four_text
from pgx_like.notation import jumpin as jumpin_text
from pgx_like.notation import solitaire as solitaire_text
from pgx_like.render import connect_four as connect_four_pictures
from pgx_like.render import jumpin as jumpin_pictures
from pgx_like.render import solitaire as solitaire_pictures
from pgx_like.render.svg import Svg
from pgx_like.solitaire import Solitaire
from pgx_like.solvers import connect_four as connect_four_solver
from pgx_like.solvers import jumpin as jumpin_solver
from pgx_like.solvers import solitaire as solitaire_solver
from pgx_like.solvers.peg_invariants import parity_objection


@dataclass(frozen=True)
class Kit:
    """Each function takes the game first; most take a position next."""

    write_move: Callable[[Any, Array, int], str]
    read_moves: Callable[[Any, Array, str], list[int]]
    summary: Callable[[Any, Array], str]
    """A few words on what stands on the board, and the goal."""
    draw_text: Callable[[Any, Array, str], Text]
    """The last argument is the name of a cell to pick out."""
    draw_svg: Callable[[Any, Array, list[int], str], Svg]
    """With the actions to animate, and a title."""
    solver: Callable[..., Any]
    """A `PuzzleSolver`, or for two players, its like that gives a `Verdict`."""
    count: Callable[..., dict[str, Any]]
    objection: Callable[[Any, Array], str | None]
    """Why the position is lost, where that needs no search."""
    describe: Callable[[Any], tuple[str, list[str]]]
    """For an export: the flat observation's layout in words, and what each action does."""
    array_readers: Callable[[Any], arrays.Readers]


KITS: dict[type[Game], Kit] = {
    Solitaire: Kit(
        solitaire_text.write_move,
        solitaire_text.read_moves,
        solitaire_pictures.summary,
        solitaire_pictures.draw_text,
        solitaire_pictures.draw_svg,
        solitaire_solver.Solver,
        solitaire_solver.count,
        parity_objection,
        solitaire_text.describe,
        arrays.solitaire,
    ),
    JumpIn: Kit(
        jumpin_text.write_move,
        jumpin_text.read_moves,
        jumpin_pictures.summary,
        jumpin_pictures.draw_text,
        jumpin_pictures.draw_svg,
        jumpin_solver.Solver,
        jumpin_solver.count,
        jumpin_solver.objection,
        jumpin_text.describe,
        arrays.jumpin,
    ),
    ConnectFour: Kit(
        connect_four_text.write_move,
        connect_four_text.read_moves,
        connect_four_pictures.summary,
        connect_four_pictures.draw_text,
        connect_four_pictures.draw_svg,
        connect_four_solver.Solver,
        connect_four_solver.count,
        lambda game, position: None,
        connect_four_text.describe,
        arrays.connect_four,
    ),
}


def kit_for(game: Game) -> Kit:
    for kind, kit in KITS.items():
        if isinstance(game, kind):
            return kit
    raise NotImplementedError(f"{type(game).__name__} has no entry in pgx_like.kits.KITS")


def write_line(game: Game, position: Array, actions: list[int]) -> list[str]:
    """A game with no kit has its actions' numbers for moves."""
    if not isinstance(game, tuple(KITS)):
        return [str(action) for action in actions]
    write_move, moves = kit_for(game).write_move, []
    for action in actions:
        moves.append(write_move(game, position, action))
        position = game.apply(position, action)
    return moves
