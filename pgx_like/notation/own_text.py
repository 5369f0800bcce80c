"""A file of positions of any game that has `from_text`.

Positions are parted by blank lines or `# name` lines. A block of which every line reads alone is a
list of them, and so is a table under a heading, if one of its columns is.
"""

import csv
import re
from collections.abc import Callable, Iterator
from itertools import zip_longest
from typing import Any

import jax
import numpy as np

from pgx_like.core import position_shapes
from pgx_like.errors import InputError
from pgx_like.game import Game, Position

MOST_TITLES = 4
"""Lines above a table's heading."""

type Line = tuple[int, str]
"""With its number."""
type Reader = Callable[[str], Position | Exception]


def read(game: Game, text: str, source: str) -> list[tuple[str, Position]]:
    """With their names. Unnamed ones are numbered."""
    like, found = position_shapes(game), list[tuple[str, Position]]()
    if type(game).from_text is Game.from_text:
        game.from_text(text)  # which says that there is none

    def reader(text: str) -> Position | Exception:
        try:
            return jax.tree.map(_as_array, like, game.from_text(text))
        except Exception as error:  # a parser may raise anything at text that it does not expect
            return error

    if not (blocks := list(_blocks(text))):
        raise InputError(f"{source} holds no position")
    try:
        for name, lines in blocks:
            each = _read_block(lines, reader, source)
            numbered = (name and f"{name} {i + 1}" for i in range(len(each)))
            found += zip(numbered if each[1:] else [name], each, strict=True)
    except InputError:
        lines = [line for _, lines in blocks for line in lines if line[1].strip("\t;, ")]
        tables = (_read_table(lines[titles:], reader, source) for titles in range(MOST_TITLES + 1))
        if not (found := next(filter(None, tables), [])):
            raise
    names = (re.sub(r"[\0-\x1f\x7f-\x9f]", "", name) for name, _ in found)
    return [(name.strip() or str(i + 1), found[i][1]) for i, name in enumerate(names)]


def _blocks(text: str) -> Iterator[tuple[str, list[Line]]]:
    """With their names. A drawing's line may begin with # too, but has no word next, or ends so."""
    name, lines = "", list[Line]()
    for number, line in enumerate([*text.removeprefix("\ufeff").splitlines(), ""], start=1):
        title = re.fullmatch(r"\s*#+\s+(\w.*(?<!#))", line.rstrip())
        if not title and line.strip() and not line.startswith("```"):
            lines.append((number, line.rstrip()))
            continue
        if lines:
            yield name, lines
        name, lines = title[1].strip() if title else name * (not lines), []


def _read_block(lines: list[Line], reader: Reader, source: str) -> list[Position]:
    each = [reader(text.strip()) for _, text in lines]
    if not any(map(_failed, each)):
        return each
    if not _failed(whole := reader("\n".join(text for _, text in lines))):
        return [whole]
    raise _refusal(lines, [whole] if all(map(_failed, each)) else each, source)


def _read_table(lines: list[Line], reader: Reader, source: str) -> list[tuple[str, Position]]:
    """By the first column that reads under a heading that does not. Else nothing."""
    separator = next((x for x in "\t;," if lines[1:] and x in lines[0][1]), None)
    if separator is None:
        return []
    texts = (text for _, text in lines)
    heading, *rows = csv.reader(texts, delimiter=separator, skipinitialspace=True)
    columns = dict(
        zip((x.strip().lower() for x in heading), zip_longest(*rows, fillvalue=""), strict=False)
    )
    names = columns.pop("name", [""] * len(rows))
    for title, cells in columns.items():
        each = [reader(cell.strip() or "?") for cell in cells]
        if (
            _failed(reader(title))
            and re.search(r"[^\W\d]{3}", title)
            and not all(map(_failed, each))
        ):
            if any(map(_failed, each)):
                raise _refusal(lines[1:], each, source)
            return list(zip(names, each, strict=True))
    return []


def _failed(one: Position | Exception) -> bool:
    return isinstance(one, Exception)


def _refusal(lines: list[Line], each: list[Any], source: str) -> InputError:
    number, error = next((line[0], x) for line, x in zip(lines, each, strict=False) if _failed(x))
    title = ". If this line is a title, put # before it" * (number == 1)
    cause = str(error) if isinstance(error, ValueError) else f"from_text raised {error!r}"
    return InputError(f"{source}, line {number}: {cause[:200]}{title}")


def _as_array(like: Any, array: Any) -> Any:
    if np.shape(array) != like.shape:
        raise ValueError(f"it reads as an array of {np.shape(array)}, and not of {like.shape}")
    return jax.device_put(np.asarray(array).astype(like.dtype))
