"""What the commands need of a game besides its rules, as far as the rules alone can give it."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

import numpy as np
from rich.text import Text

from pgx_like.errors import InputError
from pgx_like.game import Game, Position, is_plain_puzzle, is_transparent, result_of
from pgx_like.geometry.labels import Labels
from pgx_like.notation.arrays import Readers
from pgx_like.problems import Labelled, Problem
from pgx_like.render.observation import draw_observation
from pgx_like.render.svg import Svg
from pgx_like.solvers.screening import Screened

if TYPE_CHECKING:
    from pgx_like.opponent import Player


class Entry:
    """It serves any game. A built-in game's subclass adds its text, its pictures and its solver."""

    name: str
    kind: type[Game]
    options: tuple[str, ...] = ()
    """The fields of `GameOptions` that it takes."""
    opponent, seat = "random", "first"
    """With two players: whom a learner meets, and when it moves, unless told otherwise."""
    payoffs: tuple[float, ...] = ()
    """The learner's rewards there, as in `Payoffs`. Empty: the game's own."""
    move_noun = "action"
    progress: ClassVar[dict[str, str]] = {}
    """Those of its `metrics` that are worth watching in training, and their labels."""
    tables: Any = None
    """Its module in `pgx_like.tables`, if its rules can be written as data."""

    def __init__(self, name: str | None = None) -> None:
        self.name = name or self.name
        self.family = self.name
        """The game whose recipes it is trained by."""

    # From options

    def spell(self, **options: Any) -> dict[str, Any]:
        """The options that can be written in several ways, in one."""
        return {}

    def build(self, **options: Any) -> Game:
        raise InputError(
            f"{self.name[:200]!r} is a game of your own, which no setting or file may import; name "
            "it with `game` each time (from Python, pass the game itself)"
        )

    def options_of(self, game: Any) -> dict[str, Any]:
        return {}

    def size(self, game: Any) -> dict[str, int]:
        """What an answer must state, where its moves would mean something else on another board."""
        return {}

    # Reading

    def read(self, text: str, source: str, symbol: str | None, **options: Any) -> list[Problem]:
        """The positions in a text, which may settle what the options leave open. `symbol` is the
        one that a drawing may leave open: the peg's, or the first player's."""
        self._lacks("text form to read")

    def read_for(self, game: Any, text: str, source: str, symbol: str | None) -> list[Problem]:
        from pgx_like.notation import own_text  # here, as it imports JAX

        return [Problem(name, game, one) for name, one in own_text.read(game, text, source)]

    def array_readers(self, game: Any) -> Readers:
        return {}

    def position_in(self, game: Any, problem: Problem) -> Position:
        """A problem's position as `game` holds it, if the two have the same rules."""
        if game is problem.game or game == problem.game:
            return problem.position
        raise InputError(
            f"position {problem.name} has another board, other rules or more pieces than the game "
            "that it is given to"
        )

    def read_moves(self, game: Any, position: Position, text: str) -> list[int]:
        names = [name.lower() for name in game.action_names]
        typed, actions = text.strip().lower(), list[int]()
        for name in [typed] if typed in names else typed.split():
            if name not in names:
                raise InputError(
                    f"{name[:20]!r} is no move; they run from {names[0]} to {names[-1]}"
                )
            if actions and not game.deterministic:
                raise InputError("give one move at a time")
            position = game.apply(position, np.int32(actions[-1]), None) if actions else position
            actions.append(names.index(name))
            is_legal = game.legal_action_mask(position)[actions[-1]]
            if game.outcome(position).terminated or not is_legal:
                raise InputError(f"{name} is not legal here")
        return actions

    # Writing

    def write_move(self, game: Any, position: Position, action: int) -> str:
        return game.action_names[action]

    def write_line(self, game: Any, position: Position, actions: list[int]) -> list[str]:
        return list(map(game.action_names.__getitem__, actions))

    def summary(self, game: Any, position: Position) -> str:
        """A few words on how the game stands."""
        rewards, terminated, won = game.outcome(position)
        if game.num_players == 1:
            return "won" if won else "the game is over" if terminated else "your move"
        if not terminated:
            return f"{'XO'[game.current_player(position)]} to move"
        return ("drawn", "X has won", "O has won")[int(result_of(rewards))]

    def legend(self, game: Any) -> str:
        """The goal, and what the symbols of `draw_text` mean."""
        return ""

    def players(self, game: Any) -> tuple[str, ...]:
        return "X", "O"

    def draw_text(self, game: Any, position: Position, marked: str = "") -> Text:
        """`marked` names a cell to pick out."""
        import jax  # here, as the solvers never wait for JAX

        drawn = game.to_text(jax.device_get(position))
        drawn = draw_observation(np.asarray(game.observe(position))) if drawn is None else drawn
        return Text(re.sub(r"[\0-\x08\v-\x1f\x7f-\x9f]", "", drawn))

    def draw_svg(self, game: Any, position: Position, actions: list[int], title: str) -> Svg:
        """With the actions animated."""
        self._lacks("pictures")

    def describe(self, game: Any) -> tuple[str, list[str]]:
        """For an export: the flat observation's layout in words, and what each action does."""
        return f"{list(game.observation_shape)}, flattened", game.action_names

    def describe_features(self, game: Any) -> str:
        is_own = type(game).features is not Game.features
        return "the game's `features`" if is_own else self.describe(game)[0]

    def export_order(self, game: Any) -> list[str]:
        """The moves, in the order of an export's outputs."""
        return self.describe(game)[1]

    # The exact truth

    has_solver = False
    """Of its own. Any game without chance that fits in memory has one by its rules."""
    solver_options: tuple[str, ...] = ("seconds",)
    """The keywords of `solver` and `count`."""

    def solver(self, game: Any, *limits: Any, **options: Any) -> Any:
        """A `PuzzleSolver`, or for two players, its like that gives a `Verdict`."""
        return self._by_rules(game).Solver(game, *limits, **options)

    def count(self, game: Any, position: Position, *limits: Any, **options: Any) -> dict[str, Any]:
        self._by_rules(game)
        return import_module("pgx_like.solvers.puzzles").count(game, position, *limits)

    def objection(self, game: Any, position: Position) -> str | None:
        """Why the position is lost, where that needs no search."""
        return None

    def screen(self, game: Any) -> Screened:
        """The game without the starts that no learner could learn from. It refuses an empty one."""
        return Screened(game, {}, [])

    def optima(self, game: Any, starts: Position) -> tuple[list[int | None], dict[int, str]]:
        """The `optima` and `notes` of `Screened`, for these starts."""
        return [], {}

    def small_puzzles(self, game: Any) -> dict[int, int] | None:
        """Where its starts can be counted apart: those that a table can learn whole, and sizes."""
        return None

    def can_score(self, game: Any) -> bool:
        """Whether the solver can tell, and quickly, which of a game's moves were mistakes."""
        return False

    def scoring_starts(self, game: Any) -> Position | None:
        """A sample of the positions that can be won, where the starts alone tell little."""
        return None

    def score(self, game: Any, starts: Position, lines: list[list[int]]) -> dict[str, Any]:
        """With one player: these games, against the solver."""
        self._lacks("solver")

    def move_values(self, game: Any) -> Callable[[Position], Any]:
        """With two: a function from a batch of positions to each move's score, by its sign."""
        self._lacks("solver")

    def can_arise(self, game: Any, position: Position) -> bool:
        """Whether `move_values` knows the position."""
        self._lacks("solver")

    def late_mistakes(
        self, game: Any, positions: Position, actions: np.ndarray, seconds: float
    ) -> np.ndarray:
        """Where `can_score` says no: bool, whether each move threw away a win or a draw, for as
        many of the last moves as can be judged in this time."""
        return np.zeros(0, bool)

    def labelled(self, game: Any, problems: list[Problem], text: str, seconds: float) -> Labelled:
        """Those of the problems that are unfinished, and whose best moves their `text` gives or the
        solver finds in so many seconds each."""
        return self._by_rules(game).labelled(game, [x.position for x in problems], seconds)

    def late_positions(self, game: Any, seconds: float) -> tuple[Labelled, int]:
        """To count an agent's mistakes on; and how many moves the earliest of them has had."""
        return self._by_rules(game).late_positions(game, seconds)

    def test_positions(self, game: Any) -> Labelled | None:
        """The same ones every time, to follow an agent's mistakes on."""
        return None

    def perfect_player(self, game: Any) -> "Player":
        return self._by_rules(game).perfect_player(game)

    def _by_rules(self, game: Game) -> Any:
        """The module that solves it."""
        if not (is_plain_puzzle(game) or (is_transparent(game) and game.num_players == 2)):
            self._lacks("solver, which needs a goal or two players, no chance and nothing hidden")
        return import_module(f"pgx_like.solvers.{('puzzles', 'two_players')[game.num_players - 1]}")

    def _lacks(self, what: str) -> NoReturn:
        raise InputError(f"{self.name} has no {what}")


class LibraryEntry(Entry):
    """For pgx:NAME and ludax:NAME."""

    def build(self, **options: Any) -> Game:
        library, _, name = self.name.partition(":")
        return import_module(f"pgx_like.{library}").make(name)  # here, as it imports JAX


class PuzzleEntry(Entry):
    """For a game whose moves are named by what they do to the position."""

    has_solver, move_noun = True, "move"

    def write_line(self, game: Any, position: Position, actions: list[int]) -> list[str]:
        moves = []
        for action in actions:
            moves.append(self.write_move(game, position, action))
            position = game.apply(position, action)
        return moves


def relabelled(game: Any, labels: Labels | None) -> Game:
    is_same = labels == getattr(game, "own_labels", None)
    return game if is_same else _replace(game, own_labels=labels)


_replace = lru_cache(maxsize=8)(replace)
"""A new game would work out its tables again."""
