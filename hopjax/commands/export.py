"""`hopjax export`"""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tyro.conf import FlagCreatePairsOff, Positional

import hopjax
from hopjax import jax_setup
from hopjax.arguments import parse
from hopjax.showing import ONE_LINE
from pgx_like.errors import InputError
from pgx_like.files import write_output


@dataclass(frozen=True)
class Arguments:
    """Write a run's policy for use without hopjax."""

    run: Positional[Path]
    """A run folder."""
    checkpoint: Literal["best", "latest"] = "best"
    """Which of the run's policies to write."""
    format: Literal["torch", "pickle"] = "torch"
    """torch: the reference agent's checkpoint. pickle: the reference's Connect Four table."""
    out: Path | None = None
    """The file to write. None: in the run's folder, best.pt or latest.pt, or q_data.dat.gz.
    A pickle is gzipped if its name ends in .gz."""
    force: FlagCreatePairsOff[bool] = False
    """Replace --out if it holds something else."""


def main(argv: list[str]) -> int:
    arguments = parse(Arguments, "export", argv)
    if arguments.run.is_file():
        raise InputError(f"{arguments.run} is a file; export needs a run's folder")
    name = "q_data.dat.gz" if arguments.format == "pickle" else f"{arguments.checkpoint}.pt"
    out = arguments.out or arguments.run / name
    jax_setup.configure(cpu_only=True)
    from train.export import pickle, torch

    policy = hopjax.load(arguments.run, arguments.checkpoint)
    is_torch = arguments.format == "torch"
    data = torch.write(policy) if is_torch else pickle.write(policy, out.suffix.lower() == ".gz")
    write_output(out, data, arguments.force)
    if is_torch and not torch.fits_reference(policy):
        print(
            "Note: the reference's loader opens only English solitaire with hidden sizes 128 128 "
            "and an output for each move, so not this file.",
            file=sys.stderr,
        )
    if policy.knows_one_line:
        print(f"Note: {ONE_LINE}", file=sys.stderr)
    print(out)
    return 0
