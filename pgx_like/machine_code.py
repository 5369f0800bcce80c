"""Plain Python on arrays, compiled by Numba, which keeps the result on disk."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any


def compiled(function: Callable[..., Any], helpers: tuple[Any, ...], *types: Any) -> Any:
    """For arguments of these types. It calls the `helpers`, allocates nothing, and lets go of the
    interpreter."""
    from numba import njit  # here, as it takes a while to load
    from numba.extending import register_jitable

    options: Any = {"error_model": "numpy", "_nrt": False}  # no checks, and no reference counts
    for helper in helpers:
        register_jitable(**options)(helper)
    dispatcher: Any = njit(nogil=True, **options)(function)
    with suppress(RuntimeError):  # a full or read-only cache costs only time
        dispatcher.enable_caching()
    with suppress(OSError):
        try:
            dispatcher.compile(types)
        except Exception:  # a damaged cache fails to unpickle in many ways
            dispatcher.recompile()  # which empties it
            dispatcher.compile(types)
    return dispatcher
