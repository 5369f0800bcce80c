"""Finding the boards in a text, as people paste them, and the cells in each board.

This module knows layout: names, titles, labels, frames, separators and printed arrays. What a
symbol means is for each game to say.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple, NoReturn, TypeAlias, TypeVar

from pgx_like.errors import InputError
from pgx_like.geometry.labels import CELL_NAME, Labels, numbers

MAX_LINE, MAX_BOARD = 4000, 40_000
"""In characters."""

FENCE = re.compile(r"\s*(```.*|~~~+ ?(\w{2,})?\s*)")
_FRAME = re.compile(r"[-=+|:\s\u2500-\u257f]*")
_CELL = re.compile(r"""[^\s,;|"'\u2502]""")
_ROW_LABEL = re.compile(r"""^[\s|"]*(\d{1,2}|[A-Za-z])(?:[:)]|(?=[\s,;|"\u2502]))""")
_LIST = re.compile(r"\[([^\[\]]*)\]")
_LIST_START = re.compile(r"""\[\s*([\['"]|(-?[\d.]+|true|false|none|null|nan)[\s,])""", re.I)
_LIST_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|[^\s,]+""")
_NUMBERS = {"true": "1", "false": "0", "none": "~", "null": "~", "nan": "~", "-1": "~", "2": "~"}

Lines: TypeAlias = list[tuple[int, str]]
T = TypeVar("T")


class Mark(NamedTuple):
    """One cell's symbol, and where it stands."""

    symbol: str
    line: int  # from 1
    column: int  # from 1
    x: int  # how far along its row it is: in fields if the row has separators, else in characters


@dataclass
class Drawing:
    source: str
    name: str | None = None
    rows: list[list[Mark]] = field(default_factory=list)
    row_labels: tuple[str, ...] = ()
    column_labels: tuple[str, ...] = ()

    @property
    def marks(self) -> list[Mark]:
        return [mark for row in self.rows for mark in row]

    @property
    def has_lettered_rows(self) -> bool:
        return "".join(self.row_labels).isalpha()

    def own_labels(self, height: int, width: int) -> Labels | None:
        """Where they name each cell by a letter and a number, but not as is usual."""
        usual = Labels.usual(height, width)
        rows = self.row_labels if len(self.row_labels) == height else usual.rows
        plain = numbers(width) if rows[0].isalpha() else usual.columns
        own = Labels(rows, self.column_labels if len(self.column_labels) == width else plain)
        names = (own.name(row, column) for row in (0, -1) for column in (0, -1))
        return own if own != usual and all(re.fullmatch(CELL_NAME, x) for x in names) else None

    def refuse(self, mark: Mark, problem: str) -> NoReturn:
        board = "" if self.name is None else f" ({self.name})"
        raise InputError(f"{self.source}, line {mark.line}, column {mark.column}{board}: {problem}")


def read_drawings(
    text: str,
    source: str,
    symbols: str,
    heights: Iterable[int],
    read: Callable[[Iterator[Drawing]], T],
) -> T:
    """What `read` makes of the boards. Where blank lines part their rows too, each of the `heights`
    gives other boards, and the first that reads is taken."""
    complaints = []
    for height in dict.fromkeys(heights):
        try:
            return read(find_drawings(text, source, symbols, height))
        except InputError as complaint:
            complaints.append(complaint)
    raise complaints[0]


def find_drawings(text: str, source: str, symbols: str, height: int | None) -> Iterator[Drawing]:
    """The boards in a text, where blank lines, code fences or `# name` lines part them.

    `symbols` are those a board may hold. Blank lines inside a board of the expected `height` are
    passed over; with no height, those before a lone row.
    """
    drawing, lines, rows, size = Drawing(source), Lines(), 0, 0
    for name, block in _blocks(text, source, symbols):
        more = sum(not _is_header(line) for _, line in block)
        fits = rows + more <= height if height else more <= 1 or not rows
        if not lines or name is not None or not fits or "]]" in lines[-1][1]:
            if lines:
                yield _read_cells(drawing, lines)
            drawing, lines, rows, size = Drawing(source, name), [], 0, 0
        lines += block
        rows, size = rows + more, size + sum(len(line) for _, line in block)
        _check_size(size, source, lines)
    if not lines:
        raise InputError(f"{source}, line 1, column 1: there is no board here; draw one row a line")
    yield _read_cells(drawing, lines)


def numbered_lines(text: str, source: str) -> Iterator[tuple[int, str]]:
    """Whatever ends them. Joining files leaves a byte order mark at the start of any line."""
    for number, line in enumerate(text.splitlines(), start=1):
        if len(line) > MAX_LINE:
            raise InputError(f"{source}, line {number}, column {MAX_LINE}: too long for a board")
        yield number, line.lstrip("\ufeff")


def read_name(line: str) -> str | None:
    """From a `# name` line, and safe to print."""
    title = " ".join(line.split()).lstrip("#").strip(" ,;")
    return "".join(c if c.isprintable() else "\ufffd" for c in title) or None


def _blocks(text: str, source: str, symbols: str) -> Iterator[tuple[str | None, Lines]]:
    """Runs of numbered lines, each with the name above it, and without titles or frames."""
    name, block, size = None, Lines(), 0
    for number, line in numbered_lines(text, source):
        is_gap = not line.strip(" \t\xa0,;") or FENCE.fullmatch(line)
        if is_gap or _is_name(line, symbols):
            if block:
                yield name, block
                name, block, size = None, [], 0
            name = name if is_gap else read_name(line)
        elif not _is_frame(line, symbols) and not _is_title(line, symbols):
            block.append((number, line))
            size += len(line)
            _check_size(size, source, block)
    if block:
        yield name, block


def _check_size(size: int, source: str, lines: Lines) -> None:
    if size > MAX_BOARD:
        raise InputError(
            f"{source}, line {lines[0][0]}, column 1: too long for a board; "
            "a blank line parts boards"
        )


def _is_name(line: str, symbols: str) -> bool:
    """A line that starts with # is a name, unless the # is a cell that is off the board."""
    if not line.lstrip().startswith("#"):
        return False
    cells, words = _CELL.findall(line), line.split()
    if "#" not in symbols or len(cells) < 3:
        return True
    if _is_title(line, symbols) or re.fullmatch(r"\s*#\d+\s*", line):
        return True
    is_evenly_spaced = len(words) in (1, len(cells))
    return cells[-1] != "#" and not (is_evenly_spaced and set(cells) <= set(symbols))


def _is_title(line: str, symbols: str) -> bool:
    """Words, which neither a row of unknown symbols nor a row with a remark after it is."""
    letters = {c.lower() for c in set(line) if c.isalpha() and c not in symbols}
    if not letters:
        return False
    opening = "".join(_CELL.findall(line)[:5]).strip("#")
    is_row = len(opening) >= 5 and set(opening) <= set(symbols) and not opening.isalpha()
    is_numbered = re.fullmatch(r"\s*[^\W\d]{2,}\.? +#?\d+:?\s*", line)  # Level 3
    is_heading = re.fullmatch(r"[^\W\d]{3}[\w\s]*:?", line.strip()) and line.istitle()  # Box
    return len(letters) >= (1 if is_numbered or is_heading else 3) and not (
        is_row or _LIST_START.search(line) or _is_header(line)
    )


def _is_frame(line: str, symbols: str) -> bool:
    """A rule. A few dashes may be a row, where a dash is a symbol."""
    cells = _CELL.findall(line)
    is_row = 0 < len(cells) <= 9 and set(cells) <= set(symbols)
    return bool(_FRAME.fullmatch(line)) and not is_row


def _is_header(line: str) -> bool:
    """Column labels: `a b c` or `0 1 2`."""
    return len(labels := _header_labels(line)) >= 3 and "[" not in line and _count_up(labels)


def _header_labels(line: str) -> list[str]:
    labels = re.findall(r"\w+", line.lower())
    return list(labels[0]) if len(labels) == 1 else labels


def _count_up(labels: list[str]) -> bool:
    if not all(label.isdecimal() or len(label) == 1 for label in labels):
        return False
    values = [int(label) if label.isdecimal() else ord(label.lower()[0]) for label in labels]
    return {b - a for a, b in pairwise(values)} in ({1}, {-1})


def _read_cells(drawing: Drawing, lines: Lines) -> Drawing:
    headers = (_header_labels(line) for _, line in lines if _is_header(line))
    drawing.column_labels = tuple(next(headers, ()))
    if any("[" in line for _, line in lines):
        drawing.rows = _read_lists(lines)
    else:
        body = [(number, line) for number, line in lines if not _is_header(line)]
        labels = [match[1] for _, line in body if (match := _ROW_LABEL.match(line))]
        if len(labels) == len(body) >= 3 and _count_up(labels):
            drawing.row_labels = tuple(label.lower() for label in labels)
            body = [(n, _ROW_LABEL.sub(lambda m: " " * len(m[0]), line)) for n, line in body]
        drawing.rows = [row for number, line in body if (row := _read_row(number, line))]
    if not drawing.rows:
        drawing.refuse(Mark("", lines[0][0], 1, 0), "this board has no cells")
    return drawing


def _read_row(number: int, line: str) -> list[Mark]:
    separator = re.search(r"\S *([\t,;|]) *\S", line)
    return [
        Mark(
            cell[0],
            number,
            cell.start() + 1,
            line.count(separator[1], 0, cell.start()) if separator else cell.start(),
        )
        for cell in _CELL.finditer(line)
    ]


def _read_lists(lines: Lines) -> list[list[Mark]]:
    """A printed NumPy array or nested list, or a flat one whose length is a square."""
    places = [(number, column + 1) for number, line in lines for column in range(len(line) + 1)]
    rows = []
    for found in _LIST.finditer(" ".join(line for _, line in lines)):
        row = []
        for item in _LIST_ITEM.finditer(found[1]):
            place = places[found.start(1) + item.start()]
            if item.lastindex:
                row += [(symbol, *place) for symbol in item[item.lastindex] or " "]
            else:
                word = re.sub(r"(?<=\d)\.0*$", "", item[0])
                row.append((_NUMBERS.get(word.lower(), word), *place))
        rows.append(row)
    if len(rows) == 1 and (side := math.isqrt(len(rows[0]))) ** 2 == len(rows[0]) > 0:
        rows = [rows[0][i : i + side] for i in range(0, side * side, side)]
    marks = [[Mark(*cell, x) for x, cell in enumerate(row) if cell[0] != " "] for row in rows]
    return [row for row in marks if row]
