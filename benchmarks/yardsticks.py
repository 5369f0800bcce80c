"""What self-play's agents are measured by: exact answers, and a player that only searches."""

import sys
from typing import Any

import jax
import numba
import numpy as np
from more_games import COLUMNS, ROWS, SIDES, Board, Paper

from pgx_like.game import Game
from pgx_like.opponent import Choice
from train.scoring import openings

BOXES = (1 << SIDES).sum(axis=1)


def score(game: Game, own: Any, other: Any, count: int, opening_moves: int = 4) -> float:
    """In so many games from each seat, with the same random openings. A draw is half."""
    moves = opening_moves if game.has_fixed_starts else None
    first, second = (
        openings.play(game, players, count, 0, opening_moves=moves).results.mean()
        for players in ((own, other), (other, own))
    )
    return (first - second + 2) / 4


@numba.njit
def _move_margin(margins: np.ndarray, edges: int, edge: int) -> tuple[int, int]:
    """The boxes that a move takes, and how many more than the other its player gets from here."""
    after, taken = edges | 1 << edge, 0
    for box in BOXES:
        taken += (box >> edge & 1) & (after & box == box)
    return taken, taken + margins[after] if taken else -margins[after]


@numba.njit
def _margins() -> np.ndarray:
    margins = np.zeros(2**24, np.int8)
    for edges in range(2**24 - 2, -1, -1):
        best = -9
        for edge in range(24):
            if not edges >> edge & 1:
                best = max(best, _move_margin(margins, edges, edge)[1])
        margins[edges] = best
    return margins


def dots_positions(count: int, seed: int = 0) -> tuple[Paper, np.ndarray]:
    """Of 2 to 19 edges, in which a move can be wrong; and bool[count, 24], the moves that keep the
    result. Each is from its own game, whose moves are random or perfect by a coin's toss."""
    margins, luck, found = _margins(), np.random.default_rng(seed), list[Any]()
    while len(found) < count:
        edges, boxes, player = 0, np.zeros(9, np.int8), 0
        for drawn in range((wanted := luck.integers(2, 20)) + 1):
            free = np.flatnonzero(~edges >> np.arange(24) & 1)
            taken, margin = np.array([_move_margin(margins, edges, edge) for edge in free]).T
            wins = margin + (1 - 2 * player) * boxes.sum() > 0
            if drawn < wanted:
                i = luck.choice(np.flatnonzero((margin == margin.max()) | (luck.random() < 0.5)))
                edges |= 1 << int(free[i])
                boxes[(edges & BOXES == BOXES) & (boxes == 0)] = 1 - 2 * player
                player ^= int(not taken[i])
        if wins.any() and not wins.all():
            is_drawn, keeps = ~np.isin(range(24), free), np.isin(range(24), free[wins])
            found.append((Paper(is_drawn, boxes, np.int32(player)), keeps))
    return jax.tree.map(lambda *x: np.array(x), *found)


@numba.njit
def _after(own: int, other: int, action: int) -> tuple[int, int]:
    """Breakthrough's pawns as bits, as the other player then sees them; or (0, 0) if illegal."""
    start, side = action // 3, action % 3 - 1
    end = start - COLUMNS + side
    if not own >> start & 1 or not 0 <= start % COLUMNS + side < COLUMNS:
        return 0, 0
    if own >> end & 1 or (other >> end & 1 and not side):
        return 0, 0
    own, other, first, second = own ^ 1 << start | 1 << end, other & ~(1 << end), 0, 0
    for cell in range(ROWS * COLUMNS):
        first, second = 2 * first + (other >> cell & 1), 2 * second + (own >> cell & 1)
    return first, second


@numba.njit
def _wins(known: Any, own: int, other: int) -> bool:
    if not own or other >> COLUMNS * (ROWS - 1):
        return False
    if own % 2 ** (2 * COLUMNS):  # it is a step from the end
        return True
    key = own << 32 | other
    if key not in known:
        wins = False
        for action in range(3 * COLUMNS, 3 * ROWS * COLUMNS):
            theirs, ours = _after(own, other, action)
            wins = wins or (ours != 0 and not _wins(known, theirs, ours))
        known[key] = wins
    return known[key]


def breakthrough_positions(count: int, seed: int = 0) -> tuple[Board, np.ndarray]:
    """As `dots_positions`, after 0 to 19 moves."""
    known, luck, found = (
        numba.typed.Dict.empty(numba.int64, numba.bool_),
        np.random.default_rng(seed),
        list[Any](),
    )
    cells, rank = np.arange(ROWS * COLUMNS), 4**COLUMNS - 1
    while len(found) < count:
        own, other = rank << COLUMNS * (ROWS - 2), rank
        for made in range((wanted := luck.integers(20)) + 1):
            moves = {
                a: x for a in range(3 * COLUMNS, 3 * len(cells)) if (x := _after(own, other, a))[1]
            }
            keeps = [action for action, after in moves.items() if not _wins(known, *after)]
            if made == wanted and 0 < len(keeps) < len(moves):
                pawns = np.int8((own >> cells & 1) - (other >> cells & 1)).reshape(ROWS, COLUMNS)
                found.append(
                    (Board(pawns, np.int32(made % 2)), np.isin(range(3 * len(cells)), keeps))
                )
            own, other = moves[luck.choice(keeps if keeps and luck.random() < 0.5 else [*moves])]
            if not own or other >> COLUMNS * (ROWS - 1):
                break
    return jax.tree.map(lambda *x: np.array(x), *found)


class Material:
    """Alpha-beta for onitama.py, which counts pieces at this depth and breaks ties at random."""

    def __init__(self, game: Game, depth: int) -> None:
        self.steps, self.depth = sys.modules[type(game).__module__].TO, depth

    def choose(self, game: Game, positions: Any, seeds: np.ndarray) -> Choice:
        boards, cards, _ = jax.device_get(positions)
        how = self.depth, -1000, 1000
        found = [
            _alpha_beta(self.steps, board, hand, np.random.default_rng(seed).permutation(25), *how)
            for board, hand, seed in zip(boards, cards, seeds, strict=True)
        ]
        return Choice(np.int32(found)[:, 1], np.float32(found)[:, 0])


@numba.njit()
def _alpha_beta(
    steps: Any, board: Any, cards: Any, order: Any, depth: int, alpha: int, beta: int
) -> tuple[int, int]:
    """The value, and the action. Cells are tried in this `order`."""
    if not (board == 2).any() or board[22] == -2:
        return -100 - depth, 0
    if not depth:
        return np.sign(board).sum(), 0
    moves = [
        (100 * slot + 4 * cell + step, slot, cell, steps[cards[slot], cell, step])
        for cell in order
        for slot in range(2)
        for step in range(4)
        if board[cell] > 0
        and steps[cards[slot], cell, step] >= 0
        and board[steps[cards[slot], cell, step]] <= 0
    ]
    if not moves:
        moves = [(200 + slot, slot, order[0], np.int32(order[0])) for slot in range(2)]
    chosen = moves[0][0]
    for action, slot, start, end in moves:
        after = board.copy()
        after[start] = 0
        after[end] = board[start]
        hand = cards[np.array([2, 3, 1 - slot, 4, slot])]
        value = -_alpha_beta(steps, -after[::-1], hand, order, depth - 1, -beta, -alpha)[0]
        if value > alpha:
            alpha, chosen = value, action
        if alpha >= beta:
            break
    return alpha, chosen
