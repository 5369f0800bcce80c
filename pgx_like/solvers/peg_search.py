"""Peg solitaire by levels: the positions within reach, and those among them that still win."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from pgx_like import status
from pgx_like.solitaire import Solitaire
from pgx_like.solvers import levels
from pgx_like.solvers.levels import Limits
from pgx_like.solvers.peg_invariants import Census
from pgx_like.solvers.peg_keys import PegKeys, to_bits

Levels = list[np.ndarray]
"""Level i holds positions after i jumps."""
Wins = Callable[[np.ndarray, int], np.ndarray]
"""From positions (uint64) and their number of pegs, to those that are known to win."""


class PegSearch:
    """Searches up to `symmetries`, which must fix the finish. Positions are Python integers."""

    def __init__(self, game: Solitaire, symmetries: np.ndarray, limits: Limits) -> None:
        self.game, self.limits = game, limits
        self.keys = PegKeys(game, symmetries)
        self.goals = np.unique(self.keys.of(to_bits(game.pack(game.finishes))))

    def forward(
        self,
        position: int,
        depth: int | None = None,
        sift: Callable[[np.ndarray, int], np.ndarray] = lambda level, pegs: level,
    ) -> Levels:
        """The positions within reach. `sift(level, pegs)` may drop some from each level."""
        pegs = position.bit_count()
        most = max(pegs - self.game.last_pegs, 0)

        def step(level: np.ndarray, jumps: int, held: int) -> np.ndarray:
            return sift(self._next(level, pegs - jumps, held), pegs - jumps - 1)

        start = self.keys.of(np.array([position], np.uint64))
        return levels.search(start, step, most if depth is None else min(depth, most))

    def hopeful(self, level: np.ndarray, pegs: int) -> np.ndarray:
        """A sift that drops only positions that are lost. Small levels are not worth a census."""
        if len(level) < levels.BLOCK:
            return level
        census = self._census
        return levels.map_blocks(
            lambda keys: keys[census.allows(self.keys.bits(keys, pegs))], level
        )

    def backward(self, reached: Levels, pegs: int, last: np.ndarray | None = None) -> Levels:
        """Those of `reached` that lead to `last`, a part of its last level, or else to a win."""
        if last is None:
            ended = len(reached) == pegs - self.game.last_pegs + 1
            last = self.goals[levels.contains(reached[-1], self.goals) & ended]
        winning = [last]
        for jumps in range(len(reached) - 1, 0, -1):
            held = sum(level.nbytes for level in reached + winning)
            parents = self._next(winning[-1], pegs - jumps, held, undo=True)
            winning.append(parents[levels.contains(reached[jumps - 1], parents)])
        return winning[::-1]

    def winning(self, position: int) -> Levels:
        """The positions on the winning lines from a position."""
        pegs = position.bit_count()
        finish = self.game.finish
        if not isinstance(finish, int) or position ^ int(self.keys.full) != 1 << finish:
            return self.backward(self.forward(position, sift=self.hopeful), pegs)
        # Swapping pegs and holes reverses the game, so where the start is the finish swapped, the
        # second half of the winning levels is the first half swapped.
        total, middle = pegs - 1, pegs // 2
        reached = self.forward(position, middle, self.hopeful)
        if len(reached) <= middle:
            return [level[:0] for level in reached]
        ends = self.keys.complements(reached[total - middle], pegs - (total - middle))
        half = self.backward(reached, pegs, ends[levels.contains(reached[middle], ends)])
        mirrored = (self.keys.complements(half[i], pegs - i) for i in range(total - middle))
        return half + list(mirrored)[::-1]

    def winning_from_any(self, positions: np.ndarray) -> Levels:
        """The positions on their winning lines. Level 0 has as many pegs as the fullest."""
        counts, level, reached = np.bitwise_count(positions), self.goals[:0], Levels()
        for pegs in range(most := int(counts.max()), self.game.last_pegs - 1, -1):
            children = self._next(level, pegs + 1, sum(x.nbytes for x in reached))
            children = self.hopeful(children, pegs)
            reached.append(level := np.union1d(children, self.keys.of(positions[counts == pegs])))
        return self.backward(reached, most)

    def solvable(self) -> Levels:
        """Every position that can be won, by its pegs from the fewest."""

        def step(level: np.ndarray, jumps: int, held: int) -> np.ndarray:
            return self._next(level, jumps + self.game.last_pegs, held, undo=True)

        return levels.search(self.goals, step, None)

    def among(self, winning: Levels, first_pegs: int) -> Wins:
        by_pegs = {first_pegs - jumps: level for jumps, level in enumerate(winning)}
        return lambda bits, pegs: levels.contains(by_pegs.get(pegs, bits[:0]), self.keys.of(bits))

    def count_lines(self, winning: Levels, pegs: int) -> int:
        """How many sequences of jumps lead through `winning`, symmetric ones counted apart."""
        ways = np.ones(len(winning[-1]), np.int64)
        for jumps in reversed(range(len(winning) - 1)):
            if len(ways) and int(ways.max()) * self.game.num_actions >= 2**63:
                ways = ways.astype(object)
            ways = self._ways_before(winning[jumps], pegs - jumps, winning[jumps + 1], ways)
            status.tell(f"Counting solutions: {jumps} levels to go")
        return int(ways.sum())

    def _ways_before(
        self, level: np.ndarray, pegs: int, following: np.ndarray, ways: np.ndarray
    ) -> np.ndarray:
        def add_up(keys: np.ndarray) -> np.ndarray:
            parents, children = self.keys.moves(self.keys.bits(keys, pegs))
            places = np.searchsorted(following, children)
            wins = following.take(places, mode="clip") == children
            sums = np.zeros(len(keys), ways.dtype)
            np.add.at(sums, parents[wins], ways[places[wins]])
            return sums

        return levels.map_blocks(add_up, level)

    def _next(self, level: np.ndarray, pegs: int, held: int, undo: bool = False) -> np.ndarray:
        def expand(keys: np.ndarray) -> np.ndarray:
            return self.keys.moves(self.keys.bits(keys, pegs), undo)[1]

        return levels.next_level(level, expand, self.limits, held)

    @cached_property
    def _census(self) -> Census:
        return Census(self.game)
