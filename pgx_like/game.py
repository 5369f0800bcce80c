"""What a game is: pure functions on a compact position. This module does not import JAX."""

from abc import ABC, abstractmethod
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np

from pgx_like.appearance import Appearance
from pgx_like.errors import InputError

type Array = Any
"""A NumPy array, a JAX array or a tracer. Rules are written once, for all three."""

type Position = Any
"""An array, or a pytree of arrays, that holds all there is to know about a game in progress."""


class Outcome(NamedTuple):
    """What arriving at a position means."""

    rewards: Array  # float32[num_players]. In a game of two, the higher return wins.
    terminated: Array  # bool[]
    won: Array = np.False_  # bool[], the goal of a puzzle is reached


TIE = 1e-5
"""Returns that are this close are equal, as sums in float32 round."""


def result_of(returns: Array) -> Array:
    """Who won, by two players' returns [..., 2]: int32, 1 for player 0, -1 for player 1, or 0."""
    lead = returns[..., 0] - returns[..., 1]
    return (lead > TIE).astype(np.int32) - (lead < -TIE)


class Game(ABC):
    """The rules of a game. Environments, learners and solvers all call these functions.

    Each function takes one position; `jax.vmap` makes a batch. A game must be hashable, and equal
    to another with the same rules, so that JAX compiles for it once: make it a frozen dataclass.

    Where a default below needs JAX it imports it, as the solvers never wait for JAX.
    """

    # What every game defines

    time_limit: int
    """An episode is truncated after this many steps, illegal ones included."""

    @property
    @abstractmethod
    def num_actions(self) -> int: ...

    @property
    @abstractmethod
    def observation_shape(self) -> tuple[int, ...]: ...

    @abstractmethod
    def start(self, key: Array = None) -> Position: ...

    @abstractmethod
    def legal_action_mask(self, position: Position) -> Array:
        """bool[num_actions]"""

    @abstractmethod
    def apply(self, position: Position, action: Array, key: Array = None) -> Position:
        """The position after a legal action, in a game that is not over.

        If the rules have a `while_loop` or a callback, they never meet any other. Rules without
        may be computed for one, and the result is thrown away.
        """

    @abstractmethod
    def observe(self, position: Position) -> Array:
        """[observation_shape], as the player to move sees it: bool, or float32 from 0 to 1."""

    @abstractmethod
    def outcome(self, position: Position) -> Outcome: ...

    # What a game declares, where these do not hold for it

    num_players: int = 1
    deterministic: bool = True
    """Whether `apply` ignores its key."""
    has_perfect_information: bool = True
    """Whether each player may know all of the position."""
    has_goal: bool = True
    """Whether the game can be won. If not, it is played for its score."""
    alternates: bool = False
    """Whether two players are sure to take turns, player 0 first. That saves some work."""
    only_costs: bool = False
    """Whether no reward is above 0."""
    is_reversible: bool = False
    """Whether every move can be undone, so that no move spoils a puzzle."""

    def current_player(self, position: Position) -> Array:
        """int32[]. A player may move several times running."""
        return np.int32(0)

    def rewards(self, position: Position, action: Array, after: Position) -> Array:
        """float32[num_players], for a move from `position` to `after`."""
        return self.outcome(after).rewards

    def forfeit(self, position: Position) -> Outcome:
        """What an illegal action costs. It leaves the position as it is. As in Pgx, it loses."""
        is_mover = self.current_player(position) == np.arange(self.num_players)
        return Outcome(1 - 2 * is_mover.astype(np.float32), np.True_)

    @property
    def horizon(self) -> int:
        """The most steps in an episode of legal moves."""
        return self.time_limit

    def observe_as(self, position: Position, player: Array) -> Array:
        """What `observe` would give if it were this player's turn."""
        if self.num_players > 1:
            raise NotImplementedError(f"{type(self).__name__} does not define observe_as")
        return self.observe(position)

    def metrics(self, position: Position) -> dict[str, Array]:
        """Numbers worth averaging over the last positions of episodes, by the average's name."""
        return {}

    def goal(self) -> Position:
        """A solved position. With `is_reversible`, the game's starts are then scrambles of it."""
        raise NotImplementedError(f"{type(self).__name__} does not define goal")

    def afterstate(self, position: Position, action: Array) -> Position:
        """A move's first part, which leaves nothing to chance. With `chance`, it makes `apply`."""
        raise NotImplementedError(f"{type(self).__name__} does not define afterstate")

    def chance(self, afterstate: Position, key: Array) -> Position:
        """Its second part: the roll, the deal or the new tile."""
        raise NotImplementedError(f"{type(self).__name__} does not define chance")

    @property
    def has_afterstates(self) -> bool:
        return _has_two_parts(type(self))

    def __init_subclass__(cls) -> None:
        is_new = {"afterstate", "chance"} & vars(cls).keys() and "apply" not in vars(cls)
        if _has_two_parts(cls) and (is_new or cls.apply is Game.apply):
            cls.apply, cls.deterministic = _in_two_parts, False  # type: ignore[method-assign, assignment]
        if cls.is_reversible and callable(cls.goal) and cls.goal is not Game.goal:
            cls.start = scramble  # type: ignore[method-assign, assignment]
            if cls.practice_start is Game.practice_start:
                cls.practice_start = scramble  # type: ignore[method-assign, assignment]

    # Text

    def from_text(self, text: str) -> Position:
        """The position that a person means, or a `ValueError` that says what is wrong."""
        raise InputError(
            f"{type(self).__name__} has no text form to read, as it does not define from_text; "
            "from Python, give its positions"
        )

    def to_text(self, position: Position) -> str | None:
        """A drawing of a position, whose arrays are NumPy's. None: the observation is shown."""
        return None

    def appearance(self) -> Appearance:
        """On a web page."""
        return Appearance()

    @property
    def action_names(self) -> list[str]:
        """What a person types for each action."""
        return [str(action) for action in range(self.num_actions)]

    @property
    def env_id(self) -> str:
        """Its name, as an environment."""
        return type(self).__name__.lower()

    # Starts

    @property
    def starts(self) -> Position:
        """The problems that an agent is judged on, along a leading axis, if it has fixed ones."""
        start = self.start()
        if isinstance(start, np.ndarray):
            return start[None]
        import jax

        return jax.tree.map(
            lambda x: (x if hasattr(x, "shape") else jax.numpy.asarray(x))[None], start
        )

    @property
    def start_names(self) -> list[str]:
        import jax

        return [str(i + 1) for i in range(len(jax.tree.leaves(self.starts)[0]))]

    @property
    def has_fixed_starts(self) -> bool:
        """Whether `starts` lists them all: the game defines it, or `start` ignores its key."""
        return type(self).starts is not Game.starts or not uses_key(self.start)

    def practice_start(self, key: Array, level: Array) -> Position:
        """One of many unfinished positions to train from: easy at level 0, and any at level 1."""
        return self.start(key)

    @property
    def has_practice_starts(self) -> bool:
        return type(self).practice_start is not Game.practice_start

    @property
    def for_practice(self) -> "Game":
        """The same game, with room for all that `practice_start` makes."""
        return self

    def test_starts(self, count: int, seed: int) -> Position:
        """Unfinished positions that can be won, to judge an agent on that has had practice."""
        import jax

        keys = jax.random.split(jax.random.key(seed), count)
        return jax.vmap(self.practice_start, (0, None))(keys, np.float32(1))

    def restart(self, position: Position) -> Position:
        """A position that can be won, given one from a game that was won."""
        return position

    # What makes learning cheaper

    def key(self, position: Position) -> Array:
        """uint32[W], equal for two positions exactly when they are the same."""
        return pack_words(position)

    def for_replay(self, position: Position) -> Position:
        """As much of a position as a record must keep: it is never played on from."""
        return position

    @property
    def action_effects(self) -> np.ndarray | None:
        """float32[num_actions, *observation_shape], if each action always adds the same to it."""
        return None

    def features(self, position: Position) -> Array:
        """float32[F], for a network that values positions, where the observation suits it less."""
        return self.observe(position).reshape(-1)

    @property
    def feature_symmetries(self) -> np.ndarray | None:
        """With `features`, int32[S, F]: what each becomes under each symmetry, identity first."""
        return None

    @property
    def action_permutations(self) -> np.ndarray:
        """int32[S, num_actions]: what each action becomes under each symmetry, identity first."""
        return np.arange(self.num_actions, dtype=np.int32)[None]

    def transform(self, position: Position, symmetry: Array) -> Position:
        """The image of a position under a row of `action_permutations`."""
        return position

    grid_symmetries: tuple[str, ...] = ()
    """Of a grid, where there is no `transform` to show them: those of `grids.SYMMETRIES` that
    leave the value of every position as it is."""
    is_hexagonal: bool = False
    """Of a grid: whether a cell also touches those at its upper right and lower left, as in Hex."""

    def pieces(self, position: Position) -> Array:
        """int[rows, columns]: 1 for a piece of the player to move and 2 for one of the other, as
        the first two planes of the observation have them."""
        planes = self.observe(position) != 0
        return planes[..., 0] + np.uint8(2) * planes[..., 1]

    # What follows from the above

    def step(
        self, position: Position, action: Array, key: Array = None
    ) -> tuple[Position, Outcome]:
        """A legal move, and what it pays."""
        after = self.apply(position, action, key)
        outcome = self.outcome(after)
        if not self.pays_by_position:
            outcome = outcome._replace(rewards=self.rewards(position, action, after))
        return after, outcome

    @property
    def pays_by_position(self) -> bool:
        """Whether `outcome` alone gives a step's rewards."""
        return type(self).rewards is Game.rewards

    @property
    def rules(self) -> "Game":
        """The game itself, without any wrapper such as an opponent."""
        return self


def _has_two_parts(kind: type[Game]) -> bool:
    parts = (kind.afterstate, Game.afterstate), (kind.chance, Game.chance)
    return all(callable(own) and own is not default for own, default in parts)


def _in_two_parts(game: Game, position: Position, action: Array, key: Array = None) -> Position:
    return game.chance(game.afterstate(position, action), key)


def repeats_exactly(game: Game) -> bool:
    """Whether one greedy game from each start tells all that more games would."""
    return game.deterministic and game.has_fixed_starts


def is_transparent(game: Game) -> bool:
    """Whether a player can know what each move leads to."""
    return game.deterministic and game.has_perfect_information


def is_plain_puzzle(game: Game) -> bool:
    """Whether a search by the rules can find a line that wins."""
    return game.num_players == 1 and game.has_goal and is_transparent(game)


def is_scrambled(game: Game) -> bool:
    """Whether its starts are scrambles of its `goal`."""
    return type(game).start is scramble


def scramble(game: Game, key: Array = None, level: Array = None) -> Position:
    """Where a random walk from the goal ends, which is not on a finished position. It has about
    four times `time_limit` moves; or with a `level`, any number up to that share of the limit."""
    import jax

    xp, most = jax.numpy, game.time_limit * (4 if level is None else 1)
    luck = jax.random.uniform(jax.random.key(0) if key is None else key, (most + 32,), np.float32)
    moves = most - 2 * luck[0] if level is None else level * most * luck[0]

    def step(position: Position, turn: tuple[Array, Array]) -> tuple[Position, None]:
        ranks = xp.cumsum(xp.asarray(game.legal_action_mask(position)))
        after = game.apply(position, (ranks <= turn[1] * ranks[-1]).sum(dtype=np.int32), None)
        goes_on = (turn[0] < moves) | game.outcome(position).terminated
        kept = jax.tree.map(lambda a, b: xp.where(goes_on, a, b).astype(b.dtype), after, position)
        return kept, None

    turns = np.arange(most + 31, dtype=np.int32), luck[1:]
    return jax.lax.scan(step, jax.tree.map(xp.asarray, game.goal()), turns)[0]


def trims_replay(game: Game) -> bool:
    """Whether its records may hold less than a position, so that no move can be made from one."""
    return type(game.rules).for_replay is not Game.for_replay


def is_ours(game: Game) -> bool:
    """Whether this package wrote its class. Such a game needs no watching: its `apply` returns for
    any action on any board, and with two players, its last `outcome` holds their returns."""
    return type(game).__module__.startswith("pgx_like.")


@singledispatch
def picture(game: Game, position: Position) -> str:
    """A position as SVG. `registry` adds the games that have pictures."""
    raise InputError(f"{type(game).__name__} has no pictures")


def uses_key(function: Any, *arguments: Any) -> bool:
    """Whether `function(*arguments, key)` computes anything from the key."""
    import jax

    key = jax.eval_shape(jax.random.key, 0)
    program = jax.make_jaxpr(function)(*arguments, key).jaxpr
    return any(x is program.invars[-1] for step in program.eqns for x in step.invars)


def pack_words(arrays: Any) -> Array:
    """All the bits of a pytree, as uint32[W]."""
    import jax

    xp, cast = jax.numpy, jax.lax.bitcast_convert_type
    flat = (xp.ravel(xp.asarray(x)) for x in jax.tree.leaves(arrays))
    data = xp.concat(
        [xp.packbits(x) if x.dtype == bool else cast(x, np.uint8).ravel() for x in flat]
    )
    return cast(xp.pad(data, (0, -len(data) % 4)).reshape(-1, 4), np.uint32)


def unpack_words(like: Any, words: Array) -> Any:
    """The inverse of `pack_words`, for arrays of these shapes and types."""
    import jax

    cast, arrays = jax.lax.bitcast_convert_type, []
    data = cast(words, np.uint8).ravel()
    for x in jax.tree.leaves(like):
        width = x.dtype.itemsize
        size = -(-x.size // 8) if x.dtype == bool else x.size * width
        part, data = data[:size], data[size:]
        if x.dtype == bool:
            arrays.append(jax.numpy.unpackbits(part, count=x.size).astype(bool).reshape(x.shape))
        else:
            arrays.append(cast(part.reshape(*x.shape, *[width] * (width > 1)), x.dtype))
    return jax.tree.unflatten(jax.tree.structure(like), arrays)
