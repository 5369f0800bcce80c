"""`hopjax export`"""

import sys
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Literal

from tyro.conf import FlagCreatePairsOff, Positional

import hopjax
from hopjax import games, jax_setup
from hopjax.arguments import parse
from hopjax.terminal.formatting import ONE_LINE
from pgx_like.errors import InputError, as_flags
from pgx_like.files import require_output, require_replaceable, write_output
from train.export import ENDINGS, format_of


@dataclass(frozen=True)
class Arguments:
    """Write a run's policy for use without hopjax."""

    run: Positional[Path]
    """A run folder."""
    game: str | None = None
    """A game of your own, as FILE.py:Class, module:Class or FILE.ldx. A run knows others."""
    checkpoint: Literal["best", "latest"] = "best"
    """Which of the run's policies to write."""
    format: Literal["html", "json", "torch", "safetensors", "onnx", "pickle"] | None = None
    """html is a page to play on; json, the agent and the rules as data. torch, safetensors and
    onnx hold a network; pickle, a Connect Four table.
    None: as the name of --out ends; with no ending, torch."""
    out: Path | None = None
    """The file to write. None: in the run's folder, best.pt, best.onnx or the like, or
    q_data.dat.gz. A pickle is gzipped if its name ends in .gz."""
    force: FlagCreatePairsOff[bool] = False
    """Replace --out if it holds something else."""


def main(argv: list[str]) -> int:
    arguments = parse(Arguments, "export", argv)
    if arguments.run.is_file():
        raise InputError(f"{arguments.run} is a file; export needs a run's folder")
    out = arguments.out
    kind = arguments.format or (format_of(out) if out and out.suffix else "torch")
    if kind is None:
        known = ", ".join(endings[0] for endings in ENDINGS.values())
        raise InputError(f"{out} names no format that export writes; end it in one of {known}")
    name = "q_data.dat.gz" if kind == "pickle" else arguments.checkpoint + ENDINGS[kind][0]
    out = out or arguments.run / name
    require_output(out, f"the {kind} format", ENDINGS[kind])
    jax_setup.configure(cpu_only=True)
    writer = import_module("hopjax.web.html" if kind == "html" else f"train.export.{kind}")
    policy = hopjax.load(arguments.run, arguments.checkpoint, game=games.own(arguments.game))
    games.require_learnt(arguments.game, policy.game, arguments.run)
    more = {"compress": out.suffix.lower() == ".gz"} if kind == "pickle" else {}
    files = {out: writer.write(policy, **more)}
    if kind == "onnx":  # onnxruntime-web cannot read a model's metadata
        try:
            beside = import_module("train.export.json").write(policy)
            files[out.with_name(f"{out.name}.json")] = beside
        except InputError as error:
            print(f"Note: no JSON is written beside it: {as_flags(error)}", file=sys.stderr)
    for step in require_replaceable, write_output:
        for path, data in files.items():
            step(path, data, arguments.force)
    if kind == "torch" and writer.disappoints_reference(policy):
        print(
            "Note: french-solitaire's loader opens only the English board with hidden sizes "
            "128 128 and an output for each move, so not this file.",
            file=sys.stderr,
        )
    if policy.knows_one_line:
        print(f"Note: {ONE_LINE}", file=sys.stderr)
    print(out)
    return 0
