"""A JumpIN' agent as a move order for depth-first search, in puzzles that it may never have met."""

from dataclasses import dataclass

import numpy as np

from pgx_like.errors import InputError
from pgx_like.jumpin import JumpIn
from train.networks.agent import Agent


@dataclass(frozen=True)
class AgentOrder:
    """As `move_orders.Scores`."""

    agent: Agent
    name: str

    def require_fit(self, game: JumpIn) -> JumpIn:
        """It gives the agent's own game."""
        own = self.agent.game
        if not isinstance(own, JumpIn):
            raise InputError(f"{self.name} plays {own.rules.env_id}; name a run of jumpin")
        if own.board != game.board:
            raise InputError(f"{self.name} has learnt boards of another size than these")
        if own.slides != game.slides:
            mend = "with `slides`; add it" if own.slides else "without `slides`; leave it out"
            raise InputError(f"{self.name} was trained {mend}")
        if any(np.less(own.room, game.room)):
            most = "{} bunnies, {} foxes and {} mushrooms".format(*own.room)
            raise InputError(f"{self.name} takes at most {most}, and these puzzles have more")
        return own

    def __call__(self, game: JumpIn, positions: np.ndarray) -> np.ndarray:
        own = self.require_fit(game)
        # Each kind of piece keeps its slots, and the agent's spare ones come after them.
        slots = np.arange(sum(game.room))
        slots += np.repeat(np.cumsum([0, *np.subtract(own.room, game.room)[:2]]), game.room)
        padded = np.full((len(positions), sum(own.room)), game.board.absent, np.uint8)
        padded[:, slots] = positions
        return self.agent.values_at(padded)[:, np.isin(own.actions[0], slots)]
