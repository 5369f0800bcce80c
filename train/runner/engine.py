"""A learner's state on the devices, and the two compiled programs that train and evaluate it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from typing import Any

import jax
import numpy as np

from pgx_like.blocks import stacked
from pgx_like.game import Array
from train.data.arena import Games
from train.runner import hosts
from train.runner.compilation import compiler_options
from train.runner.learner import ChunkMetrics, Learner


class Engine:
    """Several states are a sweep: they are stacked, and run as one program under `vmap`.

    A saved opponent's parameters are an argument of both programs, and not a constant in them.
    """

    def __init__(self, learner: Learner) -> None:
        self.learner = learner
        self._programs: dict[Any, tuple[Any, Any]] = {}
        self._opponent = learner.task.opponent and learner.task.opponent.params

    def load(self, states: list[Any]) -> None:
        """Their learners may differ from this one in their `traced` settings and their seeds."""
        self._members, self._is_stacked, self._is_placed = len(states), len(states) > 1, False
        self.state = stacked(states) if states[1:] else states[0]

    def make_room(self, meanwhile: Callable[[], None] = lambda: None) -> None:
        """Compiles, at first and whenever the state has grown, and calls `meanwhile` as it does."""
        before, self.state = self.state, self.learner.make_room(self.state)
        if self._is_placed and self.state is before:
            return
        layout = self.learner.layout
        shardings = layout.shardings(self.state, env_axis=self._is_stacked)
        everywhere = None if shardings is None else layout.along(None)
        self.state = jax.device_put(self.state, shardings, may_alias=False)
        self._opponent, self._is_placed = jax.device_put(self._opponent, everywhere), True
        shapes = tuple(x.shape for x in jax.tree.leaves(self.state))
        if shapes not in self._programs:
            self._programs[shapes] = self._compile(shardings, everywhere, meanwhile)
        else:
            meanwhile()
        self._chunk, self._evaluate = self._programs[shapes]

    def advance(self, steps: list[int]) -> list[tuple[ChunkMetrics, Games, bool]]:
        """For each member: a chunk's metrics, the greedy games, and whether the goal is reached."""
        learner, config = self.learner, self.learner.config
        calls = [self.train() for _ in range(config.rounds_per_chunk // learner.rounds_per_call)]
        calls, games = jax.device_get((calls, self.evaluate(steps)))
        sums = jax.tree.map(lambda *x: np.sum(x, axis=0), *calls)
        found, chunks = (sums._replace(gauges=calls[-1].gauges), games), []
        for i in range(self._members):
            (metrics, games), settled = self._pick(found, i), False
            if learner.task.goal == "win":
                self.state, settled = learner.review(self.state, games)
                settled &= learner.task.stops_at_goal or learner.task.is_optimal(games.metrics)
            chunks.append((metrics, games, settled))
        return chunks

    def train(self) -> ChunkMetrics:
        """One call of the program. Like `evaluate`, it does not wait for the device."""
        self.state, metrics = self._chunk(self.state, self._opponent, self._schedule)
        return metrics

    def evaluate(self, steps: list[int]) -> Games:
        return self._evaluate(self.learner.params(self.state), self._opponent, self._seeds(steps))

    @property
    def is_compiled(self) -> bool:
        return bool(self._programs)

    def state_of(self, member: int) -> Any:
        return self._pick(self.state, member)

    def params_of(self, member: int) -> Any:
        return self._pick(self.learner.params(self.state), member)

    def _compile(self, shardings: Any, everywhere: Any, meanwhile: Callable[[], None]) -> Any:
        """XLA compiles outside Python's lock, so the next program is traced at the same time."""
        learner = self.learner

        def chunk(state: Any, opponent: Any, schedule_rounds: Array) -> Any:
            traced = _against(learner, opponent)
            traced.schedule_rounds = schedule_rounds
            return traced.chunk(state)

        def evaluate(params: Any, opponent: Any, seed: Array) -> Games:
            return _against(learner, opponent).evaluate(params, seed, learner.eval_games)

        if self._is_stacked:
            chunk, evaluate = jax.vmap(chunk, (0, None, None)), jax.vmap(evaluate, (0, None, 0))
        options = compiler_options(learner.is_brief)
        with ThreadPoolExecutor(2) as pool:
            given = learner.params(self.state), self._opponent, self._seeds([0] * self._members)
            lowered = jax.jit(evaluate, out_shardings=everywhere).lower(*given)
            second = pool.submit(lowered.compile, options if learner.is_brief else None)
            jitted = jax.jit(chunk, donate_argnums=0, out_shardings=(shardings, everywhere))
            lowered = jitted.lower(self.state, self._opponent, self._schedule)
            first = pool.submit(lowered.compile, options)
            meanwhile()
            return first.result(), second.result()

    @property
    def _schedule(self) -> np.float32:
        return np.float32(self.learner.config.schedule_rounds)

    def _seeds(self, steps: list[int]) -> np.ndarray:
        return np.array(steps if self._is_stacked else steps[0], np.uint64).astype(np.uint32)

    def _pick(self, tree: Any, member: int) -> Any:
        if not self._is_stacked:
            return tree
        return jax.tree.map(lambda x: np.array(hosts.whole(x)[member]), tree)


def _against(learner: Learner, opponent_params: Any) -> Learner:
    learner = copy(learner)
    learner.task = learner.task.with_opponent_params(opponent_params)
    return learner
