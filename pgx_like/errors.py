"""The two failures that a person can mend.

A message names a setting as `num_envs`, and the commands spell that as `num_envs`.
"""

import re

OUT_OF_MEMORY = (
    "out of memory; ask for less at once, as with a lower `num_envs`, `games` or `memory_gb`. "
    "Any checkpoints are unharmed."
)


class InputError(ValueError):
    """A bad setting, file or folder. Commands exit with 2."""


class GoalError(RuntimeError):
    """The input was sound but the work could not be finished. Commands exit with 1."""


def is_out_of_memory(error: BaseException) -> bool:
    """XLA, TensorStore, the loader and Python's threads each have their own words for it."""
    words = (
        "out of memory|RESOURCE_EXHAUSTED|bad_alloc|cannot allocate memory|failed to allocate"
        "|failed to map segment|can't start new thread"
    )
    if isinstance(error, MemoryError) or re.search(words, str(error), re.IGNORECASE):
        return True
    return error.__cause__ is not None and is_out_of_memory(error.__cause__)


def as_flags(message: object) -> str:
    """With each setting that it names as its flag."""
    return re.sub(r"`([a-z_]+)`", lambda found: "--" + found[1].replace("_", "-"), str(message))
