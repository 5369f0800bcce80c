"""One person against a Connect Four player, in the terminal."""

import random

import numpy as np

from hopjax.showing import describe_verdict, draw_line
from hopjax.sitting import Sitting
from pgx_like.connect_four import ConnectFour
from pgx_like.errors import GoalError, InputError
from pgx_like.opponent import Player
from pgx_like.options import Problem
from pgx_like.render.connect_four import status
from pgx_like.solvers.answers import Verdict
from pgx_like.solvers.connect_four import SHORT_SEARCH, short_scores
from train.mcts import MCTS
from train.policy import Policy, batch_of_one

ADVISER = MCTS(2000)
"""Chooses a hint among the moves that a short search cannot tell apart."""


class Duel(Sitting):
    """An opponent of None is the solver, which is perfect from a late position on any board."""

    _game: ConnectFour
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
            raise InputError(f"a move is one column, from {self._name(0)} to {self._name(-1)}")
        (action,) = self._kit.read_moves(self._game, self._position, text)
        warning = self._warning(action) if self._warn else None
        self._positions.append(self._game.apply(self._position, action))
        self._reply(text)
        if warning:
            print(warning)

    def hint(self) -> None:
        verdict = self._verdict()
        if verdict.value is None:
            self._hint_without_solver()
        elif verdict.best:
            self._show_proved_hint(verdict.lines[0][0], verdict.value)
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

    def _warning(self, action: int) -> str | None:
        warn = f"Warning: column {self._name(action)} {{}}. Type undo to take it back.".format
        if (verdict := self._verdict()).value is not None:
            lost = "a win" if verdict.value else "a draw"
            return None if action in verdict.best else warn(f"threw away {lost}")
        scores = short_scores(self._game, self._position)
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

    def _hint_without_solver(self) -> None:
        scores = short_scores(self._game, self._position)
        if best := int(np.sign(scores.max())):
            self._show_proved_hint(int(scores.argmax()), best)
            return
        tallies = ADVISER.search(self._game, batch_of_one(self._position), self._seeds())[0]
        action = np.flatnonzero(scores == 0)[np.asarray(tallies)[scores == 0].argmax()]
        print(f"Hint from {ADVISER.playouts:,} playouts, not proved: {self._name(action)}")

    def _show_proved_hint(self, action: int, value: int) -> None:
        fate = ("draw", "win", "lose, as late as can be")[value]
        print(f"Hint: {self._name(action)}. Against perfect play, you {fate}.")

    def _name(self, action: int) -> str:
        return self._game.labels.columns[action]

    def _seeds(self) -> np.ndarray:
        return np.array([self._luck.getrandbits(32)], np.uint32)

    def _reply(self, marked: str) -> None:
        """Only positions where it is the person's turn, or the end, are kept for undo."""
        game, position = self._game, self._position
        if game.current_player(position) != self._seat and not game.outcome(position).terminated:
            action = self._choose(self._opponent)
            self._positions[-1], marked = game.apply(position, action), self._name(action)
            print(f"{'OX'[self._seat]} plays column {marked}.")
        self._show(marked)

    def _choose(self, player: Player | None) -> int:
        if player is None and (verdict := self._verdict()).best:
            return verdict.lines[0][0]
        if player is None:
            raise GoalError(f"the perfect player cannot go on: {verdict.reason}")
        if isinstance(player, Policy):
            return player.reply(self._position)
        return int(player.choose(self._game, batch_of_one(self._position), self._seeds()).action[0])

    def _verdict(self) -> Verdict:
        try:
            with self._progress:
                return self._solver.solve(self._position)
        except InputError as error:
            return Verdict(None, [], [], str(error).partition(":")[0])

    def _show(self, marked: str = "") -> None:
        self._console.print(self._kit.draw_text(self._game, self._position, marked))
        summary = status(self._game, self._position)
        over = self._game.outcome(self._position).terminated
        print(
            f"You are {'XO'[self._seat]}; {summary}." + " Type undo, restart or quit." * int(over)
        )
