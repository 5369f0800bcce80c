"""A setting as its declared type, whether it came from Python, a file or a command line."""

import numbers
import os
import re
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import numpy as np

WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def as_declared(value: Any, hint: Any) -> Any:
    """1e6 is a count, a list is a tuple, and NumPy's numbers are Python's. Else: TypeError."""
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return None if value is None and NoneType in parts else as_declared(value, parts[0])
    if origin is tuple:
        if isinstance(value, list | tuple):
            return tuple(as_declared(item, parts[0]) for item in value)
        raise TypeError("a list")
    if origin is Literal:
        if isinstance(value, str) and value in parts:
            return value
        raise TypeError(" or ".join(parts))
    if hint is str:
        if isinstance(value, str | os.PathLike):
            return str(value)
        raise TypeError("text")
    if isinstance(value, numbers.Real | np.bool_):
        if hint is float and not (isinstance(value, int) and abs(value) > 1e300):
            return float(value)
        if value in (0, 1) or (hint is int and value % 1 == 0):
            return hint(value)
    raise TypeError({bool: "true or false", int: "a whole number", float: "a number"}[hint])


def from_text(text: str, hint: Any) -> Any:
    """As typed: None, true, 1e6, or a list as 64x64. Anything else stays text."""
    word = text.strip().lower()
    if NoneType in get_args(hint) and word == "none":
        return None
    hint = required(hint)
    if get_origin(hint) is tuple:
        items = re.split(r"[\sx:/]+|(?<=\d)[-+]", word.strip("()[]")) if word != "none" else []
        return tuple(from_text(item, get_args(hint)[0]) for item in items if item)
    if hint is bool and word in WORDS:
        return WORDS[word]
    for number in (int, float) if hint in (bool, int, float) else ():
        try:
            return number(word)
        except ValueError:
            continue
    return word if get_origin(hint) is Literal else text


def required(hint: Any) -> Any:
    """The type, less its `| None`."""
    return get_args(hint)[0] if get_origin(hint) in (Union, UnionType) else hint
