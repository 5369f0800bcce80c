"""What the runner asks of self-play, beside its algorithm: its sizes, its network and its games."""

import math
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like import grid_symmetries
from pgx_like.core import position_shapes, select
from pgx_like.errors import InputError
from pgx_like.game import Array, Game
from pgx_like.geometry.grids import require_fit
from pgx_like.opponent import Choice, RandomPlayer
from pgx_like.tally import hides_lead, tallied
from train.afterstates import strength, with_chance
from train.afterstates.learner import ValueIteration
from train.afterstates.survey import Survey, survey
from train.configs.selfplay import SelfPlayConfig
from train.data import arena
from train.data.arena import Games
from train.data.rollout import EnvState
from train.networks.agent import greedy
from train.networks.dense import MLP
from train.networks.planes import MOST_KINDS, Planes
from train.networks.tuples import TupleNetwork
from train.networks.values import MANY_ACTIONS, DenseValue, ValueNetwork
from train.runner import hosts
from train.runner.devices import Footprint, Layout
from train.runner.learner import EVAL_GAMES, RATING, Score, Shown
from train.runner.progress import percent

MOST_WIDTH, POLICY_WIDTH = 32, 4
"""Moves that are weighed in training: without a policy, and with one."""
MANY_CHOICES = 16
"""With more legal moves than this as a rule, a policy pays."""
MOST_OPENING = 24
ENOUGH_GAMES = 100
"""Against a random player, to report on."""
MOST_ADDED = 4200
"""About how many numbers an n-tuple network may add up for a position, which sets its channels.
Twice as many, if the actions are few."""
WORK, WORK_MINUTES = 6.4e12, 9
"""About the most arithmetic that a run does unless told, and how long that takes on two cores."""
LEAST_ROUNDS, LEAST_ENVS = 200, 32
"""A run against the clock has fewer boards, down to so many, if its rounds would be too few."""
UPDATES = 12_000
"""A run has at least so many, if its rounds allow."""


class BothSeats(ValueIteration):
    config: SelfPlayConfig
    network: ValueNetwork
    scoring_pace, reports_score = 20, True  # as it is on by default

    @staticmethod
    def complete(config: SelfPlayConfig, game: Game) -> SelfPlayConfig:
        _require_self_play(game)
        seen = survey(game := tallied(game))
        if game.num_players == 2 and hides_lead(game.rules):
            raise InputError(
                "this game pays along the way, and self-play must see who leads; show the scores "
                "in observe, and pay either move by move or once, in the last outcome"
            )
        config = (_fitted if game.deterministic else with_chance.fitted)(config, game, seen)
        width = POLICY_WIDTH if config.policy else min(round(2 * seen.choices), MOST_WIDTH)
        is_whole = game.num_actions <= MANY_ACTIONS
        ladder = _ladder(config, game, seen) if game.num_players == 2 else None
        config = config.filled_in({"width": None if is_whole else width, "ladder": ladder})
        config = _with_schedule(config.without_unused(game, False), game, seen)
        rounds = max((config.planned_steps or config.schedule_steps or 0) // config.round_steps, 1)
        steps = config.steps_per_round
        updates = (n for n in range(1, steps + 1) if not steps % n and n * rounds >= UPDATES)
        fitted = {
            "updates_per_round": next(updates, steps),
            "rounds_per_chunk": min(max(rounds // 100, 1), 32),
        }
        return config.filled_in(fitted)

    @staticmethod
    def build_network(config: SelfPlayConfig, game: Game, module: Any) -> ValueNetwork:
        if not game.deterministic:
            return with_chance.build_network(config, game)
        hidden = config.hidden_sizes or ()
        if config.approximator != "tuples":
            return DenseValue(MLP((math.prod(game.observation_shape) + 1, *hidden, 1), True))
        rows, columns, planes = (*game.observation_shape, 1)[:3]
        require_fit((rows, columns), config.symmetries or ())
        if config.playable == "legal" and game.num_actions < rows * columns:
            raise InputError("`playable` legal needs an action for each cell")
        how = config.symmetries or (), config.playable or "none"
        outlines, rates = config.outlines or "lines", (config.shared_rate or 0.0, config.table_rate)
        mlp = MLP((config.channels or 1, *hidden, 1))
        told = config.kind_planes or (), config.kinds or (), config.uniform_planes or ()
        reading = Planes((rows, columns, planes), *told) if config.kinds else None
        if reading and config.playable not in (None, "none"):
            raise InputError("`playable` needs an observation of two planes of pieces")
        return TupleNetwork(
            (rows, columns), *how, mlp, outlines, *rates, reading, bool(config.policy)
        )

    def evaluate(self, params: Any, seed: Array, count: int, is_final: bool = False) -> Games:
        """Greedy games against a random player, in each seat by turns. Results are the agent's."""
        game, seat = self.game, np.arange(count) % 2

        def choose(env_state: EnvState, seeds: Array) -> Choice:
            now = env_state.position
            own = greedy(game, self.network, params, now)
            is_own = jax.vmap(game.current_player)(now) == seat
            return select(is_own, own, RandomPlayer().choose(game, now, seeds))

        games = arena.play(game, [choose] * 2, self.task.eval_starts(~seed, count), seed, False)
        wins, losses = (games.metrics[name] for name in ("win_rate", "loss_rate"))
        wins, losses = jnp.where(seat, losses, wins), jnp.where(seat, wins, losses)
        own = {"win_rate": wins, "loss_rate": losses, "mean_return": 1.0 * wins - losses}
        return games._replace(metrics=games.metrics | own, values=games.values[:, :1])

    @property
    def eval_games(self) -> int:
        """So many that they cost about a fiftieth of a chunk."""
        return min(self._games_for(self.judged_steps), 256)

    @property
    def final_games(self) -> int:
        """Where those are few, as many more as cost about a fiftieth of the run."""
        affordable = min(self._games_for(self.config.planned_steps or 0), EVAL_GAMES)
        return affordable if self.eval_games < min(ENOUGH_GAMES, affordable) else 0

    def _games_for(self, steps: int) -> int:
        weighed = steps * (self.config.width or self.game.num_actions)
        return max(weighed // (100 * min(self.game.horizon, 256) * self.game.num_actions), 8)

    def scorer(self) -> Score:
        return strength.scorer(self.config, self.game)

    @property
    def progress(self) -> Shown:
        return {
            "greedy/win_rate": lambda share: f"beats random {percent(share, 0)}",
            "train/loss": "loss {:.3g}".format,
            "score/ladder_score": lambda share: f"ladder {percent(share, 0)}",
            RATING: "Elo {:,.0f}".format,
            "score/mistake_rate": lambda share: f"mistakes {percent(share)}",
        }

    def choose_layout(self) -> Layout:
        config = self.config
        return Layout.choose(
            config.num_envs, config.num_envs, config.devices, ("env_state",), config.cpu_devices
        )

    def gradient(self, params: Any, batch: Any) -> Any:
        """Each device finds its own, and they are averaged once. The partitioner would average
        a table's for each look-up."""
        whole = super().gradient

        def of_share(params: Any, batch: Any) -> Any:
            return jax.tree.map(lambda x: x[None], whole(params, batch))

        shares = self.layout.by_share(of_share, None, 0, 0)(params, batch)
        return jax.tree.map(lambda x: x.mean(axis=0), shares)

    def params_size(self) -> int:
        return 4 * (math.prod(self.network.table_shape) + _dense_weights(self.network))

    def footprint(self) -> Footprint:
        """The weights and RMSProp's; then the gradients, and each board's successors and record."""
        config, shapes = self.config, jax.tree.leaves(position_shapes(self.game))
        board = sum(x.size * x.dtype.itemsize for x in shapes)
        each = 2 * board + 8 * sum(self.network.mlp.sizes) + 8 * self.network.lookups
        held = config.num_envs * (
            (config.width or self.game.num_actions) + 2 * config.steps_per_round
        )
        if config.approximator == "tables":  # which have neither
            return Footprint(self.params_size(), held * each, "`tuple_cells`")
        return Footprint(
            2 * self.params_size() + config.num_envs * board, self.params_size() + held * each
        )


def _require_self_play(game: Game) -> None:
    if game.num_players != 2 and game.deterministic:
        raise InputError("self-play needs a game of two players, or of chance; use train-dqn")
    if not game.has_perfect_information:
        raise InputError(
            "self-play looks one move ahead by the rules, and would see what this game hides; "
            f"use train-dqn{' against an `opponent`' * (game.num_players == 2)}"
        )


def _fitted(config: SelfPlayConfig, game: Game, seen: Survey) -> SelfPlayConfig:
    """For a game without chance."""
    if config.approximator == "tables":
        raise InputError("`approximator` tables is for one player and chance; use tuples or mlp")
    if config.approximator == "tuples" and not seen.is_grid:
        raise InputError(
            "`approximator` tuples needs an observation of [rows, columns, planes], whose "
            f"cells are of up to {MOST_KINDS} kinds; use mlp"
        )
    if config.policy and not seen.is_placed:
        raise InputError("`policy` needs a game in which action i puts a piece on cell i")
    if config.symmetries and set(config.symmetries) != set(seen.symmetries):
        grid_symmetries.confirmed(game.rules, config.symmetries)
    config = config.filled_in(_network_for(config, game, seen))
    is_small = game.num_actions <= MANY_ACTIONS
    if not (is_small and config.approximator == "tuples"):
        config = config.fitted(_recipe(config, seen), kept="fitted")
    opening = min(round(seen.length / (1 if is_small else 2)), MOST_OPENING)
    return config.filled_in({"opening_moves": opening})


def _network_for(config: SelfPlayConfig, game: Game, seen: Survey) -> dict[str, Any]:
    is_small = game.num_actions <= MANY_ACTIONS
    if config.approximator == "mlp" or not seen.is_grid:
        return {"approximator": "mlp", "hidden_sizes": (128, 64) if is_small else (256, 128)}
    found: dict[str, Any] = {
        "approximator": "tuples",
        "outlines": "both" if game.is_hexagonal else "lines",
        "symmetries": seen.symmetries,
        "playable": seen.playable,
        "shared_rate": 0.0 if is_small else 4.0,
    }
    if not config.start_from:  # whose network is settled, even where it lacks these
        found["policy"] = seen.is_placed and seen.choices > MANY_CHOICES
        found |= vars(seen.planes) if seen.planes else {}
        found.pop("grid", None)
    lookups = BothSeats.build_network(config.filled_in(found), game, None).lookups
    # More only where a run has the moves to fill them, or they serve the other planes too.
    most = 64 if seen.planes or not is_small or game.horizon > 36 else 16 << (game.horizon > 24)
    added = MOST_ADDED * (2 if is_small else 1)
    channels = min(max(2 ** int(math.log2(added / lookups)), 32 if seen.planes else 16), most)
    return found | {"channels": channels, "hidden_sizes": (channels,)}


def _recipe(config: SelfPlayConfig, seen: Survey) -> dict[str, Any]:
    """For all but a small grid, which has the defaults. A run has fewer games, and longer ones."""
    recipe = {"num_envs": 512, "learning_rate": 4e-3, "td_lambda": 0.8}
    recipe["epsilon"] = float(f"{min(3 / seen.length, config.epsilon):.1g}")
    if config.approximator == "mlp":
        return recipe | {"optimizer": "muon", "temperature": 0.1}
    recipe["table_rate"] = 1 / (1 + (config.shared_rate or 0))
    if config.policy:
        return recipe | {"steps_per_round": 32, "opening_moves": 6, "temperature": 0.02}
    return recipe


def _ladder(config: SelfPlayConfig, game: Game, seen: Survey) -> tuple[str, ...]:
    """Only players whose playouts take a small part of the time."""
    is_small = game.num_actions <= MANY_ACTIONS
    minutes = config.minutes or (math.inf if is_small else WORK_MINUTES)
    seconds = 16 * seen.length**2 * hosts.as_on_first(seen.move_seconds)  # a playout, in 16 games
    rungs = (40, 400) if is_small else (100,)
    return tuple(f"mcts:{n}" for n in rungs if n * seconds < 3 * minutes)


def _with_schedule(config: SelfPlayConfig, game: Game, seen: Survey) -> SelfPlayConfig:
    """More moves for a longer game, as far as `WORK` allows, to two digits. With `minutes` it is a
    first guess, by which the rounds are sized."""
    network = BothSeats.build_network(config, game, None)
    width = min(config.width, seen.choices) if config.width else game.num_actions
    each = network.lookups * (0.8 * (config.channels or 0) + 6) + _dense_weights(network) / 4
    if config.chance:
        each += network.lookups * (160 if config.chance == "pair" else 32)  # they miss the cache
        each *= len(config.rolls or ()) if config.chance == "mean" else 1
    if game.num_actions > MANY_ACTIONS:  # for the rules
        each += 1000 + 10 * game.num_actions + 2 * math.prod(game.observation_shape)
    affordable = WORK / (each * (width + 4 + 8 * network.has_policy))
    steps = max(min(2200 * game.horizon**3, affordable), 1e5)
    if config.minutes:
        by_rules = 60 * config.minutes / (width * hosts.as_on_first(seen.move_seconds))
        in_time = min(affordable * config.minutes / WORK_MINUTES, by_rules)
        envs = max(in_time / (LEAST_ROUNDS * config.steps_per_round), LEAST_ENVS)
        config = config.fitted({"num_envs": min(config.num_envs, 2 ** round(math.log2(envs)))})
        if "minutes" in config.chosen():
            return config.fitted({"schedule_steps": math.ceil(in_time)}, kept=None)
    return config.filled_in({"schedule_steps": int(float(f"{steps:.2g}"))})


def _dense_weights(network: Any) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(network.mlp.sizes))
