"""A trained policy: the moves that it advises, and its greedy games."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like import rng
from pgx_like.boards import read_boards
from pgx_like.core import select
from pgx_like.errors import InputError
from pgx_like.game import Array, Game, Position
from pgx_like.kits import kit_for, write_line
from pgx_like.opponent import SEATS, Choice, Versus
from pgx_like.options import starting_problems
from pgx_like.render.svg import Svg
from train import beam, collector, tactics
from train.blocks import in_blocks
from train.collector import Boards
from train.hash_table import Lookup
from train.planner import NO_MOVE, Planner

SEARCH = 512
"""The widest beam that `best_move` tries, unless told otherwise."""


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

    def summary(self) -> dict[str, float]:
        """The means, and how many games they are of."""
        return self.means() | {"games": len(self.actions)}

    def lines(self) -> list[list[int]]:
        return [
            row[:n].tolist()
            for row, n in zip(self.actions, self.figures["mean_steps"], strict=True)
        ]


@dataclass(frozen=True, eq=False)
class Policy:
    """Boards are text that `solve` reads, arrays, or the game's own positions."""

    game: Game
    network: Network
    params: Any
    outputs: str = "Q-values"
    """What its values mean, in words."""
    knows_one_line: bool = False
    """It was trained from the opening alone, and wins from there."""

    def best_move(self, board: Any, peg: str | None = None, *, search: int = SEARCH) -> str | None:
        """A move from one board, as `best_moves` gives it."""
        moves = self.best_moves(board, peg, search=search)
        if len(moves) != 1:
            raise InputError(f"best_move takes one board, not {len(moves):,}; call best_moves")
        return moves[0]

    def best_moves(
        self, boards: Any, peg: str | None = None, *, search: int = SEARCH
    ) -> list[str | None]:
        """A move from each board, or None where the game is over or the policy has no answer.

        In a puzzle, a move is the first of a line that was played out to a win: greedily, or by a
        beam of up to `search` positions. Against an opponent, it takes a win in one, and allows
        none that it can prevent. With `search=0` it is the bare greedy move.
        """
        positions, games = read_boards(self.game, boards, peg)
        return [
            None if action == NO_MOVE else write_line(game, beam.at(positions, i), [action])[0]
            for i, (game, action) in enumerate(
                zip(games, self.best_actions(positions, search).tolist(), strict=True)
            )
        ]

    def q_values(self, boards: Any, peg: str | None = None) -> np.ndarray:
        """float32[boards, num_actions], with -inf for a move that is not legal."""
        positions = read_boards(self.game, boards, peg).positions
        self._require_own_turn(positions)
        facts = beam.look(self.game, positions)
        return np.where(facts.legal & ~facts.over[:, None], self.values_at(positions), -np.inf)

    def best_actions(self, positions: Position, search: int = SEARCH) -> np.ndarray:
        """int32[batch], as `best_moves` chooses them, with `NO_MOVE` for None."""
        if not (isinstance(search, int | np.integer) and 0 <= search <= beam.MAX_WIDTH):
            raise InputError(f"search must be from 0 to {beam.MAX_WIDTH:,}, not {search!r:.40}")
        self._require_own_turn(positions)
        if search and self.game.deterministic:
            return self._planner.winning_actions(positions, int(search))
        actions, has_answer = in_blocks(self._answer[bool(search)], positions)
        return np.where(has_answer, actions, NO_MOVE)

    def values_at(self, positions: Position) -> np.ndarray:
        """float32[batch, num_actions]. Those of illegal actions mean nothing."""
        return in_blocks(partial(_q_values, self.game, self.network, self._on_device), positions)

    def choose(self, game: Game, positions: Position, seeds: Array) -> Choice:
        """As a `Player` of a two-player game: the bare greedy move."""
        return _choose(game, self.network, self._on_device, positions)

    def reply(self, position: Position) -> int:
        """As `best_move` in a two-player game, but a table moves where it has never been, too."""
        return int(self._answer[True](batch_of_one(position))[0][0])

    def play(self, positions: Position) -> Games:
        return in_blocks(partial(play_greedy, self.game, self.network, self._on_device), positions)

    def to_svg(self) -> Svg:
        """The greedy game of a puzzle from its first start, animated."""
        name, game, start = starting_problems(self.game)[0]
        return kit_for(game).draw_svg(game, start, self.play(batch_of_one(start)).lines()[0], name)

    def _require_own_turn(self, positions: Position) -> None:
        if isinstance(self.game, Versus):
            is_others = in_blocks(
                partial(_is_others_turn, self.game.inner, self.game.seat), positions
            )
            if is_others.any():
                raise InputError(
                    f"on board {is_others.argmax() + 1} it is the other player's turn; "
                    f"the policy has learnt to move {SEATS[self.game.seat]}"
                )

    @cached_property
    def _on_device(self) -> Any:
        return jax.device_put(self.params)

    @cached_property
    def _planner(self) -> Planner:
        greedy = partial(in_blocks, self._compiled(_winning_greedy_action))
        return Planner(self.game, self.values_at, greedy)

    @cached_property
    def _answer(self) -> dict[bool, Callable[[Position], tuple[Array, Array]]]:
        return {ahead: self._compiled(partial(_answer, ahead)) for ahead in (False, True)}

    def _compiled(self, function: Callable[..., Any]) -> Callable[[Position], Any]:
        """With the game and the network as arguments, every call would hash them."""
        return partial(jax.jit(partial(function, self.game, self.network)), self._on_device)


def batch_of_one(position: Position) -> Position:
    return jax.tree.map(lambda x: np.asarray(x)[None], position)


def _answer(
    looks_ahead: bool, game: Game, network: Network, params: Any, positions: Position
) -> tuple[Array, Array]:
    """The best move on each board, and whether there is any ground for it."""
    allowed, is_forced = jax.vmap(game.legal_action_mask)(positions), np.False_
    if looks_ahead and isinstance(game, Versus) and game.inner.deterministic:
        allowed, is_forced = jax.vmap(partial(tactics.sound_moves, game.inner))(positions)
    has_answer = ~jax.vmap(game.outcome)(positions).terminated
    if isinstance(network, Lookup):
        has_answer &= is_forced | (network.rows(game, params, positions) != 0)
    return masked_argmax(_q_values(game, network, params, positions), allowed), has_answer


def _winning_greedy_action(game: Game, network: Network, params: Any, positions: Position) -> Array:
    """The first of each greedy game that wins. It plays only until all the games are over."""

    def turn(carry: tuple[Array, Position, Array]) -> tuple[Array, Position, Array]:
        moves, now, first = carry
        action = _choose(game, network, params, now).action
        after = select(outcome(now).terminated, now, jax.vmap(game.apply)(now, action))
        return moves + 1, after, jnp.where(moves == 0, action, first)

    def goes_on(carry: tuple[Array, Position, Array]) -> Array:
        return (carry[0] < game.horizon) & ~outcome(carry[1]).terminated.all()

    outcome = jax.vmap(game.outcome)
    is_over = outcome(positions).terminated
    start = np.int32(0), positions, jnp.zeros_like(is_over, jnp.int32)
    _, last, first = lax.while_loop(goes_on, turn, start)
    return jnp.where(outcome(last).won & ~is_over, first, NO_MOVE)


@partial(jax.jit, static_argnums=0)
def _is_others_turn(game: Game, seat: int, positions: Position) -> Array:
    is_over = jax.vmap(game.outcome)(positions).terminated
    return ~is_over & (jax.vmap(game.current_player)(positions) != seat)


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
