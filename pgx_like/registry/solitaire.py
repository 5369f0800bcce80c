"""Peg solitaire's options, text, pictures and solver."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from pgx_like.errors import InputError
from pgx_like.files import is_drawing, text_of
from pgx_like.game import Game, Position
from pgx_like.geometry.labels import Labels
from pgx_like.geometry.pegboard import ENGLISH, NAMED, Pegboard, name_of
from pgx_like.notation import arrays
from pgx_like.notation import solitaire as notation
from pgx_like.notation.moves import read_cell
from pgx_like.notation.peg_boards import read_positions
from pgx_like.notation.peg_shapes import read_shape, write_shape
from pgx_like.problems import Problem
from pgx_like.registry.entry import PuzzleEntry, relabelled
from pgx_like.render import solitaire as pictures
from pgx_like.solitaire import Solitaire
from pgx_like.solvers import peg_scoring, screening, solitaire
from pgx_like.solvers.peg_invariants import parity_objection

DEFAULT_PROBLEMS = {
    "english": ("d4", "d4"),
    "french": ("c1", "any"),
    "wiegleb": ("e5", "e5"),
    "diamond": ("d2", "any"),
}
"""A start and a finish that can be solved."""

# french-solitaire numbers its jumps in the iteration order of a Python set, and so do its files.
REFERENCE_MOVES = """
    a5-c5 a5-a3 e4-g4 e4-c4 e4-e6 e4-e2 d5-f5 d5-b5 d5-d7 d5-d3 b4-d4 e6-c6 e6-e4 g5-e5 g5-g3 c1-e1
    c1-c3 c3-e3 c3-a3 c3-c5 c3-c1 f3-d3 f3-f5 d2-d4 c7-e7 c7-c5 c5-e5 c5-a5 c5-c7 c5-c3 a4-c4 f5-d5
    f5-f3 d4-f4 d4-b4 d4-d6 d4-d2 g4-e4 d6-d4 e3-g3 e3-c3 e3-e5 e3-e1 c2-e2 c2-c4 e1-c1 e1-e3 b3-d3
    b3-b5 e7-c7 e7-e5 c4-e4 c4-a4 c4-c6 c4-c2 b5-d5 b5-b3 f4-d4 c6-e6 c6-c4 e5-g5 e5-c5 e5-e7 e5-e3
    d1-d3 a3-c3 a3-a5 e2-c2 e2-e4 d3-f3 d3-b3 d3-d5 d3-d1 g3-e3 g3-g5 d7-d5
""".split()  # noqa: SIM905


class SolitaireEntry(PuzzleEntry):
    name, kind, options = "solitaire", Solitaire, ("board", "start", "finish")
    progress: ClassVar = {"mean_pegs_left": "greedy pegs"}

    read_moves: Any = staticmethod(notation.read_moves)
    write_move: Any = staticmethod(notation.write_move)
    describe: Any = staticmethod(notation.describe)
    array_readers: Any = staticmethod(arrays.solitaire)
    summary: Any = staticmethod(pictures.summary)
    draw_text: Any = staticmethod(pictures.draw_text)
    draw_svg: Any = staticmethod(pictures.draw_svg)
    solver: Any = solitaire.Solver
    count: Any = staticmethod(solitaire.count)
    objection: Any = staticmethod(parity_objection)
    can_score: Any = staticmethod(peg_scoring.can_score)
    scoring_starts: Any = staticmethod(peg_scoring.solvable_positions)
    score: Any = staticmethod(peg_scoring.score)

    def spell(self, **options: Any) -> dict[str, Any]:
        return {
            name: _spell_board(str(value)) if name == "board" else value.strip().lower()
            for name, value in options.items()
        }

    def build(self, **options: Any) -> Game:
        return _solitaire(options.get("board", "english"), *map(options.get, ("start", "finish")))

    def options_of(self, game: Solitaire) -> dict[str, Any]:
        return {
            "board": _spell_board(write_shape(game.board, game.vacancy)),
            "start": game.board.names[game.vacancy],
            "finish": "any" if game.finish is None else game.board.names[game.finish],
        }

    def read(self, text: str, source: str, peg: str | None, **options: Any) -> list[Problem]:
        board, start, finish = map(options.get, self.options)
        names = {_shape(name)[0]: name for name in ([board] if board else NAMED)}
        problems = []
        for name, shape, pegs, labels in read_positions(text, source, list(names), peg):
            game = _solitaire(names[shape], start, finish, labels)
            problems.append(Problem(name, game, game.pack(pegs)))
        return problems

    def read_for(self, game: Solitaire, text: str, source: str, peg: str | None) -> list[Problem]:
        return [
            Problem(name, relabelled(game, labels), game.pack(pegs))
            for name, _, pegs, labels in read_positions(text, source, [game.board], peg)
        ]

    def position_in(self, game: Solitaire, problem: Problem) -> Position:
        other = problem.game
        if isinstance(other, Solitaire) and (game.board, game.finish) == (
            other.board,
            other.finish,
        ):
            return problem.position
        return super().position_in(game, problem)

    def export_order(self, game: Solitaire) -> list[str]:
        return REFERENCE_MOVES if game.board == ENGLISH else super().export_order(game)

    def screen(self, game: Solitaire) -> screening.Screened:
        name = name_of(game.board)
        return screening.screen_solitaire(game, bool(name) and game == self.build(board=name))


def _spell_board(board: str) -> str:
    """A name, or a drawing that marks its start."""
    if board.lower() in NAMED:
        return board.lower()
    if not is_drawing(board) and board != "-" and not Path(board).exists():
        raise InputError(f"`board` {board} is neither a file nor one of {', '.join(NAMED)}")
    shape, vacancy = read_shape(*text_of(board, "the board"))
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
