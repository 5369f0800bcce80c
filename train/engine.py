"""A learner's state on the devices, and the two compiled programs that move it on and judge it."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import jax
import numpy as np

from train import checkpoints, hosts
from train.learner import Learner, Tally
from train.policy import Games, judge

JUDGED_GAMES = 1024
"""After each chunk, in a game of chance; fewer after a short chunk."""


class Engine:
    """Several states are a sweep: they are stacked, and run as one program under `vmap`."""

    def __init__(self, learner: Learner, states: list[Any]) -> None:
        self._learner, self._members = learner, len(states)
        self._is_stacked = len(states) > 1
        self._state = (
            jax.tree.map(lambda *x: np.stack(x), *states) if self._is_stacked else states[0]
        )
        self._chunk: Any = None

    def make_room(self) -> None:
        """Compiles, at first and whenever the state has grown."""
        before, self._state = self._state, self._learner.make_room(self._state)
        if self._chunk is None or self._state is not before:
            self._compile()

    def advance(self, steps: list[int]) -> list[tuple[Tally, Games, bool]]:
        """For each member: a chunk's tally, the greedy games, and whether the goal is reached."""
        self._state, tally = self._chunk(self._state)
        games = self._judge(self._learner.policy_params(self._state), self._seeds(steps))
        found, chunks = jax.device_get((tally, games)), []
        for i in range(self._members):
            (tally, games), settled = self._pick(found, i), False
            if self._learner.game.deterministic:
                self._state, settled = self._learner.review(self._state, games)
            chunks.append((tally, games, settled and self._learner.config.stops_early))
        return chunks

    def state_of(self, member: int) -> Any:
        return self._pick(self._state, member)

    def params_of(self, member: int) -> Any:
        return self._pick(self._learner.policy_params(self._state), member)

    def _compile(self) -> None:
        """XLA compiles outside Python's lock: meanwhile the next is traced, and Orbax imported."""
        learner, layout = self._learner, self._learner.layout
        shardings = layout.shardings(self._state, env_axis=self._is_stacked)
        everywhere = None if shardings is None else layout.along(None)
        self._state = jax.device_put(self._state, shardings, may_alias=False)
        count = learner.config.chunk_steps // (6 * learner.exam.horizon)
        chunk: Any = learner.chunk
        play: Any = partial(judge, learner.exam, learner.network, min(max(count, 64), JUDGED_GAMES))
        if self._is_stacked:
            chunk, play = jax.vmap(chunk), jax.vmap(play)
        with ThreadPoolExecutor(2) as pool:
            arguments = learner.policy_params(self._state), self._seeds([0] * self._members)
            judging = pool.submit(jax.jit(play, out_shardings=everywhere).lower(*arguments).compile)
            chunk = jax.jit(chunk, donate_argnums=0, out_shardings=(shardings, everywhere))
            compiling = pool.submit(chunk.lower(self._state).compile, learner.compiler_options)
            checkpoints.orbax()
            self._judge, self._chunk = judging.result(), compiling.result()

    def _seeds(self, steps: list[int]) -> np.ndarray:
        return np.array(steps if self._is_stacked else steps[0], np.uint64).astype(np.uint32)

    def _pick(self, tree: Any, member: int) -> Any:
        if not self._is_stacked:
            return tree
        return jax.tree.map(lambda x: np.array(hosts.whole(x)[member]), tree)
