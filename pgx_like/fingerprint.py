"""A fingerprint of how a game's rules behave, to notice that they were edited.

It is of seeded random games, so comments, names and another way to write the same rule change
nothing. Whole numbers are checksummed. Floats are summed with weights and compared within rounding,
which differs between devices and between versions of JAX.
"""

import zlib
from collections.abc import Iterable
from functools import cache
from itertools import chain, repeat
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import random

from pgx_like import rng
from pgx_like.core import Env, computed
from pgx_like.game import Game, uses_key
from pgx_like.random_games import random_games

ROUNDING = 1e-5
"""Of a sum, as a share of its terms' norm."""


class Fingerprint(NamedTuple):
    checksum: int
    sums: list[float]
    dice: int | None
    """If the game draws random numbers: a checksum of what `jax.random` gave."""


def fingerprint(game: Game) -> Fingerprint:
    checksum, sums, _ = _digest(_evidence(game))
    draws = uses_key(game.start) or not game.deterministic
    return Fingerprint(checksum, sums, _dice() if draws else None)


def has_changed(game: Game, stored: Fingerprint) -> bool:
    """JAX does not promise the same random numbers in every version. If it now gives others, a
    game that draws them cannot be compared, and is taken to be the same."""
    checksum, sums, norms = _digest(_evidence(game))
    is_same = (checksum, len(sums)) == (stored.checksum, len(stored.sums)) and all(
        abs(new - old) <= ROUNDING * norm
        for new, old, norm in zip(sums, stored.sums, norms, strict=True)
    )
    return not is_same and (stored.dice is None or stored.dice == _dice())


def _evidence(game: Game) -> list[tuple[Any, int]]:
    """Arrays, each with how many more times its last row follows."""
    states, _, won = random_games(Env(game))
    starts = jax.device_get(game.starts) if game.has_fixed_starts else ()
    parts = ([game.time_limit], 0), ((tuple(states), won), game.horizon + 1 - len(won)), (starts, 0)
    return [(x, more) for part, more in parts for x in jax.tree.leaves(part)]


def _digest(arrays: Iterable[tuple[Any, int]]) -> tuple[int, list[float], list[float]]:
    checksum, sums, norms = 0, [], []
    for given, more in arrays:
        array = np.atleast_1d(given)
        if array.dtype.kind in "biu":
            rows = (np.asarray(row, "<i8").tobytes() for row in array)
            for row in chain(rows, repeat(np.asarray(array[-1:], "<i8").tobytes(), more)):
                checksum = zlib.crc32(row, checksum)
        else:
            flat = np.nan_to_num(array, posinf=0, neginf=0).reshape(len(array), -1)
            down, along = (np.cos(np.arange(n) ** 2.0) for n in (len(flat) + more, flat.shape[1]))
            down = np.add.reduceat(down, np.arange(len(flat)))
            squares = np.einsum("ij,ij->i", flat, flat, dtype=float)
            sums.append(float(np.einsum("ij,i,j->", flat, down, along)))
            norms.append(float((squares.sum() + more * squares[-1]) ** 0.5))
    return checksum, sums, norms


@cache
def _dice() -> int:
    def draw() -> list[Any]:
        key, odds = random.split(random.fold_in(rng.key_of(0), 1))[1], np.arange(1, 17) / 136
        return [
            random.randint(key, (16,), 0, 1000),
            random.permutation(key, 16),
            random.bernoulli(key, odds),
            random.choice(key, 16, (16,), p=odds),
            random.categorical(key, np.log(odds), shape=(16,)),
        ]

    return _digest((x, 0) for x in computed(draw))[0]
