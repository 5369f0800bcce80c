"""Tabular Q-learning (Watkins, 1989) for any one-player game, on many boards at once.

    for each round:
        play    some moves on every board, epsilon-greedily, and after each one
                    Q(s, a) += α (r + γ max Q(s', ·) - Q(s, a))
        go back over those moves, newest first, with the same update, so that one pass carries
                news from an episode's end to its start

Values start at 0. Where every move costs something, that is a hope that play can only lower: greedy
play explores by itself, and a puzzle is proved optimal once its greedy game earns the value of its
start.

A chunk is a `lax.scan` over rounds. `hash_table` finds a position's row, and `episodic` is another
rule to learn by; on a first reading, pass over the lines that name it.
"""

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like import rng
from pgx_like.game import Array, Game, Position
from pgx_like.solvers.screening import screen
from pgx_like.wrappers import Folded
from train import checkpoints, collector, devices, episodic, hash_table, run, run_folder
from train.collector import Boards, Moves
from train.devices import Footprint
from train.export import pickle
from train.hash_table import Lookup, Table, Trace
from train.journal import Result
from train.learner import Learner, Tally
from train.policy import Games
from train.qtable_config import QTableConfig, Rates

AVERAGED_EPISODES = 1000


class State(NamedTuple):
    table: Table
    boards: Boards
    rows: Array  # int32[num_envs], the boards' rows in the table
    start_order: Array  # int32[starts], those that still need play first
    open_starts: Array  # int32[], how many of them episodes begin from
    seed: Array  # uint32[]
    rounds: Array  # uint32[]
    rates: Rates
    visits: Array | None  # uint16[rows, num_actions], with `alpha_boost`
    returns: Array | None  # float32[AVERAGED_EPISODES], in a game of chance
    history: episodic.History | None


class QTable(Learner):
    config: QTableConfig
    params_path, grows = "table", True

    def __init__(
        self, config: QTableConfig, game: Game | None = None, first: Table | None = None
    ) -> None:
        """`first` is a table to go on from."""
        self.config, self.game, self.first = config, game or config.build_game(), first
        self.network = Lookup(config.share_symmetries)
        self.played = Folded(self.game) if config.share_symmetries else self.game
        self.num_starts = len(self.game.start_names) if self.game.deterministic else config.num_envs

    def init(self) -> State:
        config, first = self.config, self.first or self.new_params()
        table = hash_table.grow(first, self._rows_for(int(first.used)))
        returns = np.full(AVERAGED_EPISODES, np.nan, np.float32)
        return State(
            table=table,
            boards=collector.empty_boards(self.game, config.num_envs),
            rows=np.zeros(config.num_envs, np.int32),
            start_order=np.arange(self.num_starts, dtype=np.int32),
            open_starts=np.int32(self.num_starts),
            seed=np.uint32(config.seed),
            rounds=np.uint32(0),
            rates=config.rates,
            # A value that training starts from is trusted as one that is well visited.
            visits=(table.values != 0) * np.uint16(1000) if config.alpha_boost else None,
            returns=None if self.game.deterministic else returns,
            history=episodic.empty(config) if config.is_episodic else None,
        )

    def rows_of(self, table: Table, positions: Position) -> tuple[Table, Array]:
        """A position that is new gets a row of zeros, with -inf for its illegal moves."""
        zero = episodic.LOG_ZERO if self.config.is_episodic else np.float32(0)
        legal = jax.vmap(self.played.legal_action_mask)
        keys = jax.vmap(self.game.key)(positions)
        return hash_table.insert(table, keys, lambda: jnp.where(legal(positions), zero, -jnp.inf))

    # Learning

    def update(self, table: Table, move: Trace, rates: Rates) -> Table:
        """The Bellman update, for one move on each board. After a game's end comes row 0: zeros."""
        values, alpha = table.values, rates.alpha if move.alpha is None else move.alpha
        old, future = values[move.row, move.action], values[move.next_row].max(axis=1)
        new = old + alpha * (move.reward + rates.gamma * future - old)
        if self.game.deterministic:  # boards that made the same move agree on its value
            return table._replace(values=values.at[move.row, move.action].set(new))
        return table._replace(values=hash_table.write(values, move.row, move.action, new))

    def go_back(self, state: State, trace: Trace, moves: Moves) -> State:
        """Over a round [steps, num_envs]."""
        table, history, rates = state.table, state.history, state.rates
        if history is not None:
            won = jax.vmap(jax.vmap(self.game.outcome))(moves.next_position).won
            history = episodic.record(history, trace, moves, won)
            values = episodic.learn(table.values, history, moves, rates.alpha, rates.gamma)
            return state._replace(table=table._replace(values=values), history=history)
        if self.config.backward_pass:
            table, _ = lax.scan(
                lambda table, move: (self.update(table, move, rates), None),
                table,
                trace,
                reverse=True,
            )
        return state._replace(table=table)

    def visit(self, state: State, row: Array, action: Array) -> tuple[State, Array | None]:
        """Counts the moves, and gives their learning rates: high at first, to forget the 0."""
        if state.visits is None:
            return state, None
        times = jnp.minimum(state.visits[row, action], 60_000) + 1
        alpha = jnp.clip(np.float32(self.config.alpha_boost) / (times + 1), state.rates.alpha, 1)
        return state._replace(visits=state.visits.at[row, action].set(times)), alpha

    # Playing

    def act(self, values: Array, epsilon: Array, seed: Array) -> Array:
        """Epsilon-greedy on float32[num_envs, num_actions], with ties broken at random."""
        explores = rng.uniform(rng.fold(seed, 0), (len(values), 1)) < epsilon
        best = values == values.max(axis=1, keepdims=True)
        return rng.legal_action(rng.fold(seed, 1), jnp.where(explores, values > -jnp.inf, best))

    def draw_starts(self, state: State, seed: Array) -> Position:
        """For a round. Where an opponent moves first, that is far cheaper than for each step."""
        if self.game.deterministic:
            return jax.tree.map(lambda x: jnp.asarray(x)[state.start_order], self.played.starts)
        return collector.start_positions(self.played, seed, self.num_starts)

    def play(
        self, starts: Position, start_rows: Array, state: State, seed: Array
    ) -> tuple[State, tuple[Trace, Moves]]:
        """One move on every board."""
        config, table = self.config, state.table
        drawn = rng.below(rng.fold(seed, 0), (config.num_envs,), state.open_starts)
        boards = collector.begin(state.boards, jax.tree.map(lambda x: x[drawn], starts))
        row = jnp.where(boards.length == 0, start_rows[drawn], state.rows)
        action = self.act(table.values[row], state.rates.epsilon, rng.fold(seed, 1))
        moves = collector.step(self.played, boards, action, rng.fold(seed, 2), config.episode_limit)
        table, next_row = self.rows_of(table, moves.next_position)
        state, alpha = self.visit(state, row, action)
        trace = Trace(row, action, jnp.where(moves.terminated, 0, next_row), moves.reward, alpha)
        if not config.is_episodic:
            table = self.update(table, trace, state.rates)
        return state._replace(table=table, boards=moves.onward, rows=next_row), (trace, moves)

    # Both, over and over

    def round(self, state: State, _: None) -> tuple[State, Tally]:
        seed = rng.fold(state.seed, state.rounds)
        starts = self.draw_starts(state, ~seed)
        table, start_rows = self.rows_of(state.table, starts)
        play: Any = partial(self.play, starts, start_rows)
        seeds = rng.bits(seed, (self.config.steps_per_round,))
        state, (trace, moves) = lax.scan(play, state._replace(table=table), seeds)
        state = self.go_back(state, trace, moves)
        if state.returns is not None:
            state = state._replace(returns=collector.remember_returns(state.returns, moves))
        tally = Tally(*collector.sum_episodes(self.game, moves), gauges={})
        return state._replace(rounds=state.rounds + 1), tally

    def chunk(self, state: State) -> tuple[State, Tally]:
        state, tallies = lax.scan(self.round, state, length=self.config.rounds_per_chunk)
        gauges = {"epsilon": state.rates.epsilon, "positions": state.table.used - 1}
        if state.returns is not None:
            gauges["moving_average_return"] = jnp.nanmean(state.returns)
        return state, jax.tree.map(jnp.sum, tallies)._replace(gauges=gauges)

    # For the host loop

    def review(self, state: State, games: Games) -> tuple[State, bool]:
        """Closes the starts that are proved optimal; without proofs, only a win is asked for."""
        settled = games.figures["win_rate"]
        # A value is an upper bound on the return if no move earns anything, and none is discounted.
        if self.game.only_costs and self.config.gamma == 1 and not self.config.is_episodic:
            settled = settled & (games.figures["mean_return"] >= games.expected - 1e-3)
            state = state._replace(
                start_order=np.argsort(settled, kind="stable").astype(np.int32),
                open_starts=np.int32((~settled).sum() or len(settled)),
            )
        return state, bool(settled.all())

    def make_room(self, state: State) -> State:
        """Doubles the table until a whole chunk of new positions would fit."""
        rows, visits = self._rows_for(int(state.table.used)), state.visits
        if rows <= len(state.table.keys):
            return state
        devices.require_memory(Footprint(hash_table.size_in_bytes(state.table, rows)), self.layout)
        if visits is not None:
            visits = np.pad(visits, ((0, rows - len(visits)), (0, 0)))
        return state._replace(table=hash_table.grow(state.table, rows), visits=visits)

    @property
    def has_head_start(self) -> bool:
        return self.config.start_from is not None

    def new_params(self) -> Table:
        return hash_table.for_game(self.game.rules)

    def snapshot(self, params: Table) -> Table:
        return hash_table.in_use(params)

    def footprint(self) -> Footprint:
        config = self.config
        history = 16 * config.num_envs * episodic.columns(config) * config.is_episodic
        table = hash_table.size_in_bytes(self.new_params(), self._rows_for(1))
        return Footprint(table + history, 164 * config.num_envs * config.steps_per_round)

    def _rows_for(self, used: int) -> int:
        wanted = used + self.config.chunk_steps + self.num_starts * self.config.rounds_per_chunk
        return 1 << (max(wanted, self.config.table_rows) - 1).bit_length()


def train(
    config: QTableConfig | None = None,
    run_dir: str | Path | None = None,
    *,
    resume: bool = False,
    on_progress: run.OnProgress | None = None,
    game: Game | None = None,
) -> Result:
    """Trains in `run_dir`, or a new folder under `logs`. To resume, the config may be left out.

    A `game` of your own must be given again to resume or to load the run.
    """
    config = run_folder.settle_config(QTableConfig, config, run_dir, resume, game)
    screened, first = screen(config.build_game(game)), None
    if not resume:
        screened.require_time_to_win(config.episode_limit)
    if config.start_from and not (resume and checkpoints.exist(Path(run_dir or ""))):
        first = pickle.read_start(Path(config.start_from), screened.game, config.share_symmetries)
    own = run_folder.name_parts(game=game)
    return run.run(QTable(config, screened.game, first), run_dir, resume, on_progress, own)
