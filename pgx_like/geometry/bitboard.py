"""Bitboards of up to 64 bits for JAX, which has no 64-bit integers by default.

`Wide` has an integer's operators, so a rule written for integers runs on it too.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from pgx_like.game import Array

type Bits = Any
"""A `Wide`, or a NumPy or JAX array of unsigned integers."""


class Wide(NamedTuple):
    """Two uint32. The right operand may be a Python integer."""

    low: Array
    high: Array

    @classmethod
    def of(cls, number: int) -> "Wide":
        return cls(np.uint32(number & 0xFFFFFFFF), np.uint32(number >> 32))

    def __and__(self, other: "Wide | int") -> "Wide":
        return self._by_word(operator.and_, other)

    def __or__(self, other: "Wide | int") -> "Wide":
        return self._by_word(operator.or_, other)

    def __xor__(self, other: "Wide | int") -> "Wide":
        return self._by_word(operator.xor, other)

    def __add__(self, other: "Wide | int") -> "Wide":  # type: ignore[override]
        """Nothing carries from one word into the other."""
        return self._by_word(operator.add, other)

    def __rshift__(self, n: int) -> "Wide":
        if n >= 32:
            return Wide(self.high >> n - 32, self.high & 0)
        return Wide(self.low >> n | self.high << 32 - n, self.high >> n)

    def __lshift__(self, n: int) -> "Wide":
        if n >= 32:
            return Wide(self.low & 0, self.low << n - 32)
        return Wide(self.low << n, self.high << n | self.low >> 32 - n)

    def _by_word(self, function: Callable[[Array, Array], Array], other: "Wide | int") -> "Wide":
        return Wide(*map(function, self, Wide.of(other) if isinstance(other, int) else other))


def words(bits: Bits) -> tuple[Array, ...]:
    return bits if isinstance(bits, Wide) else (bits,)


def to_int(bits: Bits) -> int:
    return sum(int(word) << 32 * i for i, word in enumerate(words(bits)))


def each(bits: Bits) -> Iterable[Bits]:
    """The boards of a batch."""
    return map(Wide, *bits) if isinstance(bits, Wide) else bits


def is_set(bits: Bits) -> Array:
    """Whether any bit is."""
    return (bits.low | bits.high if isinstance(bits, Wide) else bits) != 0


def count(bits: Bits) -> Array:
    xp = words(bits)[0].__array_namespace__()
    return sum(xp.bitwise_count(word).astype(np.int32) for word in words(bits))


def single(place: Array, like: Bits) -> Bits:
    """A board of the same kind as `like`, with only the bit at `place` set."""
    word = words(like)[0]
    one, place = word.dtype.type(1), word.__array_namespace__().asarray(place).astype(word.dtype)
    # A shift by the word's width or more gives 0, in NumPy and in XLA.
    return Wide(one << place, one << (place ^ 32)) if isinstance(like, Wide) else one << place


def where(condition: Array, if_true: Bits, if_false: Bits) -> Bits:
    choose = words(if_true)[0].__array_namespace__().where
    if isinstance(if_true, Wide):
        return Wide(*(choose(condition, a, b) for a, b in zip(if_true, if_false, strict=True)))
    return choose(condition, if_true, if_false)
