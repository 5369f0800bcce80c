"""The turns and mirror images of a rectangular grid, by name."""

from typing import Literal

import numpy as np

from pgx_like.errors import InputError

Symmetry = Literal[
    "left-right", "up-down", "half-turn", "diagonal", "antidiagonal", "left-turn", "right-turn"
]
_STEPS = {  # whether to transpose, and then which way to read the rows and the columns
    "identity": (False, 1, 1),
    "left-right": (False, 1, -1),
    "up-down": (False, -1, 1),
    "half-turn": (False, -1, -1),
    "diagonal": (True, 1, 1),
    "antidiagonal": (True, -1, -1),
    "left-turn": (True, -1, 1),
    "right-turn": (True, 1, -1),
}
SYMMETRIES = tuple(_STEPS)[1:]


def image_of(grids: np.ndarray, symmetry: str) -> np.ndarray:
    """The last two axes are the rows and the columns."""
    is_transposed, down, right = _STEPS[symmetry]
    return (grids.swapaxes(-1, -2) if is_transposed else grids)[..., ::down, ::right]


def require_fit(shape: tuple[int, ...], symmetries: tuple[str, ...]) -> None:
    for name in symmetries:
        if name not in SYMMETRIES:
            raise InputError(f"{name!r:.40} is no symmetry; they are {', '.join(SYMMETRIES)}")
        if _STEPS[name][0] and shape[0] != shape[1]:
            raise InputError(f"the symmetry {name} needs a square board")


def is_group(symmetries: tuple[str, ...]) -> bool:
    """Whether they are distinct, and one after another is always one of them, or the identity."""
    images = [image_of(np.arange(4).reshape(2, 2), name) for name in ("identity", *symmetries)]
    twice = {image_of(image, name).tobytes() for image in images for name in symmetries}
    once = {image.tobytes() for image in images}
    return twice <= once and len(once) == len(images)
