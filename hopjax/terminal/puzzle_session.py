"""One person at a puzzle with no chance, in the terminal."""

from typing import TYPE_CHECKING

from hopjax.terminal.formatting import draw_line, wrap_moves
from hopjax.terminal.session import Session
from pgx_like.game import Array, Position
from pgx_like.problems import Problem
from pgx_like.registry import write_line
from pgx_like.solvers.answers import Answer
from pgx_like.solvers.levels import Limits

if TYPE_CHECKING:
    from train.search.policy import Policy


class PuzzleSession(Session):
    COMMANDS = "hint", "moves", "solve", "boards", "undo", "restart"

    def __init__(
        self, problem: Problem, memory_gb: float, warn: bool, policy: "Policy | None" = None
    ) -> None:
        super().__init__(problem, policy)
        self._warn, limits = warn, Limits(memory_gb)
        self._is_exact = self._entry.has_solver or policy is None
        if policy is None or self._is_exact:
            self._solver = self._entry.solver(self._game, limits)
        else:  # the puzzle may be far too large to search
            self._solver = policy.solver(limits=limits)

    def move(self, text: str) -> None:
        """Plays every move in the text, or if one is illegal, none."""
        actions = self._entry.read_moves(self._game, self._position, text)
        before, moves = self._positions[-1:], write_line(self._game, self._position, actions)
        for action in actions:
            self._push(action)
        self._show(moves[-1].partition("-")[2])
        if self._warn:
            self._warn_of(moves, before + self._positions[-len(actions) :])

    def hint(self) -> None:
        if self._policy is not None and not self._is_over:
            if (action := self._advice()) < 0:
                print("The trained policy finds no win from here.")
                if not self._is_exact:
                    return
            elif self._is_a_detour(action):
                print(f"The trained policy would play {self._name(action)}, a longer way round.")
            else:
                print(f"Hint from the trained policy: {self._name(action)}")
                return
        if line := self._line_of(self._ask(self._position)):
            print(f"Hint: {self._name(line[0])}")

    def solve(self) -> None:
        if line := self._winning_line():
            print(f"Solution:\n{wrap_moves(write_line(self._game, self._position, line))}")

    def boards(self) -> None:
        if line := self._winning_line():
            self._console.print(draw_line(self._game, self._position, line))

    def _example(self, legal: list[int]) -> str:
        move = self._name(legal[0])
        spelled = f" or {move.replace('-', ' to ')}" * self._entry.has_solver
        return f"{move}{spelled} (or several at once)"

    def _step(self, action: int) -> tuple[Position, float]:
        """A built-in game's is in NumPy, so that nobody waits for JAX."""
        if not self._entry.has_solver:
            return super()._step(action)
        return self._game.apply(self._position, action), 0

    def _summary(self) -> str:
        if not self._entry.has_solver:
            return super()._summary()
        return self._entry.summary(self._game, self._position)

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
        if not (self._game.only_costs and self._is_exact):
            return False
        with self._progress:
            both = [self._position, self._step(action)[0]]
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
