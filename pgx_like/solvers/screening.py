"""Setting aside, before training, the problems that no learner could learn from."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pgx_like.errors import InputError
from pgx_like.game import Game
from pgx_like.jumpin import JumpIn
from pgx_like.solitaire import Solitaire
from pgx_like.solvers import jumpin, levels, solitaire
from pgx_like.solvers.jumpin_search import BATCH, Search
from pgx_like.solvers.levels import Limits
from pgx_like.solvers.peg_invariants import parity_objection

LIMITS = Limits(memory_gb=0.1)
"""A puzzle too large for this stays in, with no known optimum."""
MOST_EACH, MOST_IN_ALL = 100_000, 2_000_000
"""The positions of a puzzle, and of all a table's, that it will learn every one of."""


class Screened(NamedTuple):
    game: Game
    """With only the starts that are worth training on."""
    notes: dict[int, str]
    """Why each of the others is left out, by its place among the starts."""
    optima: list[int | None]
    """The fewest moves that win each start, where known. Empty if all wins are equally long."""
    moves_to_win: int = 0
    """An episode that is cut sooner cannot win from every start."""
    doubt: str | None = None
    """Why the one start may have no solution."""

    @property
    def kept_optima(self) -> list[int | None]:
        """Those of `game`'s starts."""
        return [optimum for i, optimum in enumerate(self.optima) if i not in self.notes]

    def describe(self, whole: Game) -> list[str]:
        lines = [self.doubt] if self.doubt else []
        names = whole.start_names if self.optima else []
        for i, optimum in enumerate(self.optima):
            name = names[i]
            if i in self.notes:
                lines.append(f"Puzzle {name} {self.notes[i]}, and is left out.")
            elif optimum is None:
                lines.append(
                    f"Puzzle {name} is too large to check, and may have no solution. It stays in; "
                    "Ctrl-C keeps what is learnt of the others."
                )
        return lines


@lru_cache(maxsize=4)
def screen_jumpin(game: JumpIn) -> Screened:
    optima, notes = assess(game)
    kept = [i for i in range(len(optima)) if i not in notes]
    if not kept:
        raise InputError(f"there is no puzzle to learn: {game.puzzles[0].name} {notes[0]}")
    game = replace(game, puzzles=tuple(game.puzzles[i] for i in kept), room=game.room)
    return Screened(game, notes, optima, max(optima[i] or 0 for i in kept))


@lru_cache(maxsize=4)
def screen_solitaire(game: Solitaire, is_known_solvable: bool) -> Screened:
    screened = Screened(game, {}, [], int(game.count_pegs(game.start())) - game.last_pegs)
    if is_known_solvable:
        return screened
    if objection := parity_objection(game, game.start()):
        raise InputError(objection)
    start = game.names[game.vacancy]
    if not game.legal_action_mask(game.start()).any():
        raise InputError(f"no peg can jump into {start} {game.board.directions}; change `start`")
    solvable = solitaire.Solver(game, LIMITS).solve(game.start()).solvable
    if solvable is False:
        raise InputError(
            f"this board has no solution with {start} empty and jumps {game.board.directions}: "
            "every line was searched. Change `start`, `finish` or the board"
        )
    doubt = (
        "This board is too large to check, and may have no solution; hopjax solve can try longer."
    )
    return screened._replace(doubt=None if solvable else doubt)


@lru_cache(maxsize=4)
def assess(game: JumpIn) -> tuple[list[int | None], dict[int, str]]:
    """The `optima` and `notes` of `Screened`."""
    answers = list(jumpin.Solver(game, LIMITS).solve_all(game.starts))
    optima = [len(answer.lines[0]) if answer.solvable else None for answer in answers]
    notes = {i: "has no solution" for i, answer in enumerate(answers) if answer.solvable is False}
    for i, optimum in enumerate(optima):
        if optimum == 0:
            notes[i] = "is already solved"
        elif optimum and optimum > game.time_limit:
            notes[i] = f"needs more than the {game.time_limit} moves of an episode"
    return optima, notes


@lru_cache(maxsize=4)
def small_puzzles(game: JumpIn) -> dict[int, int]:
    """By their places, those that a table can learn whole, and how many positions each reaches."""
    small: dict[int, int] = {}
    room = MOST_IN_ALL
    for places in levels.blocks(np.arange(len(game.puzzles)), BATCH):
        for place, size in zip(places.tolist(), _sizes(game, game.starts[places]), strict=True):
            if size <= min(MOST_EACH, room):
                small[place], room = size, room - size
    return small


def _sizes(game: JumpIn, starts: np.ndarray) -> list[int]:
    """The count of each stops once it has passed `MOST_EACH`."""
    search, sizes = Search(game, starts, Limits()), np.zeros(len(starts), int)

    def stops(level: np.ndarray) -> np.ndarray:
        puzzles = search.puzzles(level)
        sizes[:] += np.bincount(puzzles, minlength=len(starts))
        return search.is_won(level) | (sizes[puzzles] > MOST_EACH)

    search.spread(search.start_keys, stops)
    return sizes.tolist()
