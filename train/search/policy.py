"""A trained agent as a program uses it: boards in, and named moves out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like import expansion
from pgx_like.blocks import at, batch_of_one, in_blocks
from pgx_like.boards import read_boards
from pgx_like.errors import InputError
from pgx_like.game import Array, Game, Position, is_plain_puzzle, is_transparent
from pgx_like.opponent import SEATS, without_opponent
from pgx_like.problems import starting_problems
from pgx_like.registry import entry_for, write_line
from pgx_like.render.svg import Svg
from pgx_like.solvers.levels import Limits
from pgx_like.tally import Tally, pays_early, with_tallies
from train.data import arena
from train.networks.agent import NO_MOVE, Agent, greedy
from train.networks.base import Network
from train.search import beam, puct, searching, unscrambling
from train.search.planner import KnownLines, Planner
from train.search.solver import BeamSolver

SEARCH = 512
"""The widest beam that `best_move` tries with values, unless told otherwise."""


@dataclass(frozen=True, eq=False)
class Policy(Agent):
    """Boards are text that `solve` reads, arrays, or the game's own positions."""

    outputs: str = "Q-values"
    """What its values mean, in words."""
    knows_one_line: bool = False
    """It was trained from the opening alone, and wins from there."""
    training: dict[str, Any] = field(default_factory=dict)
    """How its run trained it, and what that run measured."""
    unscrambles: bool = False
    """It has learnt from scrambles of a goal, and is meant to guide a wide beam."""

    def best_move(
        self,
        board: Any,
        peg: str | None = None,
        *,
        search: int | None = None,
        first: str | None = None,
    ) -> str | None:
        """A move from one board, as `best_moves` gives it."""
        moves = self.best_moves(board, peg, search=search, first=first)
        if len(moves) != 1:
            raise InputError(f"best_move takes one board, not {len(moves):,}; call best_moves")
        return moves[0]

    def best_moves(
        self,
        boards: Any,
        peg: str | None = None,
        *,
        search: int | None = None,
        first: str | None = None,
    ) -> list[str | None]:
        """A move from each board, or None where the game is over or the policy has no answer.

        In a puzzle, a move is the first of a line that was played out to a win: greedily, or by a
        beam of up to `search` positions. In a game of two, it is the choice of `search`
        simulations, which takes a win in one and allows none that it can prevent. None is as much
        as suits the game. With chance, it is the choice of expectimax on `search` positions. With
        `search=0` it is the bare greedy move.
        """
        positions, games = read_boards(self.game, boards, peg or first)
        return [
            None if action == NO_MOVE else write_line(game, at(positions, i), [action])[0]
            for i, (game, action) in enumerate(
                zip(games, self.best_actions(positions, search).tolist(), strict=True)
            )
        ]

    def q_values(
        self, boards: Any, peg: str | None = None, *, first: str | None = None
    ) -> np.ndarray:
        """float32[boards, num_actions], with -inf for a move that is not legal."""
        positions = self._tallied(read_boards(self.game, boards, peg or first).positions)
        self._require_own_turn(positions)
        facts = expansion.look(self.game, positions)
        return np.where(facts.legal & ~facts.over[:, None], self.values_at(positions), -np.inf)

    def best_actions(self, positions: Position, search: int | None = None) -> np.ndarray:
        """int32[batch], as `best_moves` chooses them, with `NO_MOVE` for None."""
        if self.game.rules.num_players == 2 or searching.sees_through_chance(self):
            if search is None:
                search = 0 if self._lacks_tally(positions) else self.usual_search
            searching.require_searchable(self, search)
            positions = self._tallied(positions, search)
        search = self.usual_width if search is None else search
        if not (isinstance(search, int | np.integer) and 0 <= search <= beam.MAX_WIDTH):
            raise InputError(f"search must be from 0 to {beam.MAX_WIDTH:,}, not {search!r:.40}")
        self._require_own_turn(positions)
        if self.game.rules.num_players == 1 and not searching.sees_through_chance(self):
            if search and self.game.has_goal and is_transparent(self.game):
                if self.unscrambles:
                    return self._known.winning_actions(positions, self.solver(int(search)))
                return self._planner.winning_actions(positions, int(search))
            search = 0
        actions, has_answer = self._answer(positions, int(search))
        return np.where(has_answer, actions, NO_MOVE)

    def solver(
        self, width: int | None = None, seconds: float | None = None, limits: Limits | None = None
    ) -> BeamSolver:
        """Of a puzzle. Its beam begins with this width, and has so many seconds for a position."""
        if not is_plain_puzzle(self.game):
            raise InputError("a beam is for a puzzle with a goal, no chance and nothing hidden")
        width = self.usual_width if width is None else width
        return BeamSolver(self.game, self.guide, width, seconds, limits)

    @property
    def usual_search(self) -> int:
        return 0 if searching.objection_to(self) else searching.usual_simulations(self.game)

    @property
    def usual_width(self) -> int:
        return unscrambling.usual_width(self.game) if self.unscrambles else SEARCH

    @cached_property
    def guide(self) -> beam.Guide:
        if self.unscrambles:
            return unscrambling.guide(self.game, self.network, self.device_params)
        return beam.Guide(self.values_at)

    def replies(self, positions: Position, search: int) -> Array:
        """As `best_actions` in a game of two, but a table moves where it has never been, too."""
        return self._answer(self._tallied(positions, search), search)[0]

    def play(self, positions: Position) -> arena.Games:
        """A greedy game from each."""
        play = partial(arena.play_greedy, self.game, self.network, self.device_params)
        return in_blocks(play, positions)

    def to_svg(self) -> Svg:
        """The greedy game of a puzzle from its first start, animated."""
        name, game, start = starting_problems(self.game)[0]
        return entry_for(game).draw_svg(
            game, start, self.play(batch_of_one(start)).lines()[0], name
        )

    def _lacks_tally(self, positions: Position) -> bool:
        rules = self.game.rules
        return rules.num_players == 2 and not isinstance(positions, Tally) and pays_early(rules)

    def _tallied(self, positions: Position, search: int = 0) -> Position:
        """A search must know who leads, and so must an agent of both seats, which looks ahead."""
        if (search or self.seat is None) and self._lacks_tally(positions):
            raise InputError(
                "this game pays before its end, so a position does not tell who leads; give "
                "pgx_like.tally.Tally(position, returns so far, moves so far)"
            )
        return with_tallies(without_opponent(self.game), positions)

    def _require_own_turn(self, positions: Position) -> None:
        if versus := self.versus:
            is_others = in_blocks(partial(_is_others_turn, versus.inner, versus.seat), positions)
            if is_others.any():
                raise InputError(
                    f"on board {is_others.argmax() + 1} it is the other player's turn; "
                    f"the policy has learnt to move {SEATS[versus.seat]}"
                )

    @cached_property
    def _planner(self) -> Planner:
        winning = self._compiled(_winning_greedy_action, self.network)
        return Planner(self.game, self.guide, partial(in_blocks, winning))

    @cached_property
    def _known(self) -> KnownLines:
        return KnownLines(self.game)

    def _answer(self, positions: Position, simulations: int) -> tuple[np.ndarray, np.ndarray]:
        """The best move on each board, and whether there is any ground for it."""
        if not simulations or searching.sees_through_chance(self):
            actions, has_ground = in_blocks(self._choosers(simulations), positions)
            return actions, has_ground
        actions, _, is_proved, is_forced = puct.search(self, simulations, positions)
        is_open, is_known = in_blocks(self._knows, positions)
        return actions, is_open & (is_known | is_proved | is_forced)

    @cached_property
    def _choosers(self) -> Callable[[int], Callable[[Position], Any]]:
        return cache(lambda n: self._compiled(_choose, searching.through_chance(self, n)))

    @cached_property
    def _knows(self) -> Callable[[Position], Any]:
        return self._compiled(_knows, self.network)

    def _compiled(self, function: Callable[..., Any], network: Network) -> Callable[..., Any]:
        """With the game and the network as arguments, every call would hash them."""
        return partial(jax.jit(partial(function, self.game, network)), self.device_params)


def _choose(game: Game, network: Network, params: Any, positions: Position) -> tuple[Array, Array]:
    """Each board's greedy move, and whether there is any ground for it."""
    given = game, network, params, positions
    return greedy(*given).action, _knows(*given)[1]


def _knows(game: Game, network: Network, params: Any, positions: Position) -> tuple[Array, Array]:
    """Whether each board's game goes on, and whether the network also has seen it."""
    is_open = ~jax.vmap(without_opponent(game).outcome)(positions).terminated
    return is_open, is_open & network.has_seen(game, params, positions)


def _winning_greedy_action(game: Game, network: Network, params: Any, positions: Position) -> Array:
    """The first of each greedy game that wins."""
    games = arena.play_greedy(game, network, params, positions)
    return jnp.where(games.metrics["win_rate"], games.actions[:, 0], NO_MOVE)


@partial(jax.jit, static_argnums=0)
def _is_others_turn(game: Game, seat: int, positions: Position) -> Array:
    is_over = jax.vmap(game.outcome)(positions).terminated
    return ~is_over & (jax.vmap(game.current_player)(positions) != seat)
