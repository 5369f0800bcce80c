"""Scoring a policy by its greedy games."""

from functools import cache
from typing import Any

import jax
import numpy as np

from pgx_like.errors import InputError
from pgx_like.game import Game
from pgx_like.kits import write_line
from pgx_like.opponent import DRAW, LOSS, MOVE, WIN, Player, Versus
from pgx_like.solvers import perfect
from pgx_like.solvers.screening import screen
from train import match
from train.policy import Policy

MAX_GAMES = 100_000


def evaluate(policy: Policy, episodes: int = 1) -> dict[str, Any]:
    """Rates and means over `episodes` games from each start, and each game's moves."""
    game, most = policy.game, max(MAX_GAMES // len(policy.game.start_names), 1)
    if not 1 <= episodes <= most:
        raise InputError(f"--episodes must be from 1 to {most:,}, not {episodes}")
    games = policy.play(np.repeat(game.starts, episodes, axis=0))
    won = games.figures["win_rate"]
    _, notes, optima = screen(game)
    report = describe_games(game, won.tolist(), games.lines(), optima, notes)
    return games.means() | {"loss_rate": float(np.mean(~won))} | report


def evaluate_against(
    policy: Policy, opponent: Player | None = None, episodes: int = 2000, seed: int = 0
) -> dict[str, Any]:
    """Greedy games of two players; by default, against the opponent that the policy learnt from."""
    game = policy.game
    assert isinstance(game, Versus)
    if not 1 <= episodes <= MAX_GAMES:
        raise InputError(f"--episodes must be from 1 to {MAX_GAMES:,}, not {episodes}")
    sides: list[Player] = [opponent or game.opponent]
    sides.insert(game.seat, policy)
    record = match.play(game.rules, sides[0], sides[1], episodes, seed)
    results = -record.results if game.seat else record.results
    own_moves = (record.lengths + 1 - game.seat) // 2
    returns = np.array([DRAW, WIN, LOSS])[results] + MOVE * (own_moves - 1)
    games = [
        {"name": str(i + 1), "won": bool(results[i] > 0), "moves": [str(a + 1) for a in line]}
        for i, line in enumerate(record.lines())
    ]
    return record.rates(game.seat) | {
        "mean_return": float(returns.mean(dtype=np.float64)),
        "blunder_rate": _blunder_rate(game, record),
        "games": games,
    }


def _blunder_rate(game: Versus, record: match.Record) -> float | None:
    """The share of the learner's moves that threw away a win or a draw, where that is known."""
    try:
        perfect.require_whole_game(game.rules)
    except InputError:
        return None
    ply = np.arange(len(record.actions))[:, None]
    own = (ply % 2 == game.seat) & (ply < record.lengths)
    positions = jax.tree.map(lambda x: x[own], record.positions)
    values = np.sign(np.asarray(perfect.column_scores(game.rules, positions)))
    return float(np.mean(values[np.arange(len(values)), record.actions[own]] < values.max(axis=1)))


def describe_games(
    game: Game,
    won: list[bool],
    lines: list[list[int]],
    optima: list[int | None],
    notes: dict[int, str],
) -> dict[str, Any]:
    """Games that come equally many from each start, with each one's optimum where it has one."""
    names = game.start_names
    moves = cache(lambda start, line: write_line(game, game.starts[start], list(line)))
    games: list[dict[str, Any]] = []
    for i, line in enumerate(lines):
        start = i * len(names) // len(lines)
        name = names[start] if optima else str(i + 1)
        games.append({"name": name, "won": won[i], "moves": moves(start, tuple(line))})
        if optima:
            games[-1] |= {"optimal": optima[start]} | (
                {"note": notes[start]} if start in notes else {}
            )
    known = [
        g["won"] and len(g["moves"]) == g["optimal"] for g in games if g.get("optimal") is not None
    ]
    return ({"optimal_rate": float(np.mean(known))} if known else {}) | {"games": games}
