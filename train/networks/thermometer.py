"""An MLP that reads each number in a thermometer code, as TD-Gammon read its points.

Between each two levels there is an input, which rises from 0 to 1 as the number goes from the one
to the other. So "one checker" and "two" may mean opposite things from the first layer on.
"""

import math
from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jax import lax

from pgx_like.game import Array, Game
from train.networks.base import LAYERS, Params, Portable
from train.networks.dense import MLP

INPUTS, MOST_STEPS = 400, 16
"""About how many a code may have in all, and at most for one number."""


@dataclass(frozen=True)
class Thermometer:
    """It is given one observation or two, and with two players, who is to move in each. Of a second
    observation it reads only how that differs from the first."""

    size: int
    """Of an observation."""
    views: int
    players: int
    levels: tuple[float, ...]
    hidden_sizes: tuple[int, ...]
    value_unit: float

    @property
    def mlp(self) -> MLP:
        inputs = self.size * (len(self.levels) + self.views - 2) + self.views * (self.players - 1)
        return MLP((inputs, *self.hidden_sizes, 1), value_unit=self.value_unit, output_gain=0.1)

    def initial_params(self, game: Game, seed: int) -> Params:
        return self.mlp.initial_params(game, seed)

    def outputs(self, params: Params, observations: Array, players: Array) -> Array:
        """float32[batch], from [batch, views, ...]."""
        flat = observations.reshape(len(players), self.views, -1).astype(jnp.float32)
        low, high, rest = (x[:, None] for x in self._steps)
        flat = lax.optimization_barrier(flat)  # or XLA would not vectorise the code
        code = (jnp.clip(flat[:, :1], low, high) - rest) * (1 / (high - low))
        parts = code, flat[:, 1:] - flat[:, :1], players[:, : self.views * (self.players - 1)]
        parts = lax.optimization_barrier([x.reshape(len(x), math.prod(x.shape[1:])) for x in parts])
        inputs = jnp.hstack(parts, jnp.float32)
        outputs: Array = self.mlp.apply(params, inputs)
        return outputs[:, 0]

    def portable(self, params: Params, views: int) -> Portable:
        """The code is one more layer: a step is the difference of two ReLUs."""
        (kernel, bias), *layers = self.mlp.plain_layers(params)
        size, (low, high, rest) = self.size, self._steps
        steps, others = np.split(kernel, [size * len(low)])
        steps = steps.reshape(len(low), size, -1) / (high - low)[:, None, None]
        bias = bias + np.einsum("i,ijk->k", low - rest, steps)
        hinges = np.diff(steps, axis=0, prepend=0 * steps[:1], append=0 * steps[:1])
        every = np.eye(size * views + views * (self.players - 1), dtype=np.float32)
        plain = every[:, size:].copy()
        plain[:size, : size * (views - 1)] = -np.eye(size, size * (views - 1))
        code = np.hstack([np.tile(every[:, :size], len(self.levels)), plain, -plain])
        offsets = np.pad(-np.repeat(np.array(self.levels, np.float32), size), (0, 2 * len(others)))
        kernel = np.vstack([*hinges, others, -others])
        return Portable([(code, offsets), (kernel, bias), *layers], {"network": LAYERS})

    @property
    def _steps(self) -> tuple[np.ndarray, ...]:
        """Where each begins and ends, and its point that is nearest to 0."""
        levels = np.array(self.levels, np.float32)
        return levels[:-1], levels[1:], np.clip(np.float32(0), levels[:-1], levels[1:])


def levels_in(observations: np.ndarray) -> tuple[float, ...]:
    """The commonest numbers, or evenly spaced ones; and room for more than random play has met."""
    values, counts = np.unique(observations.astype(np.float32), return_counts=True)
    steps = min(max(INPUTS // observations[0].size, 1), MOST_STEPS)
    least, most = min(values[0], 0), max(values[-1], 1)
    ends = {least, most} | ({4 * least, 4 * most} if (least, most) != (0, 1) else set())
    common = np.argsort(-counts, stable=True)[: max(steps + 1 - len(ends), 0)]
    is_lumpy = counts[common].sum() >= 0.9 * counts.sum()
    levels = values[common] if is_lumpy else np.linspace(least, most, len(common) + 2)
    return (*np.unique(np.array([*ends, *levels], float).round(4)).tolist(),)
