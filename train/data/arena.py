"""Playing games to their end, many at once: alone or between two, by any way of choosing."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle, islice
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like import backend, rng, status
from pgx_like.blocks import in_blocks
from pgx_like.core import codes_of, select, start_all
from pgx_like.game import Array, Game, Position
from pgx_like.opponent import Choice, Player, RandomPlayer
from train.data import rollout
from train.data.rollout import EnvState
from train.networks.agent import NO_MOVE, greedy
from train.networks.base import Network

TELLING_TURNS = 1024
"""Enough to tell games apart."""

type Chooser = Callable[[EnvState, Array], Choice]
"""From the boards, and a uint32 seed for each, to a move on each. `NO_MOVE` ends a game."""


class Games(NamedTuple):
    """The players get a turn each, in order. Where it is not theirs to move, they pass."""

    actions: Array  # int32[games, turns], with `NO_MOVE` for a pass and after the end
    values: Array  # float32[games, turns], as the mover saw them
    metrics: dict[str, Array]  # [games] each, as from `rollout.episode_metrics`
    returns: Array  # float32[games], or [games, num_players]
    last: Position  # [games]
    positions: Position | None  # [games, turns], before each turn, if they were asked for
    opening_moves: int | None = None  # how many of each game's first moves were not the players'

    def means(self) -> dict[str, float]:
        return {name: float(np.mean(x, dtype=np.float64)) for name, x in self.metrics.items()}

    def summary(self) -> dict[str, float]:
        """The means, and how many games they are of."""
        distinct = {} if self.last is None else {"distinct_games": self.count_distinct()}
        return self.means() | {"games": len(self.actions)} | distinct

    def count_distinct(self) -> int:
        """Games are alike if they have the same moves and the same end."""
        return len(np.unique(codes_of((self.actions, self.returns, self.last))))

    def lines(self) -> list[list[int]]:
        moves = self.actions[self.actions != NO_MOVE].tolist()
        ends = np.cumsum(self.metrics["mean_steps"]).tolist()
        return [moves[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    def positions_of(self, game: int) -> list[Position]:
        """One game's, from its start to its end, if they were kept."""
        turns = np.flatnonzero(self.actions[game] != NO_MOVE)
        before = [jax.tree.map(itemgetter((game, turn)), self.positions) for turn in turns]
        return [*before, jax.tree.map(itemgetter(game), self.last)]

    @property
    def results(self) -> np.ndarray:
        """With two players: 1, 0 or -1 for player 0."""
        return self.metrics["win_rate"].astype(np.int8) - self.metrics["loss_rate"]

    def rates(self, seat: int) -> dict[str, Any]:
        """That player's wins, draws and losses. Their intervals count each distinct game once."""
        distinct, results = self.count_distinct(), -self.results if seat else self.results
        rates: dict[str, Any] = {
            "distinct_games": distinct,
            "opening_moves": self.opening_moves or 0,
        }
        for name, result in ("win", 1), ("draw", 0), ("loss", -1):
            rate = float(np.mean(results == result))
            rates |= {f"{name}_rate": rate, f"{name}_interval": interval(rate, distinct)}
        return rates


def interval(rate: float, games: float) -> list[float]:
    """Clopper and Pearson's, of 95%."""
    from scipy.special import betaincinv  # here, as every training command imports this file

    n = rate * games
    low = betaincinv(n, games - n + 1, 0.025) if n else 0
    high = betaincinv(n + 1, games - n, 0.975) if n < games else 1
    return [float(low), float(high)]


def play(
    game: Game, choosers: Sequence[Chooser], starts: Position, seed: Array, keeps_moves: bool = True
) -> Games:
    """A game from each start, with a chooser for each player, as one loop to call under `jit`.
    Unless it `keeps_moves`, the record of a very long game has only its beginning."""

    def take_turns(carry: tuple[Array, EnvState, Array, Choice]) -> tuple[Any, ...]:
        turn, env_state, is_over, record = carry
        for seat, choose in enumerate(choosers):
            luck = rng.fold(seed, turn)
            choice = choose(env_state, rng.bits(~luck, is_over.shape))
            env_state, is_over, action = _take_turn(game, env_state, is_over, seat, choice, luck)
            news = Choice(action, choice.value)
            record = jax.tree.map(partial(_set_row, turn), record, news)
            turn += 1
        return turn, env_state, is_over, record

    is_over = jax.vmap(game.outcome)(starts).terminated
    turns = _turns(game)
    shape = turns if keeps_moves else min(turns, TELLING_TURNS), len(is_over)
    record = Choice(jnp.full(shape, NO_MOVE, jnp.int32), jnp.zeros(shape, jnp.float32))
    _, last, _, record = backend.repeat(
        lambda carry: (carry[0] < turns) & ~carry[2].all(),
        take_turns,
        (np.int32(0), rollout.begin(game, starts), is_over, record),
        most=turns // len(choosers),
    )
    metrics = rollout.episode_metrics(game, *last)
    return Games(record.action.T, record.value.T, metrics, last.episode_return, last.position, None)


def play_match(
    game: Game,
    players: Sequence[Player],
    starts: Position,
    seed: int,
    keep_positions: bool = False,
    openings: np.ndarray | None = None,
) -> Games:
    """As `play`, with Python for the loop: a long search then heeds Ctrl-C, a player's table is no
    constant to compile, and one player's program serves both seats. No start may be finished.

    `openings` are int32[games, moves], which are played in place of each game's first moves.
    """
    env_state, luck, record = rollout.begin(game, starts), np.random.default_rng(seed), []
    count = len(env_state.episode_length)
    is_over, forced = np.zeros(count, bool), 0 if openings is None else openings.shape[1]
    for seat in islice(cycle(range(len(players))), _turns(game)):
        seeds, before = luck.integers(2**32, size=count + 1, dtype=np.uint32), env_state.position
        choice = players[seat].choose(game, before, seeds[1:])
        if openings is not None and (is_opening := env_state.episode_length < forced).any():
            move = openings[np.arange(count), env_state.episode_length.clip(max=forced - 1)]
            choice = select(is_opening, Choice(move, np.float32(np.nan)), choice)
        given = env_state, is_over, np.int32(seat), choice, seeds[0]
        env_state, is_over, action, metrics = jax.device_get(_take_turn_and_look(game, *given))
        record.append((action, choice.value, before if keep_positions else None))
        if is_over.all():
            break
        status.tell(
            f"Move {env_state.episode_length.max():,}: {is_over.sum():,} of {count:,} games over"
        )
    actions, values, positions = jax.tree.map(lambda *x: np.stack(x, axis=1), *record)
    ends = env_state.episode_return, env_state.position
    return Games(actions, values, metrics, *ends, positions, forced)


@partial(jax.jit, static_argnums=(0, 1), static_argnames="keeps_moves")
def play_greedy(
    game: Game,
    network: Network,
    params: Any,
    starts: Position,
    seed: Array = 1,
    keeps_moves: bool = True,
) -> Games:
    """An agent plays every seat."""

    def choose(env_state: EnvState, seeds: Array) -> Choice:
        return greedy(game, network, params, env_state.position)

    return play(game, [choose] * game.num_players, starts, seed, keeps_moves)


@partial(jax.jit, static_argnums=(0, 1))
def play_randomly(game: Game, count: int, seed: Array = 1) -> Games:
    def choose(env_state: EnvState, seeds: Array) -> Choice:
        return RandomPlayer().choose(game, env_state.position, seeds)

    return play(game, [choose] * game.num_players, draw_starts(game, count, seed), seed, False)


def play_lines(game: Game, starts: Position, lines: list[list[int]]) -> Games:
    """The games that these actions make of a puzzle, as far as its time limit lets them."""
    actions = np.full((len(lines), game.horizon + 1), NO_MOVE, np.int32)
    for row, line in zip(actions, lines, strict=True):
        row[: len(line)] = line[: len(row)]
    return in_blocks(partial(_play_actions, game), starts, actions)


def draw_starts(game: Game, count: int, seed: Array) -> Position:
    """Where `start` ignores its key, that needs no compiling."""
    if game.num_players > 1 and game.has_fixed_starts and len(game.start_names) == 1:
        return jax.tree.map(lambda x: np.repeat(x, count, axis=0), game.starts)
    return _start_all(game, count, seed)


@partial(jax.jit, static_argnums=(0, 1))
def _start_all(game: Game, count: int, seed: Array) -> Position:
    return start_all(game, ~jnp.uint32(seed), count)


@partial(jax.jit, static_argnums=0)
def _play_actions(game: Game, starts: Position, actions: Array) -> Games:
    def choose(env_state: EnvState, seeds: Array) -> Choice:
        action = actions[np.arange(len(actions)), env_state.episode_length]
        return Choice(action, jnp.zeros(len(actions), jnp.float32))

    return play(game, [choose], starts, 0)


def _turns(game: Game) -> int:
    """Enough for the longest game, in whole rounds of the players."""
    rounds = game.horizon // 2 + 1 if game.alternates else game.horizon
    return rounds * game.num_players


def _take_turn(
    game: Game, before: EnvState, is_over: Array, seat: Array, choice: Choice, seed: Array
) -> tuple[EnvState, Array, Array]:
    """One player's, on every board: the boards after it, which are over, and the moves made."""
    is_mover = ~is_over & (jax.vmap(game.current_player)(before.position) == seat)
    moves = is_mover & (choice.action != NO_MOVE)
    after, step = rollout.step(game, before, choice.action, seed, game.time_limit)
    after = select(
        moves, EnvState(after.position, step.episode_length, step.episode_return), before
    )
    return after, is_over | is_mover & (step.done | ~moves), jnp.where(moves, step.action, NO_MOVE)


@partial(jax.jit, static_argnums=0)
def _take_turn_and_look(game: Game, before: EnvState, is_over: Array, *turn: Any) -> Any:
    """All that `play_match` needs, as one program."""
    after, is_over, action = _take_turn(game, before, is_over, *turn)
    return after, is_over, action, rollout.episode_metrics(game, *after)


def _set_row(row: Array, array: Array, new: Array) -> Array:
    return lax.dynamic_update_index_in_dim(array, new.astype(array.dtype), row, 0)
