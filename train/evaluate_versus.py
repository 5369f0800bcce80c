"""Scoring a policy by its games against an opponent, and against the exact solver."""

from functools import partial
from typing import Any

import jax
import numpy as np

from pgx_like.connect_four import ConnectFour
from pgx_like.errors import InputError
from pgx_like.game import Game
from pgx_like.opponent import DRAW, LOSS, MOVE, SEATS, WIN, Player, Versus
from pgx_like.options import Problem, labels_in_json, position_in, size_in_json
from pgx_like.solvers import perfect
from train import match
from train.blocks import in_blocks
from train.policy import Policy

MAX_GAMES = 100_000
CHANCE_GAMES = 2000
SCORED_CELLS = 20
"""A larger board takes half a minute or more to solve."""


def evaluate_against(
    policy: Policy,
    opponent: Player | None = None,
    episodes: int | None = None,
    seed: int = 0,
    problems: list[Problem] | None = None,
) -> dict[str, Any]:
    """Greedy games from the start, or from each problem; by default against the usual opponent."""
    game = policy.game
    assert isinstance(game, Versus)
    episodes = settle_episodes(episodes, len(problems) if problems else 1, CHANCE_GAMES)
    opponent = opponent or game.opponent
    is_scored = can_score(game, opponent)
    starts, asked = None, [Problem(str(i + 1), game.rules, None) for i in range(episodes)]
    if problems:
        positions = [position_in(game, problem) for problem in problems]
        for problem, position in zip(problems, positions, strict=True):
            is_own_turn = game.rules.current_player(position) == game.seat
            if game.rules.outcome(position).terminated or not is_own_turn:
                raise InputError(
                    f"in position {problem.name} it is not the turn of the player who moves "
                    f"{SEATS[game.seat]}, as the policy does"
                )
            if is_scored and not perfect.can_arise(game.rules, position):
                raise InputError(f"no order of moves leads to position {problem.name}")
        starts = jax.tree.map(lambda *x: np.repeat(x, episodes, axis=0), *positions)
        asked = [problem for problem in problems for _ in range(episodes)]
    turn = 0 if problems else game.seat
    sides: list[Player] = [opponent]
    sides.insert(turn, policy)
    record = match.play(game.inner, sides[0], sides[1], len(asked), seed, starts)
    results = -record.results if game.seat else record.results
    returns = np.array([DRAW, WIN, LOSS])[results] + MOVE * ((record.lengths - 1 - turn) // 2)
    games = [
        {"name": name, "won": bool(result > 0), "moves": _names(drawn, line)}
        | labels_in_json(drawn)
        for (name, drawn, _), result, line in zip(asked, results, record.lines(), strict=True)
    ]
    return (
        size_in_json(game.rules)
        | record.rates(game.seat)
        | {
            "mean_return": float(returns.mean(dtype=np.float64)),
            "mean_steps": float(np.mean((record.lengths + 1 - turn) // 2)),
            "blunder_rate": _blunder_rate(game, record, turn) if is_scored else None,
            "games": games,
        }
    )


def settle_episodes(episodes: int | None, starts: int, usual_total: int) -> int:
    """How many games to play from each start."""
    episodes = -(-usual_total // starts) if episodes is None else episodes
    most = max(MAX_GAMES // starts, 1)
    if not 1 <= episodes <= most:
        raise InputError(f"--episodes must be from 1 to {most:,}, not {episodes}")
    return episodes


def _names(game: Game, line: list[int]) -> list[str]:
    """As `write_line`, without playing thousands of games again."""
    name = game.labels.columns.__getitem__ if isinstance(game, ConnectFour) else str
    return list(map(name, line))


def can_score(game: Versus, opponent: Player) -> bool:
    rules = game.rules
    is_small = isinstance(rules, ConnectFour) and rules.time_limit <= SCORED_CELLS
    return is_small or isinstance(opponent, perfect.PerfectPlayer)


def _blunder_rate(game: Versus, record: match.Record, turn: int) -> float:
    """The share of the learner's moves that threw away a win or a draw."""
    ply = np.arange(len(record.actions))[:, None]
    own = (ply % 2 == turn) & (ply < record.lengths)
    positions = jax.tree.map(lambda x: x[own], record.positions)
    values = np.sign(in_blocks(partial(perfect.column_scores, game.rules), positions))
    return float(np.mean(values[np.arange(len(values)), record.actions[own]] < values.max(axis=1)))
