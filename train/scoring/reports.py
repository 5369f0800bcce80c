"""Reports on an agent's greedy games: their results, and by any solver, their mistakes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import numpy as np

from pgx_like.blocks import in_blocks, stacked
from pgx_like.errors import InputError
from pgx_like.game import Game, Position
from pgx_like.opponent import SEATS, Player, Versus, as_versus
from pgx_like.problems import Problem, starting_problems
from pgx_like.registry import (
    as_held_by,
    entry_for,
    labels_in_json,
    position_in,
    size_in_json,
    write_line,
)
from pgx_like.solvers.puzzles import TooLarge
from train.data import arena
from train.networks.agent import NO_MOVE
from train.scoring import openings
from train.scoring.players import built_in
from train.search import beam as beams
from train.search.policy import Policy
from train.search.searching import Searching

MAX_GAMES = 100_000
SAMPLED_GAMES, SAMPLED_BEAMS = 2000, 200
SOLVER_SECONDS = 10.0


def from_each_start(
    policy: Policy,
    episodes: int | None = None,
    problems: list[Problem] | None = None,
    beam: int | None = None,
    is_scored: bool = False,
) -> dict[str, Any]:
    """Where one game from each problem tells all: greedy, or by a beam of this width. A puzzle
    with no solver of its own is searched for the optima only if it `is_scored`."""
    game, entry = policy.game, entry_for(policy.game)
    starts, asked = starts_of(game, problems), [as_held_by(game, p) for p in problems or ()]
    asked = asked or starting_problems(game)
    episodes = _episodes_each(episodes, len(asked), 1)
    optima, notes = entry.optima(game, starts)
    if is_scored and not entry.has_solver:
        try:
            optima = entry.solver(game).optima(starts)
        except TooLarge:
            raise InputError("`score` needs the optima, and there is too much to search") from None
    games = policy.play(starts) if beam is None else _play_by_beam(policy, starts, beam)
    won, lines = games.metrics.get("win_rate", np.zeros(len(asked), bool)), games.lines()
    report: dict[str, Any] = games.means()
    report["distinct_games"] = games.count_distinct()
    if game.has_goal:
        report["loss_rate"] = float(np.mean(~won))
    if entry.can_score(game):
        report |= entry.score(game, starts, lines)
    report |= describe_games(asked, won.tolist(), lines, optima, notes)
    report["games"] = [one for one in report["games"] for _ in range(episodes)]
    if episodes > 1 and not problems and "optimal" not in report["games"][0]:
        report["games"] = [g | {"name": str(i + 1)} for i, g in enumerate(report["games"])]
    return report


def from_a_sample(
    policy: Policy,
    episodes: int | None = None,
    seed: int = 0,
    beam: int | None = None,
    search: int = 0,
) -> dict[str, Any]:
    """Where one player meets chance. The games can be long, so their moves are left out."""
    count = _episodes_each(episodes, 1, SAMPLED_GAMES if beam is None else SAMPLED_BEAMS)
    game, luck = policy.game, np.uint32(seed)
    starts = arena.draw_starts(game, count, luck)
    if search:
        played = arena.play_match(game, [Searching(policy, search)], starts, seed)
    elif beam is None:
        given = policy.network, policy.device_params, starts, luck
        played = arena.play_greedy(game, *given, keeps_moves=False)
    else:
        played = _play_by_beam(policy, jax.device_get(starts), beam)
    games = jax.device_get(played._replace(values=None))
    returns, steps = games.returns.astype(float), games.metrics["mean_steps"].tolist()
    won = games.metrics.get("win_rate", np.zeros(count, bool)).tolist()
    return games.means() | {
        "distinct_games": (distinct := games.count_distinct()),
        "return_standard_error": float(returns.std(ddof=count > 1) / np.sqrt(distinct)),
        "games": [
            {"name": str(i + 1), "won": won[i], "return": total, "steps": steps[i]}
            for i, total in enumerate(returns.tolist())
        ],
    }


def _play_by_beam(policy: Policy, starts: Position, width: int) -> arena.Games:
    found = beams.search(policy.game, policy.guide, starts, width)
    return arena.play_lines(policy.game, starts, [line.actions for line in found])


def against_opponent(
    policy: Policy,
    opponent: Player | None = None,
    episodes: int | None = None,
    seed: int = 0,
    problems: list[Problem] | None = None,
    seconds: float = SOLVER_SECONDS,
    seat: int | None = None,
    search: int = 0,
    opening_moves: int | None = None,
) -> dict[str, Any]:
    """From the start, or from each problem; by default against its training opponent."""
    versus = seated(policy, opponent, seat, problems)
    game, seat, opponent = versus.inner, versus.seat, versus.opponent
    player: Player = Searching(policy, search) if search else policy
    episodes = _episodes_each(episodes, len(problems) if problems else 1, SAMPLED_GAMES)
    is_scored = _can_score(versus.rules, opponent)
    if problems:
        positions = [_own_position(versus, problem, is_scored) for problem in problems]
        starts = jax.tree.map(lambda *x: np.repeat(x, episodes, axis=0), *positions)
        asked = [problem for problem in problems for _ in range(episodes)]
    else:
        starts = None
        asked = [Problem(str(i + 1), versus.rules, None) for i in range(episodes)]
    players = (opponent, player) if seat else (player, opponent)
    keeps_positions = entry_for(versus.rules).has_solver
    games = openings.play(game, players, len(asked), seed, starts, opening_moves, keeps_positions)
    results = -games.results if seat else games.results
    is_own = (games.actions != NO_MOVE) & (np.arange(games.actions.shape[1]) % 2 == seat)
    moves, returns = is_own.sum(axis=1), games.returns[:, seat]
    if paid := versus.payoffs:
        returns = np.array([paid.draw, paid.win, paid.loss])[results] + paid.move * (moves - 1)
    is_own &= (games.actions != NO_MOVE).cumsum(axis=1) > games.opening_moves
    mistakes = _mistakes(versus.rules, games, is_own, is_scored, seconds)
    return (
        size_in_json(versus.rules)
        | games.rates(seat)
        | {
            "mean_return": float(returns.mean(dtype=np.float64)),
            "mean_steps": float(moves.mean()),
            "blunder_rate": float(mistakes.mean()) if len(mistakes) else None,
            "scored_share": len(mistakes) / int(is_own.sum() or 1),
            "games": [
                {"name": name, "won": result > 0, "moves": write_line(drawn, None, line)}
                | labels_in_json(drawn)
                for (name, drawn, _), result, line in zip(
                    asked, results.tolist(), games.lines(), strict=True
                )
            ],
        }
    )


def seated(
    policy: Policy, opponent: Player | None, seat: int | None, problems: list[Problem] | None = None
) -> Versus:
    """An agent of both seats moves next unless told, against the game's usual opponent."""
    if versus := policy.versus:
        policy.require_seat(versus.seat if seat is None else seat)
        return replace(versus, opponent=opponent or versus.opponent)
    game = policy.game
    if seat is None:
        seat = int(game.rules.current_player(position_in(game, problems[0]))) if problems else 0
    return Versus(game, opponent or built_in(entry_for(game.rules).opponent, game), seat, None)


def starts_of(game: Game, problems: list[Problem] | None) -> Position:
    if not problems:
        return jax.device_get(game.starts)
    return stacked([position_in(game, p) for p in problems])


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


def scorer(game: Game) -> Callable[[Policy], dict[str, float]]:
    """From a policy to TensorBoard scalars, against the solver."""
    entry = entry_for(game.rules)
    report_on: Callable[[Policy], dict[str, Any]] = from_each_start
    if not entry.has_solver:
        raise InputError(
            f"`score` needs a solver in training, and {entry.name} has none of its own"
        )
    if versus := as_versus(game):
        if not _can_score(game.rules, versus.opponent):
            raise InputError("`score` needs a smaller board, or `opponent` perfect")
        report_on = partial(against_opponent, episodes=512)
    elif (starts := entry.scoring_starts(game)) is not None:

        def report_on(policy: Policy) -> dict[str, Any]:
            return entry.score(game, starts, policy.play(starts).lines())

    def scalars(policy: Policy) -> dict[str, float]:
        report = report_on(policy)
        names = "solvable_win_rate", "blunder_rate", "optimal_rate", "mean_excess"
        found = {f"score/{name}": report[name] for name in names if report.get(name) is not None}
        for name in (name for name in report if name.startswith("win_rate_by_")):
            found |= {f"{name}/{int(size):02}": rate for size, rate in report[name].items()}
        return found

    return scalars


def _episodes_each(episodes: int | None, starts: int, usual_total: int) -> int:
    episodes = -(-usual_total // starts) if episodes is None else episodes
    most = max(MAX_GAMES // starts, 1)
    if not 1 <= episodes <= most:
        raise InputError(f"`episodes` must be from 1 to {most:,}, not {episodes}")
    return episodes


def _own_position(game: Versus, problem: Problem, is_scored: bool) -> Position:
    rules, position = game.rules, position_in(game, problem)
    if rules.outcome(position).terminated or rules.current_player(position) != game.seat:
        raise InputError(
            f"in position {problem.name} it is not the turn of the player who moves "
            f"{SEATS[game.seat]}, as the policy does here"
        )
    if is_scored and not entry_for(rules).can_arise(rules, position):
        raise InputError(f"no order of moves leads to position {problem.name}")
    return position


def _can_score(rules: Game, opponent: Player) -> bool:
    """A perfect opponent has had the whole game solved already."""
    return entry_for(rules).can_score(rules) or getattr(opponent, "is_perfect", False)


def _mistakes(
    rules: Game, games: arena.Games, is_own: np.ndarray, has_table: bool, seconds: float
) -> np.ndarray:
    """bool: whether each of those moves that the solver reaches threw away a win or a draw."""
    positions, actions = jax.tree.map(lambda x: x[is_own], (games.positions, games.actions))
    if not has_table:
        return entry_for(rules).late_mistakes(rules, positions, actions, seconds)
    values = np.sign(in_blocks(entry_for(rules).move_values(rules), positions))
    return values[np.arange(len(values)), actions] < values.max(axis=1)
