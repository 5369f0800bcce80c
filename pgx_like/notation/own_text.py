"""A file of positions of any game that has `from_text`.

Positions are parted by blank lines or `# name` lines. A block of which every line reads alone is a
list of them, and so is a table under a heading, if one of its columns is.
"""

import csv
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import numpy as np

from pgx_like.core import position_shapes
from pgx_like.errors import InputError
from pgx_like.game import Game, Position

UNREADABLE = ValueError, LookupError, TypeError, AssertionError
"""What a user's parser may raise at text that it does not expect."""


class Block(NamedTuple):
    name: str
    first: int  # its line's number
    lines: list[str]


def read(game: Game, text: str, source: str) -> list[tuple[str, Position]]:
    """With their names. Unnamed ones are numbered."""
    like, found = position_shapes(game), list[tuple[str, Position]]()

    def position(text: str) -> Position | Exception:
        try:
            return jax.tree.map(_as_array, like, game.from_text(text))
        except UNREADABLE as error:
            return error

    for block in _blocks(text):
        named = _read_block(block, position, source)
        for i, (name, one) in enumerate(named, start=1):
            own = block.name and block.name + f" {i}" * (len(named) > 1)
            name = re.sub(r"[\0-\x1f\x7f-\x9f]", "", name or own)
            found.append((name or str(len(found) + 1), one))
    if not found:
        raise InputError(f"{source} holds no position")
    return found


def _blocks(text: str) -> Iterator[Block]:
    """A drawing may begin with # too, but has no letter or digit after it and a space."""
    block = Block("", 1, [])
    for number, line in enumerate([*text.removeprefix("\ufeff").splitlines(), ""], start=1):
        title = re.fullmatch(r"\s*#\s*(\w[^#]*)", line)
        if not title and line.strip() and not line.startswith("```"):
            block.lines.append(line.rstrip())
            continue
        if block.lines:
            yield block
        block = Block(title[1].strip() if title else block.name * (not block.lines), number + 1, [])


def _read_block(block: Block, position: Any, source: str) -> list[tuple[str, Position]]:
    each = [position(line.strip()) for line in block.lines]
    failed = [i for i, one in enumerate(each) if isinstance(one, Exception)]
    if not failed:
        return [("", one) for one in each]
    if not isinstance(whole := position("\n".join(block.lines)), Exception):
        return [("", whole)]
    line, error = (0, whole) if len(failed) == len(each) else (failed[0], each[failed[0]])
    if failed[0] == 0 and (separator := re.search("[\t;,]", block.lines[0])):
        heading, *rows = csv.reader(block.lines, delimiter=separator[0], skipinitialspace=True)
        cells = [dict(zip(map(str.lower, heading), row, strict=False)) for row in rows]
        for name in (name for name in map(str.lower, heading) if rows and name != "name"):
            column = [position(row.get(name) or "?") for row in cells]
            if not (failed := [i for i, one in enumerate(column) if isinstance(one, Exception)]):
                return [(row.get("name", ""), one) for row, one in zip(cells, column, strict=True)]
            if len(failed) < len(column):
                line, error = failed[0] + 1, column[failed[0]]
                break
    title = ". If this line is a title, put # before it" * (line == 0 and len(each) > 1)
    raise InputError(f"{source}, line {block.first + line}: {str(error)[:200]}{title}")


def _as_array(like: Any, array: Any) -> Any:
    if np.shape(array) != like.shape:
        raise ValueError(f"it reads as an array of {np.shape(array)}, and not of {like.shape}")
    return jax.device_put(np.asarray(array).astype(like.dtype))
