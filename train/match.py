"""Two players, and many games between them at once."""

from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np

from pgx_like import rng
from pgx_like.core import apply_all, select
from pgx_like.errors import InputError
from pgx_like.game import Array, Game, Position
from pgx_like.opponent import Player
from train.config import require_seed

MAX_GAMES = 1_000_000


class Record(NamedTuple):
    positions: Position  # [plies, games], before each move
    actions: np.ndarray  # int32[plies, games]
    values: np.ndarray  # float32[plies, games], as the mover saw them
    lengths: np.ndarray  # int32[games]; later plies mean nothing
    results: np.ndarray  # int8[games], 1, 0 or -1 for player 0; 0 if the time limit came first

    def lines(self) -> list[list[int]]:
        return [row[:n] for row, n in zip(self.actions.T.tolist(), self.lengths, strict=True)]

    def rates(self, seat: int) -> dict[str, Any]:
        """With 95% Clopper-Pearson intervals."""
        from scipy.special import betaincinv  # here, as every training command imports this file

        games = len(self.results)
        rates: dict[str, Any] = {}
        for name, result in ("win", 1), ("draw", 0), ("loss", -1):
            n = int((self.results == (-result if seat else result)).sum())
            low = betaincinv(n, games - n + 1, 0.025) if n else 0
            high = betaincinv(n + 1, games - n, 0.975) if n < games else 1
            rates |= {f"{name}_rate": n / games, f"{name}_interval": [float(low), float(high)]}
        return rates


def play(
    game: Game,
    first: Player,
    second: Player,
    games: int = 1000,
    seed: int = 0,
    starts: Position = None,
) -> Record:
    """The players must take turns. `starts`, one for each game, stand in for the game's own."""
    if not 1 <= games <= MAX_GAMES:
        raise InputError(f"--games must be from 1 to {MAX_GAMES:,}, not {games}")
    require_seed(seed)
    position, seeds = _begin(game, games, np.uint32(seed))
    position = position if starts is None else starts
    over, lengths = np.zeros(games, bool), np.zeros(games, np.int32)
    plies: list[Any] = []
    while not over.all() and len(plies) < game.horizon:
        action, value = (first, second)[len(plies) % 2].choose(game, position, seeds)
        plies.append((position, action, value))
        lengths += ~over
        position, seeds, outcome = jax.device_get(_advance(game, position, action, seeds, over))
        over = outcome.terminated
    positions, actions, values = jax.tree.map(lambda *x: np.stack(x), *plies)
    return Record(
        positions, actions, values, lengths, (np.sign(outcome.rewards[:, 0]) * over).astype(np.int8)
    )


@partial(jax.jit, static_argnums=(0, 1))
def _begin(game: Game, games: int, seed: Array) -> tuple[Position, Array]:
    keys = rng.keys(rng.fold(seed, 0), games)
    return jax.vmap(game.start)(keys), rng.bits(rng.fold(seed, 1), (games,))


@partial(jax.jit, static_argnums=0)
def _advance(game: Game, position: Position, action: Array, seeds: Array, over: Array) -> Any:
    position = select(over, position, apply_all(game, position, action, rng.fold(~seeds, 1)))
    return position, rng.fold(~seeds, 0), jax.vmap(game.outcome)(position)
