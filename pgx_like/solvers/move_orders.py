"""The five move orders of the JumpIN' study, and depth-first search under them."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Literal, get_args

import numpy as np

from pgx_like.jumpin import JumpIn
from pgx_like.solvers.jumpin_search import Graph

Order = Literal["fox-first", "bunny-first", "random", "euclid", "burrowed"]
ORDERS: tuple[Order, ...] = get_args(Order)
type Scores = Callable[[JumpIn, np.ndarray], np.ndarray]
"""An agent's order: from positions to float[positions, num_actions], higher for better moves."""
ASKED_AT_ONCE = 64
"""A search meets few of a puzzle's positions, so an agent values them in blocks, when needed."""


def preferences(game: JumpIn, graph: Graph, order: Order | Scores, seed: int = 0) -> np.ndarray:
    """float[states, num_actions]: how much the order likes each move; NaN where it is illegal."""
    board, is_fox = game.board, game.actions[0] >= game.room[0]
    cells = np.array(list(np.ndindex(board.size, board.size)))
    distance = np.zeros(len(board.cells))  # from each cell to the nearest burrow
    distance[: len(cells)] = np.linalg.norm(
        cells[:, None] - cells[list(board.burrows)], axis=-1
    ).min(1)
    bunnies = graph.positions[:, : game.room[0]]
    away = distance[bunnies]
    match order:
        case "fox-first" | "bunny-first":
            liking = is_fox == (order == "fox-first")
        case "random":
            liking = np.random.default_rng(seed).random(graph.successors.shape)
        case "euclid":  # rounded, so that sums in another order still tie
            liking = -(away.sum(axis=1) / (bunnies != board.absent).sum(axis=1)).round(9)[
                graph.successors
            ]
        case "burrowed":
            liking = -(away > 0).sum(axis=1)[graph.successors]
        case _:
            liking = order(game, graph.positions)
    return np.where(graph.successors >= 0, liking, np.nan)


def depth_first(
    game: JumpIn, graph: Graph, order: Order | Scores, seed: int = 0
) -> list[int] | None:
    """The first line found by trying moves from the best liked down, and no position twice."""
    size = len(graph.positions) if isinstance(order, str) else ASKED_AT_ONCE

    @cache
    def ranked(block: int) -> np.ndarray:
        if isinstance(order, str):
            liking = preferences(game, graph, order, seed)
        else:
            states = np.arange(block * size, (block + 1) * size)
            liking = order(game, graph.positions.take(states, axis=0, mode="clip"))
        return np.argsort(-liking, axis=1, kind="stable")  # ties go by action

    def moves(state: int) -> Iterator[int]:
        return iter(ranked(state // size)[state % size].tolist())

    seen = bytearray(len(graph.positions))
    seen[graph.start] = True
    line: list[int] = []
    stack = [(graph.start, moves(graph.start))]
    while stack:
        state, actions = stack[-1]
        if graph.won[state]:
            return line
        children = graph.successors[state].tolist()
        action = next((a for a in actions if children[a] >= 0 and not seen[children[a]]), None)
        if action is None:
            stack.pop()
            del line[-1:]
        else:
            seen[children[action]] = True
            line.append(action)
            stack.append((children[action], moves(children[action])))
    return None
