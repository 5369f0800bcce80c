"""Elo ratings, by the Bradley-Terry model: the first player's expected score is

    1 / (1 + 10 ** (-(its rating - the other's + the first move's advantage) / 400))

The fit is the most likely one, after one drawn game is added between each two who met. Without
that, a player who never loses would have no finite rating.
"""

import math
from typing import NamedTuple

import numpy as np

POINTS = 400 / math.log(10)
"""For each unit of log-odds."""


class Meeting(NamedTuple):
    """Games between two players, in these seats."""

    first: int
    second: int
    score: float  # the first's mean, with a draw as half
    games: int  # the distinct ones


class Ratings(NamedTuple):
    elo: np.ndarray  # the weakest player has 0
    margin: np.ndarray  # half of each one's 95% interval, beside the mean of them all
    advantage: float


def fit(players: int, meetings: list[Meeting]) -> Ratings:
    """By Newton's method. The players must all be linked by meetings."""
    first, second, score, games = map(np.array, zip(*meetings, strict=True))
    signs = np.eye(players + 1)[first] - np.eye(players + 1)[second]
    drawn = np.unique(signs * np.sign(second - first)[:, None], axis=0)
    signs[:, -1] = len(drawn) < len(signs)  # if no two change seats, it cannot be told apart
    rows = np.vstack([signs, drawn, np.eye(players + 1)[-1]])
    added = len(rows) - len(signs)
    score, games = np.append(score, [0.5] * added), np.append(games, [1] * added)
    found = np.zeros(players + 1)
    for _ in range(200):
        expected = 1 / (1 + np.exp(-rows @ found))
        information = rows.T * (games * expected * (1 - expected)) @ rows
        covariance = np.linalg.pinv(information, 1e-10, hermitian=True)
        step = covariance @ rows.T @ (games * (score - expected))
        found += step / max(np.abs(step).max(), 1)
    elo, errors = POINTS * found[:-1], POINTS * np.sqrt(covariance.diagonal()[:-1])
    return Ratings(elo - elo.min(), 1.96 * errors, float(POINTS * found[-1]))
