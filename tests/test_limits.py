"""Every stated limit is refused before the work begins, so that little memory is enough."""

import gzip
import json
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="RLIMIT_DATA binds only on Linux")

CAP = 1_000_000_000
"""Bytes, on top of what the libraries have reserved."""
PROGRAM = f"""
import contextlib, io, json, resource, shlex, sys, psutil, hopjax.cli
hopjax.load("run").best_move(hopjax.load("run").game.start())
resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + {CAP},) * 2)
for command in sys.argv[1:]:
    with contextlib.redirect_stderr(io.StringIO()) as message:
        code = hopjax.cli.run(shlex.split(command))
    print(json.dumps([code, message.getvalue()]), flush=True)
"""
LIMITS = {
    "solve solitaire /dev/zero": "over 10 MB",
    "solve solitaire line.txt": "too long for a board",
    "solve jumpin rows.txt": "too long for a board",
    "solve connect-four line.txt": "too long for a board",
    "solve solitaire --board holes.txt": "at most 64 holes",
    "solve solitaire --solutions 100001": "100,000",
    "solve jumpin bunnies.txt": "5 burrows",
    "count connect-four --rows 6 --columns 7": "do not fit in 1 GB",
    "solve connect-four --rows 8": "from 2 to 7",
    "count connect-four --columns 1000000000": "from 2 to 8",
    "generate --count 10001": "10,000",
    "generate --length 1001": "1,000",
    "match random random --games 1000001": "1,000,000",
    "match mcts:30001 random": "30,000",
    "match perfect random --rows 6 --columns 7": "perfect",
    "evaluate run --episodes 100001": "100,000",
    "evaluate run --beam 100001": "100,000",
    "evaluate run --samples 10000001": "10,000,000",
    "evaluate bomb.gz": "over 300 MB",
    "evaluate huge.pt": "damaged",
    "train-dqn --num-seeds 1025": "1,024",
    "train-dqn --num-seeds 1000 --sweep gamma=0.9,1": "1,024",
    "train-dqn --num-envs 1000000000": "GB of memory",
    "train-dqn --buffer-size 1000000000 --num-seeds 100": "GB of memory",
    "train-dqn --hidden-sizes 1000000 1000000": "GB of memory",
    "train-dqn --elite-episodes 4097": "4,096",
    "train-dqn --rounds-per-chunk 1000000000": "2^31",
    "train-qtable --num-envs 1000000000": "past the limit",
    "train-qtable --game connect-four --num-envs 1000000000": "past the limit",
    "train-qtable --table-rows 1000000000": "16,777,216",
    "train-qtable --preset reference --trace-length 1000000000": "GB of memory",
}


def test_every_limit_is_refused_under_a_memory_cap(winner, tmp_path):
    (tmp_path / "run").symlink_to(winner["run_dir"])
    (tmp_path / "line.txt").write_text("1" * 9_000_000)
    (tmp_path / "rows.txt").write_text(".....\n" * 1_500_000)
    (tmp_path / "holes.txt").write_text(("O" * 26 + "\n") * 26)
    (tmp_path / "bunnies.txt").write_text("BBBBB\nB....\n.....\n.....\n.....\n")
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(bytes(10**7)) * 1000)
    with (tmp_path / "huge.pt").open("wb") as file:
        file.truncate(5 * CAP)
    command = [sys.executable, "-c", PROGRAM, *LIMITS]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    answers = dict(zip(LIMITS, map(json.loads, done.stdout.splitlines()), strict=True))
    assert not {x: y for x, y in answers.items() if y[0] != 2 or LIMITS[x] not in y[1]}
    assert not (tmp_path / "logs").exists()
