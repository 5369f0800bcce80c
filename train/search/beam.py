"""Beam search in a game without chance: each level keeps what the best moves lead to."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np

from pgx_like import expansion, status
from pgx_like.blocks import at
from pgx_like.errors import InputError
from pgx_like.expansion import Boards
from pgx_like.game import Game, Position
from pgx_like.solvers.breadth_first import Search

MAX_WIDTH = 100_000
"""That a user may ask for."""
BOARDS = 2**16
"""About how many are held at once."""
SPARE = 1.25
"""A policy's beam makes so many moves for each place in it, as some lead to repeats."""


class Guide(NamedTuple):
    scores: Callable[[Position], np.ndarray]
    """From a batch of positions to float[batch, num_actions], higher for better moves."""
    carry: float = 0.0
    """A move ranks by its score plus this share of the rank of the move before. That is for
    a policy, whose scores are log-probabilities, and not for values."""
    near_goal: Search | None = None
    """A search from the goal. A beam that meets it has won."""


class Line(NamedTuple):
    actions: list[int]
    wins: bool


def search(game: Game, guide: Guide, starts: Position, width: int) -> list[Line]:
    """For each start a winning line, or else the best line of the last level."""
    require_width(width)
    count, size = len(jax.tree.leaves(starts)[0]), max(BOARDS // width, 1)
    lines: list[Line] = []
    for first in range(0, count, size):
        with status.within(f"{first:,} of {count:,} searched"):
            lines += together(game, guide, at(starts, slice(first, first + size)), width)
    return lines


def require_width(width: int) -> None:
    if not 1 <= width <= MAX_WIDTH:
        raise InputError(f"`beam` must be from 1 to {MAX_WIDTH:,}, not {width}")


def together(
    game: Game,
    guide: Guide,
    starts: Position,
    width: int,
    stops: Callable[[], bool] = bool,
) -> list[Line]:
    """As `search`, with all the beams in one batch. Before each level, it may be stopped."""
    boards = expansion.look(game, starts)
    owner = np.arange(len(boards.won))  # the start that each board comes from
    ranks, seen = np.zeros(len(owner), np.float32), np.sort(_codes(owner, boards))
    trail: list[tuple[np.ndarray, np.ndarray]] = []  # for each level, parents and actions
    lines = [Line([], wins) for wins in boards.won.tolist()]
    ends = np.zeros((len(owner), 2), int)  # of each start's best line: its level, and its place
    while True:
        for place, rest in _arrivals(game, guide, boards, owner):
            lines[owner[place]] = Line(_line(trail, place) + rest, True)
        is_won = np.array([line.wins for line in lines])
        parent, action = boards._replace(over=boards.over | is_won[owner]).moves()
        if not len(parent) or len(trail) == game.horizon or stops():
            break
        status.tell(f"A beam of {width:,}, at move {len(trail) + 1}")
        ranks = guide.scores(boards.positions)[parent, action] + guide.carry * ranks[parent]
        order = _best_first(ranks, owner[parent], int(SPARE * width) + 1 if guide.carry else None)
        parent, action, ranks = parent[order], action[order], ranks[order]
        boards, owner = expansion.after(game, boards, parent, action), owner[parent]

        # A position keeps its best move in. Wins come first, and dead ends last.
        codes, first = np.unique(_codes(owner, boards), return_index=True)
        is_new = seen.take(seen.searchsorted(codes), mode="clip") != codes
        kept = np.sort(first[is_new])
        if boards.over.any():
            kept = kept[np.lexsort((boards.over[kept] - 2 * boards.won[kept], owner[kept]))]
        place = np.arange(len(kept)) - owner[kept].searchsorted(owner[kept])
        kept, firsts = kept[place < width], np.flatnonzero(place[place < width] == 0)

        trail.append((parent[kept].astype(np.int32), action[kept]))
        boards, owner, ranks = at((boards, owner, ranks), kept)
        ranks = ranks if guide.carry else np.zeros_like(ranks)
        seen = np.sort(np.append(seen, np.sort(_codes(owner, boards))), kind="stable")
        ends[owner[firsts], 0], ends[owner[firsts], 1] = len(trail), firsts
    return [
        line if line.wins else Line(_line(trail[:level], place), False)
        for line, (level, place) in zip(lines, ends, strict=True)
    ]


def _best_first(ranks: np.ndarray, owner: np.ndarray, most: int | None) -> np.ndarray:
    """The order of the moves, start by start, with at most so many of each."""
    if most is None:
        return np.lexsort((-ranks, owner))
    orders, firsts = [], np.flatnonzero(np.diff(owner, prepend=-1))
    for first, own in zip(firsts, np.split(-ranks, firsts[1:]), strict=True):
        best = np.argpartition(own, min(most, len(own)) - 1)[:most]
        orders.append(first + best[own[best].argsort()])
    return np.concatenate(orders)


def _arrivals(
    game: Game, guide: Guide, boards: Boards, owner: np.ndarray
) -> list[tuple[int, list[int]]]:
    """For each start that has won: the place of its board nearest the goal, and the moves left."""
    left = np.where(boards.won, 0, -1)
    if guide.near_goal is not None:
        left = np.where(boards.over, left, guide.near_goal.depths(boards.codes))
    places = np.flatnonzero(left >= 0)
    places = places[np.lexsort((left[places], owner[places]))]
    nearest = places[np.unique(owner[places], return_index=True)[1]].tolist()
    found = ((place, _way_home(game, guide, at(boards, [place]))) for place in nearest)
    return [(place, line) for place, line in found if line is not None]


def _way_home(game: Game, guide: Guide, board: Boards) -> list[int] | None:
    """Down the levels of the search from the goal. None, where a move has no single one back."""
    line: list[int] = []
    while not board.won[0]:
        assert guide.near_goal is not None
        which, actions = board.moves()
        children = expansion.after(game, board, which, actions)
        is_nearer = (
            guide.near_goal.depths(children.codes) == guide.near_goal.depths(board.codes) - 1
        )
        if not is_nearer.any():
            return None
        line.append(int(actions[is_nearer.argmax()]))
        board = at(children, [is_nearer.argmax()])
    return line


def _line(trail: list[tuple[np.ndarray, np.ndarray]], place: int) -> list[int]:
    line = []
    for parent, action in reversed(trail):
        line.append(int(action[place]))
        place = parent[place]
    return line[::-1]


def _codes(owner: np.ndarray, boards: Boards) -> np.ndarray:
    """A clash would only cost the beam one position."""
    return boards.codes + owner.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
