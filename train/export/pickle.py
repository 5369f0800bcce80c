"""QLearning_and_MCTS's Connect Four table, `q_data.dat`.

It is a pickled dict, perhaps gzipped. A key is the board by rows from the top (0 empty, 1 first
player, 2 second), and then a column from 0. A missing entry counts as 0.
"""

import gzip
import io
import pickle
from functools import partial
from pathlib import Path
from typing import NamedTuple, cast

import jax
import numpy as np

from pgx_like import GameOptions
from pgx_like.blocks import in_blocks
from pgx_like.connect_four import ConnectFour, Discs
from pgx_like.errors import InputError
from pgx_like.game import Array, Game
from pgx_like.opponent import SEATS, Versus
from pgx_like.registry import is_stock
from pgx_like.tables.connect_four import join_words
from pgx_like.wrappers import least_image
from train.data import hash_table
from train.data.hash_table import Lookup, Table
from train.export.flat_dict import MAX_BYTES, KeyLengthError, read_dict
from train.mcts import MCTS
from train.networks.base import Network
from train.search.policy import Policy


class Entries(NamedTuple):
    positions: Discs  # [entries]
    columns: np.ndarray
    values: np.ndarray


def write(policy: Policy, compress: bool) -> bytes:
    game, table = policy.game.rules, policy.params
    if not is_stock(game, "connect-four") or not isinstance(policy.network, Lookup):
        raise InputError("`format` pickle needs a run of train-qtable `game` connect-four")
    assert isinstance(game, ConnectFour)
    keys = join_words(np.asarray(table.keys[1 : table.used]))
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
    values = policy.values_at(positions)[boards, columns].tolist()
    file = io.BytesIO()
    pickler = pickle.Pickler(file, protocol=4)
    pickler.fast = True  # no memo: nothing is repeated
    pickler.dump(dict(zip(names, values, strict=True)))
    return gzip.compress(file.getvalue(), 1, mtime=0) if compress else file.getvalue()


def read(path: Path, rows: int | None, columns: int | None) -> Policy:
    """As written: mirror images share nothing. It takes the seat that most entries are for."""
    game = cast(
        ConnectFour, GameOptions(game="connect-four", rows=rows, columns=columns).build_game()
    )
    entries = read_entries(path, game)
    seat = int(game.current_player(entries.positions).mean() >= 0.5)
    return Policy(Versus(game, MCTS(40), seat), Lookup(), to_table(game, entries, is_folded=False))


def to_table(game: ConnectFour, entries: Entries, is_folded: bool) -> Table:
    """Folded, mirror images that disagree merge into the lower of their values other than 0.

    QLearning_and_MCTS leaves 0 where it has not played, and charges a loss to only one image.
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


def read_start(path: Path, game: Game, network: Network) -> Table:
    """A table for a learner to go on from."""
    if not (
        isinstance(game, Versus)
        and isinstance(game.rules, ConnectFour)
        and is_stock(game.rules, "connect-four")
        and isinstance(network, Lookup)
    ):
        raise InputError("`start_from` takes a run's folder, or for a connect-four table, a pickle")
    entries = read_entries(path, game.rules)
    is_own = game.rules.current_player(entries.positions) == game.seat
    if is_own.mean() < 0.5:
        raise InputError(f"{path} has learnt to move {SEATS[1 - game.seat]}; change `seat`")
    return to_table(game.rules, jax.tree.map(lambda x: x[is_own], entries), network.is_folded)


def read_entries(path: Path, game: ConnectFour) -> Entries:
    problem = f"{path} is for another board than `rows` {game.rows} `columns` {game.columns}"
    try:
        keys, values = read_dict(path, length := game.rows * game.columns + 1)
    except KeyLengthError as odd:
        raise InputError(f"{problem}: the key {odd} is not {length} digits long") from None
    digits = keys - ord("0")
    grids, columns = digits[:, :-1].reshape(-1, game.rows, game.columns), digits[:, -1]
    unfit = ~game.can_stand(grids) | (columns >= game.columns)
    if unfit.any():
        key = keys[unfit.argmax()].tobytes().decode(errors="replace")
        raise InputError(f"{problem}: {key!r} is no position there")
    if not (abs(values) <= np.finfo(np.float32).max).all():
        raise InputError(f"{path} holds values that are NaN or infinite")
    return Entries(game.pack(grids), columns, values.astype(np.float32))
