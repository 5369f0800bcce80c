"""Weights that are shared so that all turns and mirror images of a board have one value."""

from functools import lru_cache
from itertools import pairwise

import numpy as np

from pgx_like.game import Game


@lru_cache(maxsize=4)
def tied_places(game: Game, sizes: tuple[int, ...]) -> list[tuple[np.ndarray, np.ndarray]]:
    """For an MLP with one output: which free weight each entry of each kernel and bias is.

    Hidden units come in sets, one unit for each symmetry. Turning the board only shuffles each
    set, so the output is the same for all images, and one sample teaches them all. Each unit
    that is left over is the same for all images by itself.
    """
    inputs = game.feature_symmetries
    inputs = _observation_symmetries(game) if inputs is None else inputs
    count, number = len(inputs), {bytes(row): i for i, row in enumerate(inputs)}
    products = np.array([[number[bytes(a[b])] for b in inputs] for a in inputs])
    shuffles = [inputs]
    for width in sizes[1:-1]:
        unit = np.arange(width)
        in_sets = unit - unit % count + products[:, unit % count]
        shuffles.append(np.where(unit < width - width % count, in_sets, unit))
    shuffles.append(np.zeros((count, 1), int))

    def orbits(images: np.ndarray) -> np.ndarray:
        return np.unique(images.min(axis=0), return_inverse=True)[1].astype(np.int32)

    return [
        (orbits(rows[:, :, None] * columns.shape[1] + columns[:, None]), orbits(columns))
        for rows, columns in pairwise(shuffles)
    ]


def matrix_places(game: Game, sizes: tuple[int, ...]) -> list[tuple[np.ndarray, np.ndarray]]:
    """The same for one hidden unit of each set, whose weights are all that are free. The last
    layer's are a plain vector."""
    *hidden, (last_kernel, last_bias) = tied_places(game, sizes)
    return [
        *(
            (kernel[:, np.unique(bias, return_index=True)[1]], np.unique(bias))
            for kernel, bias in hidden
        ),
        (np.unique(last_kernel), last_bias),
    ]


def _observation_symmetries(game: Game) -> np.ndarray:
    """An input is known by what the actions do to it. One that never changes stays where it is."""
    effects = np.asarray(game.action_effects).reshape(game.num_actions, -1).T
    cell = {bytes(row): i for i, row in enumerate(effects)}
    return np.array(
        [
            [cell[bytes(row[np.argsort(m)])] if row.any() else i for i, row in enumerate(effects)]
            for m in game.action_permutations
        ]
    )
