"""Timing a whole process, as its user waits for it."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent


class Timed(NamedTuple):
    seconds: float
    gigabytes: float  # peak resident memory
    exit_code: int
    output: str
    compilations: int  # of JAX programs, where JAX_LOG_COMPILES is set

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.gigabytes:.2f} GB"


def python(*arguments: object, cache: str | None = None) -> Timed:
    """Runs Python in a scratch folder. With no `cache` folder given, every cache starts empty."""
    with tempfile.TemporaryDirectory() as scratch:
        names = "XDG_CACHE_HOME", "JAX_COMPILATION_CACHE_DIR", "NUMBA_CACHE_DIR"
        caches = dict.fromkeys(names, cache or scratch)
        # A child's peak memory starts at its parent's, so a small process does the starting.
        command = [sys.executable, __file__, *map(str, arguments)]
        report = subprocess.check_output(command, cwd=scratch, env=os.environ | caches)
    return Timed(*json.loads(report))


def hopjax(*arguments: object, cache: str | None = None) -> Timed:
    return python("-m", "hopjax", *arguments, cache=cache)


def median_of_three(*arguments: object) -> Timed:
    return sorted(hopjax(*arguments) for _ in range(3))[1]


if __name__ == "__main__":
    began = time.perf_counter()
    done = subprocess.run([sys.executable, *sys.argv[1:]], capture_output=True, text=True, input="")
    seconds = time.perf_counter() - began
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    gigabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e9
    compilations = done.stderr.count("Finished XLA compilation")
    print(json.dumps(Timed(seconds, gigabytes, done.returncode, done.stdout, compilations)))
