"""Ways to keep a learner's program small. A short run spends more time compiling than training."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import lax
from jax.flatten_util import ravel_pytree

from pgx_like import backend
from pgx_like.core import select
from pgx_like.game import Array


def compiler_options(is_brief: bool) -> dict[str, Any]:
    """A brief run loses more time to further optimising than it gains."""
    if jax.default_backend() != "cpu":
        return {}
    # XLA splits every sum of over 32 numbers into two kernels, each compiled alone.
    options: dict[str, Any] = {"xla_disable_hlo_passes": "tree_reduction_rewriter"}
    if is_brief:
        options |= {"xla_backend_optimization_level": 1}
    return options


def global_norm(tree: Any) -> Array:
    """Of one flat vector, so that XLA shares the sum with a flat optimiser's clipping."""
    return optax.tree.norm(ravel_pytree(tree)[0])


def scan_if(condition: Array, step: Callable[..., tuple[Any, Any]], carry: Any, xs: Any) -> Any:
    """`lax.scan` if the condition holds; else the carry as it is, and zeros.

    It is a loop of no turns or all, as `lax.cond` would do the work regardless under a sweep's
    `vmap`. An accelerator does it regardless too, which costs less than waiting to be told.
    """
    if backend.is_accelerator():
        after, ys = lax.scan(step, carry, xs)
        return select(condition, (after, ys), (carry, jax.tree.map(jnp.zeros_like, ys)))
    step, length = jax.jit(step, inline=True), len(jax.tree.leaves(xs)[0])

    def turn(i: Array, both: tuple[Any, Any]) -> tuple[Any, Any]:
        carry, y = step(both[0], jax.tree.map(lambda x: x[i], xs))
        return carry, jax.tree.map(lambda ys, y: ys.at[i].set(y), both[1], y)

    x = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape[1:], x.dtype), xs)
    ys = jax.tree.map(partial(_zeros, length), step.eval_shape(carry, x)[1])
    return lax.fori_loop(np.int32(0), condition * np.int32(length), turn, (carry, ys))


def _zeros(length: int, like: Any) -> Array:
    return jnp.zeros((length, *like.shape), like.dtype)
