"""`hopjax train --minutes` as a whole process: what it chooses, and how well it keeps the time."""

import json
from pathlib import Path

import tyro
from processes import HERE, hopjax

CASES = (
    "solitaire",
    "connect-four --rows 6 --columns 7",
    "connect-four --num-seeds 3",
    f"{HERE.parent / 'examples' / 'tic_tac_toe.py'}:TicTacToe",
    "pgx:2048",
    "pgx:othello",
    "pgx:go_9x9",
    "pgx:chess",
)


def main(cases: tuple[str, ...] = CASES, minutes: float = 1, seed: int = 11) -> None:
    """Each case is a game, and any more flags. A game's file needs its whole path."""
    print("| Game | Learner | s | Steps |\n|---|---|---|---|")
    for case in cases:
        flags = "--game", *case.split(), "--minutes", minutes, "--seed", seed, "--json"
        run = hopjax("train", *flags)
        assert run.exit_code == 0, case
        result = json.loads(run.output)
        learner = Path(result["run_dir"]).name.split("-")[-3]
        print(f"| {case} | {learner} | {run.seconds:.0f} | {result['steps']:,} |", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
