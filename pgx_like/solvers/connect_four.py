"""Exact values for Connect Four: every position within reach, scored from the last level back.

A score is for the player to move: 0 for a draw; for a win, the cells that are free before the
winning move, so that a faster win scores more; and for a loss, the same negated.
"""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache, partial, reduce
from itertools import compress, groupby
from typing import Any

import numpy as np

from pgx_like.connect_four import ConnectFour, Discs
from pgx_like.errors import InputError
from pgx_like.game import Array
from pgx_like.geometry import bitboard
from pgx_like.solvers import levels
from pgx_like.solvers.answers import Verdict
from pgx_like.solvers.levels import Limits, MemoryLimitError

ILLEGAL = np.int8(-100)
BATCH_POSITIONS = 100_000_000
"""Positions are searched together until, by `_most_positions`, they could lead to so many."""
SHORT_SEARCH = 11
"""Moves. On the standard board that takes a tenth of a second at most."""


class Search:
    """From some positions. Keys are NumPy integers, of 64 bits where the board needs them."""

    def __init__(self, game: ConnectFour, positions: list[Discs], limits: Limits) -> None:
        self.game, self.limits = game, limits
        kind = np.uint32 if game.is_one_word else np.uint64
        self.roots = np.array([bitboard.to_int(p.mover + p.filled) for p in positions], kind)
        self.discs = bitboard.count(game.from_keys(self.roots).filled)
        self.is_folded = bool((game.mirror(self.roots) == self.roots).any())

    def reachable(self, depth: int | None) -> list[np.ndarray]:
        """From one position: finished games among them, and mirror images apart."""

        def expand(keys: np.ndarray) -> np.ndarray:
            position = self.game.from_keys(keys)
            cells = self._open_cells(position) * ~self.game.is_over(position)
            return np.concatenate([children for _, children in self._children(position, cells)])

        def step(level: np.ndarray, moves: int, held: int) -> np.ndarray:
            return levels.next_level(level, expand, self.limits, held)

        return levels.search(self.roots, step, depth, self.limits)

    def scored(
        self, prune: bool, depth: int | None = None
    ) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        """The keys and scores of the unfinished positions after the roots, by their discs.

        With `prune`, a move is followed only if neither player can simply win instead.
        With a `depth`, what is still open after so many moves scores 0, as a draw does.
        """
        first, cells = int(self.discs.min()), self.game.time_limit
        reached, last = {first: self.roots[:0]}, min(first + (depth or cells), cells - 1)
        for discs in range(first, last):
            held = sum(level.nbytes for level in reached.values()) * 5 // 4
            level = levels.next_level(
                reached[discs], partial(self._expand, prune), self.limits, held
            )
            if len(roots := self.roots[self.discs == discs]):  # each of whose moves needs a score
                level = np.union1d(level, self._expand(False, roots))
            reached[discs + 1] = level
            self.limits.on_progress(f"With {discs + 1} discs: {len(level):,} positions")
        scored = {last + 1: (self.roots[:0], np.zeros(0, np.int8))}
        for discs, keys in reversed(reached.items()):
            score = partial(self._score, self.game.time_limit - discs, *scored[discs + 1])
            scored[discs] = keys, levels.map_blocks(score, keys)
            self.limits.on_progress(f"Scoring: {discs - self.discs.min()} levels to go")
        return scored

    def verdicts(self) -> list[Verdict]:
        """Plays perfectly from all the roots at once, which must be unfinished."""
        game, scored, keys = self.game, self.scored(prune=True), self.roots.copy()
        found = [Verdict(None, [], [[]]) for _ in keys]
        for discs in range(self.discs.min(), game.time_limit):
            playing = np.flatnonzero((self.discs <= discs) & ~game.is_over(game.from_keys(keys)))
            now, free = game.from_keys(keys[playing]), game.time_limit - discs
            look_up = partial(self.look_up, free - 1, *scored[discs + 1])
            scores = np.stack(move_scores(game, now, look_up), axis=1)
            for i, row in zip(playing.tolist(), scores, strict=True):
                if found[i].value is None:
                    value = int(np.sign(row.max()))
                    best = np.flatnonzero((np.sign(row) == value) & (row != ILLEGAL))
                    found[i] = found[i]._replace(value=value, best=best.tolist())
                found[i].lines[0].append(int(row.argmax()))
            after = game.apply(now, scores.argmax(axis=1))
            keys[playing] = after.mover + after.filled
        return found

    def _expand(self, prune: bool, keys: np.ndarray) -> np.ndarray:
        position = self.game.from_keys(keys)
        if prune:
            cells = self._weigh(position)[1]
        else:
            cells = self._open_cells(position) & ~self.game.threats(position.mover)
        return self._fold(np.concatenate([found for _, found in self._children(position, cells)]))

    def _score(
        self, free: int, later: np.ndarray, later_scores: np.ndarray, keys: np.ndarray
    ) -> np.ndarray:
        position = self.game.from_keys(keys)
        wins_now, cells = self._weigh(position)
        scores = np.where(wins_now, np.int8(free), np.int8(1 - free))  # or loses at the next move
        if not len(later):  # the last level: a move that does not lose at once is a draw
            return np.where(cells, np.int8(0), scores)
        for parents, children in self._children(position, cells):
            onward = -later_scores[later.searchsorted(self._fold(children))]
            scores[parents] = np.maximum(scores[parents], onward)
        return scores

    def look_up(self, free: int, keys: np.ndarray, scores: np.ndarray, wanted: Array) -> Array:
        """What pruning left out is a win at once, or else follows a move that passed one up."""
        wanted, found = self._fold(wanted), np.full(len(wanted), free, np.int8)
        is_known = levels.contains(keys, wanted)
        found[is_known] = scores[keys.searchsorted(wanted[is_known])]
        return found

    def _weigh(self, position: Discs) -> tuple[np.ndarray, np.ndarray]:
        """Whether the mover can win at once; if not, the cells that keep the other from it."""
        cells, (mover, filled) = self._open_cells(position), position
        wins_now, danger = cells & self.game.threats(mover) != 0, self.game.threats(mover ^ filled)
        forced = cells & danger
        cells = np.where(forced, forced, cells) & ~(danger >> 1)  # never just under a threat
        return wins_now, cells * (~wins_now & (np.bitwise_count(forced) < 2))

    def _open_cells(self, position: Discs) -> np.ndarray:
        return position.filled + self.game.bottom_row & self.game.every_cell

    def _children(self, position: Discs, cells: np.ndarray) -> Iterator[tuple[Array, Array]]:
        """For each column: the boards that have one of `cells` there, and their keys after it."""
        passed = (position.mover ^ position.filled) + position.filled
        for column in self.game.cells.sum(axis=0).tolist():
            parents = np.flatnonzero(cells & column)
            yield parents, passed[parents] + (cells[parents] & column)

    def _fold(self, keys: np.ndarray) -> np.ndarray:
        return np.minimum(keys, self.game.mirror(keys)) if self.is_folded else keys


class Solver:
    """A verdict's line is perfect play by both: the fastest win, and the slowest loss."""

    def __init__(self, game: ConnectFour, limits: Limits | None = None) -> None:
        self.game, self.limits = game, limits or Limits()

    def solve(self, position: Discs) -> Verdict:
        return next(self.solve_all([position]))

    def solve_all(self, positions: list[Discs]) -> Iterator[Verdict]:
        """Small searches are made together, and share the positions that they have in common."""
        game = self.game
        sizes = [require_solvable(game, position, self.limits) for position in positions]
        if _most_positions((game.rows,) * game.columns, None) < BATCH_POSITIONS:
            return self._solve_together(positions)
        numbers = np.cumsum(sizes) // BATCH_POSITIONS
        batches = groupby(zip(numbers, positions, strict=True), lambda pair: pair[0])
        return (v for _, batch in batches for v in self._solve_together([p for _, p in batch]))

    def _solve_together(self, positions: list[Discs]) -> Iterator[Verdict]:
        game = self.game
        boards = game.from_keys(Search(game, positions, self.limits).roots)
        is_over, is_won = game.is_over(boards), game.has_four(boards.mover ^ boards.filled)
        running = list(compress(positions, ~is_over))
        try:
            found = iter(Search(game, running, self.limits).verdicts() if running else [])
        except MemoryLimitError as error:  # perhaps only some are too large
            alone = len(running) == 1
            found = iter([Verdict(None, [], [], str(error))]) if alone else map(self.solve, running)
        for over, won in zip(is_over, is_won, strict=True):
            yield Verdict(-int(won), [], [[]]) if over else next(found)


def short_scores(game: ConnectFour, position: Discs) -> np.ndarray:
    """int8[columns], from an unfinished position on any board. They are 0 unless a win or a loss
    is forced within `SHORT_SEARCH` moves by both players."""
    search = Search(game, [position], Limits())
    scored, discs = search.scored(prune=True, depth=SHORT_SEARCH - 2), int(search.discs[0])
    look_up = partial(search.look_up, game.time_limit - discs - 1, *scored[discs + 1])
    return np.concatenate(move_scores(game, game.from_keys(search.roots), look_up))


def move_scores(game: ConnectFour, position: Discs, look_up: Callable[[Array], Array]) -> list[Any]:
    """int8[boards] for each column, in NumPy or JAX. `look_up` scores unfinished positions."""
    xp = position.filled.__array_namespace__()
    free = (game.rows * game.columns - bitboard.count(position.filled)).astype(np.int8)
    scores = []
    for column, top in enumerate(game.cells[0].tolist()):
        legal, after = position.filled & top == 0, game.apply(position, column)
        onward = xp.where(free > 1, -look_up(after.mover + after.filled), np.int8(0))
        score = xp.where(game.has_four(after.mover ^ after.filled), free, onward)
        scores.append(xp.where(legal, score, ILLEGAL))
    return scores


def count(
    game: ConnectFour, position: Discs, limits: Limits | None = None, depth: int | None = None
) -> dict[str, Any]:
    limits = limits or Limits()
    require_solvable(game, position, limits, depth, "stop sooner with `depth`")
    sizes = [len(level) for level in Search(game, [position], limits).reachable(depth)]
    return {"levels": sizes, "total": sum(sizes)}


def require_solvable(
    game: ConnectFour,
    position: Discs,
    limits: Limits,
    depth: int | None = None,
    mend: str = "take a smaller board or a later position",
) -> float:
    """Refuses at once what could never fit. It gives the most positions that there could be."""
    filled, columns = bitboard.to_int(position.filled), game.cells.sum(axis=0).tolist()
    free = tuple(sorted((column & ~filled).bit_count() for column in columns))
    most = _most_positions(free, depth)
    if 2 * most > limits.memory_gb * 1e9 and not game.is_over(position):
        raise InputError(
            f"a {game.rows}×{game.columns} board with {sum(free)} free cells is too large to "
            f"search: up to {most:.0e} positions do not fit in {limits.memory_gb:g} GB; {mend}"
        )
    return most


@lru_cache(maxsize=4096)
def _most_positions(free: tuple[int, ...], depth: int | None) -> float:
    """Every way to stack and colour discs in columns with so many free cells."""
    stackings = reduce(np.convolve, (np.ones(cells + 1) for cells in free))
    return sum(
        ways * math.comb(discs, discs // 2)
        for discs, ways in enumerate(stackings[: None if depth is None else max(depth, 0) + 1])
    )
