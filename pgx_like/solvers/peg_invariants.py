"""Two quick proofs that a peg solitaire position is lost."""

import math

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
    ends = codes == np.bitwise_xor.reduce(codes[pegs])
    finishes = (
        np.ones(len(codes), bool) if game.finish is None else np.arange(len(codes)) == game.finish
    )
    if (ends & finishes).any():
        return None

    def names(holes: np.ndarray) -> str:
        return " ".join(np.array(game.names)[holes])

    is_opening = (~pegs).sum() == 1
    origin = f"with {names(~pegs)} empty" if is_opening else "from this position"
    ending = (
        f"a last peg could only be on {names(ends)}" if ends.any() else "no game ends with one peg"
    )
    text = f"Parity rules it out: {origin}, {ending}."
    if not is_opening:
        return text
    openings = np.bitwise_xor.reduce(codes) ^ codes
    starts = np.isin(openings, codes[finishes])
    if game.finish is not None and starts.any():
        return f"{text} Starts that it allows for a finish on {names(finishes)}: {names(starts)}."
    allowed = names(np.isin(openings, codes)) or "none"
    return f"{text} Starts that it allows with --finish any: {allowed}."


def _parity_codes(board: Pegboard) -> np.ndarray:
    """Colour each set of diagonals 1, 2, 3, 1, 2, 3...; the three colours XOR to 0.

    A jump flips one hole of each colour, so no jump changes the XOR of the pegs' colours.
    """
    rows, columns = np.transpose(board.holes)
    return ((rows + columns) % 3 + 1) << 2 | (rows - columns) % 3 + 1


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
        level = place[kinds if game.finish is None else kinds[[game.finish]]]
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
