"""Labelled boards for a terminal. Colour is dropped where rich finds NO_COLOR or no terminal."""

from collections.abc import Mapping

from rich.text import Text

from pgx_like.geometry.labels import Labels


def draw_grid(
    cells: Mapping[str, tuple[str, str]], labels: Labels, marked: str, is_sheared: bool = False
) -> Text:
    """`cells` gives a symbol and a style by the cell's name. The `marked` one is red.

    Sheared columns run down to the left, and have their labels where they end."""
    lines = []
    for row, label in enumerate(labels.rows):
        line = (
            Text().append(f"{label:>2}", "cyan").append(" " * (len(labels.rows) - row) * is_sheared)
        )
        for name in (labels.name(row, column) for column in range(len(labels.columns))):
            symbol, style = cells.get(name, (" ", ""))
            line.append(f" {symbol}", "red" if name == marked else style)
        line.rstrip()
        lines.append(line)
    lines.insert(len(lines) * is_sheared, Text().append("   " + " ".join(labels.columns), "cyan"))
    return Text("\n").join(lines)
