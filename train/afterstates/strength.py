"""The strength curve of self-play: greedy games against a ladder of players, and mistakes."""

import re
from collections.abc import Callable
from pathlib import PurePath

import numpy as np

from pgx_like.game import Game
from pgx_like.registry import entry_for, is_users
from train.configs.base import is_built_in
from train.configs.selfplay import SelfPlayConfig
from train.runner import saved
from train.scoring import openings
from train.scoring.mistakes import mistake_rate
from train.search.policy import Policy

MOVES = 20_000
"""About how many are weighed in the games against each player, in each seat."""


def scorer(config: SelfPlayConfig, game: Game) -> Callable[[Policy], dict[str, float]]:
    """From a policy to TensorBoard scalars. A score counts a draw as half a win."""
    own = game.rules if is_users(config.game) else None
    ladder = {name: saved.player(name, game, None, own) for name in config.ladder or ()}
    count = min(max(MOVES // (game.horizon * game.num_actions), 8), 128)

    def scalars(policy: Policy) -> dict[str, float]:
        found: dict[str, float] = {}
        for name, player in ladder.items():
            results, distinct = [], 0
            for seat in {0, 1} - {getattr(player, "seat", None)}:
                players = (player, policy) if seat else (policy, player)
                games = openings.play(game, players, count, seat)
                results.append((1 - 2 * seat) * games.results)
                distinct += games.count_distinct()
            tag = re.sub(r"[^\w:.=-]", "_", name if is_built_in(name) else PurePath(name).name)
            tag += f"-{len(found) // 2 + 1}" * (f"ladder/{tag}" in found)
            found[f"ladder/{tag}"] = (float(np.mean(results)) + 1) / 2
            found[f"ladder_games/{tag}"] = distinct
        if scores := [x for tag, x in found.items() if tag.startswith("ladder/")]:
            found["score/ladder_score"] = float(np.mean(scores))
        if (tests := entry_for(game.rules).test_positions(game)) and len(tests.keeps):
            found["score/mistake_rate"] = mistake_rate(policy, tests)["mistake_rate"]
        return found

    return scalars
