"""The flags of the commands that take a game and a file of positions."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tyro.conf import Positional

from hopjax import games
from pgx_like import registry
from pgx_like.files import read_text, source_name
from pgx_like.game import Game
from pgx_like.options import GameOptions
from pgx_like.problems import Problem, drawn_problems, named
from pgx_like.registry import problems_for

if TYPE_CHECKING:
    from train.search.policy import Policy


@dataclass(frozen=True, kw_only=True)
class PositionArguments(GameOptions):
    game: Positional[str] = field()
    """solitaire, jumpin, connect-four, pgx:NAME, ludax:NAME, FILE.py:Class or FILE.ldx."""
    file: Positional[str | None] = None
    """Boards parted by blank lines, each with an optional `# name` line; - is standard input.
    For connect-four, grids, or a string of columns a line. For your own, as its from_text reads.
    None: the start, or the puzzles."""
    name: str | None = None
    """Take only the position with this name. Unnamed ones are 1, 2, 3 and so on."""
    first: str | None = None
    """connect-four: the first player's symbol, where a grid has as many of each."""
    memory_gb: float = 1.0
    """The most memory that a search may hold."""

    def read_problems(self, trained: Game | None = None, seed: int | None = 0) -> list[Problem]:
        """As a `trained` run's game holds them, if there is one. The `seed` draws a start."""
        if self.first is not None and self.game != "connect-four":
            self.problems(first=self.first)  # which refuses it
        text = self.file and read_text(self.file)
        source = source_name(self.file or "")
        if self.game not in registry.BUILT_IN:
            game = trained or self.own_game or self.build_game()
            problems = (
                drawn_problems(game, seed) if text is None else problems_for(game, text, source)
            )
        elif trained is None:
            problems = self.problems(text, source, self.first)
        else:  # its options stand in for the flags that are not given
            given = {k: getattr(self, k) or x for k, x in registry.options_of(trained).items()}
            starts = GameOptions(**given).problems()
            if text is None:
                return [registry.as_held_by(trained, one) for one in named(starts, self.name)]
            registry.position_in(trained, starts[0])  # refuses flags that ask for other rules
            problems = problems_for(trained, text, source, self.peg)
        return named(problems, self.name)

    @cached_property
    def own_game(self) -> Game | None:
        return games.own(self.game, plays=True)

    def policy(self, run: Path) -> "Policy":
        from train.runner import saved  # here, as it imports JAX

        policy = saved.load(run, game=self.own_game)
        games.require_learnt(self.game, policy.game, run)
        return policy

    def solver_options(self, *flags: str) -> dict[str, object]:
        return registry.solver_options(self.game, **{flag: getattr(self, flag) for flag in flags})
