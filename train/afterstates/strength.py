"""The strength curve of self-play: greedy games against a ladder of players and against the run's
earlier selves, and mistakes."""

import re
from collections.abc import Sequence
from pathlib import PurePath

import numpy as np

from pgx_like.game import Game
from pgx_like.opponent import RandomPlayer
from pgx_like.registry import entry_for, is_users
from train.afterstates.survey import survey
from train.configs.base import is_built_in
from train.configs.selfplay import SelfPlayConfig
from train.runner import saved
from train.runner.learner import RATING, Rated, Score
from train.scoring import elo
from train.scoring.meetings import meet, score_of
from train.scoring.mistakes import mistake_rate
from train.search.policy import Policy

MOVES = 40_000
"""About how many are weighed in the games against each player of the ladder."""
TIME_SHARE = 0.003
"""Of a run's `minutes`, the most that the rules may take in the games against an earlier self."""
LEAST_GAMES, MOST_GAMES = 16, 256


def scorer(config: SelfPlayConfig, game: Game) -> Score:
    """A score counts a draw as half a win."""
    own, seen = game.rules if is_users(config.game) else None, survey(game)
    ladder = {name: saved.player(name, game, None, own) for name in config.ladder or ()}
    in_time = 60 * (config.minutes or np.inf) * TIME_SHARE / seen.move_seconds
    weighed = (
        MOVES / (game.horizon * game.num_actions),
        min(10 * MOVES, in_time) / (seen.length * seen.choices),
    )
    # Powers of two, so that most runs of a game can use the same compiled programs.
    count, with_selves = (2 ** int(np.log2(np.clip(x, LEAST_GAMES, MOST_GAMES))) for x in weighed)

    def scalars(policy: Policy, earlier: Sequence[Rated]) -> dict[str, float]:
        found: dict[str, float] = {}
        for name, player in ladder.items():
            meetings = meet(game, (policy, player), 0, 1, count)
            tag = re.sub(r"[^\w:.=-]", "_", name if is_built_in(name) else PurePath(name).name)
            tag += f"-{len(found) // 2 + 1}" * (f"ladder/{tag}" in found)
            found[f"ladder/{tag}"] = score_of(0, meetings)
            found[f"ladder_games/{tag}"] = sum(meeting.games for meeting in meetings)
        if scores := [x for tag, x in found.items() if tag.startswith("ladder/")]:
            found["score/ladder_score"] = float(np.mean(scores))
        if (tests := entry_for(game.rules).test_positions(game)) and len(tests.keeps):
            found["score/mistake_rate"] = mistake_rate(policy, tests)["mistake_rate"]
        return found | {RATING: rating(game, policy, earlier or [(RandomPlayer(), 0)], with_selves)}

    return scalars


def rating(game: Game, policy: Policy, rivals: Sequence[Rated], games: int) -> float:
    """Its Elo, by games against players whose own are known."""
    others, known = zip(*rivals, strict=True)
    players = policy, *others
    meetings = [x for i in range(1, len(players)) for x in meet(game, players, 0, i, games)]
    own, *theirs = elo.fit(len(players), meetings).elo
    return float(own - np.mean(theirs) + np.mean(known))
