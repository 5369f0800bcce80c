"""The study's Q-learning: one long run, and sweeps over its rates from one compilation."""

from typing import Any

import numpy as np

from pgx_like import status
from pgx_like.jumpin import JumpIn
from train import presets
from train.configs.qtable import Hyperparams
from train.refinements.qtable import RefinedQLearning
from train.runner import loop
from train.runner.engine import Engine
from train.runner.result import Result
from train.runner.task import Task
from train.runner.tracker import Tracker
from train.search.policy import Policy

SWEEP_VALUES = (0.1, 0.4, 0.7, 0.99)


class Trainer:
    """The study's own preset, in memory, with no run folder."""

    def __init__(self, game: JumpIn, seed: int) -> None:
        self.game, self.seed = game, seed
        self.engine = Engine(self._learner())

    def train(self, iterations: int) -> tuple[Policy, float]:
        """Also gives the iterations, rounded up to a chunk. One is an episode for each puzzle."""

        def on_progress(result: Result, scalars: dict[str, float]) -> None:
            done = min(self._iterations(result), iterations)
            status.tell(f"Q-learning: iteration {done:,.0f} of {iterations:,}")

        tracker = Tracker(learner := self._learner(episodes=iterations * len(self.game.puzzles)))
        loop.train(self.engine, [tracker], on_progress)
        policy = Policy(self.game, learner.network, learner.snapshot(self.engine.params_of(0)))
        return policy, self._iterations(tracker.result)

    def sweep(self, steps: int, optima: np.ndarray) -> list[dict[str, Any]]:
        """Greedy play as training goes on, with each rate varied alone and equally many moves."""
        settings = ((rate, value) for rate in Hyperparams._fields for value in SWEEP_VALUES)
        return [row for setting in settings for row in self._curve(*setting, steps, optima)]

    def _curve(
        self, rate: str, value: float, steps: int, optima: np.ndarray
    ) -> list[dict[str, Any]]:
        tracker, rows = Tracker(self._learner(total_steps=steps, **{rate: value})), []

        def on_progress(result: Result, scalars: dict[str, float]) -> None:
            status.tell(f"Sweeping {rate} = {value}: {min(result.steps / steps, 1):.0%}")
            if scalars:
                won, lengths = (tracker.games.metrics[x] for x in ("win_rate", "mean_steps"))
                rows.append(
                    {
                        "rate": rate,
                        "value": value,
                        "moves": result.steps,
                        "iteration": self._iterations(result),
                        "mean_greedy_length": float(lengths.mean()),
                        "solved": int(won.sum()),
                        "optimal": int((won & (lengths == optima)).sum()),
                    }
                )

        loop.train(self.engine, [tracker], on_progress)
        return rows

    def _learner(self, **settings: Any) -> RefinedQLearning:
        config = presets.qtable("reference", seed=self.seed, rounds_per_chunk=4, **settings)
        return RefinedQLearning(config, Task.of(config, self.game))

    def _iterations(self, result: Result) -> float:
        return result.episodes / len(self.game.puzzles)
