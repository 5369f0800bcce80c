"""From what a user asked for, to a config that leaves nothing open, and to its learner."""

from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import jax

from pgx_like import GameOptions, registry
from pgx_like.errors import InputError
from pgx_like.game import Game
from pgx_like.opponent import SEATS
from train.configs import learners, recipes
from train.configs.base import GAME_OPTIONS, Layer, RunConfig, is_built_in
from train.export import pickle
from train.runner import checkpoints, devices, edits, pacing, run_folder, saved
from train.runner.learner import Learner
from train.runner.progress import say
from train.scoring import players

OWN_TO_A_RUN = (
    "minutes",
    "total_steps",
    "episodes",
    "seed",
    "num_seeds",
    "sweep",
    "start_from",
    "score",
    "ladder",
    "devices",
)
"""`start_from` hands on all the other settings."""
FREE_ON_RESUME = (
    "checkpoint_seconds",
    "give_up_episodes",
    "give_up_steps",
    "score",
    "ladder",
    "devices",
)


def resumed_folder(run_dir: str | Path | None) -> Path:
    if run_dir is None:
        raise InputError("`resume` needs `run_dir`, the folder of the run to continue")
    return Path(run_dir)


def settle(
    kind: Any, given: RunConfig | None, resumed: Path | None, game: Game | None, network: Any
) -> Any:
    """The config to train with. A resumed run accepts only one that continues its own."""
    was: Any = resumed and run_folder.open_config(resumed, game, network, kind)
    devices.divide_cpu(getattr(given, "devices", None) or getattr(was, "devices", None))
    if resumed is not None:
        if edits.has_other_rules(resumed / run_folder.CONFIG, game):
            raise edits.refusal_to_resume(resumed)
        return _continuing(given, was, game, network)
    config = with_defaults(given or kind(), game)
    return config if config.is_sweep else completed(config, game, network)


def with_defaults(config: RunConfig, game: Game | None) -> Any:
    """What was left out, as suits the game, or as in the run that this one starts from."""
    old, rival = (
        run_folder.config_if_run(path, game) for path in (config.start_from, config.opponent)
    )
    if old is not None and old.learner != config.learner:
        raise InputError(f"{config.start_from} is a run of train-{old.learner}; start from another")
    source, is_named = old or rival, config.sources["game"] not in ("default", "recipe")
    name = family = config.game if is_named or source is None else source.game
    if game is not None:  # a subclass of a built-in game takes that game's settings
        family = name if is_named and name in registry.BUILT_IN else registry.entry_for(game).family
        name = name if is_named and registry.is_users(name) else _spec_of(game)
        config = replace(config, **vars(GameOptions(game=name)))
    elif name not in registry.BUILT_IN:
        game = registry.named(name).build()
    is_same_game = source and registry.short_name(source.game) == registry.short_name(name)
    config = config.merged(
        ("default", {f.name: f.default for f in fields(config) if f.compare}),
        ("recipe", recipes.defaults(config.learner, family, game)),
        *(_handed_on(config, old, rival, game) if is_same_game else ()),
        ("recipe", {"game": name}),
        *config.layers("fitted"),
        ("run", {name: getattr(old, name) for name in old.of_network} if old else {}),
        *config.layers("user"),
    )
    if old is None:
        return config
    for name in (name for name in old.of_network if getattr(config, name) != getattr(old, name)):
        raise InputError(
            f"{config.start_from} was trained with `{name}` {getattr(old, name)}, which its "
            "weights need; leave it out"
        )
    return config


def _handed_on(config: RunConfig, old: Any, rival: Any, game: Game | None) -> list[Layer]:
    """By the run that this one starts from; or else the board alone, by its opponent."""
    if old is None:
        return [("run", {name: getattr(rival, name) for name in GAME_OPTIONS})]
    folder = Path(config.start_from or "")
    layers = old.handed_on(config.chosen(), edits.has_other_rules(folder / run_folder.CONFIG, game))
    if copy := saved.opponent_in(folder, old.opponent or ""):
        layers.append(("run", {"opponent": str(copy)}))
    return [(by, {k: x for k, x in some.items() if k not in OWN_TO_A_RUN}) for by, some in layers]


def completed(config: RunConfig, game: Game | None, network: Any) -> Any:
    """Without the settings that would do nothing, and with those that are measured."""
    played = _played(config, game)
    config = pacing.with_one_length(config).without_unused(played, network is not None)
    return learners.learner_class(config).complete(config, played)


def build_learner(
    config: RunConfig, game: Game | None = None, network: Any = None, resumed: Path | None = None
) -> Learner:
    """On the devices that it is to train on, and without the starts that nobody can win."""
    rules = game or config.build_game()
    screened = registry.entry_for(rules).screen(rules)
    limit = getattr(config, "episode_limit", None)
    if limit and limit < screened.moves_to_win and not (config.practises or resumed):
        raise InputError(
            f"`episode_limit` must be at least {screened.moves_to_win}, as a win takes that long"
        )
    task = saved.task_of(config, screened.game, resumed, own=game)
    if task.versus:
        players.require_fit(task.versus.opponent, task.versus.inner)
    if task.versus and task.opponent and not resumed:
        config = config.fitted({"seat": SEATS[task.versus.seat]}, kept=None)
    optima = tuple(optimum or 0 for optimum in screened.kept_optima)
    if all(optima) and getattr(config, "schedule_steps", None) and not task.practice:
        task = replace(task, optima=optima if task.fixed_starts else ())
    learner: Learner = learners.learner_class(config)(config, task, network)
    learner.layout = learner.choose_layout()
    if config.start_from and not (resumed and checkpoints.exist(resumed)):
        learner.start_params = _start_params(learner, Path(config.start_from), game, network)
    return learner


def program_of(config: RunConfig) -> dict[str, Any]:
    """The settings that the compiled programs depend on."""
    return {k: v for k, v in config.settings().items() if k not in ("seed", *config.traced)}


def _spec_of(game: Game) -> str:
    is_text = registry.is_text(game.env_id)
    return game.env_id if is_text else f"{type(game).__module__}:{type(game).__name__}"


def _start_params(learner: Learner, path: Path, game: Game | None, network: Any) -> Any:
    played = learner.task.game
    if path.is_file():
        return pickle.read_start(path, played, learner.network)
    is_users = registry.is_users(run_folder.read_config(path, game=game).game)
    old = saved.load(path, network=network, game=game if is_users else None)

    if learner.grows and "caveat" in old.training:
        say("A table's values hold for its own game alone, so this one takes only the settings.")
        return None

    def shapes(params: Any) -> Any:
        return jax.tree.map(lambda x: x.shape[learner.grows :], params)

    if shapes(old.params) != shapes(learner.network.initial_params(played, 0)):
        raise InputError(f"{path} has learnt a game with other observations or moves than this")
    # A network may carry something over to other rules, but a table's keys would be misread.
    theirs = old.game.rules, getattr(old.game, "seat", 0)
    if learner.grows and theirs != (
        game or learner.config.build_game(),
        getattr(played, "seat", 0),
    ):
        raise InputError(f"{path} is a table for another game, board, puzzles or seat")
    return old.params


def _continuing(given: RunConfig | None, was: RunConfig, game: Game | None, network: Any) -> Any:
    """Refuses settings that would make a resumed run a different one."""
    if given is None:
        return was
    # What a preset asked for in vain stays as the run began with it.
    kept = [
        *pacing.fitted_in(was),
        *was.unused(_played(was, game), network is not None),
        *was.of_network * bool(was.start_from),
        *was.by_device,
    ]
    if game is not None:
        name = given.game if registry.is_users(given.game) else was.game
        given = replace(given, **vars(GameOptions(game=name)))
    imposed: Layer = "run", {name: getattr(was, name) for name in kept}
    config = was.merged(*was.layers(), *given.layers("fitted"), imposed, *given.layers("user"))
    if _played(config, game) != _played(was, game) or _rival(config) != _rival(was):
        raise InputError(
            "cannot resume with another game, board, puzzles or opponent than the run was "
            "started with. Leave those out, or start a new run."
        )
    free = {*FREE_ON_RESUME, *GAME_OPTIONS, "opponent", "seat", "payoffs"}
    for name, before in was.settings().items():
        now = getattr(config, name)
        is_raised = name in ("total_steps", "episodes") and (now or 0) > (before or 0)
        if now != before and name not in free and not is_raised:
            more = " To go on at the last learning rate, raise `total_steps`."
            raise InputError(
                f"cannot resume with `{name}` {now}: the run was started with {before}. "
                f"Leave it out, or start a new run.{more * (name == 'schedule_steps')}"
            )
    return replace(was, **{k: x for k, x in config.settings().items() if x != getattr(was, k)})


def _played(config: RunConfig, game: Game | None) -> Game:
    """With a stand-in for a saved opponent, whose run may be gone."""
    if config.is_self_play:
        return game or config.build_game()
    opponent = "random" if _rival(config) else config.opponent
    return players.for_one(game or config.build_game(), opponent, config.seat, config.payoffs)


def _rival(config: RunConfig) -> str | None:
    return None if is_built_in(config.opponent or "random") else config.opponent
