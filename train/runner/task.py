"""What is asked of a learner: where it starts, what it is judged on, and when it has succeeded."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import jax
import jax.numpy as jnp

from pgx_like import rng
from pgx_like.core import start_all
from pgx_like.errors import InputError
from pgx_like.game import Array, Game, Position, repeats_exactly, uses_key
from pgx_like.opponent import Versus, as_versus
from train.configs.base import RunConfig
from train.networks.agent import Agent

TEST_STARTS, FINAL_TEST_STARTS = 512, 2048


@dataclass(frozen=True)
class Task:
    game: Game
    """As the learner sees it: with its opponent, if it has one."""
    fixed_starts: bool
    """An agent is judged by one game from each of `game.starts`, and not by a sample of games."""
    goal: Literal["win", "return"]
    """Whether wins or the mean return rank the agents."""
    stops_at_goal: bool
    """Training ends once every game that it is judged on is won."""
    practice: bool = False
    """It trains from many positions, and is judged from the game's test starts too."""
    optima: tuple[int, ...] = ()
    """The fewest moves that win each fixed start. A schedule ends once its games are that short."""
    keeps_latest: bool = False
    """Its greedy games do not show how it goes on improving, so the last agent is the best."""

    @classmethod
    def of(cls, config: RunConfig, game: Game) -> "Task":
        """What the settings leave open is settled by what the game declares."""
        if config.is_self_play or config.unscrambles:
            return cls(game, False, "return", False, keeps_latest=True)
        fixed = repeats_exactly(game) if config.fixed_starts is None else config.fixed_starts
        goal = config.goal or ("win" if fixed and game.has_goal else "return")
        if fixed and not game.deterministic:
            raise InputError("`fixed_starts` needs a game with neither chance nor an opponent")
        if goal == "win" and not game.has_goal:
            raise InputError("this game is played for its score, so its `goal` cannot be a win")
        if config.practises and not game.has_practice_starts:
            raise InputError("this game offers no starts for `practice`")
        return cls(game, fixed, goal, config.stops_early and goal == "win", config.practises)

    def train_starts(self, seed: Array, count: int) -> Position:
        """As `start` draws them; or where it draws nothing, from those that the game lists."""
        game = self.game
        if not self.fixed_starts or type(game).starts is Game.starts or uses_key(game.start):
            return start_all(game, seed, count)
        drawn = rng.below(seed, (count,), len(game.start_names))
        return jax.tree.map(lambda x: jnp.asarray(x)[drawn], game.starts)

    def eval_starts(self, seed: Array, count: int, is_final: bool = False) -> Position:
        """`count` is the size of a sample. Fixed starts come first, in the game's order."""
        if not self.practice:
            return self.game.starts if self.fixed_starts else start_all(self.game, seed, count)
        tests = self.game.test_starts(*((FINAL_TEST_STARTS, 1) if is_final else (TEST_STARTS, 0)))
        if not self.fixed_starts:
            return tests
        return jax.tree.map(lambda *parts: jnp.concatenate(parts), self.game.starts, tests)

    @property
    def is_sampled(self) -> bool:
        """If so, the best score of many is partly luck, and the final report takes new games."""
        return (self.practice or not self.fixed_starts) and not self.keeps_latest

    def is_better(self, new: dict[str, float], old: dict[str, float]) -> bool:
        """Of two agents' metrics. With equal returns on a sample, more training decides."""
        if self.keeps_latest:
            return True
        if self.goal == "win" and self.practice:  # on a sample, a dip may be luck
            error = (old["win_rate"] * (1 - old["win_rate"]) / old["games"]) ** 0.5
            return bool(new["win_rate"] >= old["win_rate"] - 2 * error)
        if self.goal == "win":
            return (new["win_rate"], new["mean_return"]) > (old["win_rate"], old["mean_return"])
        return new["mean_return"] >= old["mean_return"]

    def is_optimal(self, metrics: dict[str, Array]) -> bool:
        """Whether the games, one from each fixed start, all win in the fewest moves."""
        wins, steps = metrics["win_rate"], metrics["mean_steps"]
        return bool(self.optima and wins.all() and steps.sum() == sum(self.optima))

    @property
    def versus(self) -> Versus | None:
        return as_versus(self.game)

    @property
    def opponent(self) -> Agent | None:
        """If it is a saved agent."""
        player = self.versus and self.versus.opponent
        return player if isinstance(player, Agent) else None

    def with_opponent_params(self, params: Any) -> "Task":
        if not (self.versus and self.opponent):
            return self
        opponent = replace(self.opponent, params=params)
        return replace(self, game=replace(self.versus, opponent=opponent))
