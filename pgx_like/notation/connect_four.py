"""Connect Four as text: a string of columns from 1, or a grid."""

import re

import numpy as np

from pgx_like.connect_four import ConnectFour, Discs
from pgx_like.errors import InputError
from pgx_like.files import read_table
from pgx_like.geometry import bitboard
from pgx_like.notation.disc_grids import Found, is_grid, read_grids
from pgx_like.notation.drawings import FENCE, numbered_lines, read_name

USUAL_SIZES = [ConnectFour(), ConnectFour(6, 7)]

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
_SCORED = re.compile(r"\W*(\d+)[\s,;\"]+(-?\d{1,2})\W*")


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
    _, (problem,) = _replay(game, position, [moves := _split(text)])
    if problem:
        raise InputError(problem)
    return [game.labels.columns.index(move) for move in moves]


def read_positions(
    text: str, source: str, game: ConnectFour | None, first: str | None = None
) -> list[Found]:
    """Each with its name and game. With no `game`, the text must tell which usual size."""
    games = [game] if game else USUAL_SIZES
    if not read_table(text, "moves") and is_grid(text, games):
        return read_grids(text, source, games, first)
    return _read_strings(text, source, game) if game else _read_unsized(text, source)


def _is_title(line: str) -> bool:
    """It has a word, and nothing that looks like moves beside it."""
    return bool(_WORD.search(line)) and not _MOVES.search(_NUMBERED.sub("heading", line))


def _read_unsized(text: str, source: str) -> list[Found]:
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


def _read_strings(text: str, source: str, game: ConnectFour) -> list[Found]:
    lines: list[tuple[int, str | None, str]] = []
    name, table = None, read_table(text, "moves")
    for number, line in numbered_lines(text, source):
        line = table.get(number, {}).get("moves", "") if table else line.strip()
        if line.startswith("#"):
            name = read_name(line)
        elif re.search(r"\w", line) and not FENCE.fullmatch(line):
            # Further down, words beside a number may be a position, which must not be lost.
            if _is_title(line) and not (lines and re.search(r"\d", line)):
                continue
            lines.append((number, name, line))
            name = None
    if not lines:
        raise InputError(f"{source}: there is no position here; give columns such as 12, or a grid")

    # Test sets put a score after each string. After a short one, it could be a last move.
    scored = [found for *_, line in lines if (found := _SCORED.fullmatch(line))]
    has_scores = len(scored) == len(lines) and any(int(x[2]) < 1 or len(x[1]) > 4 for x in scored)
    strings = [x[1] for x in scored] if has_scores else [line for *_, line in lines]
    positions, problems = _replay(game, game.start(), [_split(string) for string in strings])
    for i in (i for i, problem in enumerate(problems) if problem):
        mend = "words are not moves; a name or a title goes on a line of its own, after #"
        problem = mend if _WORD.search(strings[i]) else f"{problems[i]} ({_flags(game)})"
        raise InputError(f"{source}, line {lines[i][0]}: {problem}")
    return [(line[1] or str(i + 1), game, positions[i]) for i, line in enumerate(lines)]


def _split(text: str) -> list[str]:
    fields = _FIELD.findall(re.sub(r"(?<=\d)-(?=\d)", " ", text))
    return list(fields[0]) if len(fields) == 1 else fields


def _replay(
    game: ConnectFour, start: Discs, lines: list[list[str]]
) -> tuple[list[Discs], list[str]]:
    """All the lines at once: the position after each, and what is wrong with it, if anything."""
    columns = {label: column for column, label in enumerate(game.labels.columns)}
    span = f"a column from {min(columns, key=int)} to {max(columns, key=int)}"
    problems = ["" if line else f"a move is {span}" for line in lines]
    lengths, now = np.array([len(line) for line in lines]), start
    for i in range(min(lengths.max(), game.time_limit + 1)):
        actions = np.array([columns.get(line[i], -1) if i < len(line) else 0 for line in lines])
        is_free = (game.legal_action_mask(now) & (actions[:, None] == range(game.columns))).any(1)
        faults = np.select([i >= lengths, game.is_over(now), actions < 0, ~is_free], range(4), 0)
        for j in np.flatnonzero(faults):
            mend = "; part all the moves or none, and add no score" * (len(move := lines[j][i]) > 1)
            why = (
                "",
                "comes after the end of the game",
                f"is not {span}{mend}",
                "is into a full column",
            )
            problems[j], lengths[j] = f"move {i + 1}, {move[:20]!r}, {why[faults[j]]}", i
        both = zip(game.apply(now, actions.clip(0)), now, strict=True)
        now = Discs(*(bitboard.where(i < lengths, *pair) for pair in both))
    return list(map(Discs, *map(bitboard.each, now))) if lengths.any() else [], problems
