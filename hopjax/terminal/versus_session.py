"""One person against a player of any two-player game, in the terminal."""

from functools import cached_property

from hopjax.terminal.session import Session
from pgx_like.blocks import batch_of_one
from pgx_like.game import Array, Game, Position, is_transparent
from pgx_like.opponent import Choice, Player
from pgx_like.problems import Problem
from pgx_like.solvers.answers import Verdict
from pgx_like.solvers.levels import Limits
from pgx_like.solvers.two_players import Solver
from train.mcts import MCTS, objection_to
from train.search.policy import Policy
from train.search.searching import require_searchable

HINT_SECONDS = 2.0


class Replying:
    """A trained policy as a player of one board, which moves as `best_move` does."""

    def __init__(self, policy: Policy, search: int | None) -> None:
        self._policy, self._search = policy, policy.usual_search if search is None else search
        require_searchable(policy, self._search)

    def choose(self, game: Game, positions: Position, seeds: Array) -> Choice:
        return Choice(self._policy.replies(positions, self._search), None)


class VersusSession(Session):
    """Only positions where it is the person's turn, or the end, are kept for undo."""

    ADVISER = MCTS(500)
    shows_start = True

    def __init__(
        self, problem: Problem, opponent: Player | None, seat: int, seed: int | None
    ) -> None:
        super().__init__(problem, seed=seed)
        self._opponent, self._seat = opponent, seat
        self._players = self._entry.players(self._game)
        self._moves_before = {1: 0}
        """Both players', by how many positions are kept."""

    def begin(self) -> None:
        if isinstance(self._opponent, Replying):  # so that its first reply is as quick as any
            self._choose(self._opponent)
        self.restart()
        super().begin()

    def move(self, text: str) -> None:
        self._push(self._read(text))
        self._reply(text)

    def hint(self) -> None:
        if self._is_over:
            print("The game is over.")
        elif verdict := self._verdict_if_quick():
            self._show_proved_hint(verdict.value or 0, verdict.lines[0][0])
        elif objection := objection_to(self._game):
            print(f"There is no hint from playouts: {objection.partition(';')[0]}.")
        else:
            action = self._name(self._choose(self.ADVISER))
            print(f"Hint from {self.ADVISER.playouts:,} playouts, not proved: {action}")

    def _verdict_if_quick(self) -> Verdict | None:
        if not is_transparent(self._game):
            return None
        with self._progress:
            verdict = self._by_rules.solve(self._position)
        left = self._game.time_limit - self._moves_before[len(self._positions)]
        is_sure = verdict.is_finished and (not verdict.value or len(verdict.lines[0]) <= left)
        return verdict if is_sure else None

    @cached_property
    def _by_rules(self) -> Solver:
        return Solver(self._game.rules, Limits(), HINT_SECONDS)

    def _show_proved_hint(self, value: int, action: int) -> None:
        fate = ("draw", "win", "lose")[value]
        print(f"Hint: {self._name(action)}. Against perfect play, you {fate}.")

    def restart(self) -> None:
        self._positions, self._rewards = [self._start], [0.0]
        self._reply("")

    @property
    def _is_over(self) -> bool:
        return super()._is_over or self._moves_before[len(self._positions)] >= self._game.time_limit

    def _reply(self, marked: str) -> None:
        """After a move of the person's, or at the start."""
        kept = len(self._positions)
        self._moves_before[kept] = self._moves_before.get(kept - 1, -1) + 1
        while not self._is_over and self._game.current_player(self._position) != self._seat:
            self._moves_before[kept] += 1
            if self._with_luck:
                self._draw()
            action = self._choose(self._opponent)
            marked, self._positions[-1] = self._name(action), self._step(action)[0]
            print(f"{self._players[1 - self._seat]} plays {self._entry.move_noun} {marked}.")
        self._show(marked)

    def _choose(self, player: Player | None) -> int:
        assert player is not None
        return int(player.choose(self._game, batch_of_one(self._position), self._seeds()).action[0])

    def _show(self, marked: str = "") -> None:
        self._draw(marked)
        more = " Type undo, restart or quit." * self._is_over
        print(f"You are {self._players[self._seat]}; {self._summary()}.{more}")

    def _summary(self) -> str:
        if self._is_over and not super()._is_over:
            return "drawn by the time limit"
        return self._entry.summary(self._game, self._position)
