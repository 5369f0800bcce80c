"""A trained policy, and its greedy games."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like import rng
from pgx_like.core import select
from pgx_like.errors import InputError
from pgx_like.game import Array, Game, Position
from pgx_like.kits import kit_for, write_line
from pgx_like.opponent import Choice
from pgx_like.options import only_one, problems_for, starting_problems
from pgx_like.render.svg import Svg
from train import collector
from train.blocks import in_blocks
from train.collector import Boards
from train.hash_table import Lookup

NO_MOVE, OTHERS_TURN = -1, -2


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
    gives_odds: bool = False
    """Its values are the log-odds of a win, and not rewards."""
    knows_one_line: bool = False
    """It was trained from the opening alone."""

    def q_values(self, positions: Position) -> np.ndarray:
        """float32[batch, num_actions]. Those of illegal actions mean nothing."""
        return in_blocks(partial(_q_values, self.game, self.network, self._on_device), positions)

    def best_move(self, board: str | Position, peg: str | None = None) -> str | None:
        """The greedy move from a drawn board or a position, or None if there is none.

        There is none once the game is over, or where a table has never met the position.
        """
        position = board
        if isinstance(board, str):
            position = only_one(problems_for(self.game, board, "the board", peg)).position
        action = int(self._best_action(position))
        if action == OTHERS_TURN:
            raise InputError("it is the other player's turn; the policy has learnt one seat")
        return None if action == NO_MOVE else write_line(self.game.rules, position, [action])[0]

    def choose(self, game: Game, positions: Position, seeds: Array) -> Choice:
        return _choose(game, self.network, self._on_device, positions)

    def play(self, positions: Position) -> Games:
        return in_blocks(partial(play_greedy, self.game, self.network, self._on_device), positions)

    def to_svg(self) -> Svg:
        """The greedy game of a puzzle from its first start, animated."""
        name, game, start = starting_problems(self.game)[0]
        return kit_for(game).draw_svg(game, start, self.play(batch_of_one(start)).lines()[0], name)

    @cached_property
    def _on_device(self) -> Any:
        return jax.device_put(self.params)

    @cached_property
    def _best_action(self) -> Callable[[Position], Array]:
        """One compiled call. With the game and the network as arguments, it would hash them."""
        compiled = jax.jit(partial(_best_action, self.game, self.network))
        return partial(compiled, self._on_device)


def batch_of_one(position: Position) -> Position:
    return jax.tree.map(lambda x: np.asarray(x)[None], position)


def _best_action(game: Game, network: Network, params: Any, position: Position) -> Array:
    rules, batch = game.rules, jax.tree.map(lambda x: x[None], position)
    action = _choose(rules, network, params, batch).action[0]
    if isinstance(network, Lookup):
        action = jnp.where(network.rows(game, params, batch)[0] == 0, NO_MOVE, action)
    is_own_turn = rules.current_player(position) == getattr(game, "seat", 0)
    action = jnp.where(is_own_turn, action, OTHERS_TURN)
    return jnp.where(rules.outcome(position).terminated, NO_MOVE, action)


def masked_argmax(values: Array, legal_action_mask: Array) -> Array:
    return lax.argmax(jnp.where(legal_action_mask, values, -jnp.inf), values.ndim - 1, jnp.int32)


def play(
    game: Game, choose: Callable[[Position, Array, Array], Choice], positions: Position, seed: Array
) -> Games:
    """A game from each position, by `choose(positions, moves so far, seed)`. -1 stops a game."""

    def turn(carry: tuple[Boards, Array], seed: Array) -> tuple[tuple[Boards, Array], Any]:
        boards, ended = carry
        action, value = choose(boards.position, boards.length, ~seed)
        moves = collector.step(game, boards, action, seed, game.time_limit)
        ended |= action < 0
        return (select(ended, boards, moves.after), ended | moves.ended), (moves.action, value)

    ended = jax.vmap(game.outcome)(positions).terminated
    boards = Boards(positions, np.zeros(len(ended), np.int32), np.zeros(len(ended), np.float32))
    (boards, _), (actions, values) = lax.scan(
        turn, (boards, ended), rng.bits(seed, (game.horizon,))
    )
    return Games(actions.T, collector.episode_figures(game, boards), values[0])


@partial(jax.jit, static_argnums=(0, 1))
def play_greedy(
    game: Game, network: Network, params: Any, positions: Position, seed: Array = 1
) -> Games:
    return play(game, lambda now, *_: _choose(game, network, params, now), positions, seed)


def play_lines(game: Game, positions: Position, lines: list[list[int]]) -> Games:
    """The games that these actions make."""
    actions = np.full((len(lines), game.horizon + 1), -1, np.int32)
    for row, line in zip(actions, lines, strict=True):
        row[: len(line)] = line
    return in_blocks(partial(_play_actions, game), positions, actions)


@partial(jax.jit, static_argnums=0)
def _play_actions(game: Game, positions: Position, actions: Array) -> Games:
    def choose(_: Position, moves: Array, seed: Array) -> Choice:
        return Choice(actions[np.arange(len(actions)), moves], jnp.zeros(len(actions)))

    return play(game, choose, positions, 0)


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
