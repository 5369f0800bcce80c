"""`hopjax generate`"""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from tyro.conf import FlagCreatePairsOff, Positional

from hopjax.arguments import parse
from pgx_like.errors import InputError
from pgx_like.files import require_output, write_output
from pgx_like.geometry.jumpin_board import JumpInBoard
from pgx_like.notation.jumpin import write_puzzles
from pgx_like.solvers.jumpin_generator import Box, generate
from pgx_like.solvers.levels import Limits
from train.runner.progress import ProgressLine

MAX_COUNT = 10_000


@dataclass(frozen=True, kw_only=True)
class Arguments(Box):
    """Make new JumpIN' puzzles of a chosen optimal length."""

    game: Positional[Literal["jumpin"]] = "jumpin"
    """The game."""
    length: int = 10
    """Each puzzle's optimal length."""
    max_length: int | None = None
    """Grade the puzzles evenly from --length to this."""
    count: int = 1
    """How many puzzles. No two are alike under any turn or mirror."""
    seed: int = 0
    """The same seed and flags give the same puzzles."""
    patience: int = 3000
    """Give up after this many layouts in a row bring nothing (fewer, if they are large)."""
    memory_gb: float = 1.0
    """The most memory that a search may hold."""
    out: Path | None = None
    """The file to write. None: standard output."""
    force: FlagCreatePairsOff[bool] = False
    """Replace --out if it holds something else."""


def main(argv: list[str]) -> int:
    arguments = parse(Arguments, "generate", argv)
    require_output(arguments.out, "text")
    first = arguments.length
    last = first if arguments.max_length is None else arguments.max_length
    if not 1 <= first <= last <= 1000:
        raise InputError("--length must be from 1 to 1,000, and --max-length from there to 1,000")
    if not 1 <= arguments.count <= MAX_COUNT or arguments.patience < 1:
        raise InputError(f"--count must be from 1 to {MAX_COUNT:,}, and --patience at least 1")
    if last > first and arguments.count == 1:
        raise InputError("--max-length grades several puzzles; give --count too")
    lengths = np.linspace(first, last, arguments.count).round().astype(int).tolist()
    with ProgressLine(quiet_seconds=1):
        limits = Limits(arguments.memory_gb)
        puzzles = generate(lengths, arguments, arguments.seed, arguments.patience, limits)
    text = write_puzzles(JumpInBoard(arguments.size), puzzles)
    if arguments.out:
        write_output(arguments.out, text.encode(), arguments.force)
    else:
        print(text, end="")
    return 0
