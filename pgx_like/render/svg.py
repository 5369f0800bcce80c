"""SVG for any board: the labelled frame, and a clock that plays a line of moves over and over."""

from collections.abc import Sequence
from html import escape

from pgx_like.geometry.labels import Labels

CELL = 40
SECONDS_A_MOVE = 0.7
PAUSE = 2
"""The first and the last board each stay for as long as this many moves."""


class Svg(str):
    """SVG text that notebooks show as a picture."""

    def __repr__(self) -> str:
        """A notebook stores this too."""
        return f"<a picture of {len(self):,} characters>"

    def _repr_svg_(self) -> str:
        return str(self)


def centre(row: int, column: float) -> tuple[int, int]:
    return round(column * CELL) + 3 * CELL // 2, row * CELL + 3 * CELL // 2


class Clock:
    """Times are counted in moves: move i runs from i to i + 1."""

    def __init__(self, moves: int) -> None:
        self.length = moves + 2 * PAUSE

    def animate(
        self, name: str, first: object, frames: Sequence[tuple[float, object]], mode: str = "linear"
    ) -> str:
        """Changes the enclosing element's attribute; `transform` takes translations."""
        if not frames:
            return ""
        times = [0, *((time + PAUSE) / self.length for time, _ in frames), 1]
        values = [first, *(value for _, value in frames), frames[-1][1]]
        tag = 'animateTransform type="translate"' if name == "transform" else "animate"
        return (
            f'<{tag} attributeName="{name}" calcMode="{mode}" repeatCount="indefinite" '
            f'dur="{self.length * SECONDS_A_MOVE:g}s" values="{";".join(map(str, values))}" '
            f'keyTimes="{";".join(f"{time:.6f}" for time in times)}"/>'
        )

    def piece(
        self, kind: str, shape: str, path: Sequence[tuple[int, tuple[int, float]]], more: str = ""
    ) -> str:
        """A shape drawn around (0, 0), which starts on the first (move, cell), then slides."""
        spots = ["{} {}".format(*centre(*cell)) for _, cell in path]
        frames = []
        for (move, _), source, to in zip(path[1:], spots, spots[1:], strict=False):
            frames += [(move, source), (move + 0.6, to)]
        motion = self.animate("transform", spots[0], frames)
        return f'<g class="{kind}" transform="translate({spots[0]})">{shape}{motion}{more}</g>'


def frame(
    shape: tuple[int, float],
    labels: Labels,
    title: str,
    parts: list[str],
    moves: list[str],
    is_sheared: bool = False,
) -> Svg:
    """The parts within labels, with each move's name below. Unanimated, it shows the start.

    Columns that are sheared have their labels where they end, under the board."""
    rows, columns = shape
    top, rows = (rows + 1.6, rows + 1) if is_sheared else (0.7, rows)
    width, height, clock = round((columns + 2) * CELL), (rows + 2) * CELL, Clock(len(moves))
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="15" '
        'text-anchor="middle">',
        f"<title>{escape(title)}</title>",
        f'<rect width="{width}" height="{height}" rx="12" fill="#faf6ee"/>',
        *(_text(i + 1.5, top, label) for i, label in enumerate(labels.columns)),
        *(_text(0.55, i + 1.62, label) for i, label in enumerate(labels.rows)),
        *parts,
    ]
    for i, move in enumerate(moves):
        until = i + 1 if i + 1 < len(moves) else i + 1 + PAUSE
        blink = clock.animate("opacity", 0, [(i, 1), (until, 0)], "discrete")
        label = _text(columns / 2 + 1, rows + 1.7, f"{i + 1}. {move}")
        lines.append(f'<g opacity="0">{blink}{label}</g>')
    return Svg("\n".join([*lines, "</svg>\n"]))


def _text(x: float, y: float, text: str) -> str:
    return f'<text x="{x * CELL:g}" y="{y * CELL:g}" fill="#5c5346">{text}</text>'
