"""One person against a Connect Four player, in the terminal."""

import random

import numpy as np

from hopjax.showing import describe_verdict, draw_line
from hopjax.sitting import Sitting
from pgx_like.errors import GoalError, InputError
from pgx_like.opponent import Player
from pgx_like.options import Problem
from pgx_like.solvers.answers import Verdict
from train.mcts import MCTS
from train.policy import batch_of_one

ADVISER = MCTS(2000)
"""Gives the hints while the board is too large to solve."""


class Duel(Sitting):
    """An opponent of None is the solver, which is perfect from a late position on any board."""

    HELP = """\
Type a column's number, or:
  hint   moves   solve   boards   undo   restart   help   quit"""

    def __init__(
        self,
        problem: Problem,
        memory_gb: float,
        warn: bool,
        opponent: Player | None,
        seat: int,
        seed: int | None,
    ) -> None:
        super().__init__(problem, memory_gb, warn)
        self._start, self._opponent, self._seat = problem.position, opponent, seat
        self._luck = random.Random(seed)

    def move(self, text: str) -> None:
        if not text.isdecimal() or len(text) > 1:
            raise InputError(f"a move is one column, from 1 to {self._game.num_actions}")
        (action,) = self._kit.read_moves(self._game, self._position, text)
        verdict = self._verdict() if self._warn else None
        self._positions.append(self._game.apply(self._position, action))
        self._reply(text)
        if verdict and verdict.value is not None and action not in verdict.best:
            lost = "a win" if verdict.value else "a draw"
            print(f"Warning: column {text} threw away {lost}. Type undo to take it back.")

    def hint(self) -> None:
        verdict = self._verdict()
        if verdict.value is None:
            print(
                f"Hint from {ADVISER.playouts:,} playouts, not proved: {self._choose(ADVISER) + 1}"
            )
        elif verdict.best:
            fate = ("draw", "win", "lose, as late as can be")[verdict.value]
            print(f"Hint: {verdict.lines[0][0] + 1}. Against perfect play, you {fate}.")
        else:
            print("The game is over.")

    def solve(self) -> None:
        print(describe_verdict(self._game, self._position, self._verdict()))

    def boards(self) -> None:
        if (verdict := self._verdict()).best:
            self._console.print(draw_line(self._game, self._position, verdict.lines[0]))
        else:
            self.solve()

    def restart(self) -> None:
        self._positions = [self._start]
        self._reply("")

    def _reply(self, marked: str) -> None:
        """Only positions where it is the person's turn, or the end, are kept for undo."""
        game, position = self._game, self._position
        if game.current_player(position) != self._seat and not game.outcome(position).terminated:
            action = self._choose(self._opponent)
            self._positions[-1], marked = game.apply(position, action), str(action + 1)
            print(f"{'OX'[self._seat]} plays column {marked}.")
        self._show(marked)

    def _choose(self, player: Player | None) -> int:
        if player is None and (verdict := self._verdict()).best:
            return verdict.lines[0][0]
        if player is None:
            raise GoalError(f"the perfect player cannot go on: {verdict.reason}")
        seeds = np.array([self._luck.getrandbits(32)], np.uint32)
        return int(player.choose(self._game, batch_of_one(self._position), seeds).action[0])

    def _verdict(self) -> Verdict:
        try:
            with self._progress:
                return self._solver.solve(self._position)
        except InputError as error:
            return Verdict(None, [], [], str(error).partition(":")[0])

    def _show(self, marked: str = "") -> None:
        self._console.print(self._kit.draw_text(self._game, self._position, marked))
        summary = self._kit.summary(self._game, self._position)
        over = self._game.outcome(self._position).terminated
        print(
            f"You are {'XO'[self._seat]}; {summary}." + " Type undo, restart or quit." * int(over)
        )
