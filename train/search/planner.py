"""Moves in a puzzle that are known to win, because the whole game was played out first.

A beam that wins from one position may fail from the next, or lead back. So it is not the beam's
line that counts, but that of this rule, applied afresh at every position:

    if greedy play wins from here, take its move;
    else take the first move of the narrowest beam that wins.

A move is given only if the rule, followed from there, reaches a win. The rule depends on nothing
but the position, so from the next one it finds the same line, less its first move.
"""

from collections.abc import Callable

import numpy as np

from pgx_like import expansion
from pgx_like.blocks import at, batch_of_one
from pgx_like.game import Game, Position
from pgx_like.solvers.answers import PuzzleSolver
from train.networks.agent import NO_MOVE
from train.search import beam

NARROW_BEAMS = 8, 64
REMEMBERED = 100_000


class Planner:
    def __init__(
        self, game: Game, guide: beam.Guide, greedy: Callable[[Position], np.ndarray]
    ) -> None:
        """`greedy` gives the first action of each greedy game that wins, and else `NO_MOVE`."""
        self._game, self._guide, self._greedy = game, guide, greedy
        self._searched: dict[tuple[int, int], int] = {}

    def winning_actions(self, positions: Position, width: int) -> np.ndarray:
        """int32[batch]; `NO_MOVE` where no win was played out."""
        answers = self._greedy(positions)
        if len(self._searched) > REMEMBERED:
            self._searched.clear()
        going = np.flatnonzero(answers == NO_MOVE)
        positions, firsts = at(positions, going), np.full_like(answers, NO_MOVE)
        visited: set[tuple[int, int]] = set()
        for _ in range(self._game.horizon):
            if not len(going):
                break
            keys = expansion.look(self._game, positions).codes.tolist()
            actions = self._search(positions, keys, width)
            visits = list(zip(going.tolist(), keys, strict=True))
            goes_on = (actions != NO_MOVE) & [visit not in visited for visit in visits]
            visited.update(visits)
            firsts[going] = np.where(firsts[going] == NO_MOVE, actions, firsts[going])
            going, positions, actions = at((going, positions, actions), goes_on)
            if len(going):
                boards = expansion.moved(self._game, positions, actions)
                positions = boards.positions
                wins = boards.won | (self._greedy(positions) != NO_MOVE)
                answers[going[wins]] = firsts[going[wins]]
                going, positions = at((going, positions), ~wins)
        return answers

    def _search(self, positions: Position, keys: list[int], width: int) -> np.ndarray:
        """The first action of the narrowest beam that wins."""
        waiting = {key: i for i, key in enumerate(keys) if (width, key) not in self._searched}
        found = dict.fromkeys(waiting, NO_MOVE)
        # Where each move costs, a narrow beam would win by a long way round.
        narrow = () if self._game.only_costs else [n for n in NARROW_BEAMS if n < width]
        for size in (*narrow, width):
            starts = at(positions, list(waiting.values()))
            lines = beam.search(self._game, self._guide, starts, size)
            for key, line in zip(list(waiting), lines, strict=True):
                if line.wins and line.actions:
                    found[key] = line.actions[0]
                    del waiting[key]
        self._searched |= {(width, key): action for key, action in found.items()}
        return np.array([self._searched[width, key] for key in keys], np.int32)


class KnownLines:
    """For an agent that needs a wide beam, which is too slow to repeat at every move. It keeps the
    shortest line that it has found from each position, so following its moves reaches a win."""

    def __init__(self, game: Game) -> None:
        self._game, self._lines = game, dict[int, list[int]]()

    def winning_actions(self, positions: Position, solver: PuzzleSolver) -> np.ndarray:
        if len(self._lines) > REMEMBERED:
            self._lines.clear()
        codes = expansion.look(self._game, positions).codes.tolist()
        new = {code: at(positions, i) for i, code in enumerate(codes) if code not in self._lines}
        answers = solver.solve_all(list(new.values())) if new else ()
        for (code, position), answer in zip(new.items(), answers, strict=True):
            boards, line = batch_of_one(position), next(iter(answer.lines), [])
            for i, action in enumerate(line):
                self._lines[code] = min(self._lines.get(code, line[i:]), line[i:], key=len)
                boards, (code,), *_ = expansion.moved(
                    self._game, boards, np.array([action], np.int32)
                )
        return np.array([self._lines.get(code, [NO_MOVE])[0] for code in codes], np.int32)
