"""The settings of tabular Q-learning. Those shown are for JumpIN': see `recipes`."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from pgx_like.game import Array, Game, is_plain_puzzle
from pgx_like.options import GAME_HELP
from pgx_like.settings import setting
from train.configs.base import MAX_SIZE, NO_SYMMETRY, RunConfig, Unused, rounds

MAX_KEY_WORDS = 64
MOST_POSITIONS, MOST_ENTRIES = 1_000_000, 8_000_000
"""Of a table that is to hold a whole game. An entry is a position and an action."""
LOG_ZERO = -1e30
"""A table of logarithms has it for a value of 0, which leaves -inf for illegal actions."""

learning = partial(setting, "Learning")


class Hyperparams(NamedTuple):
    """The settings that are traced, so that changing one needs no new compilation. float32[]"""

    alpha: Array
    gamma: Array
    epsilon: Array


@dataclass(frozen=True, kw_only=True)
class QTableConfig(RunConfig):
    """Train a table by Q-learning. By default it learns JumpIN', until it is proved optimal.

    examples:
      hopjax train-qtable --puzzles booklet.txt
      hopjax train-qtable --game connect-four --opponent mcts:40
      hopjax train-qtable --game my_game.py:MyGame
      hopjax train-qtable --game pgx:tic_tac_toe --sweep epsilon=0.1,0.3
      hopjax train-qtable --run-dir logs/RUN --resume
    """

    learner: ClassVar[str] = "qtable"
    traced: ClassVar = Hyperparams._fields
    of_network: ClassVar = ("share_symmetries", "reward")
    hidden_flags: ClassVar = ("sees_hidden",)

    game: str = setting("Boards and puzzles", "jumpin", GAME_HELP)

    num_envs: int = rounds(2048, "Boards played at once.", 1, MAX_SIZE)
    rounds_per_chunk: int = rounds(
        2, "Rounds in one compiled call. Logs and greedy games come between calls.", 1, MAX_SIZE
    )
    steps_per_round: int = rounds(32, "Moves by each board between backward passes.", 1, MAX_SIZE)

    reward: Literal["game", "inverse-length"] = learning(
        "game",
        "game: its own, learnt after each move. inverse-length: 1 / length for a win, learnt only "
        "then, backwards along the episode.",
    )
    alpha: float = learning(1.0, "Learning rate.", 1e-12, 1)
    alpha_boost: float = learning(
        0.0, "A move that is learnt for the nth time has a rate of at least this / (n + 1).", 0, 100
    )
    gamma: float = learning(1.0, "Discount.", 1e-12, 1)
    epsilon: float = learning(0.0, "Chance of a random legal move. Ties are random too.", 0, 1)
    backward_pass: bool = learning(True, "Learn each round's moves again, newest first.")
    all_positions: bool = learning(
        False, "In a small puzzle: be optimal from every position, by Dyna. On in jumpin."
    )
    share_symmetries: bool = learning(False, "Symmetric positions share their values.")
    episode_limit: int = learning(1000, "Cut a training episode after so many moves.", 1, MAX_SIZE)
    trace_length: int = learning(
        65_536, "With inverse-length, how many of an episode's last moves are learnt.", 1, MAX_SIZE
    )
    table_rows: int = learning(
        524_288, "Positions that there is room for at first. The table grows.", 2, MAX_SIZE // 64
    )
    sees_hidden: bool = learning(
        False, "Rows are of whole positions, even where the game hides a part: in old runs only."
    )

    def unused(self, game: Game, has_own_network: bool) -> dict[str, Unused]:
        other = "backward_pass" if self.is_episodic else "trace_length"
        found = self._unused(f"it is not for `reward` {self.reward}", other)
        found |= self._unused("a new table knows only what the game shows", "sees_hidden")
        if len(game.action_permutations) == 1:
            found |= self._unused(NO_SYMMETRY, "share_symmetries")
        is_puzzles = can_plan(game) and self.goal != "return" and not self.share_symmetries
        if self.is_episodic or not is_puzzles or self.fixed_starts is False:
            reason = "it is for winning a puzzle by its own `reward`, with the usual `key`"
            found |= self._unused(reason, "all_positions")
        return found

    @property
    def stakes(self) -> tuple[float, float] | None:
        return (0, LOG_ZERO) if self.is_episodic else None

    @property
    def hyperparams(self) -> Hyperparams:
        return Hyperparams(*(np.float32(getattr(self, name)) for name in Hyperparams._fields))

    @property
    def is_episodic(self) -> bool:
        return self.reward == "inverse-length"

    @property
    def stops_early(self) -> bool:
        return not self.is_episodic

    @property
    def chunk_steps(self) -> int:
        return self.num_envs * self.steps_per_round * self.rounds_per_chunk


def can_plan(game: Game) -> bool:
    """Dyna begins episodes at positions that it knows only by their keys."""
    return is_plain_puzzle(game) and (type(game).key is Game.key or hasattr(game, "from_key"))


def count_for_a_table(game: Game, whenever: bool = False) -> int | None:
    """`count_positions`, if a table can hold them all."""
    import jax  # here, so that `--help` never waits for it

    from pgx_like.core import position_shapes
    from pgx_like.solvers.breadth_first import count_positions

    has_room = jax.eval_shape(game.key, position_shapes(game)).size <= MAX_KEY_WORDS
    most = min(MOST_POSITIONS, MOST_ENTRIES // game.num_actions)
    return count_positions(game, most, whenever) if has_room else None
