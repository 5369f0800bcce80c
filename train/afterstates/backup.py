"""Value iteration along played games: one way to collect them, and one pass backwards over them.

Acting values the moves anyway, so the targets need no more calls of the network. For each move,

    target = (1 - trace) · guess + trace · (reward + γ · sign · the next position's value)
    its own position's value = max(target + regret, rest)

                                        trace                regret         rest
    Tree backup (Precup and others)     1                    0              the best other move
    Watkins's Q(λ), in self-play        λ, or 0 if it erred  best - guess   -1
    Peng's Q(λ), in a game of chance    λ                    0              -inf

Where play stops short of the game's end, the trace is 0.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like import rng
from pgx_like.core import select
from pgx_like.game import Array, Game, Position
from train.data import rollout
from train.data.rollout import EnvState, Transition


class Move(NamedTuple):
    """[boards], for the player who makes it."""

    action: Array
    guess: Array  # its value, as the network had it
    trace: Array
    rest: Array
    regret: Array
    sign: Array  # -1 if the other player moves next, else 1
    is_cut: Array = None  # whether the episode ends here, over or not
    weight: Array = None  # of its position, in a loss


class Backup(NamedTuple):
    """float32[steps, boards]"""

    targets: Array  # of the moves
    values: Array  # of the positions that they were made from


def collect(
    game: Game,
    env_state: EnvState,
    starts: Callable[[Array], Position],
    choose: Callable[[EnvState, Position, Array], Move],
    seed: Array,
    steps: int,
    time_limit: int,
) -> tuple[EnvState, tuple[Transition, Move]]:
    """By `starts(seed)` and `choose(env_state, the positions before, seed)`: [steps, boards]."""

    def step(carry: tuple[EnvState, Position], seed: Array) -> tuple[tuple, tuple]:
        before = rollout.reset(carry[0], starts(seed))
        move = choose(before, carry[1], seed)
        after, moved = rollout.step(game, before, move.action, seed, time_limit)
        if move.is_cut is not None:
            moved = moved._replace(done=moved.done | move.is_cut)
            after = EnvState(after.position, *(select(moved.done, 0 * x, x) for x in after[1:]))
        return (after, before.position), (moved, move)

    (env_state, _), records = lax.scan(
        step, (env_state, env_state.position), rng.bits(seed, (steps,))
    )
    return env_state, records


def back_up(moved: Transition, moves: Move, gamma: Array, highest: float = np.inf) -> Backup:
    """Both are [steps, boards]. No position is worth more than `highest`."""

    def back(later: Array, now: tuple[Array, Array, Array, Move]) -> tuple[Array, Backup]:
        reward, terminated, trace, move = now
        followed = reward + jnp.where(terminated, 0, gamma * move.sign * later)
        target = (1 - trace) * move.guess + trace * followed
        value = jnp.clip(target + move.regret, move.rest, highest)
        return value, Backup(target, value)

    goes_on = moved.terminated | ~jnp.asarray(moved.done).at[-1].set(True)
    steps = moved.reward, moved.terminated, moves.trace * goes_on, moves
    return lax.scan(back, jnp.zeros_like(moves.guess[0]), steps, reverse=True)[1]
