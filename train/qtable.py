"""Tabular Q-learning for any one-player game, on many boards at once.

A round plays some moves on every board, then goes over them backwards, so that one pass carries
news from an episode's end to its start. A chunk is a scan over rounds.

Values start at 0. Where every move costs something, that is a hope that play can only lower: greedy
play explores by itself, and a puzzle is proved optimal once its greedy game earns its start's
value.
"""

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like import rng
from pgx_like.connect_four import ConnectFour
from pgx_like.errors import InputError
from pgx_like.game import Array, Game, Position
from pgx_like.solvers.screening import screen
from pgx_like.wrappers import Folded
from train import checkpoints, collector, devices, hash_table, run, run_folder
from train.collector import Boards, Moves
from train.devices import Layout
from train.export import pickle
from train.hash_table import Lookup, Table
from train.journal import Result
from train.learner import Tally
from train.policy import Games
from train.qtable_config import QTableConfig

LOG_ZERO = np.float32(-1e30)
"""With the reward 1 / length, the table holds logarithms: a discount of 0.5 would otherwise take a
value out of float32 within 126 moves. This stands for 0, and leaves -inf for illegal actions."""
AVERAGED_EPISODES = 1000


class Rates(NamedTuple):
    """The settings that are traced, so that changing one needs no new compilation. float32[]"""

    alpha: Array
    gamma: Array
    epsilon: Array


class Trace(NamedTuple):
    """Moves, by their place in the table."""

    row: Array  # int32
    action: Array  # int32
    next_row: Array  # int32, 0 where the game is over
    reward: Array  # float32
    alpha: Array | None = None  # float32, where the rate depends on visits


class Starts(NamedTuple):
    """Where episodes begin. The first `count` are in use."""

    positions: Position
    rows: Array
    count: Array


class State(NamedTuple):
    table: Table
    boards: Boards
    rows: Array  # int32[num_envs], of the boards
    trace: Trace  # [memory, num_envs], a ring of each environment's last moves
    cursor: Array  # int32[], where the ring is written next
    start_order: Array  # int32[starts], those that still need play first
    open_starts: Array  # int32[], how many of them episodes begin from
    seed: Array  # uint32[]
    rounds: Array  # uint32[]
    rates: Rates
    visits: Array | None  # uint16[rows, num_actions], with `alpha_boost`
    returns: Array | None  # float32[AVERAGED_EPISODES], in a game of chance


class QTable:
    """The pure functions of one learner, around its static settings."""

    grows = True
    params_path = "table"

    def __init__(
        self, config: QTableConfig, game: Game | None = None, first: Table | None = None
    ) -> None:
        """`first` is a table to go on from."""
        self.config, self.first = config, first
        self.game = game or config.build_game()
        self.exam, self.layout = self.game, Layout(1)
        self.network = Lookup(config.share_symmetries)
        self.played = Folded(self.game) if config.share_symmetries else self.game
        self.num_starts = len(self.game.start_names) if self.game.deterministic else config.num_envs
        self.episodic = config.reward == "inverse-length"
        steps = config.steps_per_round
        self.memory = steps + (-(-config.trace_length // steps) * steps if self.episodic else 0)
        # A value is an upper bound on the return if nothing is left to chance or discounted, and no
        # move earns anything.
        self.can_prove = (
            self.game.deterministic
            and self.game.only_costs
            and config.gamma == 1
            and not self.episodic
        )

    def rows_of(self, table: Table, positions: Position) -> tuple[Table, Array]:
        def first_values() -> Array:
            legal = jax.vmap(self.played.legal_action_mask)(positions)
            return jnp.where(legal, LOG_ZERO if self.episodic else np.float32(0), -jnp.inf)

        return hash_table.insert(table, jax.vmap(self.game.key)(positions), first_values)

    def act(self, values: Array, epsilon: Array, seed: Array) -> Array:
        """Epsilon-greedy on float32[num_envs, num_actions], with ties broken at random."""
        explores = rng.uniform(rng.fold(seed, 0), (len(values), 1)) < epsilon
        best = values == values.max(axis=1, keepdims=True)
        return rng.legal_action(rng.fold(seed, 1), jnp.where(explores, values > -jnp.inf, best))

    def update(self, values: Array, moves: Trace, wanted: Array, rates: Rates) -> Array:
        """One Bellman update for each environment where `wanted`."""
        old, future = values[moves.row, moves.action], values[moves.next_row].max(axis=1)
        alpha = rates.alpha if moves.alpha is None else moves.alpha
        if self.episodic:
            target = jnp.where(
                moves.next_row == 0, jnp.log(moves.reward), jnp.log(rates.gamma) + future
            )
            new = jnp.logaddexp(jnp.log1p(-alpha) + old, jnp.log(alpha) + target)
            new = jnp.maximum(new, LOG_ZERO)
        else:  # row 0 is all zeros
            new = old + alpha * (moves.reward + rates.gamma * future - old)
        row, action = jnp.where(wanted, moves.row, len(values)), moves.action
        if self.episodic or not self.game.deterministic:
            # Environments can disagree about one entry. The highest-numbered decides, on any
            # device.
            row, action, new = lax.sort((row, action, new), num_keys=2, is_stable=True)
            overruled = jnp.append((row[1:] == row[:-1]) & (action[1:] == action[:-1]), False)
            row = jnp.where(overruled, len(values), row)
        return values.at[row, action].set(new, mode="drop")  # a row past the end is dropped

    def visit(self, state: State, row: Array, action: Array) -> tuple[State, Array | None]:
        """Counts the moves, and gives their learning rates: high at first, to forget the 0."""
        if state.visits is None:
            return state, None
        times = jnp.minimum(state.visits[row, action], 60_000) + 1
        alpha = jnp.clip(np.float32(self.config.alpha_boost) / (times + 1), state.rates.alpha, 1)
        return state._replace(visits=state.visits.at[row, action].set(times)), alpha

    def draw_starts(self, state: State, seed: Array) -> tuple[State, Starts]:
        """For a round. Where an opponent moves first, that is far cheaper than for each step."""
        if self.game.deterministic:
            positions = jax.tree.map(
                lambda x: jnp.asarray(x)[state.start_order], self.played.starts
            )
        else:
            positions = collector.start_positions(self.played, seed, self.num_starts)
        table, rows = self.rows_of(state.table, positions)
        return state._replace(table=table), Starts(positions, rows, state.open_starts)

    def play(self, state: State, seed: Array, starts: Starts) -> tuple[State, tuple[Moves, Trace]]:
        """One move on every board."""
        game, table = self.played, state.table
        drawn = rng.below(rng.fold(seed, 0), (self.config.num_envs,), starts.count)
        boards = collector.begin(state.boards, jax.tree.map(lambda x: x[drawn], starts.positions))
        row = jnp.where(boards.length == 0, starts.rows[drawn], state.rows)
        action = self.act(table.values[row], state.rates.epsilon, rng.fold(seed, 1))
        moves = collector.step(game, boards, action, rng.fold(seed, 2), self.config.episode_limit)
        table, next_row = self.rows_of(table, moves.next_position)

        won = jax.vmap(game.outcome)(moves.next_position).won
        reward = won / moves.length.astype(jnp.float32) if self.episodic else moves.reward
        state, alpha = self.visit(state, row, action)
        trace = Trace(row, action, jnp.where(moves.terminated, 0, next_row), reward, alpha)
        if not self.episodic:
            table = table._replace(values=self.update(table.values, trace, np.True_, state.rates))
        return state._replace(table=table, boards=moves.onward, rows=next_row), (moves, trace)

    def backward(self, state: State, moves: Moves) -> Array:
        """The values after a pass over the round's `moves` [steps, num_envs], newest first."""
        steps = len(moves.action)
        # Episodic learning goes back from each episode's last move to its first, perhaps rounds
        # ago.
        ago = jnp.arange(steps, dtype=jnp.int32)[:, None]
        reach = jnp.where(moves.terminated[::-1], ago + moves.length[::-1], 0)

        def learn(ago: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
            values, until = carry
            move = jax.tree.map(lambda x: x[(state.cursor - 1 - ago) % self.memory], state.trace)
            until = jnp.maximum(until, reach[jnp.minimum(ago, steps - 1)])
            wanted = ago < until if self.episodic else np.True_
            return self.update(values, move, wanted, state.rates), until

        span = jnp.minimum(reach.max(), self.memory) if self.episodic else np.int32(steps)
        values, _ = lax.fori_loop(np.int32(0), span, learn, (state.table.values, reach[0]))
        return values

    def round(self, state: State, _: None) -> tuple[State, dict[str, Any]]:
        steps, seed = self.config.steps_per_round, rng.fold(state.seed, state.rounds)
        state, starts = self.draw_starts(state, ~seed)
        play: Any = partial(self.play, starts=starts)
        state, (moves, trace) = lax.scan(play, state, rng.bits(seed, (steps,)))
        state = state._replace(
            trace=jax.tree.map(
                lambda ring, new: lax.dynamic_update_slice_in_dim(ring, new, state.cursor, axis=0),
                state.trace,
                trace,
            ),
            cursor=(state.cursor + steps) % self.memory,
            rounds=state.rounds + 1,
        )
        if self.config.backward_pass or self.episodic:
            state = state._replace(table=state.table._replace(values=self.backward(state, moves)))
        if state.returns is not None:
            state = state._replace(returns=collector.remember_returns(state.returns, moves))
        sums = {"episodes": moves.ended.sum(dtype=jnp.int32)}
        return state, sums | {"figures": collector.sum_episodes(self.game, moves)}

    def chunk(self, state: State) -> tuple[State, Tally]:
        state, sums = lax.scan(self.round, state, length=self.config.rounds_per_chunk)
        gauges = {"epsilon": state.rates.epsilon, "positions": state.table.used - 1}
        if state.returns is not None:
            gauges["moving_average_return"] = jnp.nanmean(state.returns)
        sums = jax.tree.map(lambda x: x.sum(), sums)
        return state, Tally(self.config.chunk_steps, updates=0, loss=0, gauges=gauges, **sums)

    def review(self, state: State, games: Games) -> tuple[State, bool]:
        """Closes the starts that are proved optimal; without proofs, only a win is asked for."""
        settled = games.figures["win_rate"]
        if self.can_prove:
            settled = settled & (games.figures["mean_return"] >= games.expected - 1e-3)
            state = state._replace(
                start_order=np.argsort(settled, kind="stable").astype(np.int32),
                open_starts=np.int32((~settled).sum() or len(settled)),
            )
        return state, bool(settled.all()) and self.config.stops_early

    def make_room(self, state: State) -> State:
        """Doubles the table until a whole chunk of new positions would fit."""
        rows = self._rows_for(int(state.table.used))
        if rows <= len(state.table.keys):
            return state
        devices.require_memory(self._table_bytes(rows), self.layout)
        visits = state.visits
        if visits is not None:
            visits = np.pad(visits, ((0, rows - len(visits)), (0, 0)))
        return state._replace(table=hash_table.grow(state.table, rows), visits=visits)

    def init(self) -> State:
        config, first = self.config, self.first or self.new_params()
        table = hash_table.grow(first, self._rows_for(int(first.used)))
        kinds = 3 * [np.int32] + (2 if config.alpha_boost else 1) * [np.float32]
        ring = (np.zeros((self.memory, config.num_envs), kind) for kind in kinds)
        # A value that training starts from is trusted as one that is well visited.
        visits = (table.values != 0) * np.uint16(1000) if config.alpha_boost else None
        returns = np.full(AVERAGED_EPISODES, np.nan, np.float32)
        return State(
            table=table,
            boards=collector.empty_boards(self.game, config.num_envs),
            rows=np.zeros(config.num_envs, np.int32),
            trace=Trace(*ring),
            cursor=np.int32(0),
            start_order=np.arange(self.num_starts, dtype=np.int32),
            open_starts=np.int32(self.num_starts),
            seed=np.uint32(config.seed),
            rounds=np.uint32(0),
            rates=Rates(*(np.float32(getattr(config, name)) for name in Rates._fields)),
            visits=visits,
            returns=None if self.game.deterministic else returns,
        )

    def new_params(self) -> Table:
        rules = self.game.rules
        words = jax.eval_shape(lambda: rules.key(rules.start(rng.keys(0, 1)[0]))).shape[0]
        return hash_table.empty(2, words, rules.num_actions)

    def policy_params(self, state: State) -> Table:
        return state.table

    def snapshot(self, params: Table) -> Table:
        """Only the rows in use: enough to look values up."""
        index, keys, values, used = map(np.asarray, params)
        return Table(index.copy(), keys[:used].copy(), values[:used].copy(), used.copy())

    def bytes_needed(self) -> int:
        moves = self.config.num_envs * (64 * self.memory + 100 * self.config.steps_per_round)
        return self._table_bytes(self._rows_for(1)) + moves

    def _rows_for(self, used: int) -> int:
        wanted = used + self.config.chunk_steps + self.num_starts * self.config.rounds_per_chunk
        return 1 << (max(wanted, self.config.table_rows) - 1).bit_length()

    def _table_bytes(self, rows: int) -> int:
        """The table, the best one so far, and their copies while saving."""
        if rows * hash_table.SLOTS_A_ROW > 2**30:
            raise InputError(f"a table of {rows:,} rows is past the limit; lower --num-envs")
        return 4 * rows * sum(x[0].nbytes for x in self.new_params()[1:3]) + 64 * rows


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
    config = run_folder.settle_config(QTableConfig, config, run_dir, resume)
    screened = screen(config.for_one(game) if game else config.build_game())
    longest = max((optimum or 0 for optimum in screened.kept_optima), default=0)
    if longest > config.episode_limit:
        raise InputError(f"--episode-limit must be at least {longest}, the longest puzzle's length")
    first = None
    if config.start_from and not (resume and checkpoints.exist(Path(run_dir or ""))):
        rules = screened.game.rules
        if not isinstance(rules, ConnectFour):
            raise InputError("--start-from reads a table for connect-four")
        entries = pickle.read_for_seat(Path(config.start_from), rules, int(config.seat != "first"))
        first = pickle.to_table(rules, entries, config.share_symmetries)
    own = run_folder.name_parts(game=game)
    return run.run(QTable(config, screened.game, first), run_dir, resume, on_progress, own)
