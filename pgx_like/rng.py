"""Random numbers from an integer hash, for exploration and playouts.

On a CPU, each use of `jax.random` adds about 0.1 s of compiling, and its draws cost more than a
bitboard step. A seed here is one uint32, and the numbers are the same on every device.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like.game import Array


def fold(seed: Array, data: Array) -> Array:
    """32 random bits for each seed and integer; they serve as a new seed too."""
    # The shifts and multipliers are those of Chris Wellons's lowbias32 hash. The seed goes in
    # twice, so that no seed's numbers are a shifted copy of another's.
    seed = jnp.asarray(seed, jnp.uint32)
    x = seed + (jnp.asarray(data, jnp.uint32) + 1) * np.uint32(0x9E3779B9)
    x = (x ^ x >> 16) * np.uint32(0x7FEB352D) + seed
    x = (x ^ x >> 15) * np.uint32(0x846CA68B)
    return x ^ x >> 16


def bits(seed: Array, shape: tuple[int, ...]) -> Array:
    return fold(seed, lax.iota(jnp.uint32, math.prod(shape)).reshape(shape))


def uniform(seed: Array, shape: tuple[int, ...]) -> Array:
    """float32 in [0, 1)."""
    return (bits(seed, shape) >> 8).astype(jnp.float32) * np.float32(2**-24)


def below(seed: Array, shape: tuple[int, ...], limit: Array) -> Array:
    """int32 in [0, limit), for limits far below 2**32."""
    return lax.rem(bits(seed, shape), jnp.asarray(limit, jnp.uint32)).astype(jnp.int32)


def keys(seed: Array, count: int) -> Array:
    """JAX keys, for a game's `start` and `apply`."""
    return jax.random.wrap_key_data(bits(seed, (count, 2)), impl="threefry2x32")


def key_of(seed: Array) -> Array:
    return keys(seed, 1)[0]


def legal_action(seed: Array, mask: Array) -> Array:
    """For each row of bool[..., num_actions], one of its true indices, all equally likely."""
    # Each action draws a ticket with its own index in the low bits, so one max finds the winner:
    #   [ random bits | action ]
    low = np.uint32((1 << mask.shape[-1].bit_length()) - 1)
    tickets = bits(seed, mask.shape) & ~low | lax.iota(jnp.uint32, mask.shape[-1])
    return (jnp.where(mask, tickets, 0).max(axis=-1) & low).astype(jnp.int32)
