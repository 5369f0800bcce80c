"""Trying a game's `grid_symmetries`, which come with no `transform` to check them by.

Each of some random games is played again in the mirror: from a start that looks like the image of
its own, by moves whose results look like the images of its moves'. If the symmetry is true, those
moves exist and pay the same. With chance, each move is tried with many keys. The right one may
still be missed, so only the first moves are followed, and the mirror may lose somewhat more games
than playing them again as they were does.
"""

from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like import rng
from pgx_like.core import Env, State, safe_step
from pgx_like.errors import InputError
from pgx_like.game import TIE, Array, Game, Position, is_ours
from pgx_like.geometry.grids import SYMMETRIES, image_of, is_group, require_fit
from pgx_like.random_games import random_games

GAMES = 32
KEYS, CHANCE_MOVES, CHANCE_GAMES, CHANCE_MARGIN = 256, 8, 12, 0.5


class View(NamedTuple):
    """What can be told of a position, and of the move that led there."""

    observation: Array
    rewards: Array
    terminated: Array
    player: Array
    choices: Array  # int32, how many moves are legal


@lru_cache(maxsize=8)
def confirmed(game: Game, symmetries: tuple[str, ...]) -> tuple[str, ...]:
    """Those that play bears out. It refuses a false one, and leaves out one that cannot be tried,
    as no start looks like a start's image. With chance that is usual, and it is taken on trust."""
    if is_ours(game) and set(symmetries) <= set(game.grid_symmetries):
        return symmetries
    if not symmetries or len(game.observation_shape) not in (2, 3):
        return ()
    states, found = random_games(Env(game)).states, []
    grids = states.observation
    states = states._replace(observation=grids.reshape(*grids.shape[:4], -1))
    require_fit(game.observation_shape, symmetries)
    for name in symmetries:
        if len(pairs := _mirrored_starts(states, name)) < (
            1 if game.deterministic else CHANCE_GAMES
        ):
            found += [name] * (not game.deterministic)
            continue
        # The second player may see the board turned, and then has another name for the same image.
        views = ((name, other) for other in dict.fromkeys((name, *SYMMETRIES)))
        twins, most = np.resize(pairs, (GAMES, 2)), 0.0
        if not game.deterministic:
            most = CHANCE_MARGIN + _lost(game, states, twins[:, [0, 0]], ("identity",) * 2)
        if not any(_lost(game, states, twins, x) <= most for x in views):
            raise InputError(
                f"{name} is no symmetry of this game: the {name} image of a game does not go as "
                "the game does. Leave it out"
            )
        found.append(name)
    return tuple(found) if is_group(tuple(found)) else ()


def _image(observations: np.ndarray, name: str) -> np.ndarray:
    return np.moveaxis(image_of(np.moveaxis(observations, -1, 0), name), 0, -1)


def _mirrored_starts(states: State, name: str) -> list[tuple[int, int]]:
    """Each game whose start has an image among the starts, and a game that begins there."""
    starts, players = states.observation[0], states.current_player[0].tolist()
    place = {(players[i], start.tobytes()): i for i, start in enumerate(starts)}
    images = zip(players, (image.tobytes() for image in _image(starts, name)), strict=True)
    return [(i, place[image]) for i, image in enumerate(images) if image in place]


def _lost(game: Game, states: State, pairs: Array, names: tuple[str, str]) -> float:
    """The share of games that cannot be followed. `names` are of the image as the first player to
    move sees it, and as the other does."""
    if _image(states.observation[0], names[1]).shape != states.observation[0].shape:
        return np.inf
    games, twins = pairs.T
    positions = jax.tree.map(lambda x: x[0, twins], states.position)
    is_lost = np.zeros(len(games), bool)
    for move in range(1, len(states.terminated))[: None if game.deterministic else CHANCE_MOVES]:
        if (was_over := states.terminated[move - 1, games]).all():
            break
        now = jax.tree.map(lambda x, move=move: x[move, games], states)
        is_first = now.current_player == states.current_player[0, games]
        image = np.where(
            is_first[:, None, None, None], *(_image(now.observation, x) for x in names)
        )
        facts = now.rewards, now.terminated, now.current_player, now.legal_action_mask.sum(axis=1)
        positions, is_found = _follow(game, positions, View(image, *facts))
        is_lost |= ~(np.asarray(is_found) | was_over)
        if game.deterministic and is_lost.any():
            break
    return float(is_lost.mean())


@partial(jax.jit, static_argnums=0)
def _follow(game: Game, positions: Position, wanted: View) -> tuple[Position, Array]:
    """On each board, the result of a legal move that looks as wanted, and whether there is one."""

    seeds = np.arange(1 if game.deterministic else KEYS, dtype=np.uint32)
    actions = np.arange(game.num_actions, dtype=np.int32)

    def after(position: Position, action: Array, seed: Array) -> tuple[Position, View]:
        moved, (rewards, terminated, _) = safe_step(game, position, action, rng.key_of(seed))
        choices = (game.legal_action_mask(moved) | terminated).sum()
        player = game.current_player(moved)
        return moved, View(game.observe(moved), rewards, terminated, player, choices)

    def is_close(found: Array, wanted: Array) -> Array:
        return (jnp.abs(jnp.float32(found).ravel() - jnp.float32(wanted).ravel()) <= TIE).all()

    def on_board(position: Position, wanted: View) -> tuple[Position, Array]:
        def fits(*move: Array) -> Any:
            return jnp.stack(jax.tree.map(is_close, after(position, *move)[1], wanted)).all()

        fitting = jax.lax.map(lambda seed: jax.vmap(fits, (0, None))(actions, seed), seeds)
        fitting &= game.legal_action_mask(position)
        seed, action = jnp.divmod(fitting.argmax(), game.num_actions)
        return after(position, action, seed)[0], fitting.any()

    return jax.vmap(on_board)(positions, wanted)
