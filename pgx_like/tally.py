"""A game of two whose positions do not tell who leads, with the score kept beside them.

The higher return wins. Most games pay only at the end, so the last `outcome` holds the returns, and
whatever looks ahead reads the result there. `Tallied` makes that true of the other games too.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like.core import Env, safe_afterstate, safe_step
from pgx_like.game import Array, Game, Outcome, Position, is_ours, result_of
from pgx_like.random_games import random_games
from pgx_like.wrappers import Wrapper


class Tally(NamedTuple):
    """A position, and how its game has gone so far."""

    inner_position: Position
    returns_so_far: Array  # float32[2]
    moves_so_far: Array  # int32[]

    @classmethod
    def at(cls, position: Position, *batch: int) -> "Tally":
        """Of a game that begins at this position."""
        return cls(position, np.zeros((*batch, 2), np.float32), np.zeros(batch, np.int32))


@dataclass(frozen=True)
class Tallied(Wrapper):
    """Its positions are `Tally`s, and it ends at the time limit. A step pays as the game's."""

    has_practice_starts, pays_by_position = False, False
    action_effects, feature_symmetries = None, None

    def start(self, key: Array = None) -> Tally:
        return Tally.at(jax.tree.map(jnp.asarray, self.inner.start(key)))

    @property
    def starts(self) -> Tally:
        return with_tallies(self, self.inner.starts)

    @property
    def start_names(self) -> list[str]:
        return self.inner.start_names

    @property
    def has_fixed_starts(self) -> bool:
        return self.inner.has_fixed_starts

    def step(self, position: Tally, action: Array, key: Array = None) -> tuple[Tally, Outcome]:
        before, returns, moves = position
        moved, (rewards, _, won) = safe_step(self.inner, before, action, key)
        after = Tally(moved, returns + rewards.astype(np.float32), moves + 1)
        return after, Outcome(rewards, self.outcome(after).terminated, won)

    def apply(self, position: Tally, action: Array, key: Array = None) -> Tally:
        return self.step(position, action, key)[0]

    @property
    def has_afterstates(self) -> bool:
        return self.inner.has_afterstates

    def afterstate(self, position: Tally, action: Array) -> Tally:
        after = safe_afterstate(self.inner, position.inner_position, action)
        return position._replace(inner_position=after)

    def rewards(self, position: Tally, action: Array, after: Tally) -> Array:
        return after.returns_so_far - position.returns_so_far

    def outcome(self, position: Tally) -> Outcome:
        """Its rewards are the returns so far, which at the end decide the game."""
        _, terminated, won = self.inner.outcome(position.inner_position)
        is_late = position.moves_so_far >= self.time_limit
        return Outcome(position.returns_so_far, terminated | is_late, won)

    def for_replay(self, position: Tally) -> Tally:
        return position._replace(inner_position=self.inner.for_replay(position.inner_position))

    def transform(self, position: Tally, symmetry: Array) -> Tally:
        image = self.inner.transform(position.inner_position, symmetry)
        return position._replace(inner_position=image)

    # The rest know nothing of the tally.

    def legal_action_mask(self, position: Tally) -> Array:
        return self.inner.legal_action_mask(position.inner_position)

    def current_player(self, position: Tally) -> Array:
        return self.inner.current_player(position.inner_position)

    def observe(self, position: Tally) -> Array:
        return self.inner.observe(position.inner_position)

    def observe_as(self, position: Tally, player: Array) -> Array:
        return self.inner.observe_as(position.inner_position, player)

    def forfeit(self, position: Tally) -> Outcome:
        return self.inner.forfeit(position.inner_position)

    def key(self, position: Tally) -> Array:
        return self.inner.key(position.inner_position)

    def metrics(self, position: Tally) -> dict[str, Array]:
        return self.inner.metrics(position.inner_position)

    def to_text(self, position: Tally) -> str | None:
        return self.inner.to_text(position.inner_position)


def tallied(game: Game) -> Game:
    """The game itself, unless it needs a tally: of its returns, or else of its moves, as one player
    can count them only if the two take turns."""
    if game.num_players != 2 or is_ours(game):
        return game
    is_needed = not game.pays_by_position or pays_early(game) or _may_overrun(game)
    return Tallied(game) if is_needed else game


@lru_cache(maxsize=16)
def _may_overrun(game: Game) -> bool:
    return not game.alternates and bool(random_games(Env(game)).states.truncated.any())


@lru_cache(maxsize=16)
def pays_early(game: Game) -> bool:
    """Whether a game of two pays anything before its last move."""
    if is_ours(game):
        return False
    states = random_games(Env(game)).states
    return bool(states.rewards[~states.terminated].any())


def hides_lead(game: Game) -> bool:
    """Whether what is paid along the way decides games, and an observation does not show it."""
    if not pays_early(game):
        return False
    states = random_games(Env(game)).states
    returns, is_open = states.rewards.cumsum(axis=0), ~(states.terminated | states.truncated)
    last_paid = (states.rewards * ~is_open[..., None]).sum(axis=0)
    if (result_of(returns[-1]) == result_of(last_paid)).all():
        return False
    leads: dict[tuple[int, bytes], float] = {}
    seen = states.current_player, states.observation, returns[..., 0] - returns[..., 1]
    return any(
        abs(leads.setdefault((player, observation.tobytes()), lead) - lead) > 1e-3
        for player, observation, lead in zip(*(x[is_open] for x in seen), strict=True)
    )


def with_tallies(game: Game, positions: Position) -> Position:
    """A batch as `game` holds it. Where it needs tallies and has none, its games begin here."""
    if isinstance(positions, Tally) or not isinstance(game, Tallied):
        return positions
    return Tally.at(positions, len(jax.tree.leaves(positions)[0]))
