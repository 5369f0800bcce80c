"""A learner's state on the devices, and the two compiled programs that move it on and judge it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import jax
import numpy as np

from train import hosts
from train.learner import Learner, Tally
from train.policy import Games, judge


class Engine:
    """Several states are a sweep: they are stacked, and run as one program under `vmap`."""

    def __init__(self, learner: Learner, states: list[Any]) -> None:
        self._learner, self._members = learner, len(states)
        self._is_stacked = len(states) > 1
        self.state = (
            jax.tree.map(lambda *x: np.stack(x), *states) if self._is_stacked else states[0]
        )
        self._chunk: Any = None

    def make_room(self, meanwhile: Callable[[], None] = lambda: None) -> None:
        """Compiles, at first and whenever the state has grown, and calls `meanwhile` as it does."""
        before, self.state = self.state, self._learner.make_room(self.state)
        if self._chunk is None or self.state is not before:
            self._compile(meanwhile)

    def advance(self, steps: list[int]) -> list[tuple[Tally, Games, bool]]:
        """For each member: a chunk's tally, the greedy games, and whether the goal is reached."""
        self.state, tally = self._chunk(self.state)
        games = self._judge(self._learner.policy_params(self.state), self._seeds(steps))
        found, chunks = jax.device_get((tally, games)), []
        for i in range(self._members):
            (tally, games), settled = self._pick(found, i), False
            if self._learner.game.deterministic:
                self.state, settled = self._learner.review(self.state, games)
            chunks.append((tally, games, settled and self._learner.config.stops_early))
        return chunks

    def state_of(self, member: int) -> Any:
        return self._pick(self.state, member)

    def params_of(self, member: int) -> Any:
        return self._pick(self._learner.policy_params(self.state), member)

    def _compile(self, meanwhile: Callable[[], None]) -> None:
        """XLA compiles outside Python's lock, so the next program is traced at the same time."""
        learner, layout = self._learner, self._learner.layout
        shardings = layout.shardings(self.state, env_axis=self._is_stacked)
        everywhere = None if shardings is None else layout.along(None)
        self.state = jax.device_put(self.state, shardings, may_alias=False)
        chunk: Any = learner.chunk
        play: Any = partial(judge, learner.exam, learner.network, learner.judged_games)
        if self._is_stacked:
            chunk, play = jax.vmap(chunk), jax.vmap(play)
        with ThreadPoolExecutor(2) as pool:
            arguments = learner.policy_params(self.state), self._seeds([0] * self._members)
            judging = pool.submit(jax.jit(play, out_shardings=everywhere).lower(*arguments).compile)
            chunk = jax.jit(chunk, donate_argnums=0, out_shardings=(shardings, everywhere))
            compiling = pool.submit(chunk.lower(self.state).compile, learner.compiler_options)
            meanwhile()
            self._judge, self._chunk = judging.result(), compiling.result()

    def _seeds(self, steps: list[int]) -> np.ndarray:
        return np.array(steps if self._is_stacked else steps[0], np.uint64).astype(np.uint32)

    def _pick(self, tree: Any, member: int) -> Any:
        if not self._is_stacked:
            return tree
        return jax.tree.map(lambda x: np.array(hosts.whole(x)[member]), tree)
