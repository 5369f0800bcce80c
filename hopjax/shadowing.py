"""A user's own `train.py` comes before our `train` package on Python's path. This says so."""

import sys
import warnings
from importlib.machinery import PathFinder
from pathlib import Path

from pgx_like.errors import InputError


def refuse() -> None:
    if problem := _problem():
        raise InputError(problem)


def warn() -> None:
    """For a script that is about to import `train` itself. The command refuses instead."""
    if sys.argv[:1] != ["-m"] and (problem := _problem()):
        warnings.warn(problem, stacklevel=3)


def _problem() -> str | None:
    ours, spec = Path(__file__).parent.parent / "train", PathFinder.find_spec("train")
    if spec is None or spec.origin is None or Path(spec.origin).parent.samefile(ours):
        return None
    return f"{spec.origin} hides hopjax's own package `train`; give it another name"
