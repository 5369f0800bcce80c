"""The two failures that a person can mend. Their messages are written to be shown as they are."""

import re

OUT_OF_MEMORY = (
    "out of memory; ask for less at once, as with a lower --num-envs, --games or --memory-gb. "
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
