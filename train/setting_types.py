"""A setting as its declared type, whether it came from Python or from a config.json."""

import numbers
import os
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import numpy as np


def as_declared(value: Any, hint: Any) -> Any:
    """1e6 is a count, a list is a tuple, and NumPy's numbers are Python's. Else: TypeError."""
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return None if value is None and NoneType in parts else as_declared(value, parts[0])
    if origin is tuple:
        if isinstance(value, list | tuple):
            return tuple(as_declared(item, parts[0]) for item in value)
        raise TypeError("a list")
    if hint is str or origin is Literal:
        if isinstance(value, str | os.PathLike):
            return str(value)
        raise TypeError("text")
    if isinstance(value, numbers.Real | np.bool_):
        if hint is float and not (isinstance(value, int) and abs(value) > 1e300):
            return float(value)
        if value in (0, 1) or (hint is int and value % 1 == 0):
            return hint(value)
    raise TypeError({bool: "true or false", int: "a whole number", float: "a number"}[hint])
