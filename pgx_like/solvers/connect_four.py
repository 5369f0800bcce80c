"""Exact values for Connect Four: every position within reach, scored from the last level back.

A score is for the player to move: 0 for a draw; for a win, the cells that are free before the
winning move, so that a faster win scores more; and for a loss, the same negated.
"""

import math
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np

from pgx_like import bitboard
from pgx_like.connect_four import ConnectFour, Discs
from pgx_like.errors import InputError
from pgx_like.game import Array
from pgx_like.solvers import levels
from pgx_like.solvers.answers import Verdict
from pgx_like.solvers.levels import Limits, MemoryLimitError

ILLEGAL = np.int8(-100)


class Search:
    """From one position. Keys are NumPy integers, of 64 bits where the board needs them."""

    def __init__(self, game: ConnectFour, position: Discs, limits: Limits) -> None:
        self.game, self.limits = game, limits
        kind = np.uint32 if game.is_one_word else np.uint64
        self.root = np.array([bitboard.to_int(position.mover + position.filled)], kind)
        self.free = game.rows * game.columns - int(bitboard.count(position.filled))
        self.is_folded = bool(game.mirror(self.root) == self.root)

    def reachable(self, depth: int | None) -> list[np.ndarray]:
        """Finished games among them, and mirror images apart."""

        def expand(keys: np.ndarray) -> np.ndarray:
            position = self.game.from_keys(keys)
            running = ~self.game.is_over(position)
            return np.concatenate(
                [(a.mover + a.filled)[legal & running] for legal, a in _moves(self.game, position)]
            )

        return self._forward(self.root, expand, depth)

    def scored(self, prune: bool) -> list[tuple[np.ndarray, np.ndarray]]:
        """The keys and scores of the unfinished positions after 1, 2, 3 ... moves.

        With `prune`, the search ends wherever a player can win at once.
        """
        game = self.game

        def expand(keys: np.ndarray, prune: bool = prune) -> np.ndarray:
            moves = [(ok, a, game.is_over(a)) for ok, a in _moves(game, game.from_keys(keys))]
            goes_on = ~reduce(np.logical_or, (ok & over & prune for ok, _, over in moves))
            found = [(a.mover + a.filled)[ok & goes_on & ~over] for ok, a, over in moves]
            return self.fold(np.concatenate(found))

        reached = self._forward(np.unique(expand(self.root, prune=False)), expand, None)
        scored = [(self.root[:0], np.zeros(0, np.int8))]
        for keys in reversed(reached):
            look_up = self.look_up(*scored[-1])

            def score(keys: np.ndarray, look_up: Any = look_up) -> np.ndarray:
                return reduce(np.maximum, move_scores(game, game.from_keys(keys), look_up))

            scored.append((keys, levels.map_blocks(score, keys)))
            self.limits.on_progress(f"Scoring: {len(reached) + 1 - len(scored)} levels to go")
        return scored[::-1]

    def look_up(self, keys: np.ndarray, scores: np.ndarray) -> Callable[[Array], Array]:
        """Where pruning left a position out, any score will do: the win at once is higher."""
        if not len(keys):
            return lambda wanted: np.zeros(len(wanted), np.int8)
        return lambda wanted: scores.take(keys.searchsorted(self.fold(wanted)), mode="clip")

    def fold(self, keys: np.ndarray) -> np.ndarray:
        return np.minimum(keys, self.game.mirror(keys)) if self.is_folded else keys

    def _forward(self, keys: np.ndarray, expand: levels.Expand, depth: int | None) -> list[Any]:
        def step(level: np.ndarray, moves: int, held: int) -> np.ndarray:
            return levels.next_level(level, expand, self.limits, held * 5 // 4)

        return levels.search(keys, step, depth, self.limits)


class Solver:
    def __init__(self, game: ConnectFour, limits: Limits | None = None) -> None:
        self.game, self.limits = game, limits or Limits()

    def solve_all(self, positions: list[Discs]) -> Iterator[Verdict]:
        for position in positions:
            require_solvable(self.game, position, self.limits)
        return map(self.solve, positions)

    def solve(self, position: Discs) -> Verdict:
        """Its line is perfect play by both: the fastest win, and the slowest loss."""
        game = self.game
        if (outcome := game.outcome(position)).terminated:
            return Verdict(-int(outcome.won), [], [[]])
        require_solvable(game, position, self.limits)
        search = Search(game, position, self.limits)
        try:
            scored = iter(search.scored(prune=True))
        except MemoryLimitError as error:
            return Verdict(None, [], [], str(error))
        now, turns = game.from_keys(search.root), []
        while not game.is_over(now)[0]:
            turns.append(np.concatenate(move_scores(game, now, search.look_up(*next(scored)))))
            now = game.apply(now, turns[-1].argmax())
        value = int(np.sign(turns[0].max()))
        best = np.flatnonzero((np.sign(turns[0]) == value) & (turns[0] != ILLEGAL))
        return Verdict(value, best.tolist(), [[int(scores.argmax()) for scores in turns]])


def move_scores(game: ConnectFour, position: Discs, look_up: Callable[[Array], Array]) -> list[Any]:
    """int8[boards] for each column, in NumPy or JAX. `look_up` scores unfinished positions."""
    xp = position.filled.__array_namespace__()
    free = (game.rows * game.columns - bitboard.count(position.filled)).astype(np.int8)
    scores = []
    for legal, after in _moves(game, position):
        onward = xp.where(free > 1, -look_up(after.mover + after.filled), np.int8(0))
        score = xp.where(game.has_four(after.mover ^ after.filled), free, onward)
        scores.append(xp.where(legal, score, ILLEGAL))
    return scores


def count(
    game: ConnectFour, position: Discs, limits: Limits | None = None, depth: int | None = None
) -> dict[str, Any]:
    limits = limits or Limits()
    require_solvable(game, position, limits, depth, "stop sooner with --depth")
    sizes = [len(level) for level in Search(game, position, limits).reachable(depth)]
    return {"levels": sizes, "total": sum(sizes)}


def require_solvable(
    game: ConnectFour,
    position: Discs,
    limits: Limits,
    depth: int | None = None,
    mend: str = "take a smaller board or a later position",
) -> None:
    """Refuses at once what could never fit, by counting every way to stack and colour discs."""
    if game.is_over(position):
        return
    free = (game.unpack(position) == 0).sum(axis=0)
    stackings = reduce(np.convolve, (np.ones(cells + 1) for cells in free))
    most = sum(
        ways * math.comb(discs, discs // 2)
        for discs, ways in enumerate(stackings[: None if depth is None else max(depth, 0) + 1])
    )
    if 2 * most > limits.memory_gb * 1e9:
        raise InputError(
            f"a board with {free.sum()} free cells is too large to search: up to {most:.0e} "
            f"positions do not fit in {limits.memory_gb:g} GB; {mend}"
        )


def _moves(game: ConnectFour, position: Discs) -> Iterator[tuple[Array, Discs]]:
    for column in range(game.columns):
        yield position.filled & int(game.cells[0, column]) == 0, game.apply(position, column)
