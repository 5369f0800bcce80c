"""Labelled boards for a terminal. Colour is dropped where rich finds NO_COLOR or no terminal."""

from collections.abc import Mapping

from rich.text import Text

from pgx_like.geometry.labels import Labels


def draw_grid(cells: Mapping[str, tuple[str, str]], labels: Labels, marked: str) -> Text:
    """`cells` gives a symbol and a style by the cell's name. The `marked` one is red."""
    text = Text()
    text.append("   " + " ".join(labels.columns), "cyan")
    for row, label in enumerate(labels.rows):
        text.append(f"\n{label:>2}", "cyan")
        for name in (labels.name(row, column) for column in range(len(labels.columns))):
            symbol, style = cells.get(name, (" ", ""))
            text.append(f" {symbol}", "red" if name == marked else style)
        text.rstrip()
    return text
