"""A round robin between players of one game, and their Elo ratings."""

from collections.abc import Callable, Mapping
from itertools import permutations
from typing import Any

from pgx_like.errors import InputError
from pgx_like.game import Game
from pgx_like.opponent import Player
from train.configs.base import require_seed
from train.scoring import elo, openings

MAX_PLAYERS, MAX_GAMES = 64, 100_000


def rank(
    game: Game,
    players: Mapping[str, Player],
    games: int = 100,
    seed: int = 0,
    on_progress: Callable[[str], None] = lambda text: None,
) -> dict[str, Any]:
    """Each two play so many `games`: the same openings from each side, or from the only one that
    an agent of one seat allows. It gives the report of `hopjax rank`."""
    require_seed(seed)
    if not 2 <= len(players) <= MAX_PLAYERS:
        raise InputError(f"name from 2 to {MAX_PLAYERS} different players, not {len(players):,}")
    if not 2 <= games <= MAX_GAMES:
        raise InputError(f"`games` must be from 2 to {MAX_GAMES:,}, not {games}")
    names, each = list(players), list(players.values())
    seats = [getattr(player, "seat", None) for player in each]
    pairs = [
        (a, b) for a, b in permutations(range(len(each)), 2) if seats[a] != 1 and seats[b] != 0
    ]
    if not pairs:
        raise InputError(
            "these have all learnt the same seat; add one for the other, such as random"
        )
    meetings = []
    for i, (a, b) in enumerate(pairs, start=1):
        on_progress(f"Match {i} of {len(pairs)}: {names[a]} against {names[b]}")
        count = games // 2 if (b, a) in pairs else games
        played = openings.play(game, (each[a], each[b]), count, seed, is_varied=True)
        score = (1 + float(played.results.mean())) / 2
        meetings.append(elo.Meeting(a, b, score, played.count_distinct()))
    ratings = elo.fit(len(each), meetings)

    def row(player: int) -> dict[str, Any]:
        own = [(b, score, n) for a, b, score, n in meetings if a == player]
        own += [(a, 1 - score, n) for a, b, score, n in meetings if b == player]
        against = {names[i]: [x for other, x, _ in own if other == i] for i, *_ in own}
        rating, margin = float(ratings.elo[player]), float(ratings.margin[player])
        return {
            "name": names[player],
            "elo": rating,
            "interval": [rating - margin, rating + margin],
            "score": sum(score for _, score, _ in own) / len(own),
            "distinct_games": sum(n for *_, n in own),
            "against": {name: sum(scores) / len(scores) for name, scores in against.items()},
        }

    rows = sorted(map(row, range(len(each))), key=lambda row: -row["elo"])
    return {"players": rows, "first_move_advantage": ratings.advantage}
