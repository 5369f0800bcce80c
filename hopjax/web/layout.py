"""A board for a game that gives none, from what its observations show in random games."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from pgx_like.appearance import NO_CELL, Appearance, Piece
from pgx_like.blocks import at, in_blocks
from pgx_like.core import Env
from pgx_like.game import Array, Game, Position
from pgx_like.geometry.grids import SYMMETRIES, image_of
from pgx_like.random_games import random_games
from train.networks.planes import Planes

MOST_SIDE, ROW, MOVES = 26, 12, 2000
SIDES = ("black", "#33302b"), ("white", "#fdfbf5")
COLOURS = "#e0a030", "#3f7fbf", "#c8503c", "#4f9d55", "#8a5fb0", "#8c6a48"


def some_moves(game: Game) -> tuple[Position, np.ndarray, Position]:
    """Of random games: the positions before, the actions, and those after."""
    states, actions, _ = random_games(Env(game))
    steps, boards = np.nonzero(~(states.terminated | states.truncated)[:-1])
    steps, boards = (x[:: 1 + len(x) // MOVES] for x in (steps, boards))
    before, after = (at(states.position, (steps + i, boards)) for i in (0, 1))
    return before, actions[steps, boards], after


def each(function: Callable[[Position], Any], positions: Position) -> Any:
    return in_blocks(jax.jit(jax.vmap(function)), positions, sizes=(512,))


def from_observations(game: Game) -> Appearance:
    """Its `cells` and `pieces`. Where it is no grid of pieces, the cells show its numbers."""
    before, _, after = some_moves(game)
    shape = _grid_shape(game)
    movers, seen = (each(x, before) for x in (game.current_player, game.observe))
    later, next_seen = (each(x, after) for x in (game.current_player, game.observe))
    both = [np.float32(x).reshape(-1, *shape) for x in (seen, next_seen)]
    present, turns = _present(*both), movers != later
    both = [x[..., :present] for x in both]
    by_first = np.where(movers[turns, None, None, None] == 0, *(x[turns] for x in both))
    by_second = np.where(movers[turns, None, None, None] == 1, *(x[turns] for x in both))
    undo = _as_the_first_sees(by_first, by_second) if turns.any() else lambda grid: grid

    def view(position: Position) -> Array:
        grid = jnp.asarray(game.observe(position), np.float32).reshape(shape)[..., :present]
        return jnp.where(game.current_player(position) == 1, undo(grid), grid)

    grids, next_grids = each(view, before), each(view, after)
    is_local = (grids != grids[:, :1, :1]).any(axis=(0, 1, 2))
    is_one_hot = np.isin(grids, (0, 1)).all() and (grids.sum(axis=3) == 1).all()
    if shape[0] == 1:  # beside counts, a long run of flags is likely to be their one-hot codes
        is_count = ~np.isin(grids, (0, 1)).all(axis=(0, 1, 2))
        kept = np.flatnonzero(is_count | (not is_count.any() or (~is_count).sum() < 2 * ROW))
        numbers = _numbers(lambda position: view(position)[..., kept], grids[..., kept])
        return Appearance(cells=partial(_in_rows, numbers))
    if is_one_hot and shape[2] > 4:
        return Appearance(cells=lambda position: view(position).argmax(axis=2))
    if not (planes := Planes.found_in(grids)) or (is_local.sum() == 1 and len(planes.kinds) > 2):
        plane = int(is_local.argmax())
        return Appearance(cells=_numbers(lambda x: view(x)[..., plane], grids[..., plane]))
    kinds, next_kinds = (np.asarray(planes.kinds_in(x)) for x in (grids, next_grids))
    # Kinds go by rising value, so where pieces are 1 and -1, an empty cell is not the first.
    order = np.arange(len(planes.contents) + 1)
    is_middle = is_local.sum() == 1 and len(order) == 3 and game.num_players == 2
    if is_middle and np.bincount(kinds[..., 0].ravel()).argmax() == 1:
        order[:2] = 1, 0
    is_gap = game.is_hexagonal & ~(kinds.any(axis=2) | next_kinds.any(axis=2))

    def cells(position: Position) -> Array:
        found = jnp.asarray(order)[planes.kinds_in(view(position)[None])[..., 0]]
        return jnp.where(is_gap, NO_CELL, found)

    return Appearance(cells=cells, pieces=_pieces(game, order[kinds], order[next_kinds], movers))


def _present(grids: np.ndarray, later: np.ndarray) -> int | None:
    """How many planes come before the first that only repeats the pieces of a move ago."""
    pieces = [grids[..., i] for i in range(min(grids.shape[3], 2)) if grids[..., i].std()]
    planes = range(2, grids.shape[3] * (grids.shape[1] > 1))
    return next((i for i in planes for x in pieces if np.array_equal(later[..., i], x)), None)


def _grid_shape(game: Game) -> tuple[int, int, int]:
    """Rows, columns and planes. What is no grid is one cell with many planes."""
    shape, size = game.observation_shape, math.prod(game.observation_shape)
    if len(shape) in (2, 3) and 1 < min(shape[:2]) <= max(shape[:2]) <= MOST_SIDE:
        return shape[0], shape[1], size // (shape[0] * shape[1])
    if (side := math.isqrt(size)) ** 2 == size == game.num_actions and 2 < side <= MOST_SIDE:
        return side, side, 1
    return 1, 1, size


def _as_the_first_sees(first: np.ndarray, second: np.ndarray) -> Callable[[Array], Array]:
    """From the second player's view to the first's: the turn of the board, and the exchange and
    negation of planes, by which views that are one move apart differ least."""
    first, second = (np.moveaxis(x[:: 1 + x.size // 10**6], 3, 0) for x in (first, second))
    low, high = second.min(axis=(1, 2, 3)), second.max(axis=(1, 2, 3))
    found, mirror = [], np.where(low < 0, 0, low + high)
    for name in "identity", *SYMMETRIES:
        if (image := image_of(second, name)).shape == first.shape:
            ways = image, mirror[:, None, None, None] - image
            flat = first.reshape(len(first), -1)
            costs = np.array([cdist(flat, x.reshape(flat.shape), "cityblock") for x in ways])
            costs[0] *= (
                1 - np.eye(len(first)) / 2
            )  # unless another is clearly better, a plane stays
            rows, planes = linear_sum_assignment(least := costs.min(axis=0))
            found.append(
                (least[rows, planes].sum(), name, planes, costs.argmin(axis=0)[rows, planes])
            )
    _, name, planes, is_negated = min(found, key=lambda x: x[0])

    def undo(grid: Array) -> Array:
        grid = jnp.moveaxis(grid, 2, 0)
        image = jnp.moveaxis(image_of(grid, name), 0, 2)[..., planes]
        return jnp.where(is_negated, mirror[planes] - image, image)

    return undo


def _numbers(view: Callable[[Position], Array], seen: np.ndarray) -> Callable[[Position], Array]:
    """In their own unit, as counts are scaled to lie from 0 to 1; or else in hundredths."""
    gaps = np.diff(np.unique(np.append(seen, 0).round(5)))
    units = (1, gaps.min(initial=1))
    unit = next((x for x in units if np.allclose(seen / x, (seen / x).round(), atol=0.05)), 0.01)
    return lambda position: jnp.round(view(position) / unit).astype(np.int32)


def _in_rows(numbers: Callable[[Position], Array], position: Position) -> Array:
    flat = numbers(position).ravel()[: ROW * MOST_SIDE]
    rows = -(-len(flat) // ROW)
    return jnp.pad(flat, (0, -len(flat) % rows), constant_values=NO_CELL).reshape(rows, -1)


def _pieces(game: Game, kinds: np.ndarray, later: np.ndarray, movers: np.ndarray) -> list[Piece]:
    """A kind belongs to the player whose moves more often put it on a cell."""
    pieces, counts = [], [0, 0]
    for kind in range(1, max(kinds.max(), later.max()) + 1):
        owner = np.bincount(
            movers, ((later == kind) & (kinds != kind)).sum(axis=(0, 1)), 2
        ).argmax()
        side, colour = (
            SIDES[owner] if game.num_players == 2 else ("", COLOURS[(kind - 1) % len(COLOURS)])
        )
        counts[owner] += 1
        text = str(counts[owner]) * (counts[owner] > 1)
        pieces.append(Piece(f"{side} piece {text}".strip(), colour, text))
    return pieces
