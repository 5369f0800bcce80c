"""The flags of the commands that take a game and a file of positions."""

from dataclasses import dataclass, field

from tyro.conf import Positional

from pgx_like import registry
from pgx_like.errors import InputError
from pgx_like.files import read_text, source_name
from pgx_like.options import GameOptions
from pgx_like.problems import Problem, named


@dataclass(frozen=True, kw_only=True)
class PositionArguments(GameOptions):
    game: Positional[str] = field()
    """solitaire, jumpin or connect-four."""
    file: Positional[str | None] = None
    """Boards parted by blank lines, each with an optional `# name` line; - is standard input.
    For connect-four, grids, or a string of columns a line.
    None: the start, or the puzzles."""
    name: str | None = None
    """Take only the position with this name. Unnamed ones are 1, 2, 3 and so on."""
    first: str | None = None
    """connect-four: the first player's symbol, where a grid has as many of each."""
    memory_gb: float = 1.0
    """The most memory that a search may hold."""

    def read_problems(self) -> list[Problem]:
        if self.game not in registry.BUILT_IN and self.file is None:
            raise InputError(
                f"{self.game} has no solver; those that do are {', '.join(registry.BUILT_IN)}"
            )
        if self.file is None:
            problems = self.problems()
        else:
            problems = self.problems(read_text(self.file), source_name(self.file), self.first)
        return named(problems, self.name)

    def solver_options(self, *flags: str) -> dict[str, object]:
        return registry.solver_options(self.game, **{flag: getattr(self, flag) for flag in flags})
