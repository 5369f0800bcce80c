"""Scoring a policy by its games of a puzzle, and where there is one, against the exact solver."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import numpy as np

from pgx_like.errors import InputError
from pgx_like.game import Game, Position
from pgx_like.jumpin import JumpIn
from pgx_like.kits import write_line
from pgx_like.opponent import Versus
from pgx_like.options import Problem, as_held_by, labels_in_json, position_in, starting_problems
from pgx_like.solitaire import Solitaire
from pgx_like.solvers import peg_scoring
from pgx_like.solvers.screening import assess
from train import beam as beams
from train.evaluate_versus import (
    CHANCE_GAMES,
    SCORED_CELLS,
    can_score,
    evaluate_against,
    settle_episodes,
)
from train.policy import Games, Policy, judge, play_lines


def evaluate(
    policy: Policy,
    episodes: int | None = None,
    problems: list[Problem] | None = None,
    beam: int | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """Rates and means over `episodes` games from each problem, and each game's moves.

    The problems are by default the game's starts. A puzzle is played once from each, greedily or
    by a beam of this width; where chance has a part, there are 2,000 greedy games in all.
    """
    game = policy.game
    if not game.deterministic and beam is not None:
        raise InputError("--beam is for a game without chance")
    if isinstance(game, Versus):
        return evaluate_against(policy, None, episodes, seed, problems)
    if not game.deterministic:
        if problems:
            raise InputError("--positions is for a puzzle without chance, or for two players")
        count = settle_episodes(episodes, 1, CHANCE_GAMES)
        games = judge(game, policy.network, count, policy.params, np.uint32(seed))
        return jax.device_get(games).means()
    starts, asked = starts_of(game, problems), [as_held_by(game, p) for p in problems or ()]
    asked = asked or starting_problems(game)
    episodes = settle_episodes(episodes, len(asked), 1)
    games = play(policy, starts, beam)
    won, lines = games.figures["win_rate"], games.lines()
    report: dict[str, Any] = games.means() | {"loss_rate": float(np.mean(~won))}
    if isinstance(game, Solitaire) and peg_scoring.can_score(game):
        report |= peg_scoring.score(game, starts, lines)
    if isinstance(game, JumpIn):
        game = replace(game, puzzles=tuple(map(game.puzzle_at, starts, (p.name for p in asked))))
    report |= describe_games(asked, won.tolist(), lines, *assess(game))
    # Without chance, every game from one start is the same one.
    report["games"] = [one for one in report["games"] for _ in range(episodes)]
    if episodes > 1 and not problems and not isinstance(game, JumpIn):
        report["games"] = [g | {"name": str(i + 1)} for i, g in enumerate(report["games"])]
    return report


def starts_of(game: Game, problems: list[Problem] | None) -> Position:
    if not problems:
        return jax.device_get(game.starts)
    return jax.tree.map(lambda *x: np.stack(x), *(position_in(game, p) for p in problems))


def play(policy: Policy, starts: Position, beam: int | None) -> Games:
    if beam is None:
        return policy.play(starts)
    lines = beams.search(policy.game, policy.values_at, starts, beam)
    return play_lines(policy.game, starts, [line.actions for line in lines])


def describe_games(
    problems: list[Problem],
    won: list[bool],
    lines: list[list[int]],
    optima: list[int | None],
    notes: dict[int, str],
) -> dict[str, Any]:
    """A game from each start, with its optimum where it has one."""
    games: list[dict[str, Any]] = []
    for i, ((name, game, start), line) in enumerate(zip(problems, lines, strict=True)):
        moves = write_line(game, start, line)
        games.append({"name": name, "won": won[i], "moves": moves} | labels_in_json(game))
        games[-1] |= {"optimal": optima[i]} if optima else {}
        games[-1] |= {"note": notes[i]} if i in notes else {}
    known = [game for game in games if game.get("optimal") is not None]
    if not known:
        return {"games": games}
    excess = [len(game["moves"]) - game["optimal"] for game in known if game["won"]]
    return {
        "optimal_rate": excess.count(0) / len(known),
        "mean_excess": float(np.mean(excess)) if excess else None,
        "games": games,
    }


def solvable_problems(game: Game) -> list[Problem]:
    """For scoring: 100 positions for each peg count."""
    if not isinstance(game, Solitaire):
        raise InputError("--score draws solitaire positions; this game is always scored")
    return [
        Problem(str(i + 1), game, p) for i, p in enumerate(peg_scoring.solvable_positions(game))
    ]


def scorer(game: Game) -> Callable[[Policy], dict[str, float]]:
    """From a policy to TensorBoard scalars."""
    report_on: Callable[[Policy], dict[str, Any]] = evaluate
    if isinstance(game, Versus):
        if not can_score(game, game.opponent):
            raise InputError(f"--score needs up to {SCORED_CELLS} cells, or --opponent perfect")
        report_on = partial(evaluate_against, episodes=512)
    elif isinstance(game, Solitaire):
        starts = peg_scoring.solvable_positions(game)

        def report_on(policy: Policy) -> dict[str, Any]:
            return peg_scoring.score(game, starts, policy.play(starts).lines())

    def scalars(policy: Policy) -> dict[str, float]:
        report = report_on(policy)
        names = "solvable_win_rate", "blunder_rate", "optimal_rate", "mean_excess"
        found = {f"score/{name}": report[name] for name in names if report.get(name) is not None}
        by_pegs = report.get("win_rate_by_pegs", {}).items()
        return found | {f"win_rate_by_pegs/{int(pegs):02}": rate for pegs, rate in by_pegs}

    return scalars
