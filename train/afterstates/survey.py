"""What some random games show of a two-player game: its length, its choices, and its grid."""

import time
from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import numpy as np

from pgx_like import grid_symmetries, rng
from pgx_like.core import start_all
from pgx_like.game import Array, Game, Position
from pgx_like.geometry.grids import SYMMETRIES, image_of
from train.data import rollout
from train.networks.tuples import Playable

BOARDS, MOST_MOVES = 32, 128


class Survey(NamedTuple):
    length: float
    """Of a game, in moves."""
    choices: float
    """Legal moves in a position."""
    move_seconds: float
    """For the rules to make one, on this device."""
    is_grid: bool
    """Whether the observation is two planes of pieces, and any others add nothing to them."""
    playable: Playable = "none"
    symmetries: tuple[str, ...] = ()


@lru_cache(maxsize=4)
def survey(game: Game) -> Survey:
    done, legal, players, observations, images = jax.device_get(_random_games(game))
    began = time.perf_counter()
    jax.block_until_ready(_random_games(game))
    seconds = (time.perf_counter() - began) / len(done)
    found = Survey(len(done) / max(done.sum(), BOARDS), legal.sum(axis=1).mean(), seconds, False)
    if observations.ndim != 4 or observations.shape[3] < 2 or min(observations.shape[1:3]) < 2:
        return found
    own, other, *rest = planes = np.moveaxis(observations, -1, 0)
    is_plain = np.isin(planes[:2], (0, 1)).all() and not np.logical_and(own, other).any()
    if not is_plain or any((plane != plane[:, :1, :1]).any() for plane in rest):
        return found
    # A plane for whose turn it is, or for how far the game has gone, says nothing new.
    known = np.stack([players, own.sum(axis=(1, 2)), other.sum(axis=(1, 2))], axis=1)
    shown = np.hstack([known, observations[:, 0, 0, 2:]])
    if len(np.unique(shown, axis=0)) > len(np.unique(known, axis=0)):
        return found

    empty, cells = ~np.logical_or(own, other).reshape(len(own), -1), own[0].size
    playable: Playable = "drop" if game.num_actions == own.shape[2] else "none"
    if game.num_actions in (cells, cells + 1) and (empty != legal[:, :cells]).any():
        playable = "legal"
    imaged = (
        name
        for name in SYMMETRIES
        for image in images
        if np.array_equal(image_of(planes, name), np.moveaxis(image, -1, 0))
    )
    declared = grid_symmetries.confirmed(game.rules, game.rules.grid_symmetries)
    symmetries = declared or tuple(dict.fromkeys(imaged))
    return found._replace(is_grid=True, playable=playable, symmetries=symmetries)


@partial(jax.jit, static_argnums=0)
def _random_games(game: Game) -> tuple[Any, ...]:
    """For each move: whether it ended a game, and the mask, mover, observation and images."""

    def act(env_state: rollout.EnvState, _: Position, seed: Array) -> Array:
        legal = jax.vmap(game.legal_action_mask)(env_state.position)
        return rng.legal_action(rng.fold(seed, 1), legal)

    starts, moves = start_all(game, np.uint32(0), BOARDS), min(2 * game.horizon, MOST_MOVES)
    first = rollout.begin(game, starts)
    how = act, np.uint32(0), moves, game.time_limit
    played = rollout.collect(game, first, lambda _: starts, *how)[1]
    positions = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), played.position)
    images = [
        jax.vmap(lambda one, i=i: game.observe(game.transform(one, jax.numpy.int32(i))))(positions)
        for i in range(1, len(game.action_permutations))
    ]
    views = game.legal_action_mask, game.current_player, game.observe
    return played.done.ravel(), *(jax.vmap(view)(positions) for view in views), images
