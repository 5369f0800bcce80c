"""One person at any game of one player, in the terminal."""

import random
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.text import Text

from hopjax.terminal.formatting import plain_console, wrap_moves
from pgx_like.errors import InputError
from pgx_like.game import Array, Position
from pgx_like.problems import Problem
from pgx_like.registry import entry_for
from train.runner.progress import ProgressLine

if TYPE_CHECKING:
    from train.search.policy import Policy


class Session:
    """Each of `COMMANDS` is a method."""

    COMMANDS: tuple[str, ...] = "hint", "moves", "undo", "restart"
    _a_move = "a move"
    _with_luck = ""
    shows_start = False
    """Whether `begin` draws the board."""

    def __init__(
        self,
        problem: Problem,
        policy: "Policy | None" = None,
        seed: int | None = None,
        search: int | None = None,
    ) -> None:
        self._game, self._policy, self._luck = problem.game, policy, random.Random(seed)
        self._start, self._entry = problem.position, entry_for(problem.game)
        self._positions, self._rewards, self._search = [problem.position], [0.0], search
        self._console, self._progress = plain_console(), ProgressLine(quiet_seconds=0.5)

    def begin(self) -> None:
        if legend := self._entry.legend(self._game):
            print(legend)
        self.help()

    def help(self) -> None:
        legal = self._legal()
        example = f" such as {self._example(legal)}" if legal and not self._is_over else ""
        commands = "   ".join([*self.COMMANDS, "help", "quit"])
        print(f"Type {self._a_move}{example}, or:\n  {commands}")

    def _legal(self) -> list[int]:
        return np.flatnonzero(self._game.legal_action_mask(self._position)).tolist()

    def move(self, text: str) -> None:
        self._push(self._read(text))
        self._show()

    def hint(self) -> None:
        if self._policy is None:
            print("This game has no solver. For hints, give --run with a trained run.")
        elif (action := self._advice()) >= 0:
            print(f"Hint from the trained policy: {self._name(action)}")
        else:
            print("The trained policy has no answer here.")

    def moves(self) -> None:
        legal = self._legal()
        listed = wrap_moves([self._name(action) for action in legal])
        print(
            f"Legal moves:\n{listed}" if legal and not self._is_over else "There is no legal move."
        )

    def undo(self) -> None:
        if len(self._positions) == 1:
            print("There is nothing to undo.")
        else:
            del self._positions[-1], self._rewards[-1]
            self._show()

    def restart(self) -> None:
        self._positions, self._rewards = [self._start], [0.0]
        self._show()

    @property
    def _position(self) -> Position:
        return self._positions[-1]

    @property
    def _is_over(self) -> bool:
        return bool(self._game.outcome(self._position).terminated)

    def _name(self, action: int) -> str:
        return self._entry.write_move(self._game, self._position, action)

    def _example(self, legal: list[int]) -> str:
        return self._name(legal[len(legal) // 2])

    def _read(self, text: str) -> int:
        if self._is_over:
            raise InputError("the game is over; type undo, restart or quit")
        action, *more = self._entry.read_moves(self._game, self._position, text)
        if more:
            raise InputError("give one move at a time")
        return action

    def _push(self, action: int) -> None:
        position, reward = self._step(action)
        self._positions.append(position)
        self._rewards.append(reward)

    def _step(self, action: int) -> tuple[Position, float]:
        after, outcome = self._compiled_step(self._position, np.int32(action), self._seeds()[0])
        if self._game.has_perfect_information and not self._game.deterministic:
            from hopjax.terminal import luck  # here, as it imports JAX

            self._with_luck = luck.describe(self._game, self._position, action, after)
        return after, float(outcome.rewards[0])

    def _draw(self, marked: str = "") -> None:
        """With what chance did in the last move, unless that was shown already."""
        drawn, self._with_luck = Text(self._with_luck), ""
        self._console.print(drawn or self._entry.draw_text(self._game, self._position, marked))

    @cached_property
    def _compiled_step(self) -> Any:
        import jax

        from pgx_like import rng

        return jax.jit(lambda now, action, seed: self._game.step(now, action, rng.key_of(seed)))

    def _advice(self) -> int:
        from pgx_like.blocks import batch_of_one

        assert self._policy is not None
        with self._progress:
            return int(self._policy.best_actions(batch_of_one(self._position), self._search)[0])

    def _seeds(self) -> Array:
        return np.array([self._luck.getrandbits(32)], np.uint32)

    def _show(self, marked: str = "") -> None:
        self._draw(marked)
        print(f"After move {len(self._positions) - 1}: {self._summary()}")
        if self._game.outcome(self._position).won:
            print("You win!")
        elif self._is_over:
            print("No more moves. Type undo, restart or quit.")

    def _summary(self) -> str:
        return f"a return of {sum(self._rewards):,g}"
