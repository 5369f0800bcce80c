"""Any one-player game as a Gymnasium environment, or a vector of them, with action masks."""

from functools import lru_cache, partial
from operator import itemgetter
from typing import Any, ClassVar, NamedTuple

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from pgx_like import rng
from pgx_like.core import Env, State, select
from pgx_like.game import Array, Game, Position
from pgx_like.kits import kit_for

METADATA = {"render_modes": ["ansi"], "render_fps": 2}


class GameEnv(gymnasium.Env):
    """The mask is `info["action_mask"]`, as Gymnasium has it, and `action_masks()` for SB3."""

    metadata: ClassVar[dict[str, Any]] = METADATA  # type: ignore[misc]

    def __init__(self, game: Game, render_mode: str | None = None) -> None:
        self.game, self.render_mode = game, render_mode
        self.observation_space, self.action_space = _spaces(game)
        self._episode: Any = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        super().reset(seed=seed)
        if self._episode is None:
            self._begin, self._step = _compiled(self.game, is_vector=False)
        self._episode, report = self._begin(self.np_random.integers(2**32, dtype=np.uint32))
        observation, *_, info = self._read(report)
        return observation, info

    def step(self, action: Any) -> Any:
        if self._episode is None:
            raise gymnasium.error.ResetNeeded("call reset() before step()")
        action = np.int32(min(max(int(action), -1), self.game.num_actions))
        self._episode, report = self._step(self._episode, action)
        return self._read(report)

    def action_masks(self) -> np.ndarray:
        return self._mask.astype(bool)

    def render(self) -> Any:
        return _draw(self.game, self._episode.position) if self.render_mode == "ansi" else None

    def _read(self, report: Array) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        figures, self._mask, observation = _split(self.game, report)
        reward, terminated, truncated, won = figures.tolist()
        info = {"action_mask": self._mask.astype(np.int8), "is_success": bool(won)}
        return observation, reward, bool(terminated), bool(truncated), info


class GameVectorEnv(VectorEnv):
    """All the boards step in one call. The step after an episode's last begins the next."""

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(self, game: Game, num_envs: int, render_mode: str | None = None) -> None:
        self.game, self.num_envs, self.render_mode = game, num_envs, render_mode
        self.single_observation_space, self.single_action_space = _spaces(game)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._episodes: Any = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        super().reset(seed=seed)
        self._begin, self._step = _compiled(self.game, is_vector=True)
        seeds = self.np_random.integers(2**32, size=self.num_envs, dtype=np.uint32)
        self._episodes, report = self._begin(seeds)
        observations, *_, infos = self._read(report)
        return observations, infos

    def step(self, actions: Any) -> Any:
        if self._episodes is None:
            raise gymnasium.error.ResetNeeded("call reset() before step()")
        actions = np.clip(np.reshape(actions, self.num_envs), -1, self.game.num_actions)
        self._episodes, report = self._step(self._episodes, actions.astype(np.int32))
        return self._read(report)

    def render(self) -> Any:
        if self.render_mode != "ansi":
            return None
        positions = jax.device_get(self._episodes.position)
        each = (jax.tree.map(itemgetter(i), positions) for i in range(self.num_envs))
        return tuple(_draw(self.game, position) for position in each)

    def _read(self, report: Array) -> tuple[np.ndarray, Array, Array, Array, dict[str, Any]]:
        figures, masks, observations = _split(self.game, report)
        terminated, truncated, won = figures.T[1:] > 0
        infos = {"action_mask": masks.astype(np.int8), "is_success": won}
        infos |= {f"_{name}": np.ones(self.num_envs, bool) for name in infos}  # every board has it
        return observations, figures[:, 0], terminated, truncated, infos


class Episode(NamedTuple):
    """The least that a step needs, as each array that is handed over costs time."""

    position: Position
    counters: Array  # uint32[3]: the seed, the steps so far, and whether it has terminated


@lru_cache(maxsize=16)
def _compiled(game: Game, is_vector: bool) -> tuple[Any, Any]:
    """To begin and to step. With the game as an argument, every call would hash it."""
    begin, step = partial(_begin, Env(game)), partial(_step, Env(game), is_vector)
    if is_vector:
        begin, step = jax.vmap(begin), jax.vmap(step)
    return jax.jit(begin), jax.jit(step, donate_argnums=0)


def _begin(env: Env, seed: Array) -> tuple[Episode, Array]:
    return _report(env.init(rng.keys(~seed, 1)[0]), seed)


def _step(env: Env, restarts: bool, episode: Episode, action: Array) -> tuple[Episode, Array]:
    seed, steps, terminated = episode.counters
    before, luck = env.resume(episode.position, steps, terminated > 0), rng.fold(seed, steps)
    after = _report(env.step(before, action, rng.keys(luck, 1)[0]), seed)
    if restarts:
        return select(before.terminated | before.truncated, _begin(env, luck), after)
    return after


def _report(state: State, seed: Array) -> tuple[Episode, Array]:
    """What is kept, and all that the caller is told, in one array."""
    counters = jnp.stack([x.astype(jnp.uint32) for x in (seed, state.step_count, state.terminated)])
    figures = state.rewards, state.terminated, state.truncated
    won = state.game.outcome(state.position).won
    parts = *figures, won, state.legal_action_mask, state.observation
    report = jnp.concatenate([part.ravel().astype(jnp.float32) for part in parts])
    return Episode(state.position, counters), report


def _split(game: Game, report: Array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    report, end = np.array(report), 4 + game.num_actions
    observation = report[..., end:].reshape(report.shape[:-1] + game.observation_shape)
    return report[..., :4], report[..., 4:end], observation


def _spaces(game: Game) -> tuple[gymnasium.Space, gymnasium.Space]:
    if game.num_players > 1:
        raise ValueError("Gymnasium has one player; wrap the game in pgx_like.opponent.Versus")
    observations = gymnasium.spaces.Box(0, 1, game.observation_shape, np.float32)
    return observations, gymnasium.spaces.Discrete(game.num_actions)


def _draw(game: Game, position: Position) -> str:
    return kit_for(game.rules).draw_text(game.rules, jax.device_get(position), "").plain
