"""One person against a Connect Four player, with the solver's hints and warnings."""

import numpy as np

from hopjax.terminal.formatting import describe_verdict, draw_line
from hopjax.terminal.versus_session import VersusSession
from pgx_like.blocks import batch_of_one
from pgx_like.connect_four import ConnectFour
from pgx_like.errors import GoalError, InputError
from pgx_like.game import Position
from pgx_like.opponent import Player
from pgx_like.problems import Problem
from pgx_like.render.connect_four import status
from pgx_like.solvers.answers import Verdict
from pgx_like.solvers.connect_four import SHORT_SEARCH, Solver
from pgx_like.solvers.levels import Limits
from train.mcts import MCTS


class ConnectFourSession(VersusSession):
    """An opponent of None is the solver, which takes as long as it needs to keep the value."""

    _game: ConnectFour
    COMMANDS = "hint", "moves", "solve", "boards", "undo", "restart"
    _a_move = "a column's number"
    ADVISER = MCTS(2000)
    """Chooses a hint among the moves that a short search cannot tell apart."""

    def __init__(
        self,
        problem: Problem,
        opponent: Player | None,
        seat: int,
        seed: int | None,
        memory_gb: float,
        seconds: float,
        warn: bool,
    ) -> None:
        super().__init__(problem, opponent, seat, seed)
        self._warn, self._solver = (
            warn,
            Solver(self._game, Limits(memory_gb), seconds),
        )

    def move(self, text: str) -> None:
        if not text.isdecimal() or len(text) > 1:
            raise InputError(f"a move is one column, from {self._name(0)} to {self._name(-1)}")
        (action,) = self._entry.read_moves(self._game, self._position, text)
        warning = self._warning(action) if self._warn else None
        super().move(text)
        if warning:
            print(warning)

    def hint(self) -> None:
        if self._is_over:
            print("The game is over.")
            return
        with self._progress:
            found = self._solver.hint(self._position)
        if found:
            self._show_proved_hint(*found)
            return
        scores = self._solver.short_scores(self._position)
        if scores.max():
            self._show_proved_hint(int(np.sign(scores.max())), int(scores.argmax()))
            return
        tallies = self.ADVISER.search(self._game, batch_of_one(self._position), self._seeds())[0]
        best = np.flatnonzero(scores == 0)
        action = best[np.asarray(tallies)[best].argmax()]
        print(f"Hint from {self.ADVISER.playouts:,} playouts, not proved: {self._name(action)}")

    def solve(self) -> None:
        print(describe_verdict(self._game, self._position, self._verdict()))

    def boards(self) -> None:
        if (verdict := self._verdict()).lines and verdict.best:
            self._console.print(draw_line(self._game, self._position, verdict.lines[0]))
        else:
            print(describe_verdict(self._game, self._position, verdict))

    def _warning(self, action: int) -> str | None:
        warn = f"Warning: column {self._name(action)} {{}}. Type undo to take it back.".format
        with self._progress:
            (values,) = self._solver.losses([self._position], [action])
        if values:
            lost = "a win" if values[0] else "a draw"
            return warn(f"threw away {lost}") if values[0] > values[1] else None
        scores = self._solver.short_scores(self._position)
        own, best = scores[action], scores.max()
        if own < 0 <= best:
            return warn("threw away a win" if best else "lets the other side force a win")
        if own == 0 < best:
            return warn(f"passed up a forced win in column {self._name(int(scores.argmax()))}")
        if own == 0:
            return (
                "It is too early to tell whether that move was right. It does not lose within "
                f"{SHORT_SEARCH} moves."
            )
        return None

    def _step(self, action: int) -> tuple[Position, float]:
        return self._game.apply(self._position, action), 0

    def _choose(self, player: Player | None) -> int:
        if player is not None:
            return super()._choose(player)
        with self._progress:
            found = self._solver.hint(self._position, must_answer=True)
        if found is None:
            raise GoalError(f"the perfect player cannot go on: {self._solver.limit_reached}")
        return found[1]

    def _verdict(self) -> Verdict:
        with self._progress:
            return self._solver.solve(self._position)

    def _summary(self) -> str:
        return status(self._game, self._position)
