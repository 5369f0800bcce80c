"""The list of learners. Each gets a command, `train-NAME`, and its runs open like any other.

They are listed by name, so that a command imports only the one that it needs.
"""

from pkgutil import resolve_name
from typing import Any, NamedTuple


class Listing(NamedTuple):
    config: str  # its `RunConfig`, as module:Class
    learner: str  # its `Learner`, likewise
    summary: str


LEARNERS = {
    "dqn": Listing(
        "train.configs.dqn:DQNConfig", "train.refinements.dqn:RefinedDQN", "train a Double DQN"
    ),
    "qtable": Listing(
        "train.configs.qtable:QTableConfig",
        "train.refinements.qtable:RefinedQLearning",
        "train a table by Q-learning",
    ),
    "selfplay": Listing(
        "train.configs.selfplay:SelfPlayConfig",
        "train.selfplay:SelfPlay",
        "train for a game of two, or of chance, by self-play",
    ),
}


def config_class(name: str) -> Any:
    return resolve_name(LEARNERS[name].config)


def learner_class(config: Any) -> Any:
    return resolve_name(config.other_learner or LEARNERS[config.learner].learner)
