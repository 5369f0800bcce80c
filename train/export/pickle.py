"""The reference's Connect Four table, `q_data.dat`.

It is a pickled dict, perhaps gzipped. A key is the board by rows from the top (0 empty, 1 first
player, 2 second), and then a column from 0. A missing entry counts as 0.
"""

import gzip
import io
import pickle
import pickletools
import zlib
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from pgx_like.connect_four import ConnectFour, Discs
from pgx_like.errors import InputError
from pgx_like.game import Array, Game
from pgx_like.opponent import SEATS, Versus
from pgx_like.wrappers import least_image
from train import hash_table
from train.blocks import in_blocks
from train.hash_table import Lookup, Table
from train.mcts import MCTS
from train.policy import Policy

SUFFIXES = (".dat", ".gz", ".pkl", ".pickle")
MAX_BYTES = 300_000_000
"""Unpacked: about nine million entries."""

_ITEMS = {"UNICODE", "SHORT_BINUNICODE", "BINUNICODE", "FLOAT", "BINFLOAT"}
_ITEMS |= {"INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1"}
_PUNCTUATION = {"PROTO", "FRAME", "MARK", "SETITEM", "SETITEMS", "STOP"}
_PUNCTUATION |= {"MEMOIZE", "PUT", "BINPUT", "LONG_BINPUT"}


class Entries(NamedTuple):
    positions: Discs  # [entries]
    columns: np.ndarray
    values: np.ndarray


def write(policy: Policy, compress: bool) -> bytes:
    game, table = policy.game.rules, policy.params
    if not isinstance(game, ConnectFour) or not isinstance(policy.network, Lookup):
        raise InputError("--format pickle needs a run of train-qtable --game connect-four")
    words = np.asarray(table.keys[1 : table.used], np.uint64)
    keys = words[:, 0] | words[:, 1:].sum(axis=1) << 32
    keys = keys[~game.is_over(game.from_keys(keys))]
    keys = np.union1d(keys, game.mirror(keys)) if policy.network.is_folded else np.sort(keys)
    positions = Discs(*map(game.narrow, game.from_keys(keys)))
    boards, columns = np.nonzero(game.legal_action_mask(positions))
    length = game.rows * game.columns + 1
    if len(boards) * (length + 12) > MAX_BYTES:
        raise InputError(f"{len(boards):,} entries are past the format's {MAX_BYTES // 10**6} MB")
    digits = np.column_stack(
        [game.unpack(positions).reshape(len(keys), length - 1)[boards], columns.astype(np.uint8)]
    )
    names = (digits + ord("0")).view(f"S{length}").ravel().astype(str).tolist()
    values = policy.q_values(positions)[boards, columns].tolist()
    file = io.BytesIO()
    pickler = pickle.Pickler(file, protocol=4)
    pickler.fast = True  # no memo: nothing is repeated
    pickler.dump(dict(zip(names, values, strict=True)))
    return gzip.compress(file.getvalue(), 1, mtime=0) if compress else file.getvalue()


def read(path: Path, game: ConnectFour) -> Policy:
    """As written: mirror images share nothing. It takes the seat that most entries are for."""
    entries = read_entries(path, game)
    seat = int(game.current_player(entries.positions).mean() >= 0.5)
    return Policy(Versus(game, MCTS(40), seat), Lookup(), to_table(game, entries, is_folded=False))


def to_table(game: ConnectFour, entries: Entries, is_folded: bool) -> Table:
    """Folded, mirror images that disagree merge into the lower of their values other than 0.

    The reference leaves 0 where it has not played, and charges a loss to only one of the images.
    """
    positions, columns, values = entries
    if is_folded:
        positions, actions = in_blocks(partial(_fold, game), positions)
        columns = actions[np.arange(len(columns)), columns]
    words = game.key(positions)
    _, first, rows = np.unique(words.view(f"u{4 * words.shape[1]}").ravel(), True, True)
    merged = np.full((len(first), game.columns), np.nan, np.float32)
    np.fmin.at(merged, (rows, columns), np.where(values == 0, np.nan, values))
    positions = jax.tree.map(lambda x: x[first], positions)
    legal = game.legal_action_mask(positions)
    if is_folded:  # of a symmetric board, only the left half is played
        legal &= in_blocks(partial(_fold, game), positions)[1] == np.arange(game.columns)
    return hash_table.of(words[first], np.where(legal, np.nan_to_num(merged), -np.inf))


@partial(jax.jit, static_argnums=0)
def _fold(game: ConnectFour, positions: Discs) -> tuple[Discs, Array]:
    return jax.vmap(partial(least_image, game))(positions)


def read_start(path: Path, game: Game, is_folded: bool) -> Table:
    """A table for a learner to go on from."""
    if not isinstance(game, Versus) or not isinstance(game.rules, ConnectFour):
        raise InputError("--start-from reads a table for connect-four")
    entries = read_entries(path, game.rules)
    is_own = game.rules.current_player(entries.positions) == game.seat
    if is_own.mean() < 0.5:
        raise InputError(f"{path} has learnt to move {SEATS[1 - game.seat]}; change --seat")
    return to_table(game.rules, jax.tree.map(lambda x: x[is_own], entries), is_folded)


def read_entries(path: Path, game: ConnectFour) -> Entries:
    table = _read_dict(path)
    length, size = game.rows * game.columns + 1, f"--rows {game.rows} --columns {game.columns}"
    if odd := next((repr(key[:60]) for key in table if len(key) != length), None):
        raise InputError(
            f"{path} is for another board than {size}: the key {odd} is not {length} digits long"
        )
    digits = np.frombuffer("".join(table).encode("ascii", "replace"), np.uint8) - ord("0")
    digits = digits.reshape(-1, length)
    grids, columns = digits[:, :-1].reshape(-1, game.rows, game.columns), digits[:, -1]
    floats = ((grids[:, :-1] > 0) & (grids[:, 1:] == 0)).any(axis=(1, 2))
    lead = (grids == 1).sum(axis=(1, 2)) - (grids == 2).sum(axis=(1, 2))
    unfit = floats | (grids > 2).any(axis=(1, 2)) | (columns >= game.columns) | (lead >> 1 != 0)
    if unfit.any():
        key = list(table)[unfit.argmax()]
        raise InputError(f"{path} is for another board than {size}: {key!r} is no position there")
    with np.errstate(over="ignore"):
        values = np.array(list(table.values()), np.float32)
    if not np.isfinite(values).all():
        raise InputError(f"{path} holds values that are NaN or infinite")
    return Entries(game.pack(grids), columns, values)


def _read_dict(path: Path) -> dict[str, float]:
    """Nothing is unpickled: the file's opcodes are listed, and must spell one flat dict."""
    items: list[Any] = []
    try:
        with path.open("rb") as file:
            is_gzipped = file.peek(2).startswith(b"\x1f\x8b")
            data = (gzip.GzipFile(fileobj=file) if is_gzipped else file).read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise InputError(f"{path} unpacks to over {MAX_BYTES // 10**6} MB, which is the limit")
        for opcode, item, _ in pickletools.genops(data):
            if opcode.name in _ITEMS:
                items.append(item)
            elif opcode.name not in _PUNCTUATION and (items or "DICT" not in opcode.name):
                raise InputError(
                    f"{path} holds more than a dict from text to plain numbers (pickle's "
                    f"{opcode.name}), and is not opened"
                )
        table = dict(zip(items[::2], map(float, items[1::2]), strict=True))
    except InputError:
        raise
    except (ValueError, OverflowError, EOFError, gzip.BadGzipFile, zlib.error):
        raise InputError(f"{path} is damaged, or is not a pickled table") from None
    if not table or not all(isinstance(key, str) for key in table):
        raise InputError(f"{path} holds no table: a dict from boards, as text, to numbers")
    return table
