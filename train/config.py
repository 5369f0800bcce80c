"""Settings that every learner has. This module does not import JAX, so `--help` is instant."""

import math
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Literal, NamedTuple, Self, cast

from tyro.conf import Suppress

from pgx_like import GameOptions
from pgx_like.errors import InputError
from pgx_like.game import Game
from train.setting_types import as_declared

MAX_SIZE = 2**30
"""Sizes become int32 indices on the device."""
NO_SYMMETRY = "this game has no turns or mirror images"


class _WithGameDefaults(type):
    """A setting that is left out takes the value that suits the game."""

    def __call__(cls: Any, **settings: Any) -> Any:
        from train import presets  # here, as it imports the configs

        suited = presets.changes(cls.learner, "fast", settings.get("game", cls.game))
        left_out = {f.name: f.default for f in fields(cls)} | suited
        from_preset = [(name, value) for name, value in left_out.items() if name not in settings]
        settings["from_preset"] = (*from_preset, *settings.get("from_preset", ()))
        return type.__call__(cls, **suited | settings)


class Unused(NamedTuple):
    """A setting that would do nothing."""

    off: Any  # the value that asks for nothing
    reason: str


@dataclass(frozen=True, kw_only=True)
class RunConfig(GameOptions, metaclass=_WithGameDefaults):
    learner: ClassVar[str]
    # Only the DQN has these as settings.
    practice = False
    devices = cast(int | None, 1)
    batch_size = 1

    opponent: str | None = None
    """connect-four: random, mcts:N (N playouts a move) or perfect. None: mcts:40."""
    seat: Literal["first", "second"] | None = None
    """connect-four: when the learner moves. None: second."""

    seed: int = 0
    """The same seed, settings, versions and device give the same run."""
    num_envs: int = 4096
    """Boards played at once."""
    rounds_per_chunk: int = 4
    """Rounds in one compiled call. Logging, the greedy games and checkpoints come between calls."""
    total_steps: int | None = None
    """Play at least this many moves, with no stop at the first win."""
    episodes: int | None = None
    """Play at least this many games, with no stop at the first win."""
    give_up_episodes: int | None = None
    """With neither budget above, stop after this many games, if the goal is not reached sooner.
    None: 250 for each environment, and at least a million."""
    score: bool = False
    """Log how the policy does against the exact solver. The learner never sees the result."""
    checkpoint_seconds: float = 30.0
    """Seconds between checkpoints. One is also written whenever the run stops."""

    from_preset: Suppress[tuple[Any, ...]] = field(default=(), compare=False, repr=False)
    """No setting, but the names and values of those that the user did not choose."""

    def __post_init__(self) -> None:
        kinds = {f.name: f.type for f in fields(self)}
        for name, value in self.settings().items():
            try:
                object.__setattr__(self, name, as_declared(value, kinds[name]))
            except TypeError as wanted:
                raise InputError(f"{flag(name)} needs {wanted}, not {value!r:.40}") from None
        super().__post_init__()
        require_seed(self.seed)
        self.require("rounds_per_chunk", 1, MAX_SIZE)
        self.require("num_envs", 1, MAX_SIZE)
        self.require("checkpoint_seconds", 0)
        for budget in ("total_steps", "episodes", "give_up_episodes"):
            if getattr(self, budget) is not None:
                self.require(budget, 1)

    def build_game(self, own: Game | None = None) -> Game:
        """The game, or a user's own, as a learner sees it: with the opponent, if it needs one."""
        return for_one(own or super().build_game(), self.opponent, self.seat)

    def settings(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self) if f.compare}

    def unused(self, game: Game, has_own_network: bool) -> dict[str, Unused]:
        """The settings that would do nothing in this run, by name."""
        return {}

    def without_unused(self, game: Game, has_own_network: bool) -> Self:
        """Refuses such a setting if the user chose it, and turns it off if a preset did."""
        unused = self.unused(game, has_own_network)
        for name, (off, reason) in unused.items():
            if (value := getattr(self, name)) != off and (name, value) not in self.from_preset:
                raise InputError(f"{flag(name)} would do nothing, as {reason}; leave it out")
        return replace(self, **{name: off for name, (off, _) in unused.items()})

    @classmethod
    def _unused(cls, reason: str, *names: str) -> dict[str, Unused]:
        return {name: Unused(getattr(cls, name), reason) for name in names}

    @property
    def is_sweep(self) -> bool:
        return False

    @property
    def has_budget(self) -> bool:
        return self.total_steps is not None or self.episodes is not None

    @property
    def stops_early(self) -> bool:
        """Whether a run without a budget ends at its goal, and not only when it gives up."""
        return True

    @property
    def chunk_steps(self) -> int:
        raise NotImplementedError

    def is_spent(self, steps: int, episodes: int) -> bool:
        if self.has_budget:
            return steps >= (self.total_steps or 0) and episodes >= (self.episodes or 0)
        return episodes >= (self.give_up_episodes or max(250 * self.num_envs, 1_000_000))

    def is_content(self, settled: bool, won: bool) -> bool:
        """Whether a run that ended so has done what was asked."""
        return settled or self.has_budget or (won and not self.stops_early)

    def require(self, name: str, low: float, high: float = math.inf) -> None:
        """Refuses a setting, or any item of one, that is out of range or not finite."""
        setting = getattr(self, name)
        for value in setting if isinstance(setting, tuple) else [setting]:
            if not low <= value <= high or value == math.inf:
                span = f"at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
                raise InputError(f"{flag(name)} must be a number {span}, not {value}")

    def check_continues(self, saved: "RunConfig", own: Game | None = None) -> None:
        """Refuses settings that would make a resumed run a different one."""
        if self.build_game(own) != saved.build_game(own):
            raise InputError(
                "cannot resume with another game, board, puzzles or opponent than the run was "
                "started with. Leave those flags out, or start a new run."
            )
        free = {"checkpoint_seconds", "give_up_episodes", "score", "devices"}
        free |= {"opponent", "seat", *(f.name for f in fields(GameOptions))}
        for name, was in saved.settings().items():
            now = getattr(self, name)
            if now == was or name in free:
                continue
            if name in ("total_steps", "episodes") and (now or 0) > (was or 0):
                continue
            more = " To go on at the last learning rate, raise --total-steps."
            raise InputError(
                f"cannot resume with {flag(name)} {now}: the run was started with {was}. "
                f"Leave the flag out, or start a new run.{more * (name == 'schedule_steps')}"
            )


def for_one(game: Game, opponent: str | None, seat: str | None) -> Game:
    if game.num_players == 1:
        if opponent or seat:
            raise InputError("--opponent and --seat are for a game of two players")
        return game
    if seat not in (None, "first", "second"):
        raise InputError(f"--seat must be first or second, not {seat!r}")
    from pgx_like.opponent import Versus
    from train import players

    return Versus(game, players.built_in(opponent or "mcts:40", game), int(seat != "first"))


def require_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise InputError(f"--seed must be from 0 to {2**32 - 1:,}, not {seed}")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
