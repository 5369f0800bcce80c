"""Tabular Q-learning (Watkins, 1989), on many boards at once.

    on every board, over and over:
        play    a move, epsilon-greedily
        learn   Q(s, a) += α (r + γ max Q(s', ·) - Q(s, a))

The table is a hash table on the device, which gives a position a row when it is first met. Every
method is a pure function of arrays. The runner compiles a `lax.scan` over rounds.
"""

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like import backend, rng
from pgx_like.game import Array, Game, Position
from train.configs.qtable import Hyperparams, QTableConfig
from train.data import hash_table, rollout
from train.data.hash_table import Lookup, Table, Trace
from train.data.rollout import EnvState, Transition
from train.runner import run
from train.runner.learner import Learner, Metrics


class State(NamedTuple):
    table: Table
    env_state: EnvState
    rows: Array  # int32[num_envs], the boards' rows in the table
    hyperparams: Hyperparams
    seed: Array  # uint32[]
    rounds: Array  # uint32[]


class QLearning(Learner):
    config: QTableConfig
    network: Lookup
    params_path = "table"
    initial_value = np.float32(0)

    @staticmethod
    def build_network(config: QTableConfig, game: Game, module: None) -> Lookup:
        return Lookup(is_as_seen=not (game.has_perfect_information or config.sees_hidden))

    @property
    def game(self) -> Game:
        return self.network.keyed(self.task.game)

    def init(self) -> State:
        config = self.config
        return State(
            hash_table.grow(self.initial_params(), config.table_rows),
            rollout.empty_env_state(self.game, config.num_envs),
            np.zeros(config.num_envs, np.int32),
            config.hyperparams,
            np.uint32(config.seed),
            np.uint32(0),
        )

    def round(self, state: State, seed: Array) -> tuple[State, Transition, Metrics]:
        state, _, transitions = self.play(state, seed)
        return state, transitions, {}

    def play(self, state: State, seed: Array) -> tuple[State, Trace, Transition]:
        """[steps, num_envs]. Episodes begin from a pool of starts, which is made once a round."""
        starts = self.starts(state, ~seed)
        table, start_rows = self.rows_of(state.table, starts)
        step: Any = partial(self.step, starts, start_rows)
        seeds = rng.bits(seed, (self.config.steps_per_round,))
        state, (trace, transitions) = lax.scan(step, state._replace(table=table), seeds)
        return state, trace, transitions

    def step(
        self, starts: Position, start_rows: Array, state: State, seed: Array
    ) -> tuple[State, tuple[Trace, Transition]]:
        """One move on every board, and what is learnt from it."""
        drawn = self.pick_starts(state, rng.fold(seed, 0))
        env_state = rollout.reset(state.env_state, jax.tree.map(lambda x: x[drawn], starts))
        row = jnp.where(env_state.episode_length == 0, start_rows[drawn], state.rows)
        action = self.act(self.q_values(state, row), state.hyperparams.epsilon, rng.fold(seed, 1))
        env_state, transition = rollout.step(
            self.game, env_state, action, rng.fold(seed, 2), self.config.episode_limit
        )
        table, next_row = self.rows_of(state.table, env_state.position, may_fail=True)
        if backend.is_accelerator():  # with no row, the move is forgotten and its episode is cut
            is_lost = (next_row == 0) & ~transition.terminated
            row = jnp.where(is_lost, len(table.values), row)
            env_state = EnvState(env_state.position, *(x * ~is_lost for x in env_state[1:]))
        state = state._replace(table=table, env_state=env_state, rows=next_row)
        # After a game's end comes row 0, whose values stay 0.
        trace = Trace(row, action, jnp.where(transition.terminated, 0, next_row), transition.reward)
        state, trace = self.learn(state, trace)
        return state, (trace, transition)

    def pick_starts(self, state: State, seed: Array) -> Array:
        """For each board, the place in the pool where its next episode would begin."""
        return rng.below(seed, state.rows.shape, self.config.num_envs)

    def q_values(self, state: State, rows: Array) -> Array:
        return state.table.values[rows]

    def act(self, q_values: Array, epsilon: Array, seed: Array) -> Array:
        """Epsilon-greedy, with ties broken at random."""
        chex.assert_shape(q_values, (None, self.game.num_actions))
        is_random = rng.uniform(rng.fold(seed, 0), (len(q_values), 1)) < epsilon
        is_best = q_values == q_values.max(axis=1, keepdims=True)
        allowed = jnp.where(is_random, q_values > -jnp.inf, is_best)
        return rng.legal_action(rng.fold(seed, 1), allowed)

    def learn(self, state: State, trace: Trace) -> tuple[State, Trace]:
        return state._replace(table=self.update(state.table, trace, state.hyperparams)), trace

    def update(self, table: Table, trace: Trace, hyperparams: Hyperparams) -> Table:
        """The Bellman update, for one move on each board."""
        chex.assert_equal_shape([trace.row, trace.action, trace.next_row, trace.reward])
        q = table.values[trace.row, trace.action]
        td_target = trace.reward + hyperparams.gamma * table.values[trace.next_row].max(axis=1)
        q += hyperparams.alpha * (td_target - q)
        # Several boards may have made the same move. Without chance, they agree on its value.
        agree = self.game.deterministic and self.game.has_perfect_information
        values = hash_table.write(table.values, trace.row, trace.action, q, agree)
        return table._replace(values=values)

    def rows_of(
        self, table: Table, positions: Position, may_fail: bool = False
    ) -> tuple[Table, Array]:
        """A position that is new gets a row, with -inf for its illegal moves."""

        def initial_values() -> Array:
            return jnp.where(self.legal(positions), self.initial_value, -jnp.inf)

        return hash_table.insert(
            table, jax.vmap(self.game.key)(positions), initial_values, may_fail
        )


def train(
    config: QTableConfig | None = None, run_dir: str | Path | None = None, **how: Any
) -> run.Result:
    """Trains with the refinements that the config turns on. `run.train` lists the keywords."""
    return run.train(QTableConfig, config, run_dir, **how)
