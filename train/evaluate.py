"""How good a policy is: the report of `hopjax evaluate`."""

from typing import Any

import jax
import numpy as np

from pgx_like.blocks import at
from pgx_like.errors import InputError
from pgx_like.game import Game, is_plain_puzzle, repeats_exactly
from pgx_like.opponent import SEATS, Player
from pgx_like.problems import Problem, starting_problems
from pgx_like.registry import entry_for
from train.data import arena
from train.scoring import reports
from train.search.policy import Policy
from train.search.searching import require_searchable

SCORED_STARTS = 1000


def evaluate(
    policy: Policy,
    episodes: int | None = None,
    problems: list[Problem] | None = None,
    beam: int | None = None,
    seed: int = 0,
    opponent: Player | None = None,
    seconds: float = reports.SOLVER_SECONDS,
    seat: str | None = None,
    search: int = 0,
    opening_moves: int | None = None,
    score: bool = False,
) -> dict[str, Any]:
    """Rates and means over `episodes` games from each problem, and each game's result.

    The problems are by default the game's starts. A puzzle is played once from each, greedily or
    by a beam of this width; with chance or random starts, 2,000 times in all, or 200 by a beam.
    On a large Connect Four board, the solver judges as many moves as it can in `seconds`.
    With two players or chance, each of the policy's moves may have `search` simulations. A game
    of two opens with `opening_moves` random ones; None is none, unless all would be the same.
    With `score`, a puzzle's games are set beside the exact solver's, by default from many starts.
    """
    game = policy.game
    problems = problems or (solvable_problems(game, seed) if score else None)
    is_exact = game.deterministic if problems else repeats_exactly(game)
    require_searchable(policy, search)
    if seat not in (None, *SEATS):
        raise InputError(f"`seat` must be first or second, not {seat!r}")
    if beam is not None and not (game.deterministic and game.has_goal and game.num_players == 1):
        raise InputError("`beam` is for a puzzle with a goal and no chance")
    if beam is not None and not game.has_perfect_information:
        raise InputError("`beam` would see what this game hides; leave it out")
    if game.rules.num_players == 2:
        how = seconds, None if seat is None else SEATS.index(seat), search, opening_moves
        return reports.against_opponent(policy, opponent, episodes, seed, problems, *how)
    if opponent is not None or seat is not None or opening_moves is not None:
        raise InputError("`opponent`, `seat` and `opening_moves` are for a game of two players")
    if is_exact:
        return reports.from_each_start(policy, episodes, problems, beam, score)
    if problems:
        raise InputError("`positions` is for a puzzle without chance, or for two players")
    return reports.from_a_sample(policy, episodes, seed, beam, search)


def solvable_problems(game: Game, seed: int = 0) -> list[Problem]:
    """A sample of the positions that can be won, from the solver, to score a policy on."""
    entry = entry_for(game)
    starts = entry.scoring_starts(game)
    if starts is None and not entry.has_solver and is_plain_puzzle(game):
        if game.has_fixed_starts:
            return starting_problems(game)
        starts = jax.device_get(arena.draw_starts(game, SCORED_STARTS, np.uint32(seed)))
    if starts is None:
        raise InputError("`score` draws solvable positions, and this game's solver offers none")
    count = len(jax.tree.leaves(starts)[0])
    return [Problem(str(i + 1), game, at(starts, i)) for i in range(count)]
