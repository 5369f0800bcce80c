"""Connect Four's options, text, pictures and solver."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from pgx_like.connect_four import ConnectFour, Discs
from pgx_like.errors import InputError
from pgx_like.game import Game, Position
from pgx_like.notation import arrays
from pgx_like.notation import connect_four as notation
from pgx_like.notation.disc_grids import is_grid
from pgx_like.problems import Labelled, Problem
from pgx_like.registry.entry import Entry
from pgx_like.render import connect_four as pictures
from pgx_like.solvers import connect_four, connect_four_labels, connect_four_levels
from pgx_like.solvers.screening import Screened
from pgx_like.tables import connect_four as as_tables

if TYPE_CHECKING:
    from pgx_like.opponent import Player


class ConnectFourEntry(Entry):
    name, kind, options = "connect-four", ConnectFour, ("rows", "columns")
    tables = as_tables
    opponent, seat, payoffs = "mcts:40", "second", (50, -10, -50, -1)  # as in QLearning_and_MCTS
    has_solver, move_noun = True, "column"

    read_moves: Any = staticmethod(notation.read_moves)
    write_move: Any = staticmethod(notation.write_move)
    describe: Any = staticmethod(notation.describe)
    array_readers: Any = staticmethod(arrays.connect_four)
    summary: Any = staticmethod(pictures.summary)
    legend: Any = staticmethod(pictures.legend)
    draw_text: Any = staticmethod(pictures.draw_text)
    draw_svg: Any = staticmethod(pictures.draw_svg)
    solver: Any = connect_four.Solver
    solver_options = "seconds", "value_only"
    count: Any = staticmethod(connect_four_levels.count)

    def build(self, **options: Any) -> Game:
        return ConnectFour(**options)

    def size(self, game: ConnectFour) -> dict[str, int]:
        return {"rows": game.rows, "columns": game.columns}

    options_of = size

    def read(self, text: str, source: str, symbol: str | None, **options: Any) -> list[Problem]:
        if options in ({"rows": 6}, {"columns": 7}) and not is_grid(
            text, [ConnectFour(**options), *notation.USUAL_SIZES]
        ):
            raise InputError(
                f"{source}: moves alone do not show the board; give both `rows` and `columns` "
                "(the standard board has 6 and 7)"
            )
        return self.read_for(ConnectFour(**options) if options else None, text, source, symbol)

    def read_for(
        self, game: ConnectFour | None, text: str, source: str, symbol: str | None
    ) -> list[Problem]:
        return [Problem(*found) for found in notation.read_positions(text, source, game, symbol)]

    def position_in(self, game: ConnectFour, problem: Problem) -> Position:
        if isinstance(problem.game, ConnectFour) and self.size(game) == self.size(problem.game):
            return problem.position
        return super().position_in(game, problem)

    def write_line(self, game: ConnectFour, position: Discs, actions: list[int]) -> list[str]:
        return list(map(game.labels.columns.__getitem__, actions))

    def screen(self, game: ConnectFour) -> Screened:
        return Screened(game, {}, [], moves_to_win=4)

    def can_score(self, game: ConnectFour) -> bool:
        return game.time_limit <= connect_four.SMALL_BOARD

    labelled: Any = staticmethod(connect_four_labels.labelled)
    test_positions: Any = staticmethod(connect_four_labels.test_positions)
    late_mistakes: Any = staticmethod(connect_four.late_mistakes)

    def late_positions(self, game: ConnectFour, seconds: float) -> tuple[Labelled, int]:
        return self.test_positions(game), max(game.time_limit - connect_four_labels.MOST_FREE, 0)

    def players(self, game: ConnectFour) -> tuple[str, ...]:
        return game.players

    # The perfect player's table is on the device, and the other solvers never wait for JAX.

    def move_values(self, game: ConnectFour) -> Callable[[Position], Any]:
        from pgx_like.solvers.perfect import column_scores

        return partial(column_scores, game)

    def can_arise(self, game: ConnectFour, position: Discs) -> bool:
        from pgx_like.solvers.perfect import can_arise

        return can_arise(game, position)

    def perfect_player(self, game: ConnectFour) -> "Player":
        from pgx_like.solvers.perfect import PerfectPlayer, require_whole_game

        require_whole_game(game)
        return PerfectPlayer()
