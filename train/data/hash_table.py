"""A table of action values on the device, found by exact keys as positions are met.

Rows are handed out in order and never move. An index with linear probing leads from a key to its
row. Row 0 belongs to no position: it answers for those that the table has not met.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like import backend, rng
from pgx_like.core import position_shapes
from pgx_like.errors import InputError
from pgx_like.game import Array, Game, Position
from pgx_like.opponent import without_opponent
from pgx_like.wrappers import AsSeen, least_image
from train.configs.qtable import MAX_KEY_WORDS
from train.networks.base import Kind, Network

SLOTS_A_ROW = 4
"""Every environment waits for the longest probe, so the index is kept sparse."""
WINDOW, TRIES = 48, 3
"""On an accelerator: the slots that a probe reads at once, and how often a key tries for one. In an
index a quarter full, under one key in 10^12 lies further from its home."""


class Table(NamedTuple):
    index: Array  # int32[rows * SLOTS_A_ROW], a row, or 0 for an empty slot
    keys: Array  # uint32[rows, W]
    values: Array  # float32[rows, num_actions], -inf for an illegal action
    used: Array  # int32[], rows in use, row 0 among them


class Trace(NamedTuple):
    """Transitions, by their place in the table."""

    row: Array  # int32
    action: Array  # int32
    next_row: Array  # int32, 0 where the game is over
    reward: Array  # float32
    alpha: Array | None = None  # float32, where the learning rate depends on visits


@dataclass(frozen=True)
class Lookup(Network):
    """A table's counterpart to a network."""

    is_folded: bool = False
    """The table was learnt on the `Folded` game, where symmetric positions are one."""
    is_as_seen: bool = False
    """And on the game `AsSeen`, where so are those that differ only in what is hidden."""

    @property
    def kind(self) -> Kind:
        return "table"

    def keyed(self, game: Game) -> Game:
        """The game whose `key` finds a position's row."""
        return AsSeen(game) if self.is_as_seen else game

    def initial_params(self, game: Game, seed: int) -> Table:
        """The smallest table, empty."""
        (words,) = jax.eval_shape(
            self.keyed(game).key, position_shapes(without_opponent(game))
        ).shape
        if words > MAX_KEY_WORDS:
            raise InputError(
                f"this game's positions take {4 * words:,} bytes, and a table holds those of up to "
                f"{4 * MAX_KEY_WORDS}; train a network instead"
            )
        return empty(2, words, game.num_actions)

    def has_seen(self, game: Game, params: Table, positions: Position) -> Array:
        return self.rows(game, params, positions) != 0

    def scores(self, game: Game, params: Table, positions: Position) -> Array:
        # Under edited rules, the only legal moves may be ones that the table has at -inf.
        values = params.values[self.rows(game, params, positions)].clip(np.finfo(np.float32).min)
        if not self.is_folded:
            return values
        actions = jax.vmap(partial(least_image, self.keyed(game)))(positions)[1]
        return jnp.take_along_axis(values, actions, 1)

    def rows(self, game: Game, table: Table, positions: Position) -> Array:
        game = self.keyed(game)
        if self.is_folded:
            positions = jax.vmap(partial(least_image, game))(positions)[0]
        keys = jax.vmap(game.key)(positions)
        return _probe(jax.tree.map(jnp.asarray, table), keys, _home(keys, len(table.index)))[1]


def empty(rows: int, words: int, num_actions: int) -> Table:
    """`rows` is a power of two."""
    keys, values = np.zeros((rows, words), np.uint32), np.zeros((rows, num_actions), np.float32)
    return Table(np.zeros(rows * SLOTS_A_ROW, np.int32), keys, values, np.int32(1))


def of(keys: np.ndarray, values: np.ndarray) -> Table:
    """A table of these distinct keys. On the host."""
    keys, values = (np.pad(x, ((1, 0), (0, 0))) for x in (keys, values))
    return grow(Table(None, keys, values, len(keys)), 1 << len(keys).bit_length())


def insert(
    table: Table, keys: Array, first_values: Callable[[], Array], may_fail: bool = False
) -> tuple[Table, Array]:
    """The row of each of uint32[batch, W], new if need be. There must be `batch` rows to spare.

    If it `may_fail`, an accelerator never makes the host wait, and on rare occasions gives row 0.
    """
    lanes = jnp.arange(len(keys), dtype=jnp.int32)
    nowhere = len(table.index)  # a write past the end is dropped

    def add_missing(carry: tuple[Table, Array, Array]) -> tuple[Table, Array, Array]:
        table, slots, rows = carry
        # Of those who want one empty slot, the highest lane gets it, on any device. The others
        # probe on, and find it theirs if their key is the same.
        wants = (rows == 0) & (table.index[slots] == 0)
        index = table.index.at[jnp.where(wants, slots, nowhere)].min(~lanes, mode="drop")
        wins = index[slots] == ~lanes
        fresh = jnp.where(wins, table.used + jnp.cumsum(wins, dtype=jnp.int32) - 1, nowhere)
        table = Table(
            index.at[jnp.where(wins, slots, nowhere)].set(fresh, mode="drop"),
            table.keys.at[fresh].set(keys, mode="drop"),
            table.values.at[fresh].set(first_values(), mode="drop"),
            table.used + wins.sum(dtype=jnp.int32),
        )
        return table, *_probe(table, keys, slots)

    found = table, *_probe(table, keys, _home(keys, len(table.index)))
    if may_fail and backend.is_accelerator():
        table, _, rows = backend.times(TRIES, add_missing, found)
    else:
        table, _, rows = lax.while_loop(lambda carry: (carry[2] == 0).any(), add_missing, found)
    return table, rows


def write(values: Array, row: Array, action: Array, new: Array, agree: bool = False) -> Array:
    """Of several writes to one entry the last decides, on any device. None goes past the end."""
    if agree:  # then any of them will do, and no sort is needed
        return values.at[row, action].set(new)
    row, action, new = lax.sort((row, action, new), num_keys=2, is_stable=True)
    overruled = jnp.append((row[1:] == row[:-1]) & (action[1:] == action[:-1]), False)
    return values.at[jnp.where(overruled, len(values), row), action].set(new, mode="drop")


def in_use(table: Table) -> Table:
    """A copy on the host, without the spare rows: enough to look values up."""
    index, keys, values, used = map(np.asarray, table)
    return Table(index.copy(), keys[:used].copy(), values[:used].copy(), used.copy())


def size_in_bytes(like: Table, rows: int) -> int:
    if rows * SLOTS_A_ROW > 2**30:
        raise InputError(f"a table of {rows:,} rows is past the limit; lower `num_envs`")
    return 4 * rows * (like.keys.shape[1] + like.values.shape[1] + SLOTS_A_ROW)


def grow(table: Table, rows: int) -> Table:
    """The same positions in a table of at least so many rows. On the host, between chunks."""
    used = int(table.used)
    rows = 1 << (max(rows, used) - 1).bit_length()
    if table.index is not None and len(table.keys) == rows == len(table.index) // SLOTS_A_ROW:
        return table
    larger = empty(rows, table.keys.shape[1], table.values.shape[1])._replace(used=np.int32(used))
    larger.keys[:used], larger.values[:used] = (np.asarray(x)[:used] for x in table[1:3])
    if used == 1:
        return larger
    waiting = np.arange(1, used, dtype=np.int32)
    slots = np.asarray(_home(larger.keys[waiting], len(larger.index)))
    while len(waiting):  # of those who write to one empty slot, one keeps it
        is_free = larger.index[slots] == 0
        larger.index[slots[is_free]] = waiting[is_free]
        is_left = larger.index[slots] != waiting
        waiting, slots = waiting[is_left], (slots[is_left] + 1) % len(larger.index)
    return larger


def hash_of(keys: Array) -> Array:
    """uint32[batch]. Stored tables rest on it."""
    return reduce(rng.fold, (keys[:, word] for word in range(keys.shape[1])), np.uint32(0))


def hashes(game: Game, positions: Position) -> Array:
    return hash_of(jax.vmap(game.key)(positions))


@partial(jax.jit, static_argnums=1, inline=True)
def _home(keys: Array, slots: int) -> Array:
    return (hash_of(keys) & slots - 1).astype(jnp.int32)


def _probe(table: Table, keys: Array, slots: Array) -> tuple[Array, Array]:
    """From `slots` on, each key's own slot and row, or the first empty slot and 0.

    An accelerator stops at the end of its window, with 0 for a row that it has not found.
    """
    if backend.is_accelerator():
        window = (slots[:, None] + np.arange(WINDOW, dtype=np.int32)) & len(table.index) - 1
        rows = table.index[window]
        is_own = (table.keys[rows] == keys[:, None]).all(axis=2)
        ends = (is_own | (rows == 0)).at[:, -1].set(True)
        at = np.arange(len(keys)), lax.argmax(ends, 1, jnp.int32)
        return window[at], (rows * is_own)[at]

    def look(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        slots = (carry[0] + carry[2]) & len(table.index) - 1
        rows = table.index[slots]
        return slots, rows, (rows != 0) & (table.keys[rows] != keys).any(axis=1)

    unseen = slots - 1, jnp.zeros_like(slots), jnp.ones(len(keys), bool)
    return lax.while_loop(lambda carry: carry[2].any(), look, unseen)[:2]
