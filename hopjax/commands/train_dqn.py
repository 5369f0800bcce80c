"""`hopjax train-dqn`"""

from dataclasses import dataclass, field

from hopjax import training
from train.dqn_config import DQNConfig


@dataclass(frozen=True, kw_only=True)
class Arguments(training.TrainingArguments):
    """Train a Double DQN until its greedy policy wins."""

    settings: DQNConfig = field(default_factory=DQNConfig)


def main(argv: list[str]) -> int:
    return training.main(Arguments, "train-dqn", argv)
