"""`hopjax train-dqn`"""

from contextlib import nullcontext
from dataclasses import dataclass, field

from hopjax import training
from hopjax.cluster import Cluster
from train.dqn_config import DQNConfig


@dataclass(frozen=True, kw_only=True)
class Arguments(training.TrainingArguments):
    """Train a Double DQN until its greedy policy wins."""

    settings: DQNConfig = field(default_factory=DQNConfig)
    cluster: Cluster = field(default_factory=Cluster)


def main(argv: list[str]) -> int:
    arguments = training.read_arguments(Arguments, "train-dqn", argv)
    cluster = arguments.cluster
    with cluster.joined() if cluster.is_wanted else nullcontext():
        return training.main(arguments)
