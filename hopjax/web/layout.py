"""A board for a game that gives none, from what its observations show in random games."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from pgx_like.appearance import NO_CELL, Appearance, Piece
from pgx_like.blocks import in_blocks
from pgx_like.game import Array, Game, Position
from pgx_like.geometry.grids import SYMMETRIES, image_of
from pgx_like.random_games import some_moves
from train.networks.planes import Planes

MOST_SIDE, ROW, MOVES = 26, 12, 2000
SIDES = ("black", "#33302b"), ("white", "#fdfbf5")
GROUNDS = "#6b5b45", "#9fc48a", "#8fb3d1", "#d9a08f"
COLOURS = "#e0a030", "#3f7fbf", "#c8503c", "#4f9d55", "#8a5fb0", "#8c6a48"


def each(function: Callable[[Position], Any], positions: Position) -> Any:
    return in_blocks(jax.jit(jax.vmap(function)), positions, sizes=(512,))


def from_observations(game: Game) -> Appearance:
    """Its `cells`, `pieces` and `numbers`. Where it is no grid of pieces, cells show numbers."""
    before, actions, after = some_moves(game, MOVES)
    movers, later = (each(game.current_player, x) for x in (before, after))
    both = [each(game.observe, x).astype(np.float32) for x in (before, after)]
    as_grids = _as_grids(game, actions, *both)
    both = [as_grids(x) for x in both]
    present, turns = _present(*both), movers != later
    both = [x[..., :present] for x in both]
    by_first = np.where(movers[turns, None, None, None] == 0, *(x[turns] for x in both))
    by_second = np.where(movers[turns, None, None, None] == 1, *(x[turns] for x in both))
    undo = _as_the_first_sees(by_first, by_second) if turns.any() else lambda grid: grid

    def view(position: Position) -> Array:
        grid = as_grids(jnp.asarray(game.observe(position), np.float32)[None])[0, ..., :present]
        return jnp.where(game.current_player(position) == 1, undo(grid), grid)

    grids, next_grids = each(view, before), each(view, after)
    if grids.shape[1] == 1:  # beside counts, a long run of flags is likely to be one-hot codes
        is_count = ~np.isin(grids, (0, 1)).all(axis=(0, 1, 2))
        kept = np.flatnonzero(is_count | (not is_count.any() or (~is_count).sum() < 2 * ROW))
        units = _units(grids[:, 0, 0, kept])
        return Appearance(cells=lambda x: _in_rows(_counted(view(x)[0, 0, kept], units)))

    is_local, flat = (grids != grids[:, :1, :1]).any(axis=(0, 1, 2)), grids[:, 0, 0]
    tells_turn = np.all([np.ptp(flat[movers == i], axis=0) == 0 for i in set(movers)], axis=0)
    uniform = np.flatnonzero(~is_local & ~tells_turn)

    def numbers(position: Position) -> dict[str, Array]:
        values = _counted(view(position)[0, 0, uniform], _units(flat[:, uniform]))
        return {f"plane {i}": x for i, x in zip(uniform, values, strict=True)}

    look = _on_grid(game, view, grids, next_grids, movers, is_local)
    return look._replace(numbers=numbers)


def _on_grid(
    game: Game, view: Any, grids: Array, next_grids: Array, movers: Array, is_local: Array
) -> Appearance:
    is_one_hot = np.isin(grids, (0, 1)).all() and (grids[..., is_local].sum(axis=3) == 1).all()
    if is_one_hot and is_local.sum() > 4 and game.num_players == 1:
        return Appearance(cells=lambda position: view(position).argmax(axis=2))
    if not (planes := Planes.found_in(grids)) or (is_local.sum() == 1 and len(planes.kinds) > 2):
        plane = int(is_local.argmax())
        [unit] = _units(grids[..., plane].reshape(-1, 1))
        return Appearance(cells=lambda position: _counted(view(position)[..., plane], unit))
    kinds, next_kinds = (np.asarray(planes.kinds_in(x)) for x in (grids, next_grids))
    order = np.arange(len(planes.contents) + 1)
    if is_one_hot or (is_local.sum() == 1 and game.num_players == 2):  # empty need not be 0
        empty = int(np.bincount(kinds[..., 0].ravel()).argmax())
        order[[0, empty]] = empty, 0
    pieces = _pieces(game, order[kinds], order[next_kinds], movers)
    # Walls and goals never change, so they are no kinds. They show where no piece stands.
    ground = np.zeros(kinds.shape[:2], np.int32)
    for plane in np.flatnonzero(is_local & (grids == grids[0]).all(axis=(0, 1, 2))).tolist():
        if (is_set := grids[0, ..., plane] != 0).mean() < 0.7:
            pieces.append(
                Piece(f"ground {plane}", GROUNDS[plane % len(GROUNDS)], "", "tile", is_ground=True)
            )
            ground[is_set] = len(pieces)
    ground[game.is_hexagonal & ~(kinds.any(axis=2) | next_kinds.any(axis=2))] = NO_CELL

    def cells(position: Position) -> Array:
        found = jnp.asarray(order)[planes.kinds_in(view(position)[None])[..., 0]]
        return jnp.where(found, found, ground)

    return Appearance(cells=cells, pieces=pieces)


def _present(grids: np.ndarray, later: np.ndarray) -> int | None:
    """How many planes come before two that only repeat the first two of a move ago."""
    pieces, planes = grids[..., 1::-1], range(2, (grids.shape[3] - 1) * (grids.shape[1] > 1))
    return next((i for i in planes if np.array_equal(later[..., i : i + 2], pieces)), None)


def _as_grids(game: Game, actions: Array, seen: Array, later: Array) -> Callable[[Array], Array]:
    """From a batch of observations to [batch, rows, columns, planes]. What is no grid is one cell
    with many planes."""
    shape, size, side = game.observation_shape, seen[0].size, math.isqrt(game.num_actions)

    def planes_last(rows: int, columns: int) -> Callable[[Array], Array]:
        return lambda x: x.reshape(len(x), rows, columns, -1)

    def planes_first(rows: int, columns: int) -> Callable[[Array], Array]:
        return lambda x: x.reshape(len(x), -1, rows, columns).transpose(0, 2, 3, 1)

    has_few = len(shape) == 3 and shape[0] < min(5, *shape[1:]) and max(shape) <= MOST_SIDE
    if has_few and game.num_actions in (shape[2], size // shape[0], size // shape[0] + 1):
        return planes_first(*shape[1:])
    if len(shape) in (2, 3) and 1 < min(shape[:2]) <= max(shape[:2]) <= MOST_SIDE:
        return planes_last(*shape[:2])
    if side**2 == game.num_actions and 2 < side <= MOST_SIDE and not size % side**2:
        for form in planes_last(side, side), planes_first(side, side):
            cells = np.arange(len(actions)), *np.divmod(actions, side)
            played = [form(x)[cells] for x in (seen, later)]
            if (played[0] != played[1]).any(axis=1).mean() > 0.9:  # each action changes its cell
                return form
    return planes_last(1, 1)


def _as_the_first_sees(first: np.ndarray, second: np.ndarray) -> Callable[[Array], Array]:
    """From the second player's view to the first's: the turn of the board, and the exchange and
    reversal of planes, by which views that are one move apart differ least."""
    first, second = (np.moveaxis(x[:: 1 + x.size // 10**6], 3, 0) for x in (first, second))
    low, high = (x(second, axis=(1, 2, 3), keepdims=True) for x in (np.min, np.max))
    least = np.min(second, axis=(1, 2, 3), keepdims=True, where=second != 0, initial=high.max())

    def ways(planes: Array) -> list[Array]:
        """As they are; from high to low; and the same, but for the zeros."""
        return [planes, (low + high) * (low >= 0) - planes, (least + high - planes) * (planes != 0)]

    found, flat = [], first.reshape(len(first), -1)
    for name in "identity", *SYMMETRIES:
        if (image := image_of(second, name)).shape == first.shape:
            costs = np.array([cdist(flat, x.reshape(flat.shape), "cityblock") for x in ways(image)])
            costs[0] *= 1 - np.eye(len(first)) / 2  # a plane stays, unless another is far better
            pairs = linear_sum_assignment(lowest := costs.min(axis=0))
            found.append((lowest[pairs].sum(), name, costs.argmin(axis=0)[pairs], pairs[1]))
    _, name, way, planes = min(found, key=lambda x: x[0])

    def undo(grid: Array) -> Array:
        grid = jnp.moveaxis(grid, 2, 0)[:, None]
        return jnp.moveaxis(jnp.stack(ways(image_of(grid, name)))[way, planes, 0], 0, 2)

    return undo


def _units(seen: np.ndarray) -> np.ndarray:
    """For each column, as counts are scaled to lie from 0 to 1: 1, if it is whole; else the step
    of them all, or its own; or a hundredth."""

    def step(values: np.ndarray) -> float:
        return float(np.diff(np.unique(np.append(values, 0).round(5))).min(initial=1))

    def unit(values: np.ndarray) -> float:
        steps = (x for x in (1, shared, step(values)) if x > 1e-3)
        return next((x for x in steps if abs(values / x - np.rint(values / x)).max() < 0.05), 0.01)

    shared = step(seen)
    return np.array([unit(values) for values in seen.T], np.float32)


def _counted(values: Array, units: Array) -> Array:
    return jnp.round(values / units).astype(np.int32)


def _in_rows(numbers: Array) -> Array:
    flat = numbers[: ROW * MOST_SIDE]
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
