"""`hopjax train-qtable`"""

from dataclasses import dataclass, field

from hopjax import training
from train.qtable_config import QTableConfig


@dataclass(frozen=True, kw_only=True)
class Arguments(training.TrainingArguments):
    """Train a Q-table until its greedy play is proved optimal, or where nothing proves it, wins."""

    settings: QTableConfig = field(default_factory=QTableConfig)


def main(argv: list[str]) -> int:
    return training.main(training.read_arguments(Arguments, "train-qtable", argv))
