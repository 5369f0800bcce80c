"""Any one-player game as a Gymnasium environment, or a vector of them, with action masks."""

import os
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any, ClassVar

import gymnasium
import jax
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from pgx_like.core import select
from pgx_like.episodes import Stepper, split
from pgx_like.errors import InputError
from pgx_like.forks import where_jax_works
from pgx_like.game import Array, Game, Position
from pgx_like.registry import entry_for

METADATA = {"render_modes": ["ansi"], "render_fps": 2}


class _Stepped:
    """Compiled functions belong to one process, so a pickle or a fork makes its own."""

    _build_stepper: Callable[[], Stepper]
    _process: int | None = None

    @property
    def _stepper(self) -> Stepper:
        if self._process != os.getpid():
            self._built, self._process = where_jax_works(self._build_stepper), os.getpid()
        return self._built

    def __getstate__(self) -> dict[str, Any]:
        state = vars(self) | {"_built": None, "_process": None}
        return state | {"_episode": jax.tree.map(np.array, state["_episode"])}


class GameEnv(_Stepped, gymnasium.Env):
    """The mask is `info["action_mask"]`, as Gymnasium has it, and `action_masks()` for SB3."""

    metadata: ClassVar[dict[str, Any]] = METADATA  # type: ignore[misc]

    def __init__(self, game: Game, render_mode: str | None = None) -> None:
        self.game, self.render_mode = game, render_mode
        self.observation_space, self.action_space = _spaces(game)
        self._build_stepper = partial(Stepper, game, is_vector=False)
        self._episode: Any = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        """`options={"board": ...}` begins there."""
        (board,) = _read_options(options, "board")
        super().reset(seed=seed)
        luck = self.np_random.integers(2**32, dtype=np.uint32)
        self._episode, report = self._stepper.begin(luck, board)
        observation, *_, info = self._read(report)
        return observation, info

    def step(self, action: Any) -> Any:
        if self._episode is None:
            raise gymnasium.error.ResetNeeded("call reset() before step()")
        action = np.int32(min(max(int(action), -1), self.game.num_actions))
        self._episode, report = self._stepper.step(self._episode, action)
        return self._read(report)

    def action_masks(self) -> np.ndarray:
        return self._mask.astype(bool)

    def render(self) -> Any:
        return _draw(self.game, self._episode.position) if self.render_mode == "ansi" else None

    def _read(self, report: Array) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        figures, self._mask, observation = split(self.game, report)
        reward, terminated, truncated, won = figures.tolist()
        info = {"action_mask": self._mask.astype(np.int8), "is_success": bool(won)}
        return observation, reward, bool(terminated), bool(truncated), info


class GameVectorEnv(_Stepped, VectorEnv):
    """All the boards step in one call. The step after an episode's last begins the next."""

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        game: Game,
        num_envs: int,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
    ) -> None:
        if max_episode_steps is not None and not 1 <= max_episode_steps < 2**31:
            raise InputError(f"max_episode_steps must be at least 1, not {max_episode_steps}")
        self.game, self.num_envs, self.render_mode = game, num_envs, render_mode
        self.single_observation_space, self.single_action_space = _spaces(game)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._build_stepper = partial(Stepper, game, is_vector=True, step_limit=max_episode_steps)
        self._episode: Any = None
        self._report: Array = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        """The options are `board`, one for all or one for each; and `reset_mask`."""
        boards, chosen = _read_options(options, "board", "reset_mask")
        if chosen is not None:
            chosen = np.asarray(chosen)
            if (chosen.shape, chosen.dtype) != ((self.num_envs,), bool):
                raise InputError(f"reset_mask must be {self.num_envs} bools, one an environment")
            if self._episode is None and not chosen.all():
                raise gymnasium.error.ResetNeeded("the first reset() must be of all environments")
        super().reset(seed=seed)
        seeds = self.np_random.integers(2**32, size=self.num_envs, dtype=np.uint32)
        begun = self._stepper.begin(seeds, boards)
        if chosen is not None and not chosen.all():
            begun = select(chosen, begun, (self._episode, self._report))
        self._episode, self._report = begun
        observations, *_, infos = self._read(chosen)
        return observations, infos

    def step(self, actions: Any) -> Any:
        if self._episode is None:
            raise gymnasium.error.ResetNeeded("call reset() before step()")
        actions = np.clip(np.reshape(actions, self.num_envs), -1, self.game.num_actions)
        self._episode, self._report = self._stepper.step(self._episode, actions.astype(np.int32))
        return self._read()

    def render(self) -> Any:
        if self.render_mode != "ansi":
            return None
        positions = jax.device_get(self._episode.position)
        each = (jax.tree.map(itemgetter(i), positions) for i in range(self.num_envs))
        return tuple(_draw(self.game, position) for position in each)

    def _read(
        self, news: np.ndarray | None = None
    ) -> tuple[np.ndarray, Array, Array, Array, dict[str, Any]]:
        """`news` marks the boards that the infos are new for; by default, all."""
        figures, masks, observations = split(self.game, self._report)
        terminated, truncated, won = figures.T[1:] > 0
        infos = {"action_mask": masks.astype(np.int8), "is_success": won}
        news = np.ones(self.num_envs, bool) if news is None else news
        infos |= {f"_{name}": news.copy() for name in infos}
        return observations, figures[:, 0], terminated, truncated, infos


def _read_options(options: dict[str, Any] | None, *names: str) -> list[Any]:
    for unknown in (options or {}).keys() - set(names):
        raise InputError(f"reset() has no option {unknown!r}; it takes {' and '.join(names)}")
    return [(options or {}).get(name) for name in names]


def _spaces(game: Game) -> tuple[gymnasium.Space, gymnasium.Space]:
    if game.num_players > 1:
        raise ValueError("Gymnasium has one player; wrap the game in pgx_like.opponent.Versus")
    observations = gymnasium.spaces.Box(0, 1, game.observation_shape, np.float32)
    return observations, gymnasium.spaces.Discrete(game.num_actions)


def _draw(game: Game, position: Position) -> str:
    return entry_for(game.rules).draw_text(game.rules, jax.device_get(position), "").plain
