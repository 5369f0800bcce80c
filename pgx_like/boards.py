"""Boards as a Python program holds them (text, arrays or positions), as a batch of positions."""

import math
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import numpy as np

from pgx_like.blocks import joined, stacked
from pgx_like.core import State, position_shapes
from pgx_like.errors import InputError
from pgx_like.game import Game, Position
from pgx_like.problems import Problem
from pgx_like.registry import entry_for, position_in, problems_for
from pgx_like.tally import Tallied, Tally


class Batch(NamedTuple):
    positions: Position  # [boards], in NumPy
    games: list[Game]  # for each board, the game with the labels that name its moves


def read_boards(game: Game, boards: Any, peg: str | None = None, source: str = "board") -> Batch:
    """One board or many: drawings, grids, observations or positions, stacked or in a list."""
    rules = game.rules
    if isinstance(boards, str) and not boards.strip() and entry_for(rules).family == "connect-four":
        boards = rules.start()  # no moves have been made
    if isinstance(boards, str):
        problems = problems_for(rules, boards, source, peg)
        positions = stacked([p.position for p in problems])
        return Batch(positions, [problem.game for problem in problems])
    if isinstance(boards, State):
        boards = _held_by(rules, boards, source)
    is_tallied = isinstance(boards[0] if isinstance(boards, list) and boards else boards, Tally)
    like = _any_position(Tallied(rules) if is_tallied else rules)
    if (positions := _as_positions(rules, like, boards)) is None:
        cells = _as_cells(like, boards)
        if cells is not None and cells.dtype.kind == "U":
            grids = cells.reshape(-1, *cells.shape[-2:])
            return read_boards(game, ["\n".join(map("".join, grid)) for grid in grids], peg, source)
        if cells is None:
            parts = [read_boards(game, x, peg, f"{source} {i}") for i, x in enumerate(boards, 1)]
            none = jax.tree.map(lambda x: np.zeros((0, *x.shape), x.dtype), like)
            positions = joined([none, *(part.positions for part in parts)])
            return Batch(positions, [one for part in parts for one in part.games])
        positions = _from_numbers(rules, cells, source)
    return Batch(positions, [rules] * len(jax.tree.leaves(positions)[0]))


def _held_by(rules: Game, state: State, source: str) -> Position:
    """The same bits are another board in another game."""
    if state.game.rules == rules:
        return state.position
    if np.ndim(state.terminated) == 0:
        return position_in(rules, Problem(source, state.game.rules, jax.device_get(state.position)))
    batch = jax.device_get(state.position)
    each = (jax.tree.map(itemgetter(i), batch) for i in range(len(state.terminated)))
    held = [position_in(rules, Problem(source, state.game.rules, one)) for one in each]
    return stacked(held)


@lru_cache(maxsize=16)
def _any_position(game: Game) -> Position:
    return position_shapes(game)


def _as_positions(rules: Game, like: Position, boards: Any) -> Position | None:
    """If that is what they are. Where a game reads arrays too, their type tells."""
    found: object = jax.tree.structure(boards)
    if found != jax.tree.structure(like):
        return None
    arrays, shapes = [np.asarray(x) for x in jax.tree.leaves(boards)], jax.tree.leaves(like)
    for array, wanted in zip(arrays, shapes, strict=True):
        casting: Any = "no" if entry_for(rules).array_readers(rules) else "unsafe"
        fits = wanted.shape in (array.shape, array.shape[1:]) and array.dtype.kind in "biuf"
        if not fits or not np.can_cast(array.dtype, wanted.dtype, casting):
            return None
    return jax.tree.map(lambda x, y: np.asarray(x, y.dtype).reshape(-1, *y.shape), boards, like)


def _as_cells(like: Position, boards: Any) -> np.ndarray | None:
    """An array of numbers, or of single characters in rows; None for a list of other things."""
    if isinstance(boards, list | tuple):
        kinds = {getattr(x, "dtype", None) for x in boards}
        is_nested = all(type(x) in (list, tuple) for x in boards)
        is_numbers = all(isinstance(x, int | float) for x in boards)
        if not boards or not (is_nested or is_numbers or None not in kinds):
            return None
        if kinds == {x.dtype for x in jax.tree.leaves(like)} and np.ndim(boards[0]) == 1:
            return None  # positions, or observations, each to be told by its shape
    try:
        cells = np.asarray(boards)
    except ValueError:
        raise InputError("the rows of a board, and the boards of a batch, must be alike") from None
    if cells.dtype.kind in "biuf" or (cells.dtype == "U1" and cells.ndim > 1):
        return cells
    if cells.ndim == 0:
        raise InputError(f"a board is text or an array, not {type(boards).__name__}")
    return None


def _from_numbers(rules: Game, cells: np.ndarray, source: str) -> Position:
    if not (readers := entry_for(rules).array_readers(rules)):
        raise InputError(f"give positions as {type(rules).__name__}.start and apply make them")
    if cells.ndim > 1 and not len(cells):
        return read_boards(rules, []).positions
    observed = rules.observation_shape
    readers.setdefault(
        (math.prod(observed),), lambda x: readers[observed](x.reshape(-1, *observed))
    )
    for shape, read in readers.items():
        if shape in (cells.shape, cells.shape[1:]):
            positions, is_sound, rule = read(cells.reshape(-1, *shape))
            if not is_sound.all():
                number = f" {is_sound.argmin() + 1}" * (len(is_sound) > 1)
                raise InputError(f"{source}{number} is no position of this game: {rule}")
            return positions
    shapes = " or ".join(map(str, readers))
    raise InputError(f"an array of shape {cells.shape} is no board of this game, which is {shapes}")
