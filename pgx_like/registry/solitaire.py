"""Peg solitaire's options, text, pictures and solver."""

import re
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from pgx_like.errors import InputError
from pgx_like.files import is_drawing, text_of
from pgx_like.game import Game, Position
from pgx_like.geometry.labels import CELL_NAME, Labels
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
from pgx_like.tables import solitaire as as_tables

DEFAULT_PROBLEMS = {
    "english": ("d4", "d4"),
    "french": ("c1", "any"),
    "wiegleb": ("e5", "e5"),
    "diamond": ("d2", "any"),
    "triangle": ("a1", "any"),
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
    name, kind, options = "solitaire", Solitaire, ("board", "diagonal", "start", "finish", "peg")
    tables = as_tables
    progress: ClassVar = {"mean_pegs_left": "greedy pegs"}

    read_moves: Any = staticmethod(notation.read_moves)
    write_move: Any = staticmethod(notation.write_move)
    describe: Any = staticmethod(notation.describe)
    array_readers: Any = staticmethod(arrays.solitaire)
    summary: Any = staticmethod(pictures.summary)
    legend: Any = staticmethod(pictures.legend)
    draw_text: Any = staticmethod(pictures.draw_text)
    draw_svg: Any = staticmethod(pictures.draw_svg)
    solver: Any = solitaire.Solver
    solver_options = "solutions", "fewest_moves", "only"
    count: Any = staticmethod(solitaire.count)
    objection: Any = staticmethod(parity_objection)
    can_score: Any = staticmethod(peg_scoring.can_score)
    scoring_starts: Any = staticmethod(peg_scoring.solvable_positions)
    score: Any = staticmethod(peg_scoring.score)

    def spell(self, **options: Any) -> dict[str, Any]:
        peg = options.get("peg")
        ways: dict[str, Any] = {
            "board": lambda board: _spell_board(str(board), peg and str(peg)),
            "start": lambda start: start.strip().lower(),
            "finish": lambda finish: _spell_finish(",".join(map(str, np.ravel(finish)))),
            "peg": str,
        }
        return {name: ways[name](value) for name, value in options.items() if name in ways}

    def build(self, **options: Any) -> Game:
        return _solitaire(**{"board": "english"} | options)

    def options_of(self, game: Solitaire) -> dict[str, Any]:
        ends = np.array(game.board.names)[game.finishes[0]]
        return {
            "board": _spell_shape(game.board, game.vacancy),
            "diagonal": game.board.lattice == "diagonal",
            "start": game.board.names[game.vacancy],
            "finish": "any" if game.finish is None else ",".join(ends),
        }

    def read(self, text: str, source: str, symbol: str | None, **options: Any) -> list[Problem]:
        symbol, given = symbol or options.get("peg"), options.pop("board", None)
        problems = []
        for name, shape, pegs, labels in read_positions(
            text, source, given and _shape(given)[0], symbol
        ):
            game = _solitaire(given or _spell_shape(shape, None), labels=labels, **options)
            problems.append(Problem(name, game, game.pack(pegs)))
        return problems

    def read_for(
        self, game: Solitaire, text: str, source: str, symbol: str | None
    ) -> list[Problem]:
        return [
            Problem(name, relabelled(game, labels), game.pack(pegs))
            for name, _, pegs, labels in read_positions(text, source, game.board, symbol)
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


def _spell_board(board: str, peg: str | None) -> str:
    """A name, or a drawing that marks its start."""
    if board.lower() in NAMED:
        return board.lower()
    if not is_drawing(board) and board != "-" and not Path(board).exists():
        raise InputError(f"`board` {board} is neither a file nor one of {', '.join(NAMED)}")
    return _spell_shape(*read_shape(*text_of(board, "the board"), peg))


@lru_cache
def _spell_shape(shape: Pegboard, vacancy: int | None) -> str:
    known = name_of(shape)
    if known and (vacancy is None or shape.names[vacancy] == DEFAULT_PROBLEMS[known][0]):
        return known
    if vacancy is None:
        from_middle = np.abs(np.array(shape.holes) - np.mean(shape.holes, axis=0)).sum(axis=1)
        vacancy = 0 if shape == Pegboard.triangle(shape.shape[0]) else int(from_middle.argmin())
    return write_shape(shape, vacancy)


def _spell_finish(finish: str) -> str:
    """`any`, holes parted by commas, or a drawing."""
    names = re.split(r"[\s,;+]+", finish.strip().lower())
    if all(re.fullmatch(f"{CELL_NAME}|any|anywhere", name) for name in names):
        return ",".join(names)
    if not is_drawing(finish) and finish != "-" and not Path(finish).exists():
        raise InputError(f"`finish` {finish} is neither a file, nor holes such as a4,g4, nor any")
    return text_of(finish, "the finish")[0].rstrip() + "\n"


def _shape(board: str) -> tuple[Pegboard, str, str]:
    """A board, with its default start and finish."""
    if board in NAMED:
        return NAMED[board], *DEFAULT_PROBLEMS[board]
    shape, vacancy = read_shape(board, "the board")
    return shape, shape.names[vacancy or 0], "any"


@lru_cache
def _solitaire(
    board: str,
    diagonal: bool = False,
    start: str | None = None,
    finish: str | None = None,
    peg: str | None = None,
    labels: Labels | None = None,
) -> Solitaire:
    """A hole that the user names is read in the labels of their drawing."""
    shape, usual_start, usual_finish = _shape(board)
    if diagonal and shape.lattice == "triangular":
        raise InputError(f"`diagonal` is for square grids; here pegs jump {shape.directions}")
    game = Solitaire(replace(shape, lattice="diagonal") if diagonal else shape, own_labels=labels)

    def holes(given: str | None, usual: str) -> list[int]:
        names = game.names if given else shape.names
        return [read_cell(names, name) for name in (given or usual).split(",")]

    vacancy, *others = holes(start, usual_start)
    if others:
        raise InputError("`start` is one hole; for more, draw the position in a file")
    if (finish or usual_finish) in ("any", "anywhere"):
        return replace(game, vacancy=vacancy, finish=None)
    if finish and is_drawing(finish):
        target, *more = read_positions(finish, "the finish", shape, peg)
        if more:
            raise InputError("`finish` takes a drawing of one board")
        is_lone = peg is None and (~target.pegs).sum() == 1  # as a position, it would be an opening
        last = np.flatnonzero(target.pegs ^ is_lone).tolist()
    else:
        last = sorted(holes(finish, usual_finish))
    if len(set(last)) < len(last) or len(last) > len(shape.holes) - 2:
        raise InputError(f"`finish` takes from 1 to {len(shape.holes) - 2} holes, each once")
    return replace(game, vacancy=vacancy, finish=last[0] if len(last) == 1 else tuple(last))
