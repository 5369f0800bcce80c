"""What the games' tables are made of."""

from collections.abc import Iterable
from typing import Any

import numpy as np

type Data = dict[str, Any]
type Pattern = list[tuple[int, str]]
"""Cells, each with the symbols that it may hold."""

EMPTY = "."


def all_of(cells: Iterable[int], symbols: str) -> Pattern:
    return [(int(cell), symbols) for cell in cells]


def ones(observation: np.ndarray) -> list[int]:
    return np.flatnonzero(observation).tolist()


def strings(codes: np.ndarray, symbols: str) -> list[str]:
    """A string for each row of int[batch, cells]."""
    letters = np.frombuffer(symbols.encode(), np.uint8)[codes]
    return np.ascontiguousarray(letters).view(f"S{codes.shape[1]}").ravel().astype(str).tolist()
