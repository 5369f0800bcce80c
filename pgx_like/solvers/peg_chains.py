"""Solutions with the fewest moves, where a chain of jumps by one peg is one move.

Dynamic programming over the winning positions, from the last level back. Each position keeps the
fewest moves that win it, and the holes whose pegs can begin such a win. A jump that lands on one of
those holes costs nothing, as the chain goes on; any other costs one move.
"""

from functools import partial

import numpy as np

from pgx_like import status
from pgx_like.solvers import levels
from pgx_like.solvers.peg_search import Levels, PegSearch

BEST = np.dtype([("moves", np.uint8), ("openers", np.uint64)])


def fewest_moves(search: PegSearch, position: int, winning: Levels) -> list[int]:
    """The jumps of a best line through `winning`, whose first level is the position."""
    pegs, best = position.bit_count(), [np.zeros(len(winning[-1]), BEST)]
    search.limits.require(sum(level.nbytes + len(level) * BEST.itemsize for level in winning))
    for jumps in reversed(range(1, len(winning) - 1)):
        step = partial(_best_before, search, pegs - jumps, winning[jumps + 1], best[0])
        best.insert(0, levels.map_blocks(step, winning[jumps]))
        status.tell(f"Fewest moves: {jumps} levels to go")
    line, landed = [], -1
    for level, known in zip(winning[1:], best, strict=False):
        _, actions, moves = _costs(search, np.array([position], np.uint64), level, known)
        moves = 2 * moves - 3 * (search.game.board.jumps[actions, 0] == landed)  # go on, if as good
        line.append(action := int(actions[moves.argmin()]))
        position ^= int(search.keys.touched[action])
        landed = search.game.board.jumps[action, 2]
    return line


def _best_before(
    search: PegSearch, pegs: int, following: np.ndarray, known: np.ndarray, keys: np.ndarray
) -> np.ndarray:
    parents, actions, moves = _costs(search, search.keys.bits(keys, pegs), following, known)
    fewest, openers = np.full(len(keys), 255), np.zeros(len(keys), np.uint64)
    np.minimum.at(fewest, parents, moves)
    sources = search.game.board.jumps[actions, 0].astype(np.uint64)
    np.bitwise_or.at(openers, parents, (moves == fewest[parents]).astype(np.uint64) << sources)
    return np.rec.fromarrays([fewest, openers], BEST).view(np.ndarray)


def _costs(
    search: PegSearch, bits: np.ndarray, following: np.ndarray, known: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each jump that keeps a win: its position's index, its action, and the fewest moves."""
    parents, counts, images = search.keys.children(bits)
    turns = images.argmin(axis=1)
    keys = images[np.arange(len(images)), turns]
    places = following.searchsorted(keys)
    wins = following.take(places, mode="clip") == keys
    actions, after = np.repeat(np.arange(len(counts)), counts)[wins], known[places[wins]]
    landed = search.keys.symmetries[turns[wins], search.game.board.jumps[actions, 2]]
    goes_on = after["openers"] >> landed.astype(np.uint64) & 1
    return parents[wins], actions, after["moves"] + 1 - goes_on.astype(int)
