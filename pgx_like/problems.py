"""A problem is a named position of a game."""

import random
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from pgx_like.errors import InputError
from pgx_like.game import Game, Position


class Problem(NamedTuple):
    name: str
    game: Game
    position: Position


class Labelled(NamedTuple):
    """Positions of a two-player game, with the exact truth."""

    positions: Position  # [count]
    keeps: np.ndarray  # bool[count, num_actions], the moves that keep the position's value
    sets: list[str]  # the name of each one's group, or ""


def starting_problems(game: Game) -> list[Problem]:
    """Of a game that has fixed starts."""
    if type(game).starts is Game.starts:
        return [Problem(game.start_names[0], game, game.start())]
    starts = game.starts
    if not isinstance(starts, np.ndarray):
        import jax  # here, as the solvers never wait for JAX

        batch = jax.device_get(starts)
        starts = [jax.tree.map(itemgetter(i), batch) for i in range(len(game.start_names))]
    return [Problem(n, game, p) for n, p in zip(game.start_names, starts, strict=True)]


def drawn_problems(game: Game, seed: int | None) -> list[Problem]:
    """Of a game whose rules need JAX arrays: its fixed starts, or one that the seed draws."""
    import jax

    from pgx_like import rng

    if game.has_fixed_starts:
        problems = starting_problems(game)
    else:
        problems = [Problem("1", game, game.start(rng.key_of(random.Random(seed).getrandbits(31))))]
    return [p._replace(position=jax.tree.map(jax.numpy.asarray, p.position)) for p in problems]


def named(problems: list[Problem], name: str | None) -> list[Problem]:
    """Those with this name; with no name, all."""
    chosen = [problem for problem in problems if name in (None, problem.name)]
    if not chosen:
        span = f"from {problems[0].name} to {problems[-1].name}"
        raise InputError(f"no position is named {name!r}; the names run {span}")
    return chosen


def only_one(problems: list[Problem]) -> Problem:
    if len(problems) > 1:
        are_alike = len({problem.name for problem in problems}) == 1
        mend = "give them different names" if are_alike else "pick it by `name`"
        raise InputError(f"there are {len(problems):,} positions, where one is wanted; {mend}")
    return problems[0]
