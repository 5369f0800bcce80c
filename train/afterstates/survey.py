"""What some random games show of a game: its length, its choices, and its grid."""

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
from train.networks.planes import Planes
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
    """Whether tuples can read its observation."""
    playable: Playable = "none"
    symmetries: tuple[str, ...] = ()
    planes: Planes | None = None
    """Unless it is two planes of pieces, and any others add nothing to them."""
    is_placed: bool = False
    """Whether action i puts something on cell i. One more action may pass."""


@lru_cache(maxsize=4)
def survey(game: Game) -> Survey:
    done, legal, players, observations, images = jax.device_get(_random_games(game))
    began = time.perf_counter()
    jax.block_until_ready(_random_games(game))
    seconds = (time.perf_counter() - began) / len(done)
    found = Survey(len(done) / max(done.sum(), BOARDS), legal.sum(axis=1).mean(), seconds, False)
    if observations.ndim not in (3, 4) or min(observations.shape[1:3]) < 2:
        return found
    grids = observations.reshape(*observations.shape[:3], -1)
    is_plain, (_, rows, columns, _) = _is_plain(grids, players), grids.shape
    planes = None if is_plain or min(rows, columns) < 3 else Planes.found_in(grids)
    imaged = (
        name
        for name in SYMMETRIES
        for image in images
        if np.array_equal(image_of(_planes_first(grids), name), _planes_first(image))
    )
    found = found._replace(symmetries=tuple(dict.fromkeys(imaged)))
    if not (game.deterministic and (is_plain or planes)):
        return found

    cells = grids[..., list(planes.kind_planes[:2] if planes else (0, 1))]
    cells, may_place = cells.reshape(len(done), rows * columns, -1), legal[:, : rows * columns]
    has_cells = game.num_actions - rows * columns in (0, 1)
    is_placed = has_cells and (cells[may_place] == cells[may_place][:1]).all()
    playable: Playable = "drop" if is_plain and game.num_actions == columns else "none"
    if is_plain and has_cells and (cells.any(axis=2) == may_place).any():
        playable = "legal"
    declared = grid_symmetries.confirmed(game.rules, game.rules.grid_symmetries)
    return Survey(*found[:3], True, playable, declared or found.symmetries, planes, bool(is_placed))


def _planes_first(observations: np.ndarray) -> np.ndarray:
    return np.moveaxis(observations.reshape(*observations.shape[:3], -1), -1, 0)


def _is_plain(grids: np.ndarray, players: np.ndarray) -> bool:
    if grids.shape[3] < 2:
        return False
    own, other, *rest = planes = _planes_first(grids)
    if not np.isin(planes[:2], (0, 1)).all() or np.logical_and(own, other).any():
        return False
    if any((plane != plane[:, :1, :1]).any() or not plane.any() for plane in rest):
        return False
    # A plane for whose turn it is, or for how far the game has gone, says nothing new.
    known = np.stack([players, own.sum(axis=(1, 2)), other.sum(axis=(1, 2))], axis=1)
    shown = np.hstack([known, grids[:, 0, 0, 2:]])
    return len(np.unique(shown, axis=0)) == len(np.unique(known, axis=0))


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
