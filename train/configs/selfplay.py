"""The settings of self-play. Those left as None are fitted to the game as a run begins."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from pgx_like.errors import InputError
from pgx_like.game import Array, Game
from pgx_like.geometry.grids import Symmetry, is_group
from pgx_like.options import GAME_HELP
from pgx_like.settings import setting
from train.configs.base import MAX_SIZE, MAX_STEPS, RunConfig, Unused, budget, is_built_in, rounds

network = partial(setting, "Network")
exploration = partial(setting, "Exploration")
learning = partial(setting, "Learning")
FOUND = "tuples: what random games showed of the planes; see `networks.planes`."


class Hyperparams(NamedTuple):
    """The settings that are traced, so that changing one needs no new compilation. float32[]"""

    learning_rate: Array
    td_lambda: Array
    epsilon: Array
    temperature: Array


@dataclass(frozen=True, kw_only=True)
class SelfPlayConfig(RunConfig):
    """Train one agent for both seats of a game of two, or for a game of chance, by TD(λ).

    Any game but a small grid has other defaults, by what it is: see docs/self-play.md.

    examples:
      hopjax train-selfplay --rows 6 --columns 7
      hopjax train-selfplay --game my_game.py:MyGame
      hopjax train-selfplay --game pgx:othello --schedule-steps 5000000
      hopjax train-selfplay --game pgx:2048 --tuple-cells 5 --minutes 1
      hopjax train-selfplay --num-seeds 3 --sweep td-lambda=0.4,0.8
      hopjax train-selfplay --run-dir logs/RUN --resume
    """

    learner: ClassVar[str] = "selfplay"
    is_self_play: ClassVar[bool] = True
    traced: ClassVar = Hyperparams._fields
    of_network: ClassVar = (
        *("approximator", "channels", "hidden_sizes", "outlines", "symmetries", "playable"),
        *("policy", "kind_planes", "kinds", "uniform_planes"),
        *("chance", "levels", "tuple_cells", "gamma", "value_unit"),
    )
    measured: ClassVar = (
        *of_network,
        *("schedule_steps", "ladder", "rounds_per_chunk", "updates_per_round"),
        *("opening_moves", "width", "shared_rate"),
    )
    hidden_flags: ClassVar = (
        *("opponent", "seat", "payoffs", "goal", "fixed_starts"),
        *("board", "diagonal", "start", "finish", "peg", "puzzles", "slides"),
        *("kind_planes", "kinds", "uniform_planes", "rolls", "roll_shares", "levels"),
    )

    game: str = setting("Boards and puzzles", "connect-four", GAME_HELP)

    schedule_steps: int | None = budget(
        None,
        "Train for so many moves, as the learning rate falls. None: by the game's size, which is "
        "at most some minutes on a laptop.",
        1,
        MAX_STEPS,
    )
    score: bool = budget(
        True, "Log how it does against the ladder, and any solver's mistake rate. It is never told."
    )
    ladder: tuple[str, ...] | None = budget(
        None, "Players to score against: mcts:N, perfect or saved runs. None: by the game's size."
    )

    num_envs: int = rounds(1024, "Boards played at once.", 1, MAX_SIZE)
    rounds_per_chunk: int | None = rounds(  # type: ignore[assignment]
        None, "Rounds in one compiled call. None: about a hundredth of the run.", 1, MAX_SIZE
    )
    steps_per_round: int = rounds(16, "Moves by each board, before they are learnt.", 1, MAX_SIZE)
    updates_per_round: int | None = rounds(
        None, "Gradient updates, which share those moves. None: more in a short run.", 1, MAX_SIZE
    )
    devices: int | None = rounds(
        None,
        "Share the boards among so many devices. None: one for each 256; on a CPU, two.",
        1,
        MAX_SIZE,
    )

    approximator: Literal["tuples", "tables", "mlp"] | None = network(
        None,
        "None: tuples for a grid without chance; tables for one player and a grid of many values; "
        "else mlp.",
    )
    channels: int | None = network(
        None, "tuples: numbers in each entry of a table. None: 16 to 64.", 1, MAX_SIZE
    )
    hidden_sizes: tuple[int, ...] | None = network(
        None, "Widths of the dense layers. None: by the game's size.", 1, MAX_SIZE
    )
    outlines: Literal["lines", "rhombi", "both"] | None = network(
        None, "tuples: those beside the squares. None: both on a hexagonal grid, else lines."
    )
    symmetries: tuple[Symmetry, ...] | None = network(
        None, "Those that share a table. None: those that the game declares."
    )
    playable: Literal["drop", "legal", "none"] | None = network(
        None,
        "tuples: the empty cells that are told from the others: each column's lowest, or those of "
        "the legal moves. None: as the game's actions suggest.",
    )
    policy: bool | None = network(
        None,
        "tuples: also learn which moves are worth weighing. None: where the actions are cells, and "
        "over 16 are legal as a rule.",
    )
    kind_planes: tuple[int, ...] | None = network(None, FOUND, 0, MAX_SIZE)
    kinds: tuple[float, ...] | None = network(None, FOUND)
    uniform_planes: tuple[int, ...] | None = network(None, FOUND, 0, MAX_SIZE)
    tuple_cells: int | None = network(
        None, "tables: cells in a tuple. None: as many as fit in 268 MB.", 2, 6
    )
    chance: Literal["afterstate", "mean", "pair"] | None = network(
        None,
        "With chance, value a move by its afterstate, by the mean over all that may follow, or by "
        "a pair of fixed rolls. None: the first of these that the game allows.",
    )
    rolls: tuple[int, ...] | None = network(None, "See `pgx_like.rolls`.", 0, 2**32 - 1)
    roll_shares: tuple[float, ...] | None = network(None, "Likewise.", 1e-9, 1)
    levels: tuple[float, ...] | None = network(None, "See `networks.tables` and `thermometer`.")
    value_unit: float | None = network(
        None, "mlp, with one player: the return that an output of 1 stands for.", 1e-12
    )

    opening_moves: int | None = exploration(
        None,
        "Boards open with from 0 to so many random moves. None: by a game's length, up to 24.",
        0,
        MAX_SIZE,
    )
    epsilon: float = exploration(0.2, "Boards' chances of a random move run from 0 to this.", 0, 1)
    temperature: float = exploration(0.05, "Of the softmax over the moves' values.", 1e-6)
    width: int | None = exploration(
        None,
        "In training, weigh at most so many legal moves, drawn at random or by the policy. None: "
        "all in a small game, 4 with a policy, else twice the usual number, up to 32.",
        1,
        MAX_SIZE,
    )

    optimizer: Literal["rmsprop", "muon"] = learning(
        "rmsprop", "mlp: muon makes each kernel's update orthogonal."
    )
    learning_rate: float = learning(
        2e-3, "The optimiser's, at first. It falls to a fiftieth.", 1e-12
    )
    shared_rate: float | None = learning(
        None,
        "tuples: each table also takes this many times the step of all those of its outline "
        "together. None: 0 in a small game, else 4.",
        0,
    )
    table_rate: float = learning(1.0, "With `shared_rate`: it scales the tables' steps.", 0)
    td_lambda: float = learning(0.6, "λ: 0 learns from the next position, 1 from the end.", 0, 1)
    gamma: float | None = learning(
        None, "With one player: the discount. None: 1, or 0.99 where a game may not end.", 1e-3, 1
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.opponent or self.seat or self.payoffs:
            raise InputError(
                "self-play takes no `opponent`, `seat` or `payoffs`. To be scored against a "
                "player, name it in `ladder`; to learn against one, use train-dqn"
            )
        if self.ladder:  # so that the run resumes from any folder
            whole = (x if is_built_in(x) else str(Path(x).resolve()) for x in self.ladder)
            object.__setattr__(self, "ladder", tuple(whole))
        if self.goal == "win" or self.fixed_starts:
            raise InputError("self-play trains to the end; leave out `goal` and `fixed_starts`")
        if self.steps_per_round % (self.updates_per_round or 1):
            raise InputError("`steps_per_round` must be a multiple of `updates_per_round`")
        if self.symmetries is not None and not is_group(self.symmetries):
            raise InputError("`symmetries` must name each once, and whatever two of them make")

    def unused(self, game: Game, has_own_network: bool) -> dict[str, Unused]:
        if has_own_network:
            raise InputError("self-play takes no network of your own; set `hidden_sizes`")
        found: dict[str, Unused] = {}
        if game.deterministic:
            found |= self._unused("this game has no chance", "chance")
        if game.num_players == 2:
            found |= self._unused("this game has two players", "gamma", "value_unit")
        else:
            reason = "this game has one player"
            found |= self._unused(reason, "ladder") | {"score": Unused(False, reason)}
        if self.approximator is None:
            return found
        of_tuples = "channels", "outlines", "playable", "shared_rate", "policy", "table_rate"
        others = {
            "tuples": ("optimizer", "tuple_cells"),
            "tables": (*of_tuples, "optimizer", "hidden_sizes", "value_unit", "devices"),
            "mlp": (*of_tuples, "symmetries", "tuple_cells"),
        }
        reason = f"the `approximator` is {self.approximator}"
        return found | self._unused(reason, *others[self.approximator])

    def filled_in(self, found: Mapping[str, Any]) -> Self:
        """With these for the settings that are None."""
        return self.fitted({k: x for k, x in found.items() if getattr(self, k) is None}, kept=None)

    @property
    def other_learner(self) -> str | None:
        return "train.selfplay:Alone" if self.gamma else None

    def describe_outputs(self, game: Game) -> str:
        if game.num_players == 1:
            return "the return to come" + f", discounted by {self.gamma} a move" * (self.gamma != 1)
        return "the expected result for the player to move, from -1 for a loss to 1 for a win"

    @property
    def hyperparams(self) -> Hyperparams:
        return Hyperparams(*(np.float32(getattr(self, name)) for name in Hyperparams._fields))

    @property
    def cpu_devices(self) -> int:
        return self.devices or 2

    @property
    def stops_early(self) -> bool:
        return False

    @property
    def planned_steps(self) -> int | None:
        return self.total_steps if self.has_budget else self.schedule_steps

    @property
    def round_steps(self) -> int:
        return self.num_envs * self.steps_per_round

    @property
    def chunk_steps(self) -> int:
        return self.round_steps * (self.rounds_per_chunk or 1)

    def is_spent(self, steps: int, episodes: int) -> bool:
        if self.has_budget:
            return super().is_spent(steps, episodes)
        most = min(self.schedule_steps or math.inf, self.give_up_steps or math.inf)
        return steps >= most or episodes >= (self.give_up_episodes or math.inf)
