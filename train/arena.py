"""Playing games to their end, many at once: alone or between two, by any way of choosing."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like import rng
from pgx_like.core import select, start_all
from pgx_like.game import Array, Game, Position
from pgx_like.opponent import Choice, Player, RandomPlayer
from train.agent import NO_MOVE, Network, greedy
from train.blocks import in_blocks
from train.data import rollout
from train.data.rollout import EnvState

Chooser: TypeAlias = Callable[[EnvState, Array], Choice]
"""From the boards, and a uint32 seed for each, to a move on each. `NO_MOVE` ends a game."""


class Games(NamedTuple):
    """The players get a turn each, in order. Where it is not theirs to move, they pass."""

    actions: Array  # int32[games, turns], with `NO_MOVE` for a pass and after the end
    values: Array  # float32[games, turns], as the mover saw them
    metrics: dict[str, Array]  # [games] each, as from `rollout.episode_metrics`
    returns: Array  # float32[games], or [games, num_players]
    last: Position  # [games]
    positions: Position | None  # [games, turns], before each turn, if they were asked for

    def means(self) -> dict[str, float]:
        return {name: float(np.mean(x, dtype=np.float64)) for name, x in self.metrics.items()}

    def summary(self) -> dict[str, float]:
        """The means, and how many games they are of."""
        return self.means() | {"games": len(self.actions)}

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
        """With two players: 1, 0 or -1 for player 0. The time limit makes a draw."""
        return self.metrics["win_rate"].astype(np.int8) - self.metrics["loss_rate"]

    def rates(self, seat: int) -> dict[str, Any]:
        """That player's wins, draws and losses, with 95% Clopper-Pearson intervals."""
        from scipy.special import betaincinv  # here, as every training command imports this file

        games, results = len(self.actions), -self.results if seat else self.results
        rates: dict[str, Any] = {}
        for name, result in ("win", 1), ("draw", 0), ("loss", -1):
            n = int((results == result).sum())
            low = betaincinv(n, games - n + 1, 0.025) if n else 0
            high = betaincinv(n + 1, games - n, 0.975) if n < games else 1
            rates |= {f"{name}_rate": n / games, f"{name}_interval": [float(low), float(high)]}
        return rates


class _Play(NamedTuple):
    turn: Array  # int32[]
    seeds: Array  # uint32[games], for this turn
    env_state: EnvState
    is_over: Array  # bool[games]
    record: tuple[Array, Array, Position | None]  # [turns, games]: actions, values and positions


def play(
    game: Game,
    choosers: Sequence[Chooser],
    starts: Position,
    seed: Array,
    keep_positions: bool = False,
    from_host: bool = False,
) -> Games:
    """A game from each start, with a chooser for each player. Call it under `jit`, or `from_host`.

    Python then drives the loop: a long search heeds Ctrl-C, and a table is no compiled constant.
    """
    now = _begin(game, keep_positions, starts, seed)
    fetch: Any = jax.device_get if from_host else lambda x: x

    def goes_on(now: _Play) -> Array:
        return ~fetch(now.is_over).all() & (fetch(now.turn) < _turns(game))

    def take_turns(now: _Play) -> _Play:
        for choose in choosers:
            now = _advance(game, now, choose(now.env_state, now.seeds))
        return now

    if from_host:
        while goes_on(now):
            now = take_turns(now)
    else:
        now = lax.while_loop(goes_on, take_turns, now)
    record, (last, _, returns) = fetch((now.record, now.env_state))
    metrics = fetch(_metrics(game, now.env_state))
    actions, values, positions = jax.tree.map(lambda x: x.swapaxes(0, 1), record)
    return Games(actions, values, metrics, returns, last, positions)


def play_match(
    game: Game, players: Sequence[Player], starts: Position, seed: int, keep_positions: bool = False
) -> Games:
    def choose(player: Player, env_state: EnvState, seeds: Array) -> Choice:
        return player.choose(game, env_state.position, seeds)

    choosers = [partial(choose, player) for player in players]
    return play(game, choosers, starts, np.uint32(seed), keep_positions, from_host=True)


@partial(jax.jit, static_argnums=(0, 1))
def play_greedy(
    game: Game, network: Network, params: Any, starts: Position, seed: Array = 1
) -> Games:
    """An agent plays every seat."""

    def choose(env_state: EnvState, seeds: Array) -> Choice:
        return greedy(game, network, params, env_state.position)

    return play(game, [choose] * game.num_players, starts, seed)


@partial(jax.jit, static_argnums=(0, 1))
def play_randomly(game: Game, count: int, seed: Array = 1) -> Games:
    def choose(env_state: EnvState, seeds: Array) -> Choice:
        return RandomPlayer().choose(game, env_state.position, seeds)

    return play(game, [choose] * game.num_players, draw_starts(game, count, seed), seed)


def play_lines(game: Game, starts: Position, lines: list[list[int]]) -> Games:
    """The games that these actions make of a puzzle."""
    actions = np.full((len(lines), game.horizon + 1), NO_MOVE, np.int32)
    for row, line in zip(actions, lines, strict=True):
        row[: len(line)] = line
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


@partial(jax.jit, static_argnums=(0, 1))
def _begin(game: Game, keep_positions: bool, starts: Position, seed: Array) -> _Play:
    is_over = jax.vmap(game.outcome)(starts).terminated
    shape = _turns(game), len(is_over)
    positions = jax.tree.map(lambda x: jnp.zeros((shape[0], *x.shape), x.dtype), starts)
    record = jnp.full(shape, NO_MOVE, jnp.int32), jnp.zeros(shape, jnp.float32)
    return _Play(
        np.int32(0),
        rng.bits(seed, shape[1:]),
        rollout.begin(game, starts),
        is_over,
        (*record, positions if keep_positions else None),
    )


@partial(jax.jit, static_argnums=0, donate_argnums=1)
def _advance(game: Game, now: _Play, choice: Choice) -> _Play:
    """One player's turn on every board."""
    before, seeds = now.env_state, rng.fold(~now.seeds, 0)
    is_mover = jax.vmap(game.current_player)(before.position) == now.turn % game.num_players
    is_mover &= ~now.is_over
    moves = is_mover & (choice.action != NO_MOVE)
    after, step = rollout.step(game, before, choice.action, ~seeds[0], game.time_limit)
    after = EnvState(after.position, step.episode_length, step.episode_return)
    news = jnp.where(moves, step.action, NO_MOVE), choice.value, before.position
    record: Any = tuple(
        old if old is None else jax.tree.map(lambda x, y: x.at[now.turn].set(y), old, new)
        for old, new in zip(now.record, news, strict=True)
    )
    is_over = now.is_over | is_mover & (step.done | ~moves)
    return _Play(now.turn + 1, seeds, select(moves, after, before), is_over, record)


@partial(jax.jit, static_argnums=0)
def _metrics(game: Game, last: EnvState) -> dict[str, Array]:
    return rollout.episode_metrics(game, *last)
