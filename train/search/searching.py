"""An agent that looks ahead as it plays, by the search that suits its game."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pgx_like.errors import InputError
from pgx_like.game import Array, Game, Position
from pgx_like.opponent import Choice
from train.networks.agent import Agent, greedy
from train.networks.base import Network
from train.networks.chance import ChanceValue
from train.search import expectimax, puct
from train.search.tree import MAX_SIMULATIONS


@dataclass(frozen=True, eq=False)
class Searching:
    """A player: an agent, with so many simulations for each move."""

    agent: Agent
    simulations: int

    is_deterministic = True

    def __post_init__(self) -> None:
        require_searchable(self.agent, self.simulations)

    @property
    def seat(self) -> int | None:
        return self.agent.seat

    def choose(self, game: Game, positions: Position, seeds: Array) -> Choice:
        """Not for use under `jit`."""
        agent = self.agent
        if sees_through_chance(agent):
            return greedy(
                game, through_chance(agent, self.simulations), agent.device_params, positions
            )
        return Choice(*puct.search(agent, self.simulations, positions)[:2])


def sees_through_chance(agent: Agent) -> bool:
    return isinstance(agent.network, ChanceValue)


def through_chance(agent: Agent, simulations: int) -> Network:
    """Its network, or one whose scores are those of a search."""
    network: Any = agent.network
    return expectimax.Expectimax(network, int(simulations)) if simulations else network


def usual_simulations(game: Game) -> int:
    """For an agent that can search in this game."""
    return puct.USUAL if game.rules.deterministic else expectimax.USUAL


def objection_to(agent: Agent) -> str | None:
    rules = agent.game.rules
    if not rules.has_perfect_information:
        return "`search` would see this game's hidden information; leave it out"
    if not rules.deterministic and not sees_through_chance(agent):
        return "`search` through chance needs an agent from train or train-selfplay; leave it out"
    if rules.deterministic and rules.num_players != 2:
        return "`search` is for a game of two players, or of chance; in a puzzle, use `beam`"
    return None


def require_searchable(agent: Agent, simulations: Any) -> None:
    if not (isinstance(simulations, int | np.integer) and 0 <= simulations <= MAX_SIMULATIONS):
        raise InputError(f"`search` must be from 0 to {MAX_SIMULATIONS:,}, not {simulations!r:.40}")
    if simulations and (objection := objection_to(agent)):
        raise InputError(objection)
