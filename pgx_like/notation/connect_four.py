"""Connect Four as text: a string of columns from 1, or a grid of `.XO` where X moves first."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NoReturn

import numpy as np

from pgx_like.connect_four import ConnectFour, Discs
from pgx_like.errors import InputError
from pgx_like.geometry.labels import Labels
from pgx_like.notation.drawings import FENCE, Drawing, numbered_lines, read_drawings, read_name

EMPTY = ".·_"
SYMBOLS = "XOxo" + EMPTY
USUAL_SIZES = ConnectFour(), ConnectFour(6, 7)

_GRID_ROW = re.compile(rf"\d?[{SYMBOLS}]{{2,}}")
_LAYOUT = re.compile(rf"[^\w#{EMPTY}]+")
_WORD = re.compile(r"[^\W\d]{2}")
_NUMBERED = re.compile(
    r"\b(board|chapter|connect|day|exercise|game|lesson|level|no|page|part|position|problem|puzzle"
    r"|round|set|sheet|test|week)\W{0,2}(?<![:=] )(?<![:=])\d{1,2}\b|\b(19|20)\d\d([-/]\d+)*",
    re.IGNORECASE,
)
_MOVES = re.compile(
    r"[:=]\W*[1-8]\b(?! [a-z])|^\W*[1-8]|\b[1-8]{2,}\b|\b[1-8]\W+[1-8]\b|\b[1-8]\W*$"
)
_FIELD = re.compile(r"""[^\s,;|"'\[\]]+""")
_SCORED = re.compile(r"\W*\d+[\s,;\"]+(-?\d{1,2})\W*")

Read = list[tuple[str, ConnectFour, Discs]]


def write_move(game: ConnectFour, position: Discs, action: int) -> str:
    return game.labels.columns[action]


def describe(game: ConnectFour) -> tuple[str, list[str]]:
    layout = (
        f"[{game.rows} rows from the top, {game.columns} columns, 2], flattened: 1 for a disc of "
        "the player to move, then 1 for a disc of the other. A move is a column from 1."
    )
    return layout, [str(column + 1) for column in range(game.columns)]


def read_moves(game: ConnectFour, position: Discs, text: str) -> list[int]:
    """Digits, run together or all parted."""
    return _replay(game, position, text)[0]


def read_positions(text: str, source: str, game: ConnectFour | None) -> Read:
    """Each with its name and game. With no `game`, the text must tell which usual size."""
    if not has_grid(text, source):
        return _read_strings(text, source, game) if game else _read_unsized(text, source)

    def read(drawings: Iterator[Drawing]) -> Read:
        return [
            (drawing.name or str(number), *_read_grid(drawing, game))
            for number, drawing in enumerate(drawings, start=1)
        ]

    heights = [game.rows] if game else [usual.rows for usual in USUAL_SIZES]
    return read_drawings(text, source, SYMBOLS, heights, read)


def has_grid(text: str, source: str) -> bool:
    lines = (line for _, line in numbered_lines(text, source) if line)
    return any(_GRID_ROW.fullmatch(_LAYOUT.sub("", line)) for line in lines)


def _is_title(line: str) -> bool:
    """It has a word, and nothing that looks like moves beside it."""
    return bool(_WORD.search(line)) and not _MOVES.search(_NUMBERED.sub("heading", line))


def _read_unsized(text: str, source: str) -> Read:
    """Any moves that fit the small board fit the standard one, and mean something else there."""
    small, standard = USUAL_SIZES
    positions = _read_strings(text, source, standard)
    try:
        _read_strings(text, source, small)
    except InputError:
        return positions
    raise InputError(
        f"{source}: these moves fit both the standard board and the small one; give "
        f"{_flags(standard)} or {_flags(small)}"
    )


def _flags(game: ConnectFour) -> str:
    return f"`rows` {game.rows} `columns` {game.columns}"


def _read_strings(text: str, source: str, game: ConnectFour) -> Read:
    lines: list[tuple[int, str | None, str]] = []
    name = None
    for number, line in numbered_lines(text, source):
        line = line.strip()
        if line.startswith("#"):
            name = read_name(line)
        elif re.search(r"\w", line) and not FENCE.fullmatch(line):
            # Further down, words beside a number may be a position, which must not be lost.
            if _is_title(line) and not (lines and re.search(r"\d", line)):
                continue
            lines.append((number, name, line))
            name = None
    if not lines:
        raise InputError(
            f"{source}: there is no position here; give columns such as 334, or a grid"
        )

    # Test sets put a score after each string. Only one below 1 tells that from a last move.
    scores = [_SCORED.fullmatch(line) for *_, line in lines]
    has_scores = all(scores) and any(score and int(score[1]) < 1 for score in scores)
    positions = []
    for count, (number, name, line) in enumerate(lines, start=1):
        try:
            moves = _FIELD.findall(line)[0] if has_scores else line
            positions.append((name or str(count), game, _replay(game, game.start(), moves)[1]))
        except InputError as error:
            size = _flags(game)
            mend = "a name or a title goes on a line of its own, after #"
            problem = f"words are not moves; {mend}" if _WORD.search(line) else f"{error} ({size})"
            raise InputError(f"{source}, line {number}: {problem}") from None
    return positions


def _replay(game: ConnectFour, position: Discs, text: str) -> tuple[list[int], Discs]:
    fields = _FIELD.findall(re.sub(r"(?<=\d)-(?=\d)", " ", text))
    columns, actions = game.labels.columns, []
    span = f"from {columns[0]} to {columns[-1]}"
    if not fields:
        raise InputError(f"a move is a column, {span}")
    for number, move in enumerate(fields if len(fields) > 1 else fields[0], start=1):
        if game.outcome(position).terminated:
            problem = "comes after the end of the game"
        elif move not in columns:
            problem = f"is not a column {span}"
            problem += "; part all the moves or none, and add no score" * (len(move) > 1)
        elif not game.legal_action_mask(position)[columns.index(move)]:
            problem = "is into a full column"
        else:
            actions.append(columns.index(move))
            position = game.apply(position, actions[-1])
            continue
        raise InputError(f"move {number}, {move[:20]!r}, {problem}")
    return actions, position


def _read_grid(drawing: Drawing, game: ConnectFour | None) -> tuple[ConnectFour, Discs]:
    rows = drawing.rows
    for mark in drawing.marks:
        if len(mark.symbol) > 1 or mark.symbol not in SYMBOLS:
            drawing.refuse(mark, f"unknown symbol {mark.symbol[:20]!r}; use X, O and .")
    for number, row in enumerate(rows, start=1):
        if len(row) != len(rows[0]):
            drawing.refuse(row[-1], f"row {number} has {len(row)} cells, not {len(rows[0])}")
    grid = np.array([["XO".find(mark.symbol.upper()) + 1 for mark in row] for row in rows])

    def refuse(problem: str, row: int = 0, column: int = 0) -> NoReturn:
        drawing.refuse(rows[row][column], problem)

    fitting = [g for g in ([game] if game else USUAL_SIZES) if (g.rows, g.columns) == grid.shape]
    if not fitting:
        size = "`rows` {} `columns` {}".format(*grid.shape)
        refuse(f"this board is of another size; draw every row, or give {size}")
    game, (x, o) = fitting[0], (int((grid == side).sum()) for side in (1, 2))
    header = drawing.column_labels
    is_numbered = len(header) == game.columns and set(header) <= set("0123456789")
    if is_numbered and header != game.labels.columns:
        game = replace(game, own_labels=Labels((), header))
    for row, column in np.argwhere((grid[:-1] > 0) & (grid[1:] == 0)):
        name = game.labels.columns[column]
        refuse(f"this disc in column {name} floats over an empty cell", row, column)
    if x - o not in (0, 1):
        refuse(f"there are {x} X and {o} O; X moves first, so it has as many as O, or one more")
    position = game.pack(grid)
    last, other = "XO" if x > o else "OX"
    if game.has_four(position.mover):
        refuse(f"{other} has four in a line, yet {last} has moved since")
    if x and not _has_last_move(game, grid, 1 if x > o else 2):
        refuse(f"{last} moved last, yet no {last} on top of a column can have been that move")
    return game, position


def _has_last_move(game: ConnectFour, grid: np.ndarray, side: int) -> bool:
    """Whether the side has a disc on top of a column, without which it has no four."""
    for cell in np.argwhere(((grid > 0).cumsum(axis=0) == 1) & (grid == side)):
        before = grid.copy()
        before[tuple(cell)] = 0
        if not game.has_four(game.pack(before).mover):
            return True
    return False
