"""The Q-table that hopjax trains: `train.qtable`, with each refinement that the config turns on.

    a backward pass     each round's moves are learnt again, newest first, so that one pass carries
                        news from an episode's end to its start
    decaying rates      a value's first updates count for more, to forget the 0 that it began with
    shared symmetries   one row for all the images of a position
    a proof             with optimistic initialisation (no reward is above 0, so 0 is an upper
                        bound), play is optimal once it earns the value of its start
    `dyna`              exploring starts and planning, for exact values in every position
    `episodic`          the JumpIN' study's rule, in place of the update after each move

The table also grows here, between chunks.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like import rng
from pgx_like.blocks import at
from pgx_like.core import select, start_all
from pgx_like.errors import InputError
from pgx_like.game import Array, Game, Position
from pgx_like.registry import entry_for
from pgx_like.wrappers import Folded
from train.configs.qtable import Hyperparams, QTableConfig, count_for_a_table
from train.data import hash_table, rollout
from train.data.arena import Games
from train.data.hash_table import Lookup, Table, Trace
from train.data.rollout import EnvState, Transition
from train.qtable import QLearning
from train.refinements import dyna, episodic
from train.runner import devices
from train.runner.devices import Footprint
from train.runner.learner import Metrics

AVERAGED_EPISODES = 1000


class State(NamedTuple):
    """The plain table's, and six more."""

    table: Table
    env_state: EnvState
    rows: Array
    hyperparams: Hyperparams
    seed: Array
    rounds: Array
    start_order: Array  # int32[starts], those that still need play first
    open_starts: Array  # int32[], how many of them episodes begin from
    visits: Array | None  # uint16[rows, num_actions], with `alpha_boost`
    returns: Array | None  # float32[AVERAGED_EPISODES], the last ones, without fixed starts
    history: episodic.History | None
    model: dyna.Model | None


class RefinedQLearning(QLearning):
    grows = True

    @staticmethod
    def build_network(config: QTableConfig, game: Game, module: None) -> Lookup:
        if module is not None:
            raise InputError("a table takes no `network`")
        plain = QLearning.build_network(config, game, module)
        return replace(plain, is_folded=config.share_symmetries)

    @property
    def game(self) -> Game:
        return Folded(super().game) if self.config.share_symmetries else super().game

    @property
    def initial_value(self) -> np.float32:  # type: ignore[override]
        return episodic.LOG_ZERO if self.config.is_episodic else np.float32(0)

    def init(self) -> Any:
        config, plain = self.config, super().init()
        rows = int(plain.table.used) + self._pool_size + sum(self._small.values())
        table = hash_table.grow(
            plain.table, self._rows_for(rows if self._small else int(plain.table.used))
        )
        is_large = ~np.isin(np.arange(self._pool_size), list(self._small))
        returns = np.full(AVERAGED_EPISODES, np.nan, np.float32)
        return State(
            *plain._replace(table=table),
            start_order=np.argsort(is_large, kind="stable").astype(np.int32),
            open_starts=np.int32(len(self._small) or self._pool_size),
            # A value that training starts from is trusted as one that is well visited.
            visits=(table.values != 0) * np.uint16(1000) if config.alpha_boost else None,
            returns=None if self.task.fixed_starts else returns,
            history=episodic.empty(config) if config.is_episodic else None,
            model=dyna.empty(rows, self.game.num_actions, config.num_envs) if self._small else None,
        )

    # Playing

    def starts(self, state: Any, seed: Array) -> Position:
        if self.task.fixed_starts:
            pool = jax.tree.map(lambda x: jnp.asarray(x)[state.start_order], self.game.starts)
        else:
            pool = start_all(self.game, seed, self._pool_size)
        if state.model is None:
            return pool
        frontier = dyna.positions_of(self.game, state.table.keys[state.model.frontier])
        return jax.tree.map(lambda *x: jnp.concatenate(x), pool, frontier)

    def pick_starts(self, state: Any, seed: Array) -> Array:
        drawn = rng.below(seed, state.rows.shape, state.open_starts)
        if state.model is None:
            return drawn
        size = state.model.frontier_size
        return jnp.where(size, self._pool_size + jnp.arange(len(drawn)) % size, drawn)

    def q_values(self, state: Any, rows: Array) -> Array:
        values = super().q_values(state, rows)
        return values if state.model is None else dyna.untried_first(state.model, rows, values)

    # Learning

    def learn(self, state: Any, trace: Trace) -> tuple[Any, Trace]:
        if state.model is not None:
            _, is_over, won = jax.vmap(self.game.outcome)(state.env_state.position)
            trace = trace._replace(reward=trace.reward - dyna.LOSS * (is_over & ~won))
            state = state._replace(model=dyna.record(state.model, trace))
        if state.visits is not None:
            times = jnp.minimum(state.visits[trace.row, trace.action], 60_000) + 1
            boosted = np.float32(self.config.alpha_boost) / (times + 1)
            trace = trace._replace(alpha=jnp.clip(boosted, state.hyperparams.alpha, 1))
            state = state._replace(visits=state.visits.at[trace.row, trace.action].set(times))
        return (state, trace) if self.config.is_episodic else super().learn(state, trace)

    def update(self, table: Table, trace: Trace, hyperparams: Hyperparams) -> Table:
        if trace.alpha is not None:
            hyperparams = hyperparams._replace(alpha=trace.alpha)
        return super().update(table, trace, hyperparams)

    def round(self, state: Any, seed: Array) -> tuple[Any, Transition, Metrics]:
        state, trace, transitions = self.play(state, seed)
        table, hyperparams = state.table, state.hyperparams
        if state.history is not None:
            won = jax.vmap(jax.vmap(self.game.outcome))(transitions.next_position).won
            history = episodic.record(state.history, trace, transitions, won)
            values = episodic.learn(table.values, history, transitions, *hyperparams[:2])
            state, table = state._replace(history=history), table._replace(values=values)
        elif self.config.backward_pass:
            table, _ = lax.scan(
                lambda table, step: (self.update(table, step, hyperparams), None),
                table,
                trace,
                reverse=True,
            )
        if state.returns is not None:
            state = state._replace(returns=remember_returns(state.returns, transitions))
        state = state._replace(table=table)
        return (state if state.model is None else self.plan(state, trace)), transitions, {}

    def plan(self, state: State, trace: Trace) -> State:
        """Until the model is whole, every board begins the next round on its frontier."""
        assert state.model is not None
        model, sweeps = state.model, 4 * self.game.time_limit
        met = [trace.row.ravel(), trace.next_row.ravel()]
        if self.task.fixed_starts:
            roots = at(self.game.starts, np.array(list(self._small)))
            met.append(self.network.rows(self.game, state.table, roots))
        model = dyna.meet(model, state.table.values, jnp.concat(met))
        model, values = dyna.plan(model, state.table.values, state.hyperparams.gamma, sweeps)
        ended = jax.tree.map(jnp.zeros_like, state.env_state)
        return state._replace(
            table=state.table._replace(values=values),
            env_state=select(state.model.is_planned, state.env_state, ended),
            model=model,
        )

    # For the runner

    def gauges(self, state: Any) -> Metrics:
        gauges = {"epsilon": state.hyperparams.epsilon, "positions": state.table.used - 1}
        if state.returns is not None:
            gauges["moving_average_return"] = jnp.nanmean(state.returns)
        return gauges

    def review(self, state: Any, games: Games) -> tuple[Any, bool]:
        """Closes the starts that are proved optimal; without proofs, only a win is asked for."""
        if state.model is not None and not state.model.is_planned:
            return state, False
        is_bounded = self.game.only_costs and float(state.hyperparams.gamma) == 1
        is_bounded &= self.game.has_perfect_information
        if not (is_bounded and self.task.fixed_starts) or self.config.is_episodic:
            state = state._replace(open_starts=np.int32(self._pool_size))
            return super().review(state, games)
        is_earned = games.metrics["mean_return"] >= games.values[:, 0] - 1e-3
        settled = games.metrics["win_rate"] & is_earned
        state = state._replace(
            start_order=np.argsort(settled, kind="stable").astype(np.int32),
            open_starts=np.int32((~settled).sum() or len(settled)),
        )
        return state, bool(settled.all())

    @property
    def remarks(self) -> list[str]:
        is_listed = self.config.all_positions and self.task.fixed_starts
        names = self.task.game.start_names if is_listed else []
        large = [name for i, name in enumerate(names) if i not in self._small]
        shown = ", ".join(large[:10]) + f" and {len(large) - 10:,} more" * (len(large) > 10)
        remark = "There are too many positions to learn them all, so it learns one best line, in"
        return [f"{remark} puzzle{'s' * (len(large) > 1)} {shown}."] * bool(large)

    def make_room(self, state: Any) -> Any:
        """Doubles the table until a whole chunk of new positions would fit."""
        rows, visits = self._rows_for(int(state.table.used)), state.visits
        if rows <= len(state.table.keys):
            return state
        devices.require_memory(Footprint(hash_table.size_in_bytes(state.table, rows)), self.layout)
        if visits is not None:
            visits = np.pad(visits, ((0, rows - len(visits)), (0, 0)))
        return state._replace(table=hash_table.grow(state.table, rows), visits=visits)

    def snapshot(self, params: Table) -> Table:
        return hash_table.in_use(params)

    def footprint(self) -> Footprint:
        config = self.config
        history = 16 * config.num_envs * episodic.columns(config) * config.is_episodic
        modelled = sum(self._small.values())
        table = hash_table.size_in_bytes(self.initial_params(), self._rows_for(1 + modelled))
        table += 16 * modelled * self.game.num_actions
        move = sum(x.nbytes for x in jax.tree.leaves(rollout.empty_transitions(self.game, 1, 1)))
        return Footprint(table + history, (128 + move) * config.num_envs * config.steps_per_round)

    @cached_property
    def _small(self) -> dict[int, int]:
        """The puzzles that it learns every position of, and their sizes."""
        game = self.task.game
        if not self.config.all_positions:
            return {}
        if (small := entry_for(game).small_puzzles(game)) is not None:
            return small
        share = -(-(count_for_a_table(game, whenever=True) or 0) // self._pool_size)
        return dict.fromkeys(range(self._pool_size), share) if share else {}

    @property
    def _pool_size(self) -> int:
        return len(self.task.game.start_names) if self.task.fixed_starts else self.config.num_envs

    def _rows_for(self, used: int) -> int:
        wanted = used + self.config.chunk_steps + self._pool_size * self.config.rounds_per_chunk
        return 1 << (max(wanted, self.config.table_rows) - 1).bit_length()


def remember_returns(returns: Array, transitions: Transition) -> Array:
    """The last episodes' returns, oldest first, after transitions [steps, num_envs]."""
    done = transitions.done.ravel()
    count = done.sum(dtype=jnp.int32)
    place = len(returns) - 1 - count + jnp.cumsum(done, dtype=jnp.int32)
    place = jnp.where(done & (place >= 0), place, len(returns))
    return jnp.roll(returns, -count).at[place].set(transitions.episode_return.ravel(), mode="drop")
