"""Splitting the lines of one board into cells, whatever their symbols mean."""

import re
from collections.abc import Iterator
from typing import NamedTuple

type Lines = list[tuple[int, str]]

BLANK = " "
_NUMBER = r"[-+−]?\d(?:\.0*(?:e\+?0+)?)?"
CELL = re.compile(rf"""(?<![^\s,;|"']){_NUMBER}(?![^\s,;|"'])|:[a-z_]+:|[^\s,;|"']""")
"""A number that stands alone, a named emoji, or else one character."""
LIST_START = re.compile(
    r"""[\[{]\s*($|[\[{('"]|(-?[\d.]+|true|false|none|null|nan)[\s,])|\(\s*\(|\((-?\d, ?){3}""",
    re.IGNORECASE,
)
_INNERMOST = re.compile(r"(?!(?<=[\w\]])\[\w*\])[\[{(]([^\[\]{}()]*)[\]})]")  # not board[7][7]
_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|[^\s,]+""")
_BOARD_VALUE = re.compile(
    r"""["']board["']\s*:[^\[,"]*(\[(?:[^\[\]]|\[[^\[\]]*\])*\]|"[^"]*")""", re.IGNORECASE
)


class Mark(NamedTuple):
    """One cell's symbol, and where it stands."""

    symbol: str
    line: int  # from 1
    column: int  # from 1
    x: int  # how far along its row it is: in fields if the row has separators, else in characters


class Row(NamedTuple):
    marks: list[Mark]  # without blanks
    line: int
    span: range = range(0)  # the x that lie inside its frame or its list, blank or not


def read_row(number: int, line: str) -> Row:
    found = re.search(r"\S *([\t,;|]) *\S", line)
    separator = found and found[1]

    def x(place: int) -> int:
        return line.count(separator, 0, place) if separator else place

    marks = [Mark(_plain(c[0]), number, c.start() + 1, x(c.start())) for c in CELL.finditer(line)]
    if inside := re.fullmatch(r"\s*\|(.*)\|\s*", line):
        return Row(marks, number, range(x(inside.start(1)), x(inside.end(1)) + bool(separator)))
    return Row(marks, number, range(x(len(line)) + 1 if separator else 0))


def read_lists(lines: Lines) -> Iterator[Row]:
    """The innermost lists of a printed array, of source code, or of JSON's "board"."""
    text = " ".join(line for _, line in lines)
    places = [(number, column + 1) for number, line in lines for column in range(len(line) + 1)]
    for start, end in [value.span(1) for value in _BOARD_VALUE.finditer(text)] or [(0, len(text))]:
        if text[start] == '"':
            yield from (read_row(places[start][0], x) for x in text[start:end].split("\\n"))
        for found in (lists := list(_INNERMOST.finditer(text, start, end))):
            items = list(_ITEM.finditer(text, *found.span(1)))
            rows = [[(item[item.lastindex or 0], places[item.start()]) for item in items]]
            # Strings are rows if the list is in no other, and too short to be a flat board.
            if len(items) < 16 and all(item.lastindex for item in items) and len(lists) == 1:
                rows = [[(c, at) for c in word] for word, at in rows[0]]
            for row in filter(None, rows):
                marks = [Mark(_plain(c), *at, x) for x, (c, at) in enumerate(row) if c.strip()]
                yield Row(marks, row[0][1][0], range(len(row)))


def with_blanks(rows: list[Row], width: int) -> list[list[Mark]] | None:
    """With so many cells in each, if frames or lists show where the blank ones are."""
    inner = len(rows[0].span)
    if any(len(row.span) != inner for row in rows):
        return None
    for pitch in range(1, 5):
        margin = inner - (width - 1) * pitch - 1
        for first in range(margin + 1 if margin <= 2 * pitch - 2 else 0):
            grid = []
            for marks, line, span in rows:
                at = {mark.x: mark for mark in marks}
                cells = span[first::pitch][:width]
                if len(at) == len(marks) and at.keys() <= set(cells):
                    grid.append([at.get(x, Mark(BLANK, line, 1, x)) for x in cells])
            if len(grid) == len(rows):
                return grid
    return None


def _plain(symbol: str) -> str:
    """A number as an integer, and nothing that a terminal would obey."""
    if len(symbol) > 1 and re.fullmatch(_NUMBER, symbol):
        return str(int(float(symbol.replace("−", "-"))))
    return printable(symbol.strip()[:20])


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else "\ufffd" for c in text)
