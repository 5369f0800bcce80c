"""`--order`, for the commands that search JumpIN' depth-first."""

from pathlib import Path
from typing import Any

import hopjax
from hopjax import jax_setup
from pgx_like.errors import InputError
from pgx_like.solvers.move_orders import ORDERS


def named(order: str) -> Any:
    """One of the study's, as it is; or a run's."""
    if order in ORDERS:
        return order
    if not Path(order).exists():
        raise InputError(
            f"`order` {order[:60]!r} is no run's folder, nor one of {', '.join(ORDERS)}"
        )
    jax_setup.configure(cpu_only=True)
    return of_run(Path(order))


def of_run(run: Path) -> Any:
    from train.search.move_order import AgentOrder  # here, as it imports JAX

    return AgentOrder(hopjax.load(run), str(run))
