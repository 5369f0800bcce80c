"""Settings that every learner has."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Self

from pgx_like import GameOptions
from pgx_like.errors import InputError
from pgx_like.game import Game
from pgx_like.settings import setting
from train.configs import recipes
from train.configs.values import as_declared

MAX_SIZE = 2**30
"""Sizes become int32 indices on the device."""
MAX_STEPS = 10**15
MAX_MEMBERS = 1024
NO_SYMMETRY = "this game has no turns or mirror images"
GAME_OPTIONS = tuple(f.name for f in fields(GameOptions))

versus = partial(setting, "Against an opponent")
budget = partial(setting, "Budget and goal")
runs = partial(setting, "Runs, seeds and sweeps")
rounds = partial(setting, "Rounds: some moves on every board, then some learning")


class _WithGameDefaults(type):
    """A setting that is left out takes the value that suits the game."""

    def __call__(cls: Any, **settings: Any) -> Any:
        suited = recipes.defaults(cls.learner, str(settings.get("game", cls.game)))
        usual = {f.name: f.default for f in fields(cls) if f.compare} | suited
        left_out = [(name, value) for name, value in usual.items() if name not in settings]
        settings["left_out"] = (*left_out, *settings.get("left_out", ()))
        return type.__call__(cls, **suited | settings)


class Unused(NamedTuple):
    """A setting that would do nothing."""

    off: Any  # the value that asks for nothing
    reason: str


@dataclass(frozen=True, kw_only=True)
class RunConfig(GameOptions, metaclass=_WithGameDefaults):
    learner: ClassVar[str]
    """Its name in `train.learners`."""
    traced: ClassVar[tuple[str, ...]] = ()
    """The settings that are only numbers in the learner's state, and need no new compilation."""
    of_network: ClassVar[tuple[str, ...]] = ()
    """Those that give the learnt parameters their meaning."""
    measured: ClassVar[tuple[str, ...]] = ()
    """Those that a new run fits to its game, unless they are given."""
    hidden_flags: ClassVar[tuple[str, ...]] = ()
    """Those that this learner has no use for, which its help leaves out."""
    plays_both_seats: ClassVar[bool] = False

    opponent: str | None = versus(
        None,
        "With two players: random, mcts:N (N playouts a move), perfect, or a saved run. None: "
        "mcts:40 in connect-four, else random.",
    )
    seat: Literal["first", "second"] | None = versus(
        None,
        "When the learner moves. None: the seat that a saved opponent leaves; or second in "
        "connect-four, else first.",
    )
    payoffs: tuple[float, ...] | None = versus(
        None,
        "Rewards for a win, a draw, a loss and any other move. None: 50 -10 -50 -1 in "
        "connect-four, else the game's own.",
    )

    total_steps: int | None = budget(None, "Play at least this many moves, goal or no goal.", 1)
    episodes: int | None = budget(None, "Play at least this many games, goal or no goal.", 1)
    give_up_episodes: int | None = budget(
        None,
        "With no budget, stop after this many games, if the goal is not reached sooner. None: 250 "
        "for each environment, and at least a million.",
        1,
    )
    give_up_steps: int | None = budget(None, "Or after this many moves, if that is sooner.", 1)
    goal: Literal["win", "return"] | None = budget(
        None,
        "win: rank policies by their wins, and stop once all the greedy games are won. return: "
        "rank by mean return, and train to the end. None: win, for a puzzle with fixed starts.",
    )
    fixed_starts: bool | None = budget(
        None,
        "Judge a policy by one game from each start that the game lists, not by many new games. "
        "None: wherever that leaves nothing to chance.",
    )
    score: bool = budget(False, "Log how the policy does against the solver. It is never told.")

    seed: int = runs(
        0, "On one machine, the same seed and settings give the same run.", 0, 2**32 - 1
    )
    start_from: str | None = runs(
        None,
        "Begin with this run's best policy, and with its settings where you give none. A Connect "
        "Four table may begin with a q_data.dat too.",
    )
    num_seeds: int = runs(1, "Train so many seeds, counting up from --seed.", 1, MAX_MEMBERS)
    sweep: tuple[str, ...] = runs(
        (), "Train every combination, as in: gamma=0.99,1 dueling=true,false hidden-sizes=64,64x64"
    )
    checkpoint_seconds: float = runs(30.0, "Seconds between saves. A stop saves too.", 0)

    num_envs: int = rounds(4096, "Boards played at once.", 1, MAX_SIZE)
    rounds_per_chunk: int = rounds(
        4, "Rounds in one compiled call. Logs and greedy games come between calls.", 1, MAX_SIZE
    )

    left_out: tuple[Any, ...] = field(default=(), compare=False, repr=False)
    """No setting, but the names and values of those that nobody chose."""
    from_preset: tuple[Any, ...] = field(default=(), compare=False, repr=False)
    """Likewise, those that a preset or an earlier run chose, and not the user."""
    fitted: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """The names of those that were left to hopjax, which chose them for this game and board."""

    def __post_init__(self) -> None:
        for f in (f for f in fields(self) if f.compare):
            value = getattr(self, f.name)
            try:
                object.__setattr__(self, f.name, value := as_declared(value, f.type))
            except TypeError as wanted:
                raise InputError(f"`{f.name}` needs {wanted}, not {value!r:.40}") from None
            _require_within(f.name, value, *f.metadata.get("range", (-math.inf, math.inf)))
        super().__post_init__()
        if self.payoffs is not None and len(self.payoffs) != 4:
            raise InputError("`payoffs` takes four rewards: a win, a draw, a loss, any other move")
        if self.start_from is not None:
            object.__setattr__(self, "start_from", str(Path(self.start_from).resolve()))
        if self.opponent and not is_built_in(self.opponent) and Path(self.opponent).exists():
            object.__setattr__(self, "opponent", str(Path(self.opponent).resolve()))

    # Who chose what

    def settings(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self) if f.compare}

    def chosen(self) -> dict[str, Any]:
        """The user's own."""
        unchosen = *self.left_out, *self.from_preset
        return {name: x for name, x in self.settings().items() if (name, x) not in unchosen}

    def rebased(self, defaults: Mapping[str, Any], imposed: Mapping[str, Any] = {}) -> Self:
        """With other defaults, and with `imposed` over a preset's. The user's choices stand."""
        chosen = self.chosen()
        preset = {name: x for name, x in self.settings().items() if (name, x) in self.from_preset}
        preset = {name: x for name, x in {**preset, **imposed}.items() if name not in chosen}
        usual: dict[str, Any] = {f.name: f.default for f in fields(self) if f.compare}
        left_out = {
            name: x for name, x in {**usual, **defaults}.items() if name not in chosen | preset
        }
        return type(self)(
            **left_out | preset | chosen,
            left_out=tuple(left_out.items()),
            from_preset=tuple(preset.items()),
            fitted=tuple(name for name in self.fitted if name not in chosen),
        )

    def left_to_us(self) -> tuple[str, ...]:
        """The names of the settings that neither the user nor a preset chose."""
        left_out = (pair[0] for pair in self.settings().items() if pair in self.left_out)
        return tuple(sorted({*self.fitted, *left_out} - {*GAME_OPTIONS}))

    def for_board(self, given: Mapping[str, Any], has_other_rules: bool = False) -> dict[str, Any]:
        """A stored run's settings for a new run, which is `given` some of its own. On another
        board, those that were fitted to this one are left out."""
        options = {name: given.get(name, getattr(self, name)) for name in GAME_OPTIONS}
        own = {name: getattr(self, name) for name in GAME_OPTIONS}
        for both in options, own:  # a user's game is known by its class, wherever its file lies
            both["game"] = both["game"].rpartition(":")[2]
        stale = self.fitted if has_other_rules or options != own else ()
        return {name: x for name, x in self.settings().items() if name not in stale}

    def unused(self, game: Game, has_own_network: bool) -> dict[str, Unused]:
        """The settings that would do nothing in this run, by name."""
        return {}

    def without_unused(self, game: Game, has_own_network: bool) -> Self:
        """Refuses such a setting if the user chose it, and else turns it off."""
        unused, chosen = self.unused(game, has_own_network), self.chosen()
        for name, (off, reason) in unused.items():
            if chosen.get(name, off) != off:
                raise InputError(f"`{name}` would do nothing, as {reason}; leave it out")
        return replace(self, **{name: off for name, (off, _) in unused.items()})

    @classmethod
    def _unused(cls, reason: str, *names: str) -> dict[str, Unused]:
        return {name: Unused(getattr(cls, name), reason) for name in names}

    # What follows from the settings

    @property
    def is_sweep(self) -> bool:
        return self.num_seeds > 1 or bool(self.sweep)

    @property
    def has_budget(self) -> bool:
        return self.total_steps is not None or self.episodes is not None

    @property
    def stops_early(self) -> bool:
        """Whether a run without a budget may end at its goal."""
        return True

    @property
    def planned_steps(self) -> int | None:
        """How long the run is to be, if that is known in moves."""
        return self.total_steps if self.has_budget else self.give_up_steps

    @property
    def practises(self) -> bool:
        """Whether episodes begin at the game's practice starts."""
        return False

    @property
    def cpu_devices(self) -> int:
        """Into how many devices a CPU is best divided."""
        return 1

    @property
    def chunk_steps(self) -> int:
        """Moves in one compiled call."""
        raise NotImplementedError

    @property
    def stakes(self) -> tuple[float, float] | None:
        """The agent's scores for a sure win and a sure loss, if its scores are not returns."""
        return None

    def describe_outputs(self, game: Game) -> str:
        """What the agent's scores mean."""
        return "Q-values"

    def is_spent(self, steps: int, episodes: int) -> bool:
        if self.has_budget:
            return steps >= (self.total_steps or 0) and episodes >= (self.episodes or 0)
        most = self.give_up_episodes or max(250 * self.num_envs, 1_000_000)
        return episodes >= most or steps >= (self.give_up_steps or math.inf)

    def is_content(self, settled: bool, won: bool) -> bool:
        """Whether a run that aimed at a win, and ended so, has done what was asked."""
        return settled or self.has_budget or (won and not self.stops_early)


def is_built_in(player: str) -> bool:
    """Any other player is the path of a saved agent."""
    return bool(re.fullmatch(r"random|perfect|mcts(:.*)?", player.strip().lower()))


def require_seed(seed: int) -> None:
    _require_within("seed", seed, 0, 2**32 - 1)


def _require_within(name: str, setting: Any, low: float, high: float) -> None:
    for value in setting if isinstance(setting, tuple) else [setting]:
        if isinstance(value, int | float) and not (low <= value <= high and abs(value) < math.inf):
            span = f" from {low:,} to {high:,}" if high < math.inf else f" of at least {low:,}"
            raise InputError(f"`{name}` must be a number{span * (low > -math.inf)}, not {value}")
