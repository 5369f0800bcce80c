"""Two quick proofs that a peg solitaire position is lost."""

import math
from functools import lru_cache

import numpy as np

from pgx_like.game import Array
from pgx_like.geometry.pegboard import Pegboard
from pgx_like.solitaire import Solitaire
from pgx_like.solvers.peg_keys import BitSum

MAX_CENSUSES = 3_000_000


def parity_objection(game: Solitaire, position: Array) -> str | None:
    """Why parity rules out a win from this position, if it does, and what it allows instead."""
    board, pegs = game.board, game.unpack(position)
    codes = _parity_codes(board)
    own, goals = np.bitwise_xor.reduce(codes[pegs]), np.bitwise_xor.reduce(codes * game.finishes, 1)
    if own in goals:
        return None

    def names(holes: np.ndarray) -> str:
        return " ".join(np.array(game.names)[holes])

    is_opening, ends, finish = (~pegs).sum() == 1, codes == own, names(game.finishes[0])
    origin = f"with {names(~pegs)} empty" if is_opening else "from this position"
    if game.last_pegs > 1:
        ending = f"no game ends on {finish}"
    elif ends.any():
        ending = f"a last peg could only be on {names(ends)}"
    else:
        ending = "no game ends with one peg"
    text = f"Parity rules it out, with jumps {board.directions}: {origin}, {ending}."
    if not is_opening:
        return text
    openings = np.bitwise_xor.reduce(codes) ^ codes
    starts = np.isin(openings, goals)
    if game.finish is not None and starts.any():
        return f"{text} Starts that it allows for a finish on {finish}: {names(starts)}."
    if game.last_pegs > 1:
        return f"{text} Nor does it allow that finish with any other one hole empty."
    allowed = names(np.isin(openings, codes)) or "none"
    return f"{text} Starts that it allows with --finish any: {allowed}."


@lru_cache(maxsize=8)
def _parity_codes(board: Pegboard) -> np.ndarray:
    """A number for each hole, such that no jump changes the XOR of the pegs' numbers.

    A jump flips three holes, so theirs must XOR to 0. Gaussian elimination finds the most telling
    such numbers on any lattice. On a square one they amount to colouring the diagonals in threes.
    """
    codes = np.uint64(1) << np.arange(len(board.holes), dtype=np.uint64)
    for holes in board.jumps:
        if change := int(np.bitwise_xor.reduce(codes[holes])):
            codes[codes & (change & -change) != 0] ^= np.uint64(change)
    return codes


class Census:
    """Looks only at how many pegs each kind of hole holds, where symmetric holes are one kind.

    Few censuses exist, so all that could lead to a win are found by undoing jumps on the counts. A
    position with any other is lost. On the English board that halves a search.
    """

    def __init__(self, game: Solitaire) -> None:
        _, kinds = np.unique(game.board.symmetries.min(axis=0), return_inverse=True)
        sizes = np.bincount(kinds)
        if math.prod((sizes + 1).tolist()) > MAX_CENSUSES:  # so count all holes as one kind
            kinds, sizes = np.zeros_like(kinds), np.array([len(kinds)])
        *places, total = np.cumprod([1, *(sizes + 1)])
        place = np.array(places)  # a census is a number with one digit a kind
        self.number = BitSum(place[kinds])
        self.hopeful = np.zeros(total, bool)
        jumps = {(min(a, b), max(a, b), c) for a, b, c in kinds[game.board.jumps].tolist()}
        level = game.finishes @ place[kinds]
        while len(level):
            self.hopeful[level] = True
            pegs = level // place[:, None] % (sizes[:, None] + 1)
            free = sizes[:, None] - pegs
            earlier = np.zeros(total, bool)
            for a, b, to in jumps:
                possible = (pegs[to] > 0) & (free[a] > (a == b)) & (free[b] > 0)
                earlier[level[possible] + place[a] + place[b] - place[to]] = True
            level = np.flatnonzero(earlier)

    def allows(self, bits: np.ndarray) -> np.ndarray:
        return self.hopeful.take(self.number(bits))
