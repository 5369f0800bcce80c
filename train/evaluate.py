"""How good a policy is: the report of `hopjax evaluate`."""

from typing import Any

from pgx_like.errors import InputError
from pgx_like.game import Game
from pgx_like.opponent import Player, Versus
from pgx_like.problems import Problem
from pgx_like.registry import entry_for
from train import scoring
from train.policy import Policy
from train.task import repeats_exactly


def evaluate(
    policy: Policy,
    episodes: int | None = None,
    problems: list[Problem] | None = None,
    beam: int | None = None,
    seed: int = 0,
    opponent: Player | None = None,
    seconds: float = scoring.SOLVER_SECONDS,
) -> dict[str, Any]:
    """Rates and means over `episodes` games from each problem, and each game's result.

    The problems are by default the game's starts. A puzzle is played once from each, greedily or
    by a beam of this width; where chance has a part, there are 2,000 greedy games in all.
    On a large Connect Four board, the solver judges as many moves as it can in `seconds`.
    """
    game = policy.game
    is_exact = game.deterministic if problems else repeats_exactly(game)
    if beam is not None and not (is_exact and game.has_goal):
        raise InputError("`beam` is for a puzzle with fixed starts and no chance")
    if isinstance(game, Versus):
        return scoring.against_opponent(policy, opponent, episodes, seed, problems, seconds)
    if opponent is not None:
        raise InputError("`opponent` is for a game of two players")
    if is_exact:
        return scoring.from_each_start(policy, episodes, problems, beam)
    if problems:
        raise InputError("`positions` is for a puzzle without chance, or for two players")
    return scoring.from_a_sample(policy, episodes, seed)


def solvable_problems(game: Game) -> list[Problem]:
    """A sample of the positions that can be won, from the solver, to score a policy on."""
    if (starts := entry_for(game).scoring_starts(game)) is None:
        raise InputError("`score` draws solvable positions, and this game's solver offers none")
    return [Problem(str(i + 1), game, start) for i, start in enumerate(starts)]
