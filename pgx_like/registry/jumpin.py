"""JumpIN's options, text, pictures and solver."""

from dataclasses import replace
from functools import lru_cache
from importlib.resources import files
from typing import Any

from pgx_like.errors import InputError
from pgx_like.files import text_of
from pgx_like.game import Game, Position
from pgx_like.jumpin import JumpIn
from pgx_like.notation import arrays
from pgx_like.notation import jumpin as notation
from pgx_like.problems import Problem, starting_problems
from pgx_like.registry.entry import PuzzleEntry, relabelled
from pgx_like.render import jumpin as pictures
from pgx_like.solvers import jumpin, screening
from pgx_like.tables import jumpin as as_tables


class JumpInEntry(PuzzleEntry):
    name, kind, options = "jumpin", JumpIn, ("puzzles", "slides")
    tables = as_tables

    read_moves: Any = staticmethod(notation.read_moves)
    write_move: Any = staticmethod(notation.write_move)
    describe: Any = staticmethod(notation.describe)
    array_readers: Any = staticmethod(arrays.jumpin)
    summary: Any = staticmethod(pictures.summary)
    legend: Any = staticmethod(pictures.legend)
    draw_text: Any = staticmethod(pictures.draw_text)
    draw_svg: Any = staticmethod(pictures.draw_svg)
    solver: Any = jumpin.Solver
    solver_options = ("order",)
    count: Any = staticmethod(jumpin.count)
    objection: Any = staticmethod(jumpin.objection)
    small_puzzles: Any = staticmethod(screening.small_puzzles)
    screen: Any = staticmethod(screening.screen_jumpin)

    def spell(self, **options: Any) -> dict[str, Any]:
        if "puzzles" not in options:
            return {}
        found = notation.read_puzzles(*text_of(str(options["puzzles"]), "the puzzles"))
        return {"puzzles": notation.write_puzzles(*found)}

    def build(self, **options: Any) -> Game:
        text = options.get("puzzles") or files("pgx_like").joinpath("puzzles.txt").read_text(
            "utf-8"
        )
        return _jumpin(text, "the puzzles", options["slides"])

    def options_of(self, game: JumpIn) -> dict[str, Any]:
        puzzles = notation.write_puzzles(game.board, game.puzzles, game.own_labels)
        return {"puzzles": puzzles, "slides": game.slides}

    def read(self, text: str, source: str, symbol: str | None, **options: Any) -> list[Problem]:
        if "puzzles" in options:
            raise InputError("give the puzzles as FILE or as `puzzles`, not both")
        return starting_problems(_jumpin(text, source, options["slides"]))

    def read_for(self, game: JumpIn, text: str, source: str, symbol: str | None) -> list[Problem]:
        drawn = _jumpin(text, source, game.slides)
        labelled = relabelled(game, drawn.own_labels)
        return [
            Problem(p.name, labelled, self.position_in(game, p)) for p in starting_problems(drawn)
        ]

    def position_in(self, game: JumpIn, problem: Problem) -> Position:
        other = problem.game
        if other is not game and isinstance(other, JumpIn):
            puzzle = other.puzzle_at(problem.position)
            fits = all(len(kind) <= room for kind, room in zip(puzzle[1:], game.room, strict=True))
            if fits and (game.board, game.slides) == (other.board, other.slides):
                return game.position_of(puzzle)
        return super().position_in(game, problem)

    def describe_features(self, game: JumpIn) -> str:
        return (
            f"4 grids of {game.board.size} by {game.board.size}, each by rows from the top, with 1 "
            "where a piece is: bunnies, mushrooms, horizontal foxes, vertical foxes"
        )

    def optima(self, game: JumpIn, starts: Position) -> tuple[list[int | None], dict[int, str]]:
        return screening.assess(replace(game, puzzles=tuple(map(game.puzzle_at, starts))))


@lru_cache(maxsize=4)
def _jumpin(text: str, source: str, slides: bool) -> JumpIn:
    board, puzzles, labels = notation.read_puzzles(text, source)
    return JumpIn(puzzles, board, slides, 200 if board.size == 5 else 1000, own_labels=labels)
