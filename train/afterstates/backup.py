"""The targets of value iteration, by one pass backwards over played games.

Acting values the moves anyway, so the targets need no more calls of the network. For each move,

    target = (1 - trace) · guess + trace · (reward + γ · sign · the next position's value)
    its own position's value = max(target + regret, rest)

                                        trace                regret         rest
    Tree backup (Precup and others)     1                    0              the best other move
    Watkins's Q(λ), in self-play        λ, or 0 if it erred  best - guess   -1
    Peng's Q(λ), in a game of chance    λ                    0              -inf

Where play stops short of the game's end, the trace is 0. Targets follow one line: a beam, as in
TreeStrap, spends its moves on positions that are already sure, and learns less in the same time.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like.game import Array
from train.data.rollout import Transition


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
    lesson: Any = None  # for a policy
    afterstate: Any = None  # in a game of chance


class Backup(NamedTuple):
    """float32[steps, boards]"""

    targets: Array  # of the moves
    values: Array  # of the positions that they were made from
    followed: Array  # the moves' targets with a trace of 1, where play goes on or the game is over


def back_up(moved: Transition, moves: Move, gamma: Array, highest: float = np.inf) -> Backup:
    """Both are [steps, boards]. No position is worth more than `highest`."""

    def back(later: Array, now: tuple[Array, Array, Array, Move]) -> tuple[Array, Backup]:
        reward, terminated, trace, move = now
        followed = reward + jnp.where(terminated, 0, gamma * move.sign * later)
        target = (1 - trace) * move.guess + trace * followed
        value = jnp.clip(target + move.regret, move.rest, highest)
        return value, Backup(target, value, followed)

    goes_on = moved.terminated | ~jnp.asarray(moved.done).at[-1].set(True)
    steps = moved.reward, moved.terminated, moves.trace * goes_on, moves
    return lax.scan(back, jnp.zeros_like(moves.guess[0]), steps, reverse=True)[1]
