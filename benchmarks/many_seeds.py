"""Seeds trained together, beside the same seeds one after another. Whole processes."""

import json
import tempfile

import tyro
from processes import hopjax


def main(seeds: int = 8) -> None:
    """Both start with an empty cache. The runs in turn share it, so they too compile once."""
    together = hopjax("train-dqn", "--num-seeds", seeds, "--json")
    wins = sum(run["won"] for run in json.loads(together.output)["settings"][0]["runs"])
    with tempfile.TemporaryDirectory() as cache:
        in_turn = sum(hopjax("train-dqn", "--seed", i, cache=cache).seconds for i in range(seeds))
    print(f"Together: {together}, {wins}/{seeds} won. In turn: {in_turn:.2f} s")
    print(f"Ratio: {in_turn / together.seconds:.2f}")


if __name__ == "__main__":
    tyro.cli(main)
