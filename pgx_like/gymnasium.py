"""Any one-player game as a Gymnasium environment, with action masks."""

from functools import partial
from typing import Any, ClassVar

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np

from pgx_like import rng
from pgx_like.core import Env, State
from pgx_like.game import Array, Game
from pgx_like.kits import kit_for


class GameEnv(gymnasium.Env):
    """The mask is `info["action_mask"]`, as Gymnasium has it, and `action_masks()` for SB3."""

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["ansi"], "render_fps": 2}  # type: ignore[misc]

    def __init__(self, game: Game, render_mode: str | None = None) -> None:
        if game.num_players > 1:
            raise ValueError("Gymnasium has one player; wrap the game in pgx_like.opponent.Versus")
        self.game, self.render_mode, self._env = game, render_mode, Env(game)
        self.observation_space = gymnasium.spaces.Box(0, 1, game.observation_shape, np.float32)
        self.action_space = gymnasium.spaces.Discrete(game.num_actions)
        self._state: Any = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        super().reset(seed=seed)
        self._state, report = _init(self._env, self.np_random.integers(2**32, dtype=np.uint32))
        observation, *_, info = self._read(report)
        return observation, info

    def step(self, action: Any) -> Any:
        if self._state is None:
            raise gymnasium.error.ResetNeeded("call reset() before step()")
        action = np.int32(min(max(int(action), -1), self.game.num_actions))
        self._state, report = _step(self._env, self._state, action)
        return self._read(report)

    def action_masks(self) -> np.ndarray:
        return self._mask.astype(bool)

    def render(self) -> Any:
        if self.render_mode != "ansi":
            return None
        rules, position = self.game.rules, jax.device_get(self._state[0].position)
        return kit_for(rules).draw_text(rules, position, "").plain

    def _read(self, report: Array) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        report, actions = np.array(report), self.game.num_actions
        reward, terminated, truncated, won = report[:4].tolist()
        self._mask = report[4 : 4 + actions].astype(np.int8)
        info = {"action_mask": self._mask.copy(), "is_success": bool(won)}
        observation = report[4 + actions :].reshape(self.game.observation_shape)
        return observation, reward, bool(terminated), bool(truncated), info


@partial(jax.jit, static_argnums=0)
def _init(env: Env, seed: Array) -> Any:
    state = env.init(rng.keys(~seed, 1)[0])
    return (state, seed), _report(state)


@partial(jax.jit, static_argnums=0)
def _step(env: Env, carry: tuple[State, Array], action: Array) -> Any:
    state, seed = carry
    state = env.step(state, action, rng.keys(rng.fold(seed, state.step_count), 1)[0])
    return (state, seed), _report(state)


def _report(state: State) -> Array:
    """One array, as each costs a transfer."""
    won = state.game.outcome(state.position).won
    parts = (
        state.rewards,
        state.terminated,
        state.truncated,
        won,
        state.legal_action_mask,
        state.observation,
    )
    return jnp.concatenate([part.ravel().astype(jnp.float32) for part in parts])
