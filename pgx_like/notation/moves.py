"""Moves as people type them: `d6 to d4`, `D6 D4`, a chain `d6-d4-f4`, or several of these."""

import re
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from pgx_like.errors import InputError
from pgx_like.game import Array, Game
from pgx_like.geometry.labels import CELL_NAME

_GAP = r"(?:[-\s,;>\u2013\u2192]|to)*"


def read_cell(names: Sequence[str], text: str) -> int:
    name = text.strip().lower()
    if name not in names:
        raise InputError(
            f"{text[:20]!r} is not on this board, which runs from {names[0]} to {names[-1]} "
            "with the letter first"
        )
    return names.index(name)


def read_chain(
    game: Game,
    position: Array,
    text: str,
    names: Sequence[str],
    actions_between: Callable[[Array, int, int], list[int]],
    holds_piece: Callable[[Array, int], bool],
    write_move: Callable[[Any, Array, int], str],
) -> list[int]:
    """The actions that a text names. `actions_between(position, from, to)` refuses illegal ones."""
    text = text.strip().lower()
    if not re.fullmatch(f"{CELL_NAME}(?:{_GAP}{CELL_NAME})+", text):
        legal = game.legal_action_mask(position)
        example = f", as in {write_move(game, position, legal.argmax())}" * bool(legal.any())
        raise InputError(f"a move says from where to where{example}")
    found = re.findall(f"({_GAP})({CELL_NAME})", text)
    cells = deque((bool(gap.strip(" \t,;")), read_cell(names, name)) for gap, name in found)
    source, actions = cells.popleft()[1], []
    while cells:
        to = cells.popleft()[1]
        for action in actions_between(position, source, to):
            position = game.apply(position, action)
            actions.append(action)
        # After a mere space, a cell with a piece on it begins another move.
        is_new = len(cells) > 1 and not cells[0][0] and holds_piece(position, cells[0][1])
        source = cells.popleft()[1] if is_new else to
    return actions


def as_chains(moves: list[str]) -> list[str]:
    """`d2-d4` and `d4-f4` as `d2-d4-f4`."""
    return re.sub(rf"({CELL_NAME}) \1-", r"\1-", " ".join(moves)).split()
