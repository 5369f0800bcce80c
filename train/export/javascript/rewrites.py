"""Operations that are written in JAX, by simpler ones."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.extend.random import threefry_prng_impl as threefry


def _on_each_key(function: Callable[..., Any], keys: Any, *others: Any) -> Any:
    keys, *rest = jnp.broadcast_arrays(keys, *others)
    for _ in keys.shape:
        function = jax.vmap(function)
    return function(jax.random.key_data(keys), *rest)


def _as_keys(data: Any) -> Any:
    return jax.random.wrap_key_data(data, impl="threefry2x32")


def _top_k(x: Any, k: int, axis: int = -1, **_: Any) -> Any:
    order = jnp.argsort(-x if jnp.issubdtype(x.dtype, jnp.floating) else ~x, axis)
    order = lax.slice_in_dim(order, 0, k, axis=axis)
    return jnp.take_along_axis(x, order, axis), order


def _tile(x: Any, reps: Any) -> Any:
    for axis, times in enumerate(reps):
        x = lax.concatenate([x] * times, axis)
    return x


def _integer_pow(x: Any, y: int) -> Any:
    return (
        1 / _integer_pow(x, -y) if y < 0 else x * _integer_pow(x, y - 1) if y else jnp.ones_like(x)
    )


REWRITES: dict[str, Callable[..., Any]] = {
    "random_seed": lambda x, **_: _as_keys(jnp.stack([0 * x, x], -1).astype(np.uint32)),
    "random_bits": lambda keys, **how: _on_each_key(
        lambda key: threefry.random_bits(key, how["bit_width"], how["shape"]), keys
    ),
    "random_split": lambda keys, shape, **_: _as_keys(
        _on_each_key(lambda key: threefry.split(key, shape), keys)
    ),
    "random_fold_in": lambda keys, data: _as_keys(_on_each_key(threefry.fold_in, keys, data)),
    "iota_2x32_shape": lambda shape, **_: (
        jnp.zeros(shape, np.uint32),
        lax.iota(np.uint32, int(np.prod(shape))).reshape(shape),
    ),
    "top_k": _top_k,
    "tile": _tile,
    "integer_pow": _integer_pow,
}
