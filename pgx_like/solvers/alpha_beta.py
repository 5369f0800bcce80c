"""Null-window alpha-beta for Connect Four, which answers one question: is the score at least this?

A score is for the player to move: 0 for a draw; for a win, the cells that are free before the
winning move, so that a faster win scores more; and for a loss, the same negated.

As in Pascal Pons's solver, only moves that do not lose at once are tried, those that make threats
first, with a transposition table. Three things are added: Allis's follow-up strategy proves many
positions without search; all children are looked up before any is searched; and the history
heuristic breaks ties.

It is plain Python on 64-bit integers, so that it runs as it stands, or through `compiled`.
As an XLA loop it would be hundreds of times slower, since XLA copies the table at every node.
An agent's move order saves less time than loading the agent takes.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from pgx_like import machine_code
from pgx_like.connect_four import fours, playable, safe_cells, threats

type Words = Any
"""int64: a NumPy array when compiled, and else a memoryview, whose items are Python's integers."""

STRIDE = 8
"""Bits a column, on every board, so that all shifts are constants."""
BOTTOM = 0x0101010101010101
NO, YES, UNFINISHED = 0, 1, 2

BUCKETS = 70_001
"""A prime. At 1.1 MB the table stays in a core's cache, and beats any larger one."""

# The columns of `stack`, which has a row for each number of free cells.
MOVER, FILLED, DANGER, UNTRIED, MOVES, NODES_BEFORE = range(6)
# Those of `moves`, which has each level's moves, the most promising last.
RANK, CELL, THREATS = range(3)
# The items of `cursor`, which lets a search stop and go on.
ROOT, FREE, TARGET, NODES = range(4)


def search(
    every_cell: int,
    top_cells: int,
    lines: Words,
    table: Words,
    history: Words,
    stack: Words,
    moves: Words,
    cursor: Words,
    until: int,
) -> int:
    """Goes on from the cursor, until the answer is known or it has counted so many nodes.

    At every node the mover cannot win at once, and has a move that does not lose at once.
    `top_cells` is every second row from the top; `lines` counts the lines through each cell.
    """
    bottom, free, target, nodes = BOTTOM & every_cell, cursor[FREE], cursor[TARGET], cursor[NODES]
    while nodes < until:
        nodes += 1
        mover, filled, danger = stack[free, MOVER], stack[free, FILLED], stack[free, DANGER]
        cells = safe_cells(playable(filled, every_cell, bottom), danger)
        own_threats = threats(mover, STRIDE) & (every_cell ^ filled)
        own_rows = (top_cells if free & 1 else ~top_cells) & ~_above(
            danger
        )  # when all else is full
        is_reached, count = False, 0

        # Settle what can be settled without search, and rank the other moves.
        while cells and not is_reached:
            cell = cells & -cells
            cells ^= cell
            after = filled | cell
            made = threats(mover | cell, STRIDE) & (every_cell ^ after)
            replies = playable(after, every_cell, bottom)
            if not safe_cells(replies, made):
                least = most = max(free - 2, 0)
            else:
                least, most = min(3 - free, 0), max(free - 4, 0)
                if least < target <= min(most, 1):
                    least = max(least, _follow_up(mover | cell, after, made, every_cell, top_cells))
                if least < target <= most:
                    lower, upper = _look_up(table, mover ^ filled, after)
                    least, most = max(least, -upper), min(most, -lower)
            is_reached = least >= target
            if least < target <= most:
                place = _count(cell - 1)
                rank = 55 * _count(made) + 20 * _count(made & ~replies & own_rows)
                rank += 20 * (made & replies != 0) - 100 * (own_threats & cell << 1 != 0)
                rank += 4 * lines[place] + (history[free & 1, place] >> 6)
                _insert(moves, free, count, rank, cell, made)
                count += 1
        stack[free, MOVES], stack[free, NODES_BEFORE] = count, nodes

        # Go back up while the answer is known. A move reaches its target if the reply fails.
        while is_reached or not count:
            work = nodes - stack[free, NODES_BEFORE]
            _store(table, stack[free, MOVER], stack[free, FILLED], target, is_reached, work)
            if free == cursor[ROOT]:
                cursor[NODES] = nodes
                return YES if is_reached else NO
            free, target, is_reached = free + 1, 1 - target, not is_reached
            count = stack[free, UNTRIED]
            if is_reached:
                _credit(history, moves, free, count, stack[free, MOVES])

        count -= 1
        stack[free, UNTRIED] = count
        stack[free - 1, MOVER] = stack[free, MOVER] ^ stack[free, FILLED]
        stack[free - 1, FILLED] = stack[free, FILLED] | moves[free, count, CELL]
        stack[free - 1, DANGER] = moves[free, count, THREATS]
        free, target = free - 1, 1 - target
    cursor[FREE], cursor[TARGET], cursor[NODES] = free, target, nodes
    return UNFINISHED


def _follow_up(own: int, filled: int, own_threats: int, every_cell: int, top_cells: int) -> int:
    """The least that the player who has just moved scores by always answering in the same column.

    That pairs the free cells from the top of each column, and gains the upper cell of each pair.
    Cells left over at the bottom are paired with each other, and the other player may get any.
    An odd number of free cells can be paired only if a threat cuts an odd number off a column.
    """
    empty = every_cell ^ filled
    later = empty ^ playable(filled, every_cell, BOTTOM & every_cell)
    if _count(empty) & 1:
        odd = own_threats & later & ~top_cells
        if not odd:
            return -64
        top_cells ^= 255 << (_count((odd & -odd) - 1) & -STRIDE)
    gained = top_cells & later
    if fours(filled ^ own | empty & ~gained & ~_above(own_threats & gained), STRIDE):
        return -64
    return 1 if fours(own | gained, STRIDE) else 0


def _above(cells: int) -> int:
    """All that lies over any of them, in its column."""
    cells = cells << 1 & ~BOTTOM
    cells |= cells << 1 & ~BOTTOM
    cells |= cells << 2 & ~(3 * BOTTOM)
    return cells | cells << 4 & ~(15 * BOTTOM)


def _insert(moves: Words, free: int, count: int, rank: int, cell: int, made: int) -> None:
    while count and moves[free, count - 1, RANK] > rank:
        for column in (RANK, CELL, THREATS):
            moves[free, count, column] = moves[free, count - 1, column]
        count -= 1
    moves[free, count, RANK], moves[free, count, CELL] = rank, cell
    moves[free, count, THREATS] = made


def _credit(history: Words, moves: Words, free: int, winner: int, count: int) -> None:
    """The move that succeeded gains what those that were tried before it lose."""
    failures = count - 1 - winner
    for i in range(winner, count if failures else 0):
        at = free & 1, _count(moves[free, i, CELL] - 1)
        gain = failures if i == winner else -1
        history[at] += 12 * gain - (history[at] * abs(gain) >> 6)


# A bucket keeps the entry that took most work, and the newest other one. An entry is
#   [ key // BUCKETS | log2 of the work: 8 bits | is an upper bound: 1 | bound + 64: 7 ]


def _locate(mover: int, filled: int) -> tuple[int, int]:
    tag, bucket = divmod(filled + (-1 << 63) + mover, BUCKETS)  # the sum alone could overflow
    return 2 * bucket, tag


def _look_up(table: Words, mover: int, filled: int) -> tuple[int, int]:
    """A lower and an upper bound on the score."""
    first, tag = _locate(mover, filled)
    entry = table[first] if table[first] >> 16 == tag else table[first + 1]
    if entry >> 16 != tag:
        return -64, 64
    return (-64, (entry & 127) - 64) if entry & 128 else ((entry & 127) - 64, 64)


def _store(table: Words, mover: int, filled: int, target: int, is_reached: bool, work: int) -> None:
    (first, tag), size = _locate(mover, filled), 0
    while work:
        work, size = work >> 1, size + 1
    is_kept = table[first] >> 16 != tag and table[first] >> 8 & 255 > size
    table[first + is_kept] = tag << 16 | size << 8 | (target + 64 if is_reached else target + 191)


def _count(bits: int) -> int:
    return bits.bit_count()


@cache
def compiled() -> Callable[..., int]:
    """`search` as machine code."""
    from numba import int64  # here, as a short search is over before Numba has loaded
    from numba.extending import intrinsic, overload

    @intrinsic
    def population(context: Any, bits: Any) -> Any:
        return int64(int64), lambda context, builder, signature, given: builder.ctpop(*given)

    def count(bits):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        return lambda bits: population(bits)

    overload(_count)(count)
    rules = fours, playable, safe_cells, threats
    helpers = *rules, _follow_up, _above, _insert, _credit, _locate, _look_up, _store
    row, grid, cube = int64[::1], int64[:, ::1], int64[:, :, ::1]
    types = int64, int64, row, row, grid, grid, cube, row, int64
    return machine_code.compiled(search, helpers, *types)
