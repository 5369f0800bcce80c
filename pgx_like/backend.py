"""The one place that knows whether programs are shaped for a CPU or for an accelerator.

A CPU is quickest with small blocks that stay in its cache, and with loops that stop as soon as they
can. A GPU is quickest with few, large kernels. Worse, at each turn of a loop of unknown length, the
host must wait for it to say whether to go on.

HOPJAX_SHAPES=cpu or accelerator overrides the choice, to try either on any device.
"""

import os
from collections.abc import Callable
from functools import partial

import jax
from jax import lax

from pgx_like.core import select
from pgx_like.errors import InputError
from pgx_like.game import Array

MOST_FIXED = 64
"""On an accelerator, a longer loop asks whether to go on, but only once in so many turns."""


def is_accelerator() -> bool:
    shapes = os.environ.get("HOPJAX_SHAPES", "")
    if shapes not in ("", "cpu", "accelerator"):
        raise InputError(f"HOPJAX_SHAPES must be cpu or accelerator, not {shapes[:40]!r}")
    return (shapes or jax.default_backend()) != "cpu"


def repeat[Carry](
    goes_on: Callable[[Carry], Array],
    step: Callable[[Carry], Carry],
    first: Carry,
    most: int,
    unroll: int = 1,
) -> Carry:
    """`lax.while_loop`, for a loop that ends within `most` turns.

    On an accelerator it may make all of them, so a `step` after the end must do no harm. It
    compiles `unroll` turns together, which saves kernels where a turn is little work.
    """
    if not is_accelerator():
        return lax.while_loop(goes_on, step, first)
    if most <= MOST_FIXED:
        return times(most, step, first, unroll)

    def guarded(carry: Carry) -> Carry:
        return select(goes_on(carry), step(carry), carry)

    return lax.while_loop(goes_on, lambda carry: times(MOST_FIXED, guarded, carry), first)


def times[Carry](
    turns: int, step: Callable[[Carry], Carry], first: Carry, unroll: int = 1
) -> Carry:
    def loop(unroll: int, first: Carry) -> Carry:
        return lax.scan(lambda carry, _: (step(carry), None), first, length=turns, unroll=unroll)[0]

    if unroll == 1:
        return loop(1, first)
    # Tried on a CPU, an unrolled tree search is far slower.
    return lax.platform_dependent(first, cpu=partial(loop, 1), default=partial(loop, unroll))
