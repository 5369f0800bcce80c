"""`hopjax train` at 2048 as a whole process, and its agent's mean score in new games."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import psutil
import tyro

EXAMPLE = f"{Path(__file__).parent.parent}/examples/twenty48.py:Twenty48"
HOPJAX = sys.executable, "-m", "hopjax"


def train(run: Path, /, seed: int, game: str = EXAMPLE, mark: int = 66_300) -> None:
    """Also when the mean of its training games first passes `mark`, which is TDL2048+'s."""
    command = [*HOPJAX, "train", "--game", game, "--seed", str(seed), "--run-dir", run]
    began, passed = time.perf_counter(), False
    process = psutil.Popen(command, stderr=subprocess.PIPE, text=True)
    for line in process.stderr:
        found = re.search(r"return ([\d,]+)", line)
        if found and not passed and (passed := int(found[1].replace(",", "")) >= mark):
            print(f"After {sum(process.cpu_times()[:2]):.0f} CPU-s: {line}", end="", flush=True)
    peak = os.wait4(process.pid, 0)[2].ru_maxrss / 1e6
    print(f"That took {time.perf_counter() - began:.0f} s and {peak:.2f} GB", flush=True)


def score(run: Path, /, game: str = EXAMPLE, games: int = 1000, search: int = 0) -> None:
    flags = "--game", game, "--episodes", str(games), "--search", str(search), "--json"
    began = time.perf_counter()
    report = json.loads(subprocess.check_output([*HOPJAX, "evaluate", run, *flags]))
    mean, error = report["mean_return"], report["return_standard_error"]
    print(f"{run} scores {mean:,.0f} ± {error:,.0f}, in {time.perf_counter() - began:.0f} s")


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"train": train, "score": score})
