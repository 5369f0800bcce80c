"""The labels on a board's edges, which give its cells their names."""

from string import ascii_lowercase
from typing import NamedTuple

CELL_NAME = r"[a-z][0-9]{1,2}"


class Labels(NamedTuple):
    rows: tuple[str, ...]  # from the top
    columns: tuple[str, ...]  # from the left
    players: tuple[str, ...] = ()  # their symbols, in the order of their turns

    @classmethod
    def usual(cls, rows: int, columns: int) -> "Labels":
        """Rows from 1 at the top, and columns from a."""
        return cls(numbers(rows), tuple(ascii_lowercase[:columns]))

    def name(self, row: int, column: int) -> str:
        """The letter, then the number, whichever edge each is on."""
        return "".join(sorted((self.rows[row], self.columns[column]), key=str.isdecimal))


def numbers(count: int) -> tuple[str, ...]:
    return tuple(str(i + 1) for i in range(count))
