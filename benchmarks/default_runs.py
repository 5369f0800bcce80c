"""The learner that `hopjax train` builds for a game, for a benchmark to look inside."""

from typing import Any

from hopjax import games
from train.configs import learners, methods
from train.runner import setup
from train.runner.learner import Learner


def learner_for(game: str, learner: str = "", **flags: Any) -> Learner:
    """With a `learner`, as `hopjax train-LEARNER` builds it."""
    own, suited = games.own(game), {}
    if not learner:
        learner, suited, *_ = methods.for_game(game, own)
        suited = suited | {"minutes": None}  # at its usual length
    kind = learners.config_class(learner)
    config = kind.merged(("preset", suited), ("user", flags | {"game": game}))
    return setup.build_learner(setup.settle(kind, config, None, own, None), own)
