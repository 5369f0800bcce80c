"""The step that every search by the rules is made of: moves on a batch of boards, and what the
positions that they leave are like. Batches are NumPy's, of any size."""

from functools import partial
from typing import NamedTuple

import jax
import numpy as np

from pgx_like.blocks import at, in_blocks
from pgx_like.core import codes_of
from pgx_like.game import Array, Game, Position, pack_words, result_of
from pgx_like.tally import Tally


class Boards(NamedTuple):
    positions: Position
    codes: Array  # uint64, a hash of each one's key
    legal: Array  # bool[boards, num_actions]
    over: Array  # bool
    won: Array  # bool
    # With two players:
    mover: Array = None  # int8
    result: Array = None  # int8, for player 0, where the game is over; else 0

    def moves(self) -> tuple[np.ndarray, np.ndarray]:
        """The board and the action of each move that can be made."""
        boards, actions = np.divmod(
            np.flatnonzero(self.legal & ~self.over[:, None]), self.legal.shape[1]
        )
        return boards, actions.astype(np.int32)

    def reopened(self) -> "Boards":
        """So that a search can begin at a goal."""
        return self._replace(over=np.zeros_like(self.over))


def look(game: Game, positions: Position) -> Boards:
    return _hashed(in_blocks(partial(_look, game), positions))


def after(game: Game, boards: Boards, which: np.ndarray, actions: np.ndarray) -> Boards:
    """The moves must be legal."""
    if not len(which):
        return at(boards, which)
    return moved(game, at(boards.positions, which), actions)


def moved(game: Game, positions: Position, actions: np.ndarray) -> Boards:
    """Likewise, with one on each board."""
    return _hashed(in_blocks(partial(_after, game), positions, actions))


def _hashed(boards: Boards) -> Boards:
    return boards._replace(codes=codes_of(boards.codes))


@partial(jax.jit, static_argnums=0)
def _after(game: Game, positions: Position, actions: Array) -> Boards:
    return _look(game, jax.vmap(game.apply)(positions, actions, None))


@partial(jax.jit, static_argnums=0)
def _look(game: Game, positions: Position) -> Boards:
    outcome, legal = jax.vmap(game.outcome)(positions), jax.vmap(game.legal_action_mask)(positions)
    keys = jax.vmap(partial(whole_key, game))(positions)
    boards = Boards(positions, keys, legal, outcome.terminated, outcome.won)
    if game.num_players == 1:
        return boards
    mover, result = jax.vmap(game.current_player)(positions), result_of(outcome.rewards)
    return boards._replace(
        mover=mover.astype(np.int8), result=(result * boards.over).astype(np.int8)
    )


def whole_key(game: Game, position: Position) -> Array:
    """A table's key may leave out whose turn it is, and who leads."""
    if game.num_players == 1:
        return game.key(position)
    tally = position[1:] if isinstance(position, Tally) else ()
    return pack_words((game.key(position), game.current_player(position), tally))
