"""JumpIN' by levels, for a batch of puzzles at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pgx_like.jumpin import JumpIn
from pgx_like.solvers import levels
from pgx_like.solvers.levels import Limits

BATCH = 64
"""The most puzzles in one search. With 8 bunnies and foxes on 7×7, their keys just fit 64 bits."""


class Graph(NamedTuple):
    """Every position that some puzzles can reach. A won position has no moves."""

    positions: np.ndarray  # uint8[states, pieces]
    successors: np.ndarray  # int32[states, num_actions], -1 for an illegal action
    won: np.ndarray  # bool[states]
    start: int


class Search:
    """A key's digits are a puzzle's number in the batch, then its bunnies and foxes."""

    def __init__(self, game: JumpIn, starts: np.ndarray, limits: Limits) -> None:
        self.game, self.starts, self.limits = game, starts, limits
        self._movers, self._base = sum(game.room[:2]), len(game.board.cells)
        self._places = np.array([self._base**i for i in range(self._movers + 1)], np.uint64)
        self.start_keys = self.keys(starts, np.arange(len(starts)))

    def keys(self, positions: np.ndarray, puzzles: np.ndarray) -> np.ndarray:
        movers = positions[:, : self._movers] @ self._places[:-1]
        return movers + puzzles.astype(np.uint64) * self._places[-1]

    def puzzles(self, keys: np.ndarray) -> np.ndarray:
        return (keys // self._places[-1]).astype(np.intp)

    def positions(self, keys: np.ndarray) -> np.ndarray:
        positions = self.starts[self.puzzles(keys)]
        for piece in range(self._movers):
            positions[:, piece] = keys // self._places[piece] % self._base
        return positions

    def is_won(self, keys: np.ndarray) -> np.ndarray:
        return self.game.is_won(self.positions(keys))

    def moves(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each legal move: its position's index, its action, and the key after it."""
        positions = self.positions(keys)
        parents, actions = np.nonzero(self.game.legal_action_mask(positions))
        children = self.game.apply(positions[parents], actions)
        return parents, actions, self.keys(children, self.puzzles(keys)[parents])

    def spread(
        self, first: np.ndarray, stops: Callable[[np.ndarray], np.ndarray], depth: int | None = None
    ) -> list[np.ndarray]:
        """The levels from the keys `first`. Keys that `stops` marks are counted, not expanded."""
        before, stopped = first[:0], first[:0]

        def step(level: np.ndarray, _: int, held: int) -> np.ndarray:
            # Every move can be undone, so a child that is not new is in this level or the one
            # before, or else is one that was never expanded.
            nonlocal before, stopped
            stop = stops(level)
            stopped = np.union1d(stopped, level[stop])
            found = levels.next_level(level[~stop], lambda k: self.moves(k)[2], self.limits, held)
            for old in (level, before, stopped):
                found = found[~levels.contains(old, found)]
            before = level
            return found

        return levels.search(first, step, depth)

    def reachable(self, depth: int | None = None) -> list[np.ndarray]:
        return self.spread(self.start_keys, self.is_won, depth)

    def shortest_lines(self) -> list[list[int] | None]:
        goals: list[np.ndarray] = []
        solved = np.zeros(len(self.starts), bool)

        def stops(level: np.ndarray) -> np.ndarray:
            puzzles = self.puzzles(level)
            goals.append(level[self.is_won(level) & ~solved[puzzles]])
            solved[self.puzzles(goals[-1])] = True
            return solved[puzzles]

        reached = self.spread(self.start_keys, stops)
        on_line = goals[-1:]  # back from the goals: the positions on a shortest line
        for level, ends in zip(reached[-2::-1], goals[-2::-1], strict=True):
            parents = self.moves(on_line[-1])[2]
            on_line.append(np.union1d(parents[levels.contains(level, parents)], ends))
        keys = on_line.pop()
        lines: list[list[int]] = [[] for _ in solved]
        while on_line:
            parents, actions, children = self.moves(keys)
            onward = np.flatnonzero(levels.contains(on_line.pop(), children))
            chosen = onward[np.unique(parents[onward], return_index=True)[1]]
            keys = children[chosen]
            for puzzle, action in zip(self.puzzles(keys), actions[chosen].tolist(), strict=True):
                lines[puzzle].append(action)
        return [line if won else None for line, won in zip(lines, solved, strict=True)]


def graph(game: JumpIn, position: np.ndarray, limits: Limits) -> Graph:
    search = Search(game, position[None], limits)
    keys = np.sort(np.concatenate(search.reachable()))
    limits.require(len(keys) * (100 + 40 * game.num_actions))  # with what a walk over it needs
    won, successors = search.is_won(keys), np.full((len(keys), game.num_actions), -1, np.int32)
    for states in levels.blocks(np.flatnonzero(~won)):
        parents, actions, children = search.moves(keys[states])
        successors[states[parents], actions] = np.searchsorted(keys, children)
    return Graph(
        search.positions(keys), successors, won, int(keys.searchsorted(search.start_keys[0]))
    )


def distances(whole: Graph) -> np.ndarray:
    is_move = whole.successors >= 0
    moves = levels.as_moves(is_move.sum(axis=1), is_move.nonzero()[1], whole.successors[is_move])
    return levels.distances(moves, whole.won)
