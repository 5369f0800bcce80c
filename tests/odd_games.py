"""Games as users write them, each unlike the built-in ones in one way."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from tic_tac_toe import CELLS, TicTacToe

from pgx_like.connect_four import ConnectFour
from pgx_like.game import Game, Outcome
from pgx_like.geometry.grids import SYMMETRIES
from pgx_like.geometry.pegboard import NAMED
from pgx_like.solitaire import Solitaire

ROW = np.int32([2, 7, 1, 3, 6, 1])


@dataclass(frozen=True)
class Coins(Game):
    """Take a coin from either end of a row, in turns. The richer player wins, and is paid 1.

    A position is [first coin left, last coin left, player 0's purse, player 1's].
    """

    num_players, num_actions, observation_shape, time_limit = 2, 2, (13,), 6

    def start(self, key=None):
        return jnp.int32([0, 5, 0, 0])

    def current_player(self, position):
        return (position[0] + 5 - position[1]) % 2

    def legal_action_mask(self, position):
        return jnp.ones(2, bool)

    def apply(self, position, action, key=None):
        taken = position.at[2 + self.current_player(position)].add(
            jnp.asarray(ROW)[position[action]]
        )
        return taken.at[action].add(1 - 2 * action)

    def observe(self, position):
        ends = position[:2, None] == np.arange(6)
        return jnp.append(ends.ravel(), (position[2] - position[3] + 20) / 40).astype(np.float32)

    def outcome(self, position):
        is_over = position[0] > position[1]
        return Outcome(is_over * jnp.float32(self.pay(position[2:])), is_over)

    def pay(self, purses):
        return jnp.sign(purses - purses[::-1])


class WinnerAlone(Coins):
    def pay(self, purses):
        return purses > purses[::-1]


class ChessPoints(Coins):
    def pay(self, purses):
        return (1 + super().pay(purses)) / 2


class Purses(Coins):
    def pay(self, purses):
        return purses


class AsTaken(Coins):
    """Each coin is paid to its taker at once, in tenths, which float32 cannot add exactly."""

    def rewards(self, position, action, after):
        return jnp.float32(after - position)[2:] / 10


class WithTheLastMove(Coins):
    def outcome(self, position):
        return super().outcome(position)._replace(rewards=jnp.zeros(2))

    def rewards(self, position, action, after):
        return super().outcome(after).rewards


class OnTheClock(Coins):
    """It pays after the last coin, and leaves the ending to the time limit."""

    def outcome(self, position):
        return super().outcome(position)._replace(terminated=jnp.bool_(False))


class Blind(AsTaken):
    def observe(self, position):
        return super().observe(position).at[-1].set(0)


@dataclass(frozen=True)
class Fist(Game):
    """Player 0 hides a coin in a fist, and player 1 wins by naming it. A position is both moves."""

    num_players, num_actions, observation_shape, time_limit = 2, 2, (1,), 2
    has_perfect_information = False

    def start(self, key=None):
        return jnp.int32([-1, -1])

    def current_player(self, position):
        return jnp.int32(position[0] >= 0)

    def legal_action_mask(self, position):
        return jnp.ones(2, bool)

    def apply(self, position, action, key=None):
        return position.at[self.current_player(position)].set(action)

    def observe(self, position):
        return position[:1] >= 0

    def outcome(self, position):
        is_over, found = position[1] >= 0, jnp.where(position[0] == position[1], 1.0, -1.0)
        return Outcome(is_over * jnp.stack([-found, found]), is_over)


class Watched:
    """A mixin that notes, for each call of `apply`, whether its move could be played."""

    calls = []  # noqa: RUF012

    def apply(self, position, action, key=None):
        def note(is_sound):
            self.calls.extend(np.ravel(is_sound).tolist())
            return np.zeros(np.shape(is_sound), np.int32)

        is_sound = self.legal_action_mask(position)[action] & (action >= 0)
        is_sound &= ~self.outcome(position).terminated
        like = jax.ShapeDtypeStruct((), np.int32)
        zero = jax.pure_callback(note, like, is_sound, vmap_method="broadcast_all")
        return super().apply(position, action + zero, key)


class WatchedNoughts(Watched, TicTacToe):
    pass


class Counting(TicTacToe):
    """It finds the cell by a loop, which would never end for one that is taken."""

    def apply(self, position, action, key=None):
        def goes_on(cell):
            return (cell != action) | (position[cell] != 0)

        return super().apply(position, jax.lax.while_loop(goes_on, lambda cell: (cell + 1) % 9, 0))


class Square(TicTacToe):
    grid_symmetries = SYMMETRIES


class RowsWin(TicTacToe):
    grid_symmetries = ("left-right",)

    def outcome(self, position):
        sums = position[CELLS].sum(axis=1)
        result = jnp.float32((sums == 3).any()) - (sums == -3).any()
        return Outcome(jnp.stack([result, -result]), (result != 0) | position.all())


class RowsWinTurned(RowsWin):
    """The second player sees the board transposed."""

    def observe(self, position):
        planes = super().observe(position)
        return jnp.where(self.current_player(position), planes.swapaxes(0, 1), planes)


class RowsAreColumns(RowsWin):
    grid_symmetries = ("diagonal",)


class HeadStart(Square):
    """X has the top middle and O the centre, which only a left-right mirror leaves in place."""

    def start(self, key=None):
        return jnp.int8([0, 1, 0, 0, -1, 0, 0, 0, 0])


class WithTurn(TicTacToe):
    observation_shape = (3, 3, 3)

    def observe(self, position):
        return jnp.dstack([super().observe(position), jnp.full((3, 3), self.flag(position))])

    def flag(self, position):
        return self.current_player(position) == 1


class WithSecret(WithTurn):
    def flag(self, position):
        return position[4] == 1


class FourLoses(ConnectFour):
    def outcome(self, position):
        rewards, terminated, won = super().outcome(position)
        return Outcome(-rewards, terminated, won)


@dataclass(frozen=True)
class FourSquare(ConnectFour):
    columns: int = 4


@dataclass(frozen=True)
class AnyEnd(Solitaire):
    """The French board from its centre, which parity rules out, where any end is a win."""

    board: object = NAMED["french"]
    vacancy: int = 18
    finish: object = 18

    def outcome(self, position):
        rewards, terminated, _ = super().outcome(position)
        return Outcome(rewards, terminated, terminated)
