"""JumpIN' puzzles and moves as text. A fox's move names its top or left cell, before and after."""

from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

from pgx_like.errors import InputError
from pgx_like.game import Array
from pgx_like.geometry.jumpin_board import SIZES, JumpInBoard
from pgx_like.geometry.labels import Labels
from pgx_like.jumpin import JumpIn, Puzzle
from pgx_like.notation.cells import BLANK, Mark, Row
from pgx_like.notation.drawings import Drawing, SizeError, read_drawings
from pgx_like.notation.moves import read_chain

BURROW = "○"
EMPTY = ".·_0" + BURROW + BLANK
SYMBOLS = "BRMHVFbrmhvf" + EMPTY
MAX_MOVERS = 8
"""Bunnies and foxes together: exact search keeps them in one uint64."""


class Booklet(NamedTuple):
    board: JumpInBoard
    puzzles: tuple[Puzzle, ...]
    own_labels: Labels | None


def read_puzzles(text: str, source: str) -> Booklet:
    def read(drawing: Drawing, number: int) -> tuple[Drawing, Puzzle]:
        drawing.layout = list(map(_without_numbers, drawing.layout))
        for size in SIZES:
            drawing = drawing.filled(size, size)
        if number == 1:  # of the sizes allowed, the nearest to its usual row
            usual = median(map(len, drawing.rows))
            boards[:] = [JumpInBoard(min(SIZES, key=lambda size: abs(size - usual)))]
        drawing.name = drawing.name or str(number)
        return drawing, _read_puzzle(boards[0], drawing, drawing.name)

    boards: list[JumpInBoard] = []
    found = read_drawings(text, source, [(SYMBOLS, (size, size)) for size in SIZES], read)
    (board,), most = boards, (0, 0)
    labels = found[0][0].own_labels(board.size, board.size)
    for drawing, puzzle in found:
        if drawing.own_labels(board.size, board.size) != labels:
            problem = "these rows or columns are not labelled as the first puzzle's; make all alike"
            drawing.refuse(drawing.marks[0], problem)
        most = max(most[0], len(puzzle.bunnies)), max(most[1], len(puzzle.foxes))
        if sum(most) > MAX_MOVERS:
            problem = f"a file may have at most {MAX_MOVERS} bunnies and foxes together"
            drawing.refuse(drawing.marks[0], problem)
    return Booklet(board, tuple(puzzle for _, puzzle in found), labels)


def write_puzzles(
    board: JumpInBoard, puzzles: Iterable[Puzzle], labels: Labels | None = None
) -> str:
    def draw(puzzle: Puzzle) -> str:
        lines = rows(board, puzzle)
        if labels:
            lines = [f"{label} {row}" for label, row in zip(labels.rows, lines, strict=True)]
            lines.insert(0, " ".join(labels.columns))
        return "".join(f"{line}\n" for line in (f"# {puzzle.name}", *lines))

    return "\n".join(map(draw, puzzles))


def rows(board: JumpInBoard, puzzle: Puzzle) -> list[str]:
    cells = ["."] * board.size**2
    for symbol, codes in ("B", puzzle.bunnies), ("M", puzzle.mushrooms):
        for code in codes:
            cells[code] = symbol
    for head, tail in (board.cells[code] for code in puzzle.foxes):
        cells[head] = cells[tail] = "H" if tail == head + 1 else "V"
    return ["".join(cells[i : i + board.size]) for i in range(0, len(cells), board.size)]


def write_move(game: JumpIn, position: Array, action: int) -> str:
    return "-".join(game.names[game.board.cells[code][0]] for code in game.target(position, action))


def describe(game: JumpIn) -> tuple[str, list[str]]:
    (bunnies, foxes, _), size = game.room, game.board.size
    layout = (
        f"{bunnies + foxes + 1} grids of {size} by {size}, each by rows from the top, with 1 where "
        f"a piece is: {bunnies} for the bunnies, in reading order as they now stand; {foxes} for "
        "the foxes, the horizontal ones first in reading order, then the vertical ones by column "
        "and row; and one for all mushrooms. Spare grids come last in their kind, and are 0. "
        "A fox moves by so many cells, where + is right or down."
    )
    return layout, [
        f"bunny {piece + 1} {('up', 'left', 'right', 'down')[move]}"
        if piece < bunnies
        else f"fox {piece - bunnies + 1} {game.board.fox_moves[move]:+}"
        for piece, move in game.actions.T.tolist()
    ]


def read_moves(game: JumpIn, position: Array, text: str) -> list[int]:
    """A fox may be named by either cell, and a slide of several cells is as many moves."""

    def holds_piece(position: Array, cell: int) -> bool:
        return _mover_on(game, position, cell) is not None

    def actions_between(position: Array, source: int, to: int) -> list[int]:
        if found := _actions_between(game, position, source, to):
            return found
        names, piece = game.names, _mover_on(game, position, source)
        if piece is None:
            reason = f"there is no bunny or fox on {names[source]}"
        elif piece < game.room[0]:
            reason = "a bunny jumps in line over one or more pieces, to the first empty cell"
        else:
            reason = "a fox slides along its length, over empty cells that are not raised"
        raise InputError(f"{names[source]}-{names[to]} is not legal: {reason}")

    return read_chain(game, position, text, game.names, actions_between, holds_piece, write_move)


def _mover_on(game: JumpIn, position: Array, cell: int) -> int | None:
    movers = enumerate(position[: sum(game.room[:2])])
    return next((piece for piece, code in movers if cell in game.board.cells[code]), None)


def _actions_between(game: JumpIn, position: Array, source: int, to: int) -> list[int]:
    piece, cells = _mover_on(game, position, source), game.board.cells
    if piece is None:
        return []
    end = cells[position[piece]].index(source)
    repeats = 1 if piece < game.room[0] or game.slides else game.board.size
    for action in (game.actions[0] == piece).nonzero()[0].tolist():
        now = position
        for count in range(1, repeats + 1):
            if not game.legal_action_mask(now)[action]:
                break
            if cells[game.target(now, action)[1]][end] == to:
                return [action] * count
            now = game.apply(now, action)
    return []


def _read_puzzle(board: JumpInBoard, drawing: Drawing, name: str) -> Puzzle:
    size, marks = board.size, drawing.marks
    for number, row in enumerate(drawing.rows, start=1):
        if len(row) != size:
            problem = f"row {number} has {len(row)} cells, not {size}; a file is all 5×5 or all 7×7"
            drawing.refuse(row[min(size, len(row) - 1)], problem, SizeError)
    if len(drawing.rows) != size:
        last = drawing.rows[min(size, len(drawing.rows) - 1)][0]
        problem = f"the puzzle has {len(drawing.rows)} rows, not {size}; a blank line parts puzzles"
        drawing.refuse(last, problem, SizeError)

    def refuse(cell: int, problem: str) -> None:
        labels = drawing.own_labels(size, size) or Labels.usual(size, size)
        drawing.refuse(marks[cell], f"{labels.name(*divmod(cell, size))}: {problem}")

    has_dots = any(mark.symbol in set(EMPTY) for mark in marks)
    kinds = [_kind(mark, cell in board.burrows or not has_dots) for cell, mark in enumerate(marks)]
    for cell, kind in enumerate(kinds):
        if kind not in (".", "B", "M", "H", "V", "F"):
            refuse(cell, f"unknown symbol {marks[cell].symbol[:20]!r}; use B, M, H, V and .")
        if kind in "HVF" and cell in board.raised:
            refuse(cell, "a fox cannot be on a raised cell")
    bunnies, mushrooms = (tuple(c for c, kind in enumerate(kinds) if kind == k) for k in "BM")
    if not bunnies:
        drawing.refuse(marks[0], "the puzzle has no bunny; draw one as B")
    if len(bunnies) > len(board.burrows):
        refuse(bunnies[len(board.burrows)], f"more bunnies than the {len(board.burrows)} burrows")

    # A fox's cell with only one possible partner takes it, until none is left.
    options = [
        pair
        for pair in board.cells[size**2 : -1]
        if kinds[pair[0]] == kinds[pair[1]] in ("F", "H" if pair[1] == pair[0] + 1 else "V")
    ]
    loose, foxes = [cell for cell, kind in enumerate(kinds) if kind in "HVF"], []
    while loose:
        cell, pairs = min(
            ((c, [p for p in options if c in p]) for c in loose), key=lambda x: len(x[1])
        )
        if not pairs:
            refuse(cell, "this fox is one cell long; a fox is HH, or V above V")
        if len(pairs) > 1:
            refuse(cell, "this fox could lie either way; draw it as HH, or V above V")
        foxes.append(board.codes[pairs[0]])
        loose = [cell for cell in loose if cell not in pairs[0]]
        options = [pair for pair in options if not set(pair) & set(pairs[0])]
    return Puzzle(name, bunnies, tuple(sorted(foxes)), mushrooms)


def _without_numbers(row: Row) -> Row:
    """In a row whose cells are parted, a piece may have a number, as in `b0 m0 . . .`."""
    cells: list[Mark] = []
    for before, mark in zip([None, *row.marks], row.marks, strict=False):
        if before is None or mark.column > before.column + 1:
            cells.append(mark)
        elif not (before.symbol.isalpha() and mark.symbol.isdecimal()):
            return row
    return row._replace(marks=cells) if len(cells) in SIZES else row


def _kind(mark: Mark, may_be_ring: bool) -> str:
    """A ring is an empty burrow, or where nothing else stands for it, any empty cell."""
    is_empty = mark.symbol in set(EMPTY + "Oo◯" * may_be_ring)
    return "." if is_empty else mark.symbol.upper().replace("R", "B")
