"""`hopjax train --minutes` as a whole process: what it chooses, and how well it keeps the time."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tyro
from inputs import GAMES
from processes import hopjax

CASES = (
    "solitaire",
    "connect-four --rows 6 --columns 7",
    "connect-four --num-seeds 3",
    GAMES["noughts"],
    "pgx:2048",
    "pgx:othello",
    "pgx:go_9x9",
    "pgx:chess",
)
EXAMPLES = tuple(game for game in GAMES.values() if "/examples/" in game)


def first_lines(cases: tuple[str, ...] = (*CASES[:2], *EXAMPLES)) -> None:
    """The seconds until `hopjax train` has said its method, and until it shows steps."""
    for case in cases:
        with tempfile.TemporaryDirectory() as scratch:
            caches = dict.fromkeys(("XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), scratch)
            command = sys.executable, "-m", "hopjax", "train", "--game", *case.split()
            how = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            began, seconds = time.perf_counter(), []
            with subprocess.Popen(command, cwd=scratch, env=os.environ | caches, **how) as process:
                for word in "(train-", " steps":
                    next(line for line in process.stdout if word in line)
                    seconds.append(f"{time.perf_counter() - began:.1f}")
                process.kill()
        print(f"| {Path(case).name} | {' | '.join(seconds)} |", flush=True)


def lengths(cases: tuple[str, ...] = CASES, minutes: float = 1, seed: int = 11) -> None:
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
    tyro.extras.subcommand_cli_from_dict({"lengths": lengths, "first-lines": first_lines})
