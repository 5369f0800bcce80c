"""Games of a user's own, as hopjax 0.1.0 asked for them. Its runs on them are in the fixture."""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np

from pgx_like.game import Game, Outcome


@dataclass(frozen=True)
class Countdown(Game):
    """Take 1 to 3 from 10, down to 0."""

    time_limit, num_actions, observation_shape = 10, 3, (11,)

    def start(self, key=None):
        return np.uint32([10, 0])

    def legal_action_mask(self, position):
        return jnp.arange(3) < position[0]

    def apply(self, position, action, key=None):
        return jnp.stack([position[0] - 1 - action, 1 - position[1]]).astype(np.uint32)

    def forfeit(self, position):
        return self.outcome(position)

    def observe(self, position):
        return jnp.arange(11) == position[0]

    def outcome(self, position):
        return Outcome(jnp.float32([-1]), position[0] == 0, position[0] == 0)

    def key(self, position):
        return position


@dataclass(frozen=True)
class Nim(Countdown):
    """Whoever takes the last one wins."""

    num_players = 2

    def current_player(self, position):
        return position[1].astype(np.int32)

    def outcome(self, position):
        over = position[0] == 0
        rewards = over * jnp.where(position[1] == jnp.arange(2), -1, 1)
        return Outcome(rewards.astype(np.float32), over, over)
