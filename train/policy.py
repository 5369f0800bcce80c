"""A trained policy, and its greedy games."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like import rng
from pgx_like.core import select
from pgx_like.game import Array, Game, Position
from pgx_like.kits import kit_for
from pgx_like.opponent import Choice
from pgx_like.options import read_position
from train import collector
from train.collector import Boards
from train.hash_table import Lookup


class Network(Protocol):
    """A Flax module or a table look-up. It must be hashable."""

    def q_values(self, game: Game, params: Any, positions: Position) -> Array:
        """float32[batch, num_actions]"""


class Games(NamedTuple):
    actions: Array  # int32[games, horizon]; those past a game's length mean nothing
    figures: dict[str, Array]  # [games] each, as from `collector.episode_figures`
    expected: Array  # float32[games], the value of each game's first move

    def means(self) -> dict[str, float]:
        return {name: float(np.mean(x, dtype=np.float64)) for name, x in self.figures.items()}

    def lines(self) -> list[list[int]]:
        return [
            row[:n].tolist()
            for row, n in zip(self.actions, self.figures["mean_steps"], strict=True)
        ]


@dataclass(frozen=True, eq=False)
class Policy:
    """In a two-player game it is a `Player` too."""

    game: Game
    network: Network
    params: Any

    def q_values(self, positions: Position) -> np.ndarray:
        """float32[batch, num_actions]. Those of illegal actions mean nothing."""
        return np.asarray(_q_values(self.game, self.network, self.params, positions))

    def best_move(self, board: str | Position, peg: str | None = None) -> str | None:
        """The greedy move from a drawn board or a position, or None if there is none.

        There is none once the game is over, or where a table has never met the position.
        """
        position = read_position(self.game, board, peg) if isinstance(board, str) else board
        rules, network, batch = self.game.rules, self.network, batch_of_one(position)
        if rules.outcome(position).terminated:
            return None
        if isinstance(network, Lookup) and not network.rows(self.game, self.params, batch):
            return None
        action = int(self.choose(rules, batch, None).action[0])
        return kit_for(rules).write_move(rules, position, action)

    def choose(self, game: Game, positions: Position, seeds: Array) -> Choice:
        return _choose(game, self.network, self.params, positions)

    def play(self, positions: Position) -> Games:
        return jax.device_get(play_greedy(self.game, self.network, self.params, positions))


def batch_of_one(position: Position) -> Position:
    return jax.tree.map(lambda x: np.asarray(x)[None], position)


def masked_argmax(values: Array, legal_action_mask: Array) -> Array:
    return lax.argmax(jnp.where(legal_action_mask, values, -jnp.inf), values.ndim - 1, jnp.int32)


@partial(jax.jit, static_argnums=(0, 1))
def play_greedy(
    game: Game, network: Network, params: Any, positions: Position, seed: Array = 1
) -> Games:
    def play(carry: tuple[Boards, Array], seed: Array) -> tuple[tuple[Boards, Array], Any]:
        boards, ended = carry
        action, value = _choose(game, network, params, boards.position)
        moves = collector.step(game, boards, action, seed, game.time_limit)
        return (select(ended, boards, moves.after), ended | moves.ended), (moves.action, value)

    ended = jax.vmap(game.outcome)(positions).terminated
    boards = Boards(positions, np.zeros(len(ended), np.int32), np.zeros(len(ended), np.float32))
    seeds = rng.bits(seed, (game.horizon,))
    (boards, _), (actions, values) = lax.scan(play, (boards, ended), seeds)
    return Games(actions.T, collector.episode_figures(game, boards), values[0])


@partial(jax.jit, static_argnums=(0, 1, 2))
def judge(game: Game, network: Network, count: int, params: Any, seed: Array) -> Games:
    """A greedy game from each of the starts; in a game of chance, `count` new games."""
    if game.deterministic:
        return play_greedy(game, network, params, game.starts)
    return play_greedy(game, network, params, collector.start_positions(game, ~seed, count), seed)


@partial(jax.jit, static_argnums=(0, 1))
def _choose(game: Game, network: Network, params: Any, positions: Position) -> Choice:
    values = _q_values(game, network, params, positions)
    legal = jax.vmap(game.legal_action_mask)(positions)
    return Choice(masked_argmax(values, legal), values.max(axis=1, where=legal, initial=-jnp.inf))


@partial(jax.jit, static_argnums=(0, 1))
def _q_values(game: Game, network: Network, params: Any, positions: Position) -> Array:
    """Matrix units that round (TF32, bfloat16) are off, so a win here is a win in an export."""
    with jax.default_matmul_precision("highest"):
        return network.q_values(game, params, positions)
