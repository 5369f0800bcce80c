"""An observation as text, for a game that has no drawing of its own."""

import numpy as np

WIDTH = 80


def draw_observation(observation: np.ndarray) -> str:
    """Zeros are dots. Planes [rows, columns, planes] where no cell is in two become one grid, of
    the planes' numbers; otherwise those that are not empty stand side by side."""
    if observation.ndim != 3:
        rows = np.atleast_1d(observation)
        return "\n".join(_grid(rows.reshape(-1, rows.shape[-1])))
    if np.isin(observation, (0, 1)).all() and observation.sum(axis=-1).max() <= 1:
        return "\n".join(_grid(observation.argmax(axis=-1), observation.sum(axis=-1) > 0))
    planes = np.moveaxis(observation, -1, 0)
    blocks = [[f"plane {i}", *_grid(plane)] for i, plane in enumerate(planes) if plane.any()]
    width = max(len(line) for block in blocks for line in block) + 3
    abreast = max(WIDTH // width, 1)
    return "\n".join(
        "".join(line.ljust(width) for line in lines).rstrip()
        for i in range(0, len(blocks), abreast)
        for lines in zip(*blocks[i : i + abreast], strict=True)
    )


def _grid(values: np.ndarray, is_set: np.ndarray | None = None) -> list[str]:
    numbers = np.char.mod("%.3g", values.astype(float))
    cells = np.where(values != 0 if is_set is None else is_set, numbers, ".")
    width = np.char.str_len(cells).max()
    return [" ".join(cell.rjust(width) for cell in row) for row in cells]
