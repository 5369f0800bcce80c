"""The settings of the Double DQN. They stand apart from it so that `--help` needs no JAX."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from pgx_like.errors import InputError
from pgx_like.game import Array, Game
from train.config import MAX_SIZE, NO_SYMMETRY, RunConfig, Unused

MAX_MEMBERS = 1024


class Rates(NamedTuple):
    """The settings that are traced, so that changing one needs no new compilation. float32[]"""

    learning_rate: Array
    gamma: Array
    max_grad_norm: Array
    epsilon_end: Array
    epsilon_decay: Array
    value_noise: Array
    elite_temperature: Array
    imitation_weight: Array
    return_weight: Array


@dataclass(frozen=True, kw_only=True)
class DQNConfig(RunConfig):
    """The game, the budget and the recipe."""

    learner: ClassVar[str] = "dqn"

    num_seeds: int = 1
    """Train so many seeds at once, counting up from --seed. Each is a run of its own."""
    sweep: tuple[str, ...] = ()
    """Train every combination at once, as in: learning-rate=1e-3,3e-3 gamma=0.99,1 epsilon=0,0.1"""
    devices: int | None = None
    """Share the environments, replay and batches among so many devices. None: one for each 256
    moves of a batch; with several hosts, all there are."""

    hidden_sizes: tuple[int, ...] = (128, 128)
    """Widths of the hidden layers. The reference's loader opens only 128 128."""
    centre_inputs: bool = True
    """Feed the network -1 and 1 in place of 0 and 1."""
    value_unit: float = 20.0
    """The reward that a network output of 1 stands for. The loss is in this unit."""
    output_gain: float = 0.1
    """Scales the last layer's first weights."""
    dueling: bool = False
    """Learn a position's value and each move's advantage apart."""
    afterstate: bool = False
    """solitaire: the network has one output, for the board as a move would leave it."""
    tie_weights: bool = False
    """With --afterstate, share weights so that turns and mirror images have the same value."""
    reward: Literal["game", "win"] = "game"
    """game: the game's own, with a Huber loss. win: 1 for a win and nothing else, with outputs that
    are log-odds and a cross-entropy loss."""

    schedule_steps: int | None = None
    """Train for this many moves, while the learning rate falls. None: stop at a win."""
    practice: bool = False
    """solitaire: begin episodes from many positions, not only the opening."""
    curriculum_steps: int = 0
    """With --practice, the starts grow from the easiest to any over this many moves."""
    episode_limit: int | None = None
    """A training episode is cut after this many moves. None: the game's time limit."""

    steps_per_round: int | None = None
    """Moves by each environment in a round. None: enough for about --round-moves in all."""
    round_moves: int = 4096
    """Moves in a round, by all environments together."""
    updates_per_round: int = 6
    """Gradient updates after a round's moves. On a schedule, a longer round than --round-moves
    has more in proportion."""

    epsilon_start: float = 0.1
    """Chance of a random legal move at first."""
    epsilon_end: float = 0.01
    """Its floor."""
    epsilon_decay: float = 0.8
    """Its factor for each episode that the average environment ends."""
    value_noise: float = 10.0
    """Noise on Q-values when acting, in reward. Environments are spread from 0 to this."""

    buffer_size: int = 131_072
    """Moves kept for replay. Raised to hold a batch, and an episode for each environment."""
    batch_size: int = 64
    """Moves in one update."""
    learning_rate: float = 1.5e-3
    """Adam's step size."""
    gamma: float = 0.995
    """Discount."""
    max_grad_norm: float = 10.0
    """Gradients are clipped to this norm."""
    target_period: int = 16
    """Updates between copies to the target network."""
    return_steps: int = 1
    """Moves whose real rewards go into a target, before the network's estimate takes over."""
    priority_exponent: float = 0.0
    """Replay a move in proportion to its last error to this power. 0: all moves evenly."""
    augment: bool = False
    """Turn or mirror each replayed move at random."""

    elite_episodes: int = 64
    """Best episodes kept aside; half of each batch comes from them. 0: plain Double DQN, which
    also leaves out the three settings below. A game of chance has no elite."""
    elite_temperature: float = 1.0
    """An elite episode is drawn e times as often as one whose return is this much lower."""
    imitation_weight: float = 0.25
    """Weight of a loss that makes an elite move the greedy one."""
    return_weight: float = 0.35
    """Share of a replayed move's target that is the return obtained after it."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for size in ("hidden_sizes", "updates_per_round", "round_moves", "buffer_size"):
            self.require(size, 1, MAX_SIZE)
        for size in ("batch_size", "target_period"):
            self.require(size, 1, MAX_SIZE)
        self.require("num_seeds", 1, MAX_MEMBERS)
        for size in ("devices", "steps_per_round", "episode_limit"):
            if getattr(self, size) is not None:
                self.require(size, 1, MAX_SIZE)
        if self.schedule_steps is not None:
            self.require("schedule_steps", 1, 10**15)
        self.require("curriculum_steps", 0, 10**15)
        self.require("return_steps", 1, 100)
        self.require("priority_exponent", 0, 1)
        self.require("elite_episodes", 0, 4096)
        for share in ("epsilon_start", "epsilon_end", "epsilon_decay", "gamma", "return_weight"):
            self.require(share, 0, 1)
        for scale in ("value_unit", "learning_rate", "max_grad_norm", "elite_temperature"):
            self.require(scale, 1e-12)
        for weight in ("output_gain", "value_noise", "imitation_weight"):
            self.require(weight, 0)
        if self.reward not in ("game", "win"):
            raise InputError(f"--reward must be game or win, not {self.reward!r}")
        if self.curriculum_steps and not self.practice:
            raise InputError("--curriculum-steps needs --practice")
        if self.tie_weights and not self.afterstate:
            raise InputError("--tie-weights needs --afterstate; add --no-tie-weights")
        if self.afterstate and (self.dueling or self.elite_episodes):
            raise InputError(
                "--afterstate has one output: it needs --no-dueling --elite-episodes 0"
            )

    def unused(self, game: Game, has_own_network: bool) -> dict[str, Unused]:
        found: dict[str, Unused] = {}
        if len(game.action_permutations) == 1:
            found |= self._unused(NO_SYMMETRY, "augment", "tie_weights")
        if has_own_network:
            shape = "hidden_sizes", "dueling", "afterstate", "tie_weights"
            found |= self._unused("the network is your own", *shape, "centre_inputs", "output_gain")
        if not game.deterministic:
            found["elite_episodes"] = Unused(0, "a game of chance keeps no elite episodes")
        if not (game.deterministic and self.elite_episodes):
            rates = "elite_temperature", "imitation_weight", "return_weight"
            found |= self._unused("this run keeps no elite episodes", *rates)
        if self.reward == "win":
            found |= self._unused("with --reward win the outputs have no unit", "value_unit")
        return found

    def describe_outputs(self, game: Game) -> str:
        """What the network's values mean."""
        if self.elite_episodes and game.deterministic:
            return (
                "preferences: higher is better. Self-imitation biases them, so they are no returns"
            )
        if self.reward == "game":
            return "Q-values, in reward" + f", discounted by {self.gamma} a move" * (self.gamma < 1)
        if self.gamma == 1:
            return "log-odds of a win"
        return (
            f"logits of Q-values: the sigmoid of one estimates {self.gamma} ** n, where n more "
            "moves win, or 0 for a loss. It is no probability"
        )

    @property
    def rates(self) -> Rates:
        return Rates(*(np.float32(getattr(self, name)) for name in Rates._fields))

    @property
    def is_sweep(self) -> bool:
        return self.num_seeds > 1 or bool(self.sweep)

    @property
    def output_unit(self) -> float:
        return self.value_unit if self.reward == "game" else 1.0

    @property
    def stops_early(self) -> bool:
        return self.schedule_steps is None

    def is_content(self, settled: bool, won: bool) -> bool:
        return settled or self.has_budget or not self.stops_early

    def is_spent(self, steps: int, episodes: int) -> bool:
        if self.schedule_steps is None or self.has_budget:
            return super().is_spent(steps, episodes)
        return steps >= self.schedule_steps or episodes >= (self.give_up_episodes or math.inf)

    @property
    def chunk_steps(self) -> int:
        return self.num_envs * self.round_length * self.rounds_per_chunk

    @property
    def round_length(self) -> int:
        return self.steps_per_round or max(1, round(self.round_moves / self.num_envs))

    @property
    def round_updates(self) -> int:
        """A schedule is counted in moves, so more environments must not mean fewer updates."""
        longer = self.num_envs * self.round_length / self.round_moves if self.schedule_steps else 1
        return round(self.updates_per_round * max(longer, 1))
