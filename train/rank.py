"""A round robin between players of one game, and their Elo ratings."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

from pgx_like import status
from pgx_like.errors import InputError
from pgx_like.game import Game
from pgx_like.opponent import Player
from train.configs.base import require_seed
from train.scoring import elo
from train.scoring.meetings import meet, score_of, seatings

MAX_PLAYERS, MAX_GAMES = 64, 100_000


def rank(
    game: Game, players: Mapping[str, Player], games: int = 100, seed: int = 0
) -> dict[str, Any]:
    """Each two play so many `games`: the same openings from each side, or from the only one that
    an agent of one seat allows. It gives the report of `hopjax rank`."""
    require_seed(seed)
    if not 2 <= len(players) <= MAX_PLAYERS:
        raise InputError(f"name from 2 to {MAX_PLAYERS} different players, not {len(players):,}")
    if not 2 <= games <= MAX_GAMES:
        raise InputError(f"`games` must be from 2 to {MAX_GAMES:,}, not {games}")
    names, each = list(players), list(players.values())
    pairs = [pair for pair in combinations(range(len(each)), 2) if seatings(each, *pair)]
    if not pairs:
        raise InputError(
            "these have all learnt the same seat; add one for the other, such as random"
        )
    meetings: list[elo.Meeting] = []
    for i, (a, b) in enumerate(pairs, start=1):
        with status.within(f"Match {i} of {len(pairs)}: {names[a]} against {names[b]}"):
            meetings += meet(game, each, a, b, games, seed)
    ratings = elo.fit(len(each), meetings)

    def row(player: int) -> dict[str, Any]:
        own = [meeting for meeting in meetings if player in meeting[:2]]
        rivals = sorted({i for meeting in own for i in meeting[:2]} - {player})
        rating, margin = float(ratings.elo[player]), float(ratings.margin[player])
        return {
            "name": names[player],
            "elo": rating,
            "interval": [rating - margin, rating + margin],
            "score": score_of(player, own),
            "distinct_games": sum(meeting.games for meeting in own),
            "against": {names[i]: 1 - score_of(i, own) for i in rivals},
        }

    rows = sorted(map(row, range(len(each))), key=lambda row: -row["elo"])
    return {"players": rows, "first_move_advantage": ratings.advantage}
