"""Finding the boards in a text, as people paste them.

This module knows layout: names, titles, labels and frames. What a symbol means is for each game to
say, from the board's structure.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NoReturn

from pgx_like.errors import InputError
from pgx_like.geometry.labels import CELL_NAME, Labels, numbers
from pgx_like.notation import cells
from pgx_like.notation.cells import CELL, LIST_START, Lines, Mark, Row

MAX_LINE, MAX_BOARD = 4000, 40_000
"""In characters."""

FENCE = re.compile(r"\s*(```.*|~~~+ ?(\w{2,})?\s*)")
_FRAME = re.compile(r"[-_=+|:/\\\s\u2500-\u257f]*")
_BLANK_ROW = re.compile(r"\s*\|[\s|]*\|\s*")
_BRACKETED_CELLS = re.compile(r"(\w* *)(?: *[\[(] ?[^\[\]()]{1,2} ?[\])]){3,}\s*")
_ROW_LABEL = re.compile(r"""^[\s|"]*(\d{1,2}|[A-Za-z])(?:[:)]|(?=[\s,;|"]))""")
_PLAIN = str.maketrans("│┃║", "|||", "\ufe0e\ufe0f\u20e3")  # and an emoji is one character

type Shape = tuple[int, int]
type Symbols = Collection[str]


class SizeError(InputError):
    """A drawing is not of the shape that was tried."""


@dataclass
class Drawing:
    source: str
    name: str | None = None
    layout: list[Row] = field(default_factory=list)
    row_labels: tuple[str, ...] = ()
    column_labels: tuple[str, ...] = ()

    @property
    def rows(self) -> list[list[Mark]]:
        drawn = [row.marks for row in self.layout if row.marks]
        return drawn or [[Mark(cells.BLANK, self.layout[0].line, 1, 0)]]

    @property
    def marks(self) -> list[Mark]:
        return [mark for row in self.rows for mark in row]

    def filled(self, height: int, width: int) -> "Drawing":
        """As a full grid, if it is a flat list of one or its blank cells make one; else itself."""
        grid = None
        if len(self.layout) == 1:
            (flat,) = cells.with_blanks(self.layout, height * width) or self.rows
            grid = [flat[i : i + width] for i in range(0, len(flat), width)]
            grid = grid if len(flat) == height * width else None
        elif len(self.layout) == height and len(self.marks) < height * width:
            grid = cells.with_blanks(self.layout, width)
        rows = ([mark._replace(x=x) for x, mark in enumerate(row)] for row in grid or ())
        return replace(self, layout=[Row(row, row[0].line) for row in rows]) if grid else self

    def unpadded(self) -> "Drawing":
        """Without a margin of one symbol around a full grid that has no labels."""
        rows, margin = self.rows, self.marks[0].symbol
        inside = [(i, j) for i, r in enumerate(rows) for j, x in enumerate(r) if x.symbol != margin]
        if not inside or len(set(map(len, rows))) > 1 or self.row_labels or self.column_labels:
            return self
        down, across = (slice(min(axis), max(axis) + 1) for axis in zip(*inside, strict=True))
        return replace(self, layout=[Row(row[across], row[0].line) for row in rows[down]])

    def own_labels(self, height: int, width: int) -> Labels | None:
        """Where they name each cell by a letter and a number, but not as is usual."""
        usual = Labels.usual(height, width)
        rows = self.row_labels if len(self.row_labels) == height else usual.rows
        plain = numbers(width) if rows[0].isalpha() else usual.columns
        own = Labels(rows, self.column_labels if len(self.column_labels) == width else plain)
        names = (own.name(row, column) for row in (0, -1) for column in (0, -1))
        return own if own != usual and all(re.fullmatch(CELL_NAME, x) for x in names) else None

    def refuse(self, mark: Mark, problem: str, error: type[InputError] = InputError) -> NoReturn:
        board = "" if self.name is None else f" ({self.name})"
        raise error(f"{self.source}, line {mark.line}, column {mark.column}{board}: {problem}")


def read_drawings[T](
    text: str,
    source: str,
    ways: Iterable[tuple[Symbols, Shape]],
    read: Callable[[Drawing, int], T],
) -> list[T]:
    """What `read` makes of each board and its number. Each of the `ways` to part the text into
    boards is tried. If none reads, the complaint is from the one that got furthest."""
    complaints = []
    for symbols, shape in dict.fromkeys(ways):
        found: list[T] = []
        try:
            for drawing in find_drawings(text, source, symbols, shape):
                found.append(read(drawing, len(found) + 1))
            return found
        except InputError as complaint:
            complaints.append(((len(found), not isinstance(complaint, SizeError)), complaint))
    raise max(complaints, key=lambda pair: pair[0])[1]


def find_drawings(
    text: str, source: str, symbols: Symbols, shape: Shape | None
) -> Iterator[Drawing]:
    """The boards in a text, where blank lines, code fences or `# name` lines part them.

    `symbols` are those a board may hold. Blank lines inside a board of the expected `shape` are
    passed over; with no shape, those before a lone row.
    """
    drawing, lines, rows, size = Drawing(source), list[tuple[int, str]](), 0, 0
    for name, block in _blocks(text, source, symbols):
        more = sum(not _is_header(line) for _, line in block)
        fits = rows + more <= shape[0] if shape else more <= 1 or not rows
        if not lines or name is not None or not fits or "]]" in lines[-1][1]:
            if lines:
                yield from _each_board(_read_cells(drawing, lines), shape)
            drawing, lines, rows, size = Drawing(source, name), [], 0, 0
        lines += block
        rows, size = rows + more, size + sum(len(line) for _, line in block)
        _check_size(size, source, lines)
    if not lines:
        raise InputError(f"{source}, line 1, column 1: there is no board here; draw one row a line")
    yield from _each_board(_read_cells(drawing, lines), shape)


def numbered_lines(text: str, source: str) -> Iterator[tuple[int, str]]:
    """Whatever ends them. Joining files leaves a byte order mark at the start of any line."""
    for number, line in enumerate(text.splitlines(), start=1):
        if len(line) > MAX_LINE:
            raise InputError(f"{source}, line {number}, column {MAX_LINE}: too long for a board")
        line = line if line.isascii() else line.lstrip("\ufeff").translate(_PLAIN)
        line = re.sub(r"^(>|//) ", lambda quote: " " * len(quote[0]), line)
        if _BRACKETED_CELLS.fullmatch(line):  # [X][ ][O] is a frame
            line = re.sub(r"[\])] *[\[(]|[\[\]()]", lambda x: "|".ljust(len(x[0])), line)
        yield number, line


def symbols_in(text: str) -> frozenset[str]:
    """X and O, and those on the first lines that could be rows but could not be a frame."""
    rows = (CELL.findall(x) for x in text[:MAX_BOARD].splitlines() if not _FRAME.fullmatch(x))
    return frozenset("XOxo").union(*(row for row in rows if len(row) > 4 and 1 < len(set(row)) < 4))


def read_name(line: str) -> str | None:
    """From a `# name` line, and safe to print."""
    return cells.printable(" ".join(line.split()).lstrip("#").strip(" ,;")) or None


def _each_board(drawing: Drawing, shape: Shape | None) -> Iterator[Drawing]:
    """Flat boards may follow one another, and a list may hold several boards."""
    (height, width), rows = shape or (0, 0), drawing.layout
    sizes, each = {len(row.span) or len(row.marks) for row in rows}, len(rows)
    if sizes == {height * width}:
        each = 1
    elif sizes == {width} and rows[0].span and len(rows) % height == 0:
        each = height
    for i in range(0, len(rows), each):
        yield replace(drawing, name=None if i else drawing.name, layout=rows[i : i + each])


def _blocks(text: str, source: str, symbols: Symbols) -> Iterator[tuple[str | None, Lines]]:
    """Runs of numbered lines, each with the name above it, and without titles or frames."""
    name, block, size, depth = None, list[tuple[int, str]](), 0, 0
    for number, line in numbered_lines(text, source):
        is_gap = not line.strip(" \t\xa0" + ",;" * ("," not in symbols)) or FENCE.fullmatch(line)
        is_name = not depth and _is_name(line, symbols)
        is_list = depth or (not is_name and len(block) < 3 and LIST_START.search(line))
        depth = max(depth + sum((c in "[{(") - (c in "]})") for c in line), 0) if is_list else 0
        is_break = is_gap or is_name or _is_title(line, symbols)
        if is_list or not (is_break or _is_frame(line, symbols)):
            block.append((number, line))
            size += len(line)
            _check_size(size, source, block)
        if block and not depth and (is_break or is_list):
            yield name, block
            name, block, size = None, [], 0
        name = read_name(line) if is_name else name
    if block:
        yield name, block


def _check_size(size: int, source: str, lines: Lines) -> None:
    if size > MAX_BOARD:
        problem = "too long for a board; a blank line parts boards"
        raise InputError(f"{source}, line {lines[0][0]}, column 1: {problem}")


def _is_name(line: str, symbols: Symbols) -> bool:
    """A line that starts with # is a name, unless the # is a cell that is off the board."""
    if not line.lstrip().startswith("#"):
        return False
    found, words = CELL.findall(line), line.split()
    if "#" not in symbols or len(found) < 3:
        return True
    if _is_title(line, symbols) or re.fullmatch(r"\s*#\d+\s*", line):
        return True
    is_evenly_spaced = len(words) in (1, len(found))
    return found[-1] != "#" and not (is_evenly_spaced and set(found) <= set(symbols))


def _is_title(line: str, symbols: Symbols) -> bool:
    """Words, which neither a row of unknown symbols nor a row with a remark after it is."""
    letters = {c.lower() for c in set(line) if c.isalpha() and c not in symbols}
    if not letters:
        return False
    opening = "".join((found := CELL.findall(line))[:5]).strip("#")
    is_row = len(opening) >= 5 and set(opening) <= set(symbols) and not opening.isalpha()
    is_row = is_row or (len(found) >= 5 and len(set(found)) <= 3)
    is_numbered = re.fullmatch(r"\s*[^\W\d]{2,}\.? +#?\d+:?\s*", line)  # Level 3
    is_heading = re.fullmatch(r"[^\W\d]{3}[\w\s]*:?", line.strip()) and line.istitle()  # Box
    return len(letters) >= (1 if is_numbered or is_heading else 3) and not (
        is_row or _is_header(line)
    )


def _is_frame(line: str, symbols: Symbols) -> bool:
    """A rule. A few dashes may be a row, where a dash is a symbol."""
    found = CELL.findall(line)
    is_row = found and set(found) <= set(symbols) and (len(found) <= 9 or not {*"-_"} & {*found})
    return bool(_FRAME.fullmatch(line)) and not (is_row or _BLANK_ROW.fullmatch(line))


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
    if any(LIST_START.search(line) for _, line in lines):
        drawing.layout = list(cells.read_lists(lines))
    else:
        body = [(number, line) for number, line in lines if not _is_header(line)]
        labels = [match[1] for _, line in body if (match := _ROW_LABEL.match(line))]
        drawn = sum(not _BLANK_ROW.fullmatch(line) for _, line in body)
        if len(labels) == drawn >= 3 and _count_up(labels):
            drawing.row_labels = tuple(label.lower() for label in labels)
            body = [(n, _ROW_LABEL.sub(lambda m: " " * len(m[0]), line)) for n, line in body]
        drawing.layout = [cells.read_row(*line) for line in body]
    if not drawing.layout:
        drawing.refuse(Mark("", lines[0][0], 1, 0), "this board has no cells")
    return drawing
