"""Settings that every learner has."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Self, get_args

from pgx_like import GameOptions
from pgx_like.errors import InputError
from pgx_like.game import Game
from pgx_like.registry import short_name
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


Source = Literal["default", "recipe", "fitted", "run", "preset", "user"]
"""Who chose a setting, the weakest first. `fitted` is hopjax, for this game, board and device;
`run` is an earlier run, where it was not fitted; and `user` is a flag, a keyword or a TOML file."""
SOURCES: tuple[Source, ...] = get_args(Source)
type Layer = tuple[Source, Mapping[str, Any]]


class _WithSources(type):
    """A setting that is left out takes the value that suits the game. Each records its source."""

    def __call__(cls: Any, origins: tuple[Any, ...] = (), **given: Any) -> Any:
        recipe = recipes.defaults(cls.learner, str(given.get("game", cls.game)))
        sources = dict.fromkeys(recipe, "recipe") | dict.fromkeys(given, "user")
        # `dataclasses.replace` gives every setting, and does not tell which it has changed.
        sources |= {k: source for k, x, source in origins if repr(given.get(k)) == repr(x)}
        settings = recipe | given
        settings |= {k: x for k, x in cls.implied(settings).items() if sources.get(k) == "recipe"}
        config = type.__call__(cls, **settings)
        found = ((k, x, sources.get(k, "default")) for k, x in config.settings().items())
        object.__setattr__(config, "origins", tuple(found))
        return config


class Unused(NamedTuple):
    """A setting that would do nothing."""

    off: Any  # the value that asks for nothing
    reason: str


@dataclass(frozen=True, kw_only=True)
class RunConfig(GameOptions, metaclass=_WithSources):
    """Train an agent for any game, by the method that suits it.

    For a method's own settings, use train-dqn, train-qtable or train-selfplay.

    examples:
      hopjax train --game my_game.py:MyGame --minutes 2
      hopjax train --game connect-four --rows 6 --columns 7 --run-dir logs/four
      hopjax train --game pgx:2048
      hopjax train --run-dir logs/four --resume
    """

    learner: ClassVar[str] = ""
    """Its name in `train.configs.learners`."""
    traced: ClassVar[tuple[str, ...]] = ()
    """The settings that are only numbers in the learner's state, and need no new compilation."""
    of_network: ClassVar[tuple[str, ...]] = ()
    """Those that give the learnt parameters their meaning."""
    measured: ClassVar[tuple[str, ...]] = ()
    """Those that a run of format 2, which has no sources, is taken to have fitted."""
    by_device: ClassVar[tuple[str, ...]] = ()
    """Those that may have been fitted to the device, and that a resumed run keeps on any other."""
    hidden_flags: ClassVar[tuple[str, ...]] = ()
    """Those that this learner has no use for, which its help leaves out."""
    is_self_play: ClassVar[bool] = False
    """Whether the agent takes every seat of its game, and so needs no opponent."""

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

    minutes: float | None = budget(
        None,
        "Train for about so long in all. The speed is measured, and the run's length is fixed.",
        1e-3,
        10**6,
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

    origins: tuple[tuple[str, Any, Source], ...] = field(default=(), compare=False, repr=False)
    """No setting, but each one's name, value and source."""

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

    @classmethod
    def command(cls) -> str:
        return f"train-{cls.learner}".rstrip("-")

    # Who chose what

    def settings(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self) if f.compare}

    @property
    def sources(self) -> dict[str, Source]:
        return {name: source for name, _, source in self.origins}

    def chosen(self, source: Source = "user") -> dict[str, Any]:
        return {name: value for name, value, by in self.origins if by == source}

    @classmethod
    def merged(cls, *layers: Layer) -> Self:
        """Each layer overrides those before it."""
        origins = {k: (k, x, source) for source, values in layers for k, x in values.items()}
        return cls(**{k: x for k, x, _ in origins.values()}, origins=tuple(origins.values()))

    def layers(self, weakest: Source = "default") -> list[Layer]:
        return [(source, self.chosen(source)) for source in SOURCES[SOURCES.index(weakest) :]]

    def fitted(self, settings: Mapping[str, Any], kept: Source | None = "user") -> Self:
        """With these, but for any whose source is `kept` or a stronger one. A value that
        a preset or a run gave keeps its source when it is adjusted, so that it is handed on."""
        given = {k: by for k, x, by in self.origins if by in ("run", "preset") and x is not None}
        changes: list[Layer] = [(given.get(k, "fitted"), {k: x}) for k, x in settings.items()]
        return self.merged(*self.layers(), *changes, *(self.layers(kept) if kept else ()))

    def handed_on(self, given: Mapping[str, Any], has_other_rules: bool = False) -> list[Layer]:
        """A stored run's settings for a new run, which is `given` some of its own. What hopjax
        chose holds only for the same board, and so does the length that `minutes` came to."""
        options = {name: given.get(name, getattr(self, name)) for name in GAME_OPTIONS}
        own = {name: getattr(self, name) for name in GAME_OPTIONS}
        kept = self.chosen("run") | self.chosen("preset") | self.chosen() | own
        for both in options, own:  # a user's game is known by its class, wherever its file lies
            both["game"] = short_name(both["game"])
        timed: Layer = self.sources["minutes"], {"minutes": self.minutes}
        if has_other_rules or options != own:
            return [("run", kept), timed]
        timed = timed if self.is_sweep else ("fitted", {"minutes": None})  # members hold its length
        return [("fitted", self.settings()), ("run", kept), timed]

    @classmethod
    def implied(cls, settings: Mapping[str, Any]) -> dict[str, Any]:
        """What these settings need of the others. A recipe's values give way to it."""
        return {}

    def unused(self, game: Game, has_own_network: bool) -> dict[str, Unused]:
        """The settings that would do nothing in this run, by name."""
        return {}

    def without_unused(self, game: Game, has_own_network: bool) -> Self:
        """Refuses such a setting if the user chose it, and else turns it off."""
        unused, chosen = self.unused(game, has_own_network), self.chosen()
        for name, (off, reason) in unused.items():
            if chosen.get(name, off) != off:
                raise InputError(f"`{name}` would do nothing, as {reason}; leave it out")
        return self.fitted({name: off for name, (off, _) in unused.items()})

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
    def other_learner(self) -> str | None:
        """As module:Class, where these settings ask for another than the one that is listed."""
        return None

    @property
    def cpu_devices(self) -> int:
        """Into how many devices a CPU is best divided."""
        return 1

    @property
    def chunk_steps(self) -> int:
        """Moves between one evaluation and the next."""
        raise NotImplementedError

    @property
    def round_steps(self) -> int:
        return self.chunk_steps // self.rounds_per_chunk

    @property
    def schedule_rounds(self) -> float:
        """Over how many a learning rate falls."""
        return max((getattr(self, "schedule_steps", None) or 0) / self.round_steps, 1)

    @property
    def stakes(self) -> tuple[float, float] | None:
        """The agent's scores for a sure win and a sure loss, if its scores are not returns."""
        return None

    @property
    def unscrambles(self) -> bool:
        """Whether the agent's scores are those that `train.afterstates.scrambles` defines."""
        return False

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
        return settled or self.has_budget or bool(self.minutes) or (won and not self.stops_early)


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
