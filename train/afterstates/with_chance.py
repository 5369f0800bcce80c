"""What self-play does differently in a game of chance: its targets, network and settings."""

import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like import grid_symmetries
from pgx_like.core import Env
from pgx_like.errors import InputError
from pgx_like.game import Array, Game
from pgx_like.geometry.grids import require_fit
from pgx_like.random_games import random_games
from pgx_like.rolls import Rolls, rolls_of
from train.afterstates import backup
from train.afterstates.backup import Move
from train.afterstates.survey import Survey
from train.configs.selfplay import SelfPlayConfig
from train.data.rollout import Transition
from train.networks import chance, tables, thermometer
from train.networks.chance import ChanceValue, View
from train.networks.values import MANY_ACTIONS

MOST_OUTCOMES = 40
"""Of all a position's moves together, for each to be valued by itself."""
MOST_ENTRIES = 2**26
"""In all the tables, unless told: 268 MB."""
SHORT_GAME = 256
"""With one player, an MLP discounts a game that may have more moves."""


def examples(
    network: ChanceValue, game: Game, moved: Transition, moves: Move
) -> tuple[View, Array, Array, None]:
    """[steps, boards]: what to value, its λ-return, and whether that is known."""
    if network.players == 1 and network.gamma == 1:  # or a game that never ends has no value
        moved = moved._replace(terminated=moved.done)
    movers = jax.vmap(jax.vmap(game.current_player))
    before, after = movers(moved.position), movers(moved.next_position)
    paid = moved._replace(reward=chance.paid(game, before, moved.next_position, moved.reward))
    moves = moves._replace(sign=chance.signs(before, after))
    found = backup.back_up(paid, moves, network.gamma, 1 if network.players == 2 else np.inf)
    if network.way == "mean":
        views = jax.vmap(partial(chance.view_of, game))(moved.position)
        return views, found.values, jnp.ones_like(moved.done), None
    views, known, factor = moves.afterstate
    goes_on = ~jnp.asarray(moved.done).at[-1].set(True)
    if network.players == 2:  # the rules give a last move's result
        return views, jnp.sign(factor) * found.followed, goes_on, None
    return views, (found.followed - known) / factor, goes_on | moved.terminated, None


def build_network(config: SelfPlayConfig, game: Game) -> ChanceValue:
    rolls = Rolls(config.rolls or (), config.roll_shares or ())
    if not (config.chance and config.levels and len(rolls.seeds) == len(rolls.shares) > 0):
        raise InputError("`rolls`, `roll_shares` and `levels` do not fit; leave them out")
    inner: tables.Tables | thermometer.Thermometer
    if config.approximator == "tables":
        rows, columns, planes = (*game.observation_shape, 1)[:3]
        require_fit((rows, columns), config.symmetries or ())
        how = config.levels, config.tuple_cells or 2, config.symmetries or ()
        inner = tables.Tables((rows, columns, planes), config.kind_planes or (), *how)
    else:
        given = math.prod(game.observation_shape), 1 + (config.chance == "pair"), game.num_players
        sizes = config.levels, config.hidden_sizes or (), config.value_unit or 1.0
        inner = thermometer.Thermometer(*given, *sizes)
    return ChanceValue(inner, config.chance, rolls, game.num_players, config.gamma or 1.0)


def fitted(config: SelfPlayConfig, game: Game, seen: Survey) -> SelfPlayConfig:
    """All but the length of its run."""
    states, rolls = random_games(Env(game)).states, rolls_of(game)
    is_open = ~(states.terminated | states.truncated)
    observations = states.observation[is_open][:: 1 + is_open.sum() // 16_384]
    grid = tables.found_in(observations) if game.num_players == 1 else None
    if config.approximator == "tuples" or (config.approximator == "tables" and not grid):
        raise InputError(
            f"`approximator` {config.approximator} does not suit this game. With chance, tables "
            "are for one player and a grid whose cells hold one of many values; else use mlp"
        )
    is_few = rolls.is_whole and len(rolls.seeds) * seen.choices <= MOST_OUTCOMES
    if config.chance == "afterstate" and not game.has_afterstates:
        raise InputError("`chance` afterstate needs a game that defines afterstate and chance")
    found: dict[str, Any] = {
        "chance": "afterstate" if game.has_afterstates else "mean" if is_few else "pair",
        "opening_moves": 0,
        "width": round(5 * seen.choices) if game.num_actions > MANY_ACTIONS else None,
    }
    config = config.fitted({"rolls": rolls.seeds, "roll_shares": rolls.shares})
    is_cut = bool(states.truncated.any())
    if grid and config.approximator != "mlp":
        declared = grid_symmetries.confirmed(game.rules, config.symmetries or game.grid_symmetries)
        found |= {"approximator": "tables", "kind_planes": grid[0], "levels": grid[1]}
        found |= {"symmetries": declared or seen.symmetries, "gamma": 0.99 if is_cut else 1.0}
        config = config.filled_in(found)
        count = len(build_network(config, game).inner.tuples)  # type: ignore[union-attr]
        cells = max(n for n in range(2, 7) if count * len(grid[1]) ** n <= MOST_ENTRIES or n == 2)
        recipe: dict[str, Any] = {
            "learning_rate": 0.25,
            "td_lambda": 0.6,
            "epsilon": 0.0,
            "temperature": 1e-6,
        }
        config = config.filled_in({"tuple_cells": cells})
        config = config.fitted(recipe | {"checkpoint_seconds": 120.0}, kept="fitted")
        return config.filled_in({"updates_per_round": config.steps_per_round})
    found |= {"approximator": "mlp", "hidden_sizes": (128, 64)}
    found["levels"], unit = thermometer.levels_in(observations), 1.0
    if game.num_players == 1:
        found["gamma"] = gamma = config.gamma or (
            0.99 if is_cut or game.horizon > SHORT_GAME else 1
        )
        returns = gamma ** np.arange(len(is_open)) @ states.rewards[..., 0]
        found["value_unit"] = unit = float(f"{np.mean(returns**2) ** 0.5 or 1:.2g}")
    recipe = {"num_envs": 512, "optimizer": "muon", "learning_rate": 8e-3, "td_lambda": 0.7}
    recipe |= {"epsilon": float(f"{min(3 / seen.length, 0.2):.1g}"), "temperature": 0.01 * unit}
    return config.filled_in(found).fitted(recipe, kept="fitted")
