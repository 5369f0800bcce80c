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
Type a move such as d2-d4, d2 to d4 or d2-d4-f4, or:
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
        if self._warn:
            self._warn_of(moves, before + self._positions[-len(actions) :])

    def hint(self) -> None:
        if self._policy is not None and not self._game.outcome(self._position).terminated:
            with self._progress:
                action = int(self._policy.best_actions(self._position[None])[0])
            if action < 0:
                print("The trained policy finds no win from here.")
            elif self._is_a_detour(action):
                print(f"The trained policy would play {self._name(action)}, a longer way round.")
            else:
                print(f"Hint from the trained policy: {self._name(action)}")
                return
        if line := self._line_of(self._ask(self._position)):
            print(f"Hint: {self._name(line[0])}")

    def moves(self) -> None:
        legal = np.flatnonzero(self._game.legal_action_mask(self._position)).tolist()
        listed = wrap_moves([self._name(action) for action in legal])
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

    def _name(self, action: int) -> str:
        return self._kit.write_move(self._game, self._position, action)

    def _warn_of(self, moves: list[str], positions: list[Array]) -> None:
        """The positions are those before each of the moves, and the one after them."""
        now = self._ask(positions[-1])
        if now.solvable is None:
            print(f"Cannot tell whether the game can still be won: {now.reason}.")
        elif not now.solvable:
            for move, before in zip(reversed(moves), reversed(positions[:-1]), strict=True):
                if (solvable := self._ask(before).solvable) is not False:
                    loses = "loses the game" if solvable else "loses, if it was not lost already"
                    print(f"Warning: {move} {loses}. Type undo to take back a move.")
                    return

    def _is_a_detour(self, action: int) -> bool:
        """Where each move costs, whether the solver knows a win that is shorter without it."""
        if not self._game.only_costs:
            return False
        with self._progress:
            both = [self._position, self._game.apply(self._position, action)]
            now, after = self._solver.solve_all(both)
        return bool(now.lines and after.lines) and len(after.lines[0]) >= len(now.lines[0])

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
