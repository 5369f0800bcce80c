"""The settings of the Double DQN. Those shown are for one line of solitaire: see `recipes`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from pgx_like.errors import InputError
from pgx_like.game import Array, Game, is_scrambled, trims_replay
from pgx_like.settings import setting
from train.configs.base import MAX_SIZE, MAX_STEPS, NO_SYMMETRY, RunConfig, Unused, budget, rounds

TINY = 1e-12
BACKUP_STEPS = 16
"""Tree backup and λ-returns reach back no further than a round."""
NOT_FOR_SCRAMBLES = (
    *("afterstate", "tie_weights", "practice", "curriculum_steps", "episode_limit", "reward"),
    *("epsilon_start", "epsilon_end", "epsilon_decay", "value_noise", "gamma", "target_period"),
    *("return_steps", "td_lambda", "tree_backup", "exploring_starts", "cut_outside", "augment"),
    *("memory_slots", "buffer_size", "batch_size", "priority_exponent", "goal", "fixed_starts"),
)

network = partial(setting, "Network")
exploration = partial(setting, "Exploration and starts")
learning = partial(setting, "Learning")
replay = partial(setting, "Replay")
imitation = partial(setting, "Self-imitation")


class Hyperparams(NamedTuple):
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
    """Train a Double DQN. By default it learns peg solitaire, until its greedy policy wins.

    examples:
      hopjax train-dqn --num-envs 4096
      hopjax train-dqn --preset general --run-dir logs/general
      hopjax train-dqn --game connect-four --opponent mcts:40
      hopjax train-dqn --game my_game.py:MyGame
      hopjax train-dqn --game pgx:minatar-breakout
      hopjax train-dqn --num-seeds 3 --sweep dueling=true,false
      hopjax train-dqn --run-dir logs/general --resume
    """

    learner: ClassVar[str] = "dqn"
    traced: ClassVar = ("epsilon_start", *Hyperparams._fields)
    of_network: ClassVar = (
        *("hidden_sizes", "conv_channels", "centre_inputs", "value_unit", "dueling"),
        *("afterstate", "tie_weights", "centre_layers", "reward", "scrambles"),
    )
    by_device: ClassVar = (
        *("num_envs", "steps_per_round", "round_moves", "rounds_per_chunk"),
        *("batch_size", "updates_per_round", "buffer_size", "learning_rate"),
    )

    schedule_steps: int | None = budget(
        None,
        "Train for so many moves, as the learning rate falls. None: to the goal.",
        1,
        MAX_STEPS,
    )

    steps_per_round: int | None = rounds(
        None,
        "Moves by each board in a round. None: about --round-moves in all, and with --tree-backup "
        "or --td-lambda at least 16.",
        1,
        MAX_SIZE,
    )
    round_moves: int = rounds(4096, "Moves in a round, on all boards together.", 1, MAX_SIZE)
    updates_per_round: int = rounds(
        6, "Gradient updates in a round; on a schedule, for each --round-moves.", 1, MAX_SIZE
    )
    devices: int | None = rounds(
        None,
        "Share the boards, replay and batches among so many devices. None: one for each 256 moves "
        "of a batch; on a CPU, one, or two for afterstates; with several hosts, all.",
        1,
        MAX_SIZE,
    )

    hidden_sizes: tuple[int, ...] = network((128, 128), "Widths of the dense layers.", 1, MAX_SIZE)
    conv_channels: tuple[int, ...] = network(
        (), "For a grid: the channels of 3×3 convolutions that come first, such as 16.", 1, 4096
    )
    dueling: bool = network(False, "Learn a position's value and each move's advantage apart.")
    afterstate: bool = network(
        False, "With one player and no chance: one output, for the board that a move leaves."
    )
    tie_weights: bool = network(False, "With --afterstate, give symmetric boards one value.")
    centre_inputs: bool = network(True, "Feed the network -1 and 1 in place of 0 and 1.")
    centre_layers: bool = network(False, "Subtract each hidden layer's mean before its ReLU.")
    value_unit: float | None = network(
        20.0, "The reward that an output of 1 stands for. None: about random play's return.", TINY
    )
    output_gain: float = network(0.1, "Scales the last layer's first weights.", 0)

    epsilon_start: float = exploration(0.1, "Chance of a random legal move at first.", 0, 1)
    epsilon_end: float = exploration(0.01, "Its floor.", 0, 1)
    epsilon_decay: float = exploration(
        0.8, "Its factor for each episode of an average board.", 0, 1
    )
    value_noise: float = exploration(
        10.0, "Noise on Q-values when acting, in reward. Boards range from 0 to this.", 0
    )
    practice: bool = exploration(
        False,
        "Begin from many positions: in solitaire, part-played games; in jumpin, random layouts.",
    )
    scrambles: bool = exploration(
        False, "In a puzzle with a `goal`: learn to undo random walks from it, to guide a beam."
    )
    exploring_starts: bool = exploration(
        False, "With --tree-backup, an episode's first move is random."
    )
    cut_outside: tuple[float, ...] = exploration(
        (),
        "With --tree-backup, cut an episode once a move's Q-value is outside these two bounds, as "
        "a sure result teaches little.",
    )
    curriculum_steps: int = exploration(
        0, "With --practice, starts grow from the easiest to any over so many moves.", 0, MAX_STEPS
    )
    episode_limit: int | None = exploration(
        None, "Cut a training episode after so many moves. None: the game's limit.", 1, MAX_SIZE
    )

    optimizer: Literal["adam", "muon"] = learning(
        "adam", "muon makes each kernel's update orthogonal, and suits a higher learning rate."
    )
    learning_rate: float = learning(1.5e-3, "The optimiser's step size.", TINY)
    gamma: float = learning(0.995, "Discount.", 0, 1)
    max_grad_norm: float = learning(10.0, "Gradients are clipped to this norm.", TINY)
    target_period: int = learning(16, "Updates between copies to the target network.", 1, MAX_SIZE)
    return_steps: int = learning(1, "The n of n-step returns.", 1, 100)
    td_lambda: float | None = learning(
        None, "Targets are λ-returns, found as a round is played. None: use a target network.", 0, 1
    )
    tree_backup: bool = learning(
        False,
        "In a puzzle: back targets up from the values that acting found, not a target network.",
    )
    memory_slots: int = learning(
        0,
        "With --tree-backup, remember the targets of up to so many positions, and act by them.",
        0,
        MAX_SIZE,
    )
    reward: Literal["game", "win"] = learning(
        "game",
        "game: its own, with a Huber loss. win: 1 for a win alone, with logits for outputs and a "
        "cross-entropy loss.",
    )

    buffer_size: int = replay(
        131_072,
        "Moves kept. Raised to hold a batch, and any episodes that are needed.",
        1,
        MAX_SIZE,
    )
    batch_size: int = replay(64, "Moves in one update.", 1, MAX_SIZE)
    priority_exponent: float = replay(0.0, "Prioritised replay's power of the error. 0: off.", 0, 1)
    augment: bool = replay(False, "Turn or mirror each replayed move at random.")

    elite_episodes: int = imitation(
        64, "Best episodes kept aside, for half of each batch. 0: no self-imitation.", 0, 4096
    )
    elite_temperature: float = imitation(
        1.0, "One is drawn e times as often as one whose return is this much lower.", TINY
    )
    imitation_weight: float = imitation(0.25, "Weight of a loss that makes their moves greedy.", 0)
    return_weight: float = imitation(
        0.35, "Share of another move's target that is its Monte Carlo return.", 0, 1
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.curriculum_steps and not self.practice:
            raise InputError("`curriculum_steps` needs `practice`")
        if self.tree_backup and (self.elite_episodes or self.round_length < 2):
            raise InputError(
                "`tree_backup` needs `elite_episodes` 0, and a `steps_per_round` of at least 2"
            )
        if self.td_lambda is not None and (self.elite_episodes or self.tree_backup):
            raise InputError("`td_lambda` needs `elite_episodes` 0, and `tree_backup` off")
        if self.cut_outside and not (
            len(self.cut_outside) == 2 and self.cut_outside[0] < self.cut_outside[1]
        ):
            raise InputError("`cut_outside` takes a lower and a higher bound, or nothing")
        if self.tie_weights and not self.afterstate:
            raise InputError("`tie_weights` needs `afterstate`; turn both on, or both off")
        if self.afterstate and (self.dueling or self.elite_episodes or self.conv_channels):
            raise InputError(
                "`afterstate` is a dense network with one output: it needs `elite_episodes` 0, and "
                "neither `dueling` nor `conv_channels`"
            )

    @classmethod
    def implied(cls, settings: Mapping[str, Any]) -> dict[str, Any]:
        found: dict[str, Any] = {"dueling": False} if settings.get("afterstate") else {}
        return found | ({"td_lambda": None} if settings.get("tree_backup") else {})

    def build_game(self) -> Game:
        game = super().build_game()
        return game.for_practice if self.practice and self.puzzles is None else game

    def pays_by_move(self, game: Game) -> bool:
        """Whether it learns from a reward that the position after a move does not tell."""
        return self.reward == "game" and not game.pays_by_position

    def unused(self, game: Game, has_own_network: bool) -> dict[str, Unused]:
        found: dict[str, Unused] = {}
        if game.action_effects is None and game.feature_symmetries is None:
            found |= self._unused("this game has no `feature_symmetries`", "tie_weights")
        if len(game.action_permutations) == 1:
            tied = ("tie_weights",) * (game.feature_symmetries is None)
            found |= self._unused(NO_SYMMETRY, "augment", *tied)
        if self.puzzles is not None:
            found |= self._unused("it trains on the `puzzles` that you gave", "practice")
        of_backup = "exploring_starts", "cut_outside", "memory_slots"
        if not game.deterministic or game.rules.num_players > 1:
            reason = "this game has chance or an opponent"
            reason += " (train-selfplay values afterstates)" * game.has_perfect_information
            found |= self._unused(reason, "afterstate", "tree_backup", *of_backup)
        elif self.tree_backup:
            found |= self._unused(
                "`tree_backup` gives the targets", "target_period", "return_steps"
            )
        else:
            found |= self._unused("`tree_backup` is off", *of_backup)
        if not game.has_perfect_information:
            found |= self._unused("it would see what this game hides", "afterstate", "memory_slots")
        if trims_replay(game):
            reason = "replay holds no whole positions"
            found = self._unused(reason, "afterstate", "memory_slots") | found
        if self.pays_by_move(game):
            found = self._unused("a reward depends on the move", "memory_slots") | found
        if self.td_lambda is not None:
            found |= self._unused("`td_lambda` gives the targets", "target_period", "return_steps")
        if has_own_network:
            shape = "hidden_sizes", "conv_channels", "dueling", "afterstate", "tie_weights"
            scale = "centre_inputs", "centre_layers", "output_gain"
            found |= self._unused("the network is your own", *shape, *scale)
        elif self.conv_channels:
            found["centre_inputs"] = Unused(False, "convolutions take the observation as it is")
        if not game.deterministic:
            found["elite_episodes"] = Unused(0, "a game of chance keeps no elite episodes")
        if not (game.deterministic and self.elite_episodes):
            rates = "elite_temperature", "imitation_weight", "return_weight"
            found |= self._unused("this run keeps no elite episodes", *rates)
        if self.schedule_steps:
            found |= self._unused("`schedule_steps` sets the run's length", "give_up_steps")
        if self.reward == "win":
            found |= self._unused("with `reward` win the outputs have no unit", "value_unit")
        if not is_scrambled(game):
            found |= self._unused("this game has no `goal`, or not `is_reversible`", "scrambles")
        elif self.scrambles:
            found |= self._unused(reason := "it learns from `scrambles`", *NOT_FOR_SCRAMBLES)
            found |= {"value_unit": Unused(1.0, reason), "elite_episodes": Unused(0, reason)}
        return found

    @property
    def stakes(self) -> tuple[float, float] | None:
        """A search makes tanh(x / 2) of a logit x with these, which is 2 sigmoid(x) - 1."""
        return (3, -3) if self.reward == "win" else None

    @property
    def unscrambles(self) -> bool:
        return self.scrambles

    def describe_outputs(self, game: Game) -> str:
        if self.scrambles:
            return (
                "logits of the move that undoes a random walk from the goal: higher is better. "
                "Their mean is about 1 near the goal, and less further away"
            )
        if self.elite_episodes and game.deterministic:
            return (
                "preferences: higher is better. Self-imitation biases them, so they are no returns"
            )
        if self.reward == "game":
            return "Q-values, in reward" + f", discounted by {self.gamma} a move" * (self.gamma < 1)
        if self.gamma == 1:
            return (
                "logits of Q-values, where only a win pays: higher is better. The sigmoid of one "
                "is too hopeful to be taken for the probability of a win"
            )
        return (
            f"logits of Q-values: the sigmoid of one estimates {self.gamma} ** n, where n more "
            "moves win, or 0 for a loss. It is no probability"
        )

    @property
    def hyperparams(self) -> Hyperparams:
        return Hyperparams(*(np.float32(getattr(self, name)) for name in Hyperparams._fields))

    @property
    def output_unit(self) -> float:
        return (self.value_unit or 1.0) if self.reward == "game" else 1.0

    @property
    def cpu_devices(self) -> int:
        """XLA's own threads gain little on the small blocks in which afterstates are valued."""
        return self.devices or (2 if self.afterstate and self.tree_backup else 1)

    @property
    def replays_targets(self) -> bool:
        """Whether a move's target is found as it is played, and not by a target network."""
        return self.tree_backup or self.td_lambda is not None

    @property
    def other_learner(self) -> str | None:
        if self.scrambles:
            return "train.afterstates.scrambles:Scrambles"
        return "train.afterstates.one_player:OnePlayer" if self.replays_targets else None

    @property
    def stops_early(self) -> bool:
        return self.schedule_steps is None

    @property
    def planned_steps(self) -> int | None:
        is_scheduled = self.schedule_steps and not self.has_budget
        return self.schedule_steps if is_scheduled else super().planned_steps

    @property
    def practises(self) -> bool:
        return self.practice

    def is_content(self, settled: bool, won: bool) -> bool:
        return super().is_content(settled, won) or not self.stops_early

    def is_spent(self, steps: int, episodes: int) -> bool:
        if self.schedule_steps is None or self.has_budget:
            return super().is_spent(steps, episodes)
        return steps >= self.schedule_steps or episodes >= (self.give_up_episodes or math.inf)

    @property
    def chunk_steps(self) -> int:
        return self.num_envs * self.round_length * self.rounds_per_chunk

    @property
    def round_length(self) -> int:
        if self.scrambles:
            return self.steps_per_round or BACKUP_STEPS
        least = BACKUP_STEPS if self.replays_targets else 1
        return self.steps_per_round or max(least, round(self.round_moves / self.num_envs))

    @property
    def round_updates(self) -> int:
        """A schedule is counted in moves, so more environments must not mean fewer updates."""
        longer = self.num_envs * self.round_length / self.round_moves if self.schedule_steps else 1
        return round(self.updates_per_round * max(longer, 1))
