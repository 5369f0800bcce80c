"""Matrix products in bfloat16, where a CPU has instructions for it and is three times as fast.

Training and beams ask for it by `rounded`. Whatever an export must agree with stays in float32.
"""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.experimental.layout import Layout, with_layout_constraint

from pgx_like.game import Array


def rounded() -> AbstractContextManager[Any]:
    """XLA's CPU products ignore this setting, so `dot` acts on it. A GPU rounds unasked."""
    is_fast = jax.default_backend() == "cpu" and _has_bfloat16()
    return jax.default_matmul_precision("bfloat16") if is_fast else nullcontext()


def dot(x: Array, y: Array, *_: Any, **__: Any) -> Array:
    """Of two matrices, in float32. It serves as a Flax layer's `dot_general` too."""
    return _rounded_dot(x, y) if _is_rounded() else jnp.dot(x, y)


def transposed(x: Array) -> Array:
    """As a copy. XLA would fold it into the product that follows, which is then slow."""
    return with_layout_constraint(x.T, Layout((0, 1))) if _is_rounded() else x.T


def _is_rounded() -> bool:
    return jax.config.jax_default_matmul_precision == "bfloat16"


@cache
def _has_bfloat16() -> bool:
    flags = Path("/proc/cpuinfo")
    return flags.exists() and "bf16" in flags.read_text()


@jax.custom_vjp
def _rounded_dot(x: Array, y: Array) -> Array:
    return _forward(x, y)[0]


def _forward(x: Array, y: Array) -> tuple[Array, tuple[Array, Array]]:
    x, y = x.astype(jnp.bfloat16), y.astype(jnp.bfloat16)
    return lax.dot(x, y, preferred_element_type=jnp.float32), (x, y)


def _backward(kept: tuple[Array, Array], grad: Array) -> tuple[Array, Array]:
    return _forward(grad, transposed(kept[1]))[0], _forward(transposed(kept[0]), grad)[0]


_rounded_dot.defvjp(_forward, _backward)
