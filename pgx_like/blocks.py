"""Calling a compiled function on a batch of any size, with few compilations and bounded memory."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

SIZES = 1, 64, 512, 4096


def in_blocks(function: Callable[..., Any], *batches: Any, sizes: tuple[int, ...] = SIZES) -> Any:
    """Arguments and results are pytrees with one leading axis. The results are in NumPy."""
    batches = jax.tree.map(np.asarray, batches)
    count = len(jax.tree.leaves(batches)[0])
    size = next((size for size in sizes if size >= count), sizes[-1])
    if size == count:
        return jax.tree.map(np.array, function(*batches))

    def block(first: int) -> Any:
        return jax.tree.map(
            lambda x: np.resize(x[first : first + size], (size, *x.shape[1:])), batches
        )

    parts = [jax.device_get(function(*block(first))) for first in range(0, max(count, 1), size)]
    return at(joined(parts), slice(count))


def at(tree: Any, index: Any) -> Any:
    return jax.tree.map(lambda x: x[index], tree)


def batch_of_one(tree: Any) -> Any:
    return jax.tree.map(lambda x: np.asarray(x)[None], tree)


def stacked(trees: list[Any]) -> Any:
    return jax.tree.map(lambda *x: np.array(x), *trees)


def joined(batches: list[Any]) -> Any:
    return jax.tree.map(lambda *x: np.concatenate(x), *batches)
