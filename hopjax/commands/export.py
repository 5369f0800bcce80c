"""`hopjax export`"""

import sys
from dataclasses import dataclass
from importlib import import_module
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
    format: Literal["torch", "safetensors", "onnx", "pickle"] | None = None
    """torch, safetensors and onnx hold a DQN's network; pickle, a Connect Four Q-table.
    None: as the name of --out ends, or torch."""
    out: Path | None = None
    """The file to write. None: in the run's folder, best.pt, best.onnx or the like, or
    q_data.dat.gz. A pickle is gzipped if its name ends in .gz."""
    force: FlagCreatePairsOff[bool] = False
    """Replace --out if it holds something else."""


def main(argv: list[str]) -> int:
    arguments = parse(Arguments, "export", argv)
    if arguments.run.is_file():
        raise InputError(f"{arguments.run} is a file; export needs a run's folder")
    jax_setup.configure(cpu_only=True)
    from train.saved import FORMATS

    kind = arguments.format or FORMATS.get((arguments.out or Path()).suffix.lower(), "torch")
    name = f"{arguments.checkpoint}.{'pt' if kind == 'torch' else kind}"
    out = arguments.out or arguments.run / ("q_data.dat.gz" if kind == "pickle" else name)
    writer = import_module(f"train.export.{kind}")
    policy = hopjax.load(arguments.run, arguments.checkpoint)
    more = {"compress": out.suffix.lower() == ".gz"} if kind == "pickle" else {}
    write_output(out, writer.write(policy, **more), arguments.force)
    if kind == "torch" and not writer.fits_reference(policy):
        print(
            "Note: the reference's loader opens only English solitaire with hidden sizes 128 128 "
            "and an output for each move, so not this file.",
            file=sys.stderr,
        )
    if policy.knows_one_line:
        print(f"Note: {ONE_LINE}", file=sys.stderr)
    print(out)
    return 0
