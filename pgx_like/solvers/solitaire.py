"""Exact answers for peg solitaire: winning lines, proofs that there is none, hints and counts."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from pgx_like.errors import InputError
from pgx_like.game import Array
from pgx_like.geometry.pegboard import ENGLISH
from pgx_like.solitaire import Solitaire
from pgx_like.solvers import levels, peg_chains
from pgx_like.solvers.answers import EXHAUSTED, Answer, PuzzleSolver
from pgx_like.solvers.levels import LimitError, Limits
from pgx_like.solvers.peg_invariants import parity_objection
from pgx_like.solvers.peg_keys import BitSum, to_bits
from pgx_like.solvers.peg_search import Levels, PegSearch, Wins
from pgx_like.solvers.tables import Table

MAX_SOLUTIONS = 100_000
BEAM_WIDTHS = (100, 2000, 20_000, 200_000)
BEAM_WIDTHS_BEFORE_TABLE = BEAM_WIDTHS[:2]


class Solver(PuzzleSolver):
    """Gives up to `solutions` distinct winning lines; fewer only if there are no more."""

    def __init__(
        self,
        game: Solitaire,
        limits: Limits | None = None,
        solutions: int = 1,
        fewest_moves: bool = False,
    ) -> None:
        if fewest_moves and solutions != 1:
            raise InputError("`fewest_moves` gives one line; leave out `solutions`")
        if not 1 <= solutions <= MAX_SOLUTIONS:
            raise InputError(f"`solutions` must be from 1 to {MAX_SOLUTIONS:,}, not {solutions}")
        self.game, self._wanted, self._is_chained = game, solutions, fewest_moves
        self._search = PegSearch(game, game.symmetries, limits or Limits())
        self._keys = self._search.keys
        self.table = None
        if game.board == ENGLISH and len(game.symmetries) == 8 and isinstance(game.finish, int):
            opening = int(self._keys.full) ^ 1 << game.finish
            self.table = Table("english-reachable-1", lambda: self._search.forward(opening))
        self._known: dict[int, int] = {}

    def solve(self, position: Array) -> Answer:
        if objection := parity_objection(self.game, position):
            return Answer(False, [], objection)
        bits = int(to_bits(position))
        lines: list[list[int]] = []
        try:
            for wins in self._attempts(bits):
                lines = list(islice(self._lines(bits, wins), self._wanted))
                if len(lines) == self._wanted:
                    break
        except LimitError as error:
            return Answer(True if lines else None, lines, str(error))
        if not lines:
            return Answer(False, [], f"{EXHAUSTED[:-1]}, with jumps {self.game.board.directions}.")
        return self._shortened(bits, lines) if self._is_chained else Answer(True, lines)

    def hint(self, position: Array) -> Answer:
        """As `solve`, with only a line's first jump, which the table gives in one look-up."""
        bits = int(to_bits(position))
        if bits in self._known:
            return Answer(True, [[self._known[bits]]])
        if self.table and self.table.is_built and bits.bit_count() > 1:
            for action, _ in self._winning_jumps(bits, self.in_table):
                return Answer(True, [[action]])
        answer = self.solve(position)
        for action in answer.lines[0] if answer.solvable else []:
            self._known[bits] = action
            bits ^= int(self._keys.touched[action])
        return answer._replace(lines=[line[:1] for line in answer.lines])

    def _shortened(self, position: int, lines: list[list[int]]) -> Answer:
        try:
            line = peg_chains.fewest_moves(self._search, position, self._search.winning(position))
        except LimitError as error:
            return Answer(True, lines, str(error), is_fewest=False)
        return Answer(True, [line], is_fewest=True)

    def _attempts(self, position: int) -> Iterator[Wins]:
        """Ever more costly sets of winning positions. The last is complete."""
        pegs = position.bit_count()
        if self.table is None or not self.table.is_built:
            for width in BEAM_WIDTHS_BEFORE_TABLE if self.table else BEAM_WIDTHS:
                reached, is_complete = self._beam(position, width)
                yield self._search.among(self._search.backward(reached, pegs), pegs)
                if is_complete:
                    return
        if self.table:
            yield self.in_table
        else:
            yield self._search.among(self._search.winning(position), pegs)

    def _beam(self, position: int, width: int) -> tuple[Levels, bool]:
        """The most compact positions of each level, and whether that left none out."""
        is_complete = True

        def sift(level: np.ndarray, pegs: int) -> np.ndarray:
            nonlocal is_complete
            level = self._search.hopeful(level, pegs)
            if len(level) <= width:
                return level
            is_complete = False
            sprawl = levels.map_blocks(lambda keys: self.sprawl(self._keys.bits(keys, pegs)), level)
            return level[np.sort(np.argsort(sprawl, kind="stable")[:width])]

        return self._search.forward(position, sift=sift), is_complete

    @cached_property
    def sprawl(self) -> Callable[[np.ndarray], np.ndarray]:
        """Lower for pegs that stand side by side, and near the finish."""
        board = self.game.board
        cells = np.array(board.places)
        target = cells[self.game.finishes.any(axis=0)].mean(axis=0)
        distance = BitSum(((cells - target) ** 2).sum(axis=1))
        neighbours: dict[int, int] = {}  # holes with a neighbour so many bits higher
        for a, b, _ in board.jumps.tolist():
            neighbours[abs(a - b)] = neighbours.get(abs(a - b), 0) | 1 << min(a, b)

        def sprawl(bits: np.ndarray) -> np.ndarray:
            pairs = sum(np.bitwise_count(bits & bits >> n & mask) for n, mask in neighbours.items())
            return distance(bits) - 10.0 * pairs

        return sprawl

    def in_table(self, bits: np.ndarray, pegs: int) -> np.ndarray:
        """A position can finish in the centre exactly when the opening can reach its complement."""
        if self.table is None or pegs == self._keys.holes:
            return np.zeros(len(bits), bool)
        return levels.contains(self.table[pegs - 1], self._keys.of(bits ^ self._keys.full))

    def _winning_jumps(self, position: int, wins: Wins) -> Iterator[tuple[int, int]]:
        """Each action that keeps a win, with the position after it."""
        bits, touched = np.uint64(position), self._keys.touched
        actions = np.flatnonzero(bits & touched == self._keys.needed)
        after = bits ^ touched[actions]
        keeps = wins(after, position.bit_count() - 1)
        return zip(actions[keeps].tolist(), after[keeps].tolist(), strict=True)

    def _lines(self, position: int, wins: Wins) -> Iterator[list[int]]:
        def onward(position: int) -> Iterator[list[int]]:
            if position.bit_count() == self.game.last_pegs:
                yield []
                return
            for action, after in self._winning_jumps(position, wins):
                for rest in onward(after):
                    yield [action, *rest]

        if wins(np.array([position], np.uint64), position.bit_count())[0]:
            yield from onward(position)


def count(
    game: Solitaire,
    position: Array,
    limits: Limits | None = None,
    depth: int | None = None,
    only: str | None = None,
) -> dict[str, Any]:
    """Positions by level, up to the symmetries that fix the start and the finish.

    `only` may be "reachable" or "winning". A `depth` cuts the search short, so that only reachable
    positions can be counted.
    """
    if depth is not None and only == "winning":
        raise InputError("`depth` counts only reachable positions; leave out `only` winning")
    pegs = game.unpack(position)
    fixed = game.symmetries[(pegs[game.symmetries] == pegs).all(axis=1)]
    search, bits = PegSearch(game, fixed, limits or Limits()), int(to_bits(position))
    counts: dict[str, Any] = {}
    if only != "winning":
        reached = search.forward(bits, depth)
        counts = {"levels": [len(level) for level in reached], "total": sum(map(len, reached))}
        if only == "reachable" or depth is not None:
            return counts
        winning = search.backward(reached, bits.bit_count())
    else:
        winning = search.winning(bits)
    sizes = [len(level) for level in winning if len(level)]
    counts |= {"winning_levels": sizes, "winning_total": sum(sizes)}
    if only is None:
        counts["solutions"] = search.count_lines(winning, bits.bit_count())
    return counts
