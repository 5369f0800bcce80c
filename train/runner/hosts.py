"""What the processes of one run must agree on. With one process, each call costs nothing."""

import zlib
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from pgx_like.errors import InputError


def is_first() -> bool:
    return jax.process_index() == 0


def any_says(*flags: bool) -> list[bool]:
    """For each flag, whether it is true on any host. Every host must call it at the same point."""
    if jax.process_count() == 1:
        return list(flags)
    return multihost_utils.process_allgather(np.array(flags)).any(axis=0).tolist()


def as_on_first(number: float) -> float:
    """For what each host measures, and all must act on alike."""
    if jax.process_count() == 1:
        return number
    return float(multihost_utils.broadcast_one_to_all(np.float32(number)))


def wait_for_all() -> None:
    any_says(True)


def require_same(config: object, run_dir: str | Path | None) -> None:
    if jax.process_count() == 1:
        return
    if run_dir is None:
        raise InputError("several hosts need `run_dir`, a folder that they all share")
    codes = multihost_utils.process_allgather(np.uint32(zlib.crc32(repr(config).encode())))
    if len(set(codes.tolist())) > 1:
        raise InputError("the hosts were given different settings; all but `host_id` must be alike")


def own_part(array: Any) -> Any:
    """In NumPy, unless other hosts hold a part of it. Of a device's array, it is a copy."""
    return (
        array if _is_spread(array) else np.array(array, copy=isinstance(array, jax.Array) or None)
    )


def whole(array: Any) -> np.ndarray:
    """Every host must call it at the same point."""
    if _is_spread(array):
        array = multihost_utils.process_allgather(array, tiled=True)
    return np.asarray(array)


def _is_spread(array: Any) -> bool:
    return isinstance(array, jax.Array) and not (
        array.is_fully_addressable or array.is_fully_replicated
    )
