"""Scoring games of solitaire against the exact truth."""

from functools import lru_cache
from typing import Any

import numpy as np

from pgx_like.errors import InputError
from pgx_like.solitaire import Solitaire
from pgx_like.solvers.levels import Limits
from pgx_like.solvers.peg_keys import to_bits
from pgx_like.solvers.peg_search import PegSearch, Wins
from pgx_like.solvers.solitaire import Solver

MAX_HOLES = 25
"""Up to here, every position that can be won is listed in a second or so."""
SEARCH_BEFORE_TABLE = 2**24
"""A search grows about twofold with each peg. Up to this sum of 2^pegs it takes a second or so."""


def can_score(game: Solitaire) -> bool:
    return len(game.board.holes) <= MAX_HOLES or _solver(game).table is not None


def solvable_positions(game: Solitaire, each: int = 100) -> np.ndarray:
    """So many for each peg count, drawn evenly from the winning lines; the same every time."""
    if not can_score(game):
        raise InputError(
            f"`score` needs the English board with its finish on d4, or up to {MAX_HOLES} holes"
        )
    search, generator = PegSearch(game, game.symmetries, Limits()), np.random.default_rng(0)
    opening = int(to_bits(game.start()))
    winning = search.winning(opening)[:-1]
    if not winning or not len(winning[0]):
        raise InputError("`score` needs an opening that can be won")
    pegs = range(opening.bit_count(), game.last_pegs, -1)
    drawn = [
        search.keys.bits(generator.choice(x, each), n) for x, n in zip(winning, pegs, strict=True)
    ]
    holes = np.arange(len(game.board.holes), dtype=np.uint64)
    boards = np.concatenate(drawn)[:, None] >> holes & 1 == 1
    images = game.symmetries[generator.integers(len(game.symmetries), size=len(boards))]
    return game.pack(np.take_along_axis(boards, images, axis=1))


def score(game: Solitaire, starts: np.ndarray, lines: list[list[int]]) -> dict[str, Any]:
    """Win rates from the starts that can be won, and the share of moves that lose a won game."""
    touched, lengths = to_bits(game.jump_masks[0]), np.array([len(line) for line in lines])
    flips = np.zeros((len(lines), lengths.max() + 1), np.uint64)
    flips[:, 0] = to_bits(starts)
    played = np.arange(flips.shape[1]) <= lengths[:, None]
    flips[:, 1:][played[:, 1:]] = touched[[action for line in lines for action in line]]
    boards = np.bitwise_xor.accumulate(flips, axis=1)

    won = np.isin(boards[:, -1], to_bits(game.pack(game.finishes)))
    winnable, pegs = played & won[:, None], np.bitwise_count(boards)
    unknown = played & ~won[:, None] & (pegs > game.last_pegs)  # only lost games need the solver
    if unknown.any():
        wins = _truth(game, boards[unknown[:, 0], 0])
        for count in np.unique(pegs[unknown]).tolist():
            asked = unknown & (pegs == count)
            winnable[asked] = wins(boards[asked], count)

    solvable, at_stake = winnable[:, 0], winnable[:, :-1] & played[:, 1:]
    by_pegs = {
        str(count): float(won[solvable & (pegs[:, 0] == count)].mean())
        for count in np.unique(pegs[solvable, 0]).tolist()
    }
    return {
        "solvable": int(solvable.sum()),
        "solvable_win_rate": float(won[solvable].mean()) if solvable.any() else None,
        "win_rate_by_pegs": by_pegs,
        "blunder_rate": float(np.mean(~winnable[:, 1:][at_stake])) if at_stake.any() else None,
    }


def _truth(game: Solitaire, starts: np.ndarray) -> Wins:
    """It holds for the positions within reach of the starts."""
    solver, pegs = _solver(game), np.bitwise_count(starts)
    if not solver.table:
        return _every_win(game)
    if solver.table.is_built or np.exp2(pegs, dtype=float).sum() > SEARCH_BEFORE_TABLE:
        return solver.in_table
    search = PegSearch(game, game.symmetries, Limits())
    return search.among(search.winning_from_any(starts), int(pegs.max()))


_solver = lru_cache(maxsize=2)(Solver)


@lru_cache(maxsize=2)
def _every_win(game: Solitaire) -> Wins:
    search = PegSearch(game, game.symmetries, Limits())
    solvable = search.solvable()
    return search.among(solvable[::-1], len(solvable) + game.last_pegs - 1)
