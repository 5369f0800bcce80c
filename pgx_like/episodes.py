"""An `Env` for a caller in Python's loop: one compiled call a step, and one array back."""

import os
from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like import rng
from pgx_like.boards import read_boards
from pgx_like.core import Env, State, select
from pgx_like.errors import InputError
from pgx_like.game import Array, Game, Position
from pgx_like.opponent import SEATS, Versus


class Episode(NamedTuple):
    """The least that a step needs, as each array that is handed over costs time."""

    position: Position
    counters: Array  # uint32[3]: the seed, the steps so far, and whether it has terminated


def split(game: Game, report: Array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """float32: [reward, terminated, truncated, won], the mask, and the observation."""
    report, end = np.array(report), 4 + game.num_actions
    observation = report[..., end:].reshape(report.shape[:-1] + game.observation_shape)
    return report[..., :4], report[..., 4:end], observation


class Stepper:
    """One board, on the CPU; or a vector, which begins again a step after each episode."""

    def __init__(self, game: Game, is_vector: bool, step_limit: int | None = None) -> None:
        self._game, self._is_vector, self._device = game, is_vector, None
        self._begin, self._step = _compiled(game, is_vector, step_limit)
        self._placed_step: Any = None
        if not is_vector and "cpu" in (jax.config.jax_platforms or "cpu"):
            # To find the CPU, JAX starts every backend, and by default would take 75% of a GPU.
            os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
            self._device = jax.local_devices(backend="cpu")[0]

    def begin(self, seeds: Array, boards: Any = None) -> tuple[Episode, Array]:
        """From the game's own starts; or from one board, or one for each seed."""
        with jax.default_device(self._device):
            return self._begin(seeds, None if boards is None else self._read(boards, seeds.size))

    def step(self, episode: Episode, action: Array) -> tuple[Episode, Array]:
        if self._placed_step is None:  # compiled for the device, as naming it would slow each call
            with jax.default_device(self._device):
                self._placed_step = self._step.lower(episode, action).compile()
        return self._placed_step(episode, action)

    def _read(self, boards: Any, count: int) -> Position:
        game, (positions, found) = self._game, read_boards(self._game, boards)
        if len(found) not in (1, count):
            raise InputError(f"there are {len(found):,} boards for {count:,} environments")
        if jax.vmap(game.outcome)(positions).terminated.any():
            raise InputError("an episode cannot begin on a board where the game is over")
        if isinstance(game, Versus):  # noqa: SIM102
            if (jax.vmap(game.inner.current_player)(positions) != game.seat).any():
                raise InputError(f"on this board it is not the turn of seat={SEATS[game.seat]!r}")
        if self._is_vector:
            return jax.tree.map(lambda x: np.broadcast_to(x, (count, *x.shape[1:])), positions)
        return jax.tree.map(lambda x: x[0], positions)


@lru_cache(maxsize=16)
def _compiled(game: Game, is_vector: bool, step_limit: int | None) -> tuple[Any, Any]:
    """To begin and to step. With the game as an argument, every call would hash it."""
    begin: Any = partial(_begin, Env(game))
    step: Any = partial(_step, Env(game), is_vector, step_limit)
    if is_vector:
        begin, step = jax.vmap(begin), jax.vmap(step)
    return jax.jit(begin), jax.jit(step, donate_argnums=0)


def _begin(env: Env, seed: Array, position: Position = None) -> tuple[Episode, Array]:
    state = env.init(rng.key_of(~seed)) if position is None else env.state_at(position)
    return _pack(state, seed)


def _step(
    env: Env, restarts: bool, step_limit: int | None, episode: Episode, action: Array
) -> tuple[Episode, Array]:
    def cut(state: State) -> State:
        """As Gymnasium's `TimeLimit`, which truncates at a game's last move too."""
        if step_limit is None:
            return state
        return state.replace(truncated=state.truncated | (state.step_count >= step_limit))

    seed, steps, terminated = episode.counters
    before, luck = cut(env.resume(episode.position, steps, terminated > 0)), rng.fold(seed, steps)
    after = _pack(cut(env.step(before, action, rng.key_of(luck))), seed)
    if restarts:
        return select(before.terminated | before.truncated, _begin(env, luck), after)
    return after


def _pack(state: State, seed: Array) -> tuple[Episode, Array]:
    """What is kept, and all that the caller is told, in one array for `split`."""
    counters = jnp.stack([x.astype(jnp.uint32) for x in (seed, state.step_count, state.terminated)])
    figures = state.rewards, state.terminated, state.truncated
    won = state.game.outcome(state.position).won
    parts = *figures, won, state.legal_action_mask, state.observation
    report = jnp.concatenate([part.ravel().astype(jnp.float32) for part in parts])
    return Episode(state.position, counters), report
