"""Games between two rivals, as ratings count them."""

from collections.abc import Sequence

from pgx_like.game import Game
from pgx_like.opponent import Player
from train.scoring import openings
from train.scoring.elo import Meeting


def seatings(players: Sequence[Player], a: int, b: int) -> list[tuple[int, int]]:
    """Both ways round, but for an agent that has learnt one seat."""
    seats = {i: getattr(players[i], "seat", None) for i in (a, b)}
    return [(x, y) for x, y in ((a, b), (b, a)) if seats[x] != 1 and seats[y] != 0]


def meet(
    game: Game, players: Sequence[Player], a: int, b: int, games: int, seed: int = 0
) -> list[Meeting]:
    """So many games in all, with the same varied openings from each side."""
    found, pairs = [], seatings(players, a, b)
    for first, second in pairs:
        seated = players[first], players[second]
        played = openings.play(game, seated, games // len(pairs), seed, is_varied=True)
        score = (1 + float(played.results.mean())) / 2
        found.append(Meeting(first, second, score, played.count_distinct()))
    return found


def score_of(player: int, meetings: Sequence[Meeting]) -> float:
    """Its mean in those that it took part in."""
    own = [x.score if x.first == player else 1 - x.score for x in meetings if player in x[:2]]
    return sum(own) / len(own)
