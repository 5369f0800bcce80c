"""One person at one puzzle, in the terminal."""

from typing import TYPE_CHECKING

import numpy as np

from hopjax.progress import ProgressLine
from hopjax.showing import draw_line, plain_console, wrap_moves
from pgx_like.game import Array
from pgx_like.kits import kit_for, write_line
from pgx_like.options import Problem
from pgx_like.solvers.answers import Answer
from pgx_like.solvers.levels import Limits

if TYPE_CHECKING:
    from train.policy import Policy


class Sitting:
    """Each public method is a command."""

    HELP = """\
Type a move such as d2-d4, d2 to d4 or d2-d4-f4 (the letter is the column), or:
  hint   moves   solve   boards   undo   restart   help   quit"""

    def __init__(
        self, problem: Problem, memory_gb: float, warn: bool, policy: "Policy | None" = None
    ) -> None:
        self._game, self._policy, self._warn = problem.game, policy, warn
        self._positions = [problem.position]
        self._console, self._progress = plain_console(), ProgressLine(quiet_seconds=0.5)
        self._kit = kit_for(self._game)
        self._solver = self._kit.solver(self._game, Limits(memory_gb, self._progress.show))

    def move(self, text: str) -> None:
        """Plays every move in the text, or if one is illegal, none."""
        actions = self._kit.read_moves(self._game, self._position, text)
        before, moves = self._positions[-1:], write_line(self._game, self._position, actions)
        for action in actions:
            self._positions.append(self._game.apply(self._position, action))
        self._show(moves[-1].partition("-")[2])
        if self._warn and self._ask(self._position).solvable is False:
            steps = zip(moves, before + self._positions[-len(actions) :], strict=False)
            winnable = [move for move, position in steps if self._ask(position).solvable]
            if winnable:
                print(f"Warning: {winnable[-1]} loses the game. Type undo to take back a move.")

    def hint(self) -> None:
        if self._policy is not None and not self._game.outcome(self._position).terminated:
            games = self._policy.play(self._position[None])
            move = self._kit.write_move(self._game, self._position, games.lines()[0][0])
            if games.figures["win_rate"][0]:
                print(f"Hint from the trained policy: {move}")
                return
            print(f"The trained policy would play {move}, but does not win from here.")
        if line := self._line_of(self._ask(self._position)):
            print(f"Hint: {self._kit.write_move(self._game, self._position, line[0])}")

    def moves(self) -> None:
        legal = np.flatnonzero(self._game.legal_action_mask(self._position)).tolist()
        listed = wrap_moves([self._kit.write_move(self._game, self._position, a) for a in legal])
        print(f"Legal moves:\n{listed}" if legal else "There is no legal move.")

    def solve(self) -> None:
        if line := self._winning_line():
            print(f"Solution:\n{wrap_moves(write_line(self._game, self._position, line))}")

    def boards(self) -> None:
        if line := self._winning_line():
            self._console.print(draw_line(self._game, self._position, line))

    def undo(self) -> None:
        if len(self._positions) == 1:
            print("There is nothing to undo.")
        else:
            self._positions.pop()
            self._show()

    def restart(self) -> None:
        del self._positions[1:]
        self._show()

    @property
    def _position(self) -> Array:
        return self._positions[-1]

    def _ask(self, position: Array) -> Answer:
        with self._progress:
            return self._solver.hint(position)

    def _winning_line(self) -> list[int]:
        with self._progress:
            answer = self._solver.solve(self._position)
        return self._line_of(answer)

    def _line_of(self, answer: Answer) -> list[int]:
        """The answer's line; or nothing, after saying why."""
        if answer.solvable is None:
            print(f"Not settled: {answer.reason}.")
        elif not answer.solvable:
            print(f"No solution from here. {answer.reason}")
        elif not answer.lines[0]:
            print("Already solved.")
        return next(iter(answer.lines), [])

    def _show(self, marked: str = "") -> None:
        self._console.print(self._kit.draw_text(self._game, self._position, marked))
        outcome = self._game.outcome(self._position)
        summary = self._kit.summary(self._game, self._position)
        print(f"After move {len(self._positions) - 1}: {summary}")
        if outcome.won:
            print("You win!")
        elif outcome.terminated:
            print("No more moves. Type undo, restart or quit.")
