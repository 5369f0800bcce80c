"""The study's Q-learning: one long run, and sweeps over its rates from one compilation."""

from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

from pgx_like.jumpin import JumpIn
from train import presets
from train.policy import Policy
from train.qtable import QTable
from train.qtable_config import Rates

SWEEP_VALUES = (0.1, 0.4, 0.7, 0.99)


class Trainer:
    """The reference preset in memory, with no run folder."""

    def __init__(self, game: JumpIn, seed: int, show: Callable[[str], None]) -> None:
        self.game, self.show = game, show
        self.learner = QTable(presets.qtable("reference", seed=seed, rounds_per_chunk=4), game)
        self.chunk = jax.jit(
            self.learner.chunk, donate_argnums=0, compiler_options=self.learner.compiler_options
        )

    def train(self, iterations: int) -> tuple[Policy, float]:
        """Also gives the iterations, rounded up to a chunk. One is an episode for each puzzle."""
        for done, _, policy in self._chunks():
            self.show(f"Q-learning: iteration {min(done, iterations):,.0f} of {iterations:,}")
            if done >= iterations:
                return policy, done
        raise AssertionError("chunks never end")

    def sweep(self, steps: int, optima: np.ndarray) -> list[dict[str, Any]]:
        """Greedy play as training goes on, with each rate varied alone and equally many moves."""
        rows = []
        for rate in Rates._fields:
            for value in SWEEP_VALUES:
                for iteration, moves, policy in self._chunks(**{rate: np.float32(value)}):
                    self.show(f"Sweeping {rate} = {value}: {min(moves / steps, 1):.0%}")
                    figures = policy.play(self.game.starts).figures
                    won, lengths = figures["win_rate"], figures["mean_steps"]
                    rows.append(
                        {
                            "rate": rate,
                            "value": value,
                            "moves": moves,
                            "iteration": iteration,
                            "mean_greedy_length": float(lengths.mean()),
                            "solved": int(won.sum()),
                            "optimal": int((won & (lengths == optima)).sum()),
                        }
                    )
                    if moves >= steps:
                        break
        return rows

    def _chunks(self, **rates: np.float32) -> Iterator[tuple[float, int, Policy]]:
        """Iterations, moves and the policy after each chunk. A policy is good until the next."""
        learner, state = self.learner, self.learner.init()
        state, episodes, moves = state._replace(rates=state.rates._replace(**rates)), 0, 0
        while True:
            state, tally = self.chunk(jax.device_put(learner.make_room(state)))
            episodes, moves = episodes + int(tally.episodes), moves + learner.config.chunk_steps
            yield (
                episodes / len(self.game.puzzles),
                moves,
                Policy(self.game, learner.network, state.table),
            )
