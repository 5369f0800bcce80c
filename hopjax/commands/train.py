"""`hopjax train`; and `train-dqn`, and the like for every learner."""

import sys
import time
from contextlib import nullcontext
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from typing import Any

from hopjax import games, jax_setup, training_flags
from hopjax.cluster import Cluster
from hopjax.terminal.formatting import resume_command
from pgx_like import registry, shell
from pgx_like.errors import GoalError, InputError
from pgx_like.game import Game
from pgx_like.options import GAME_HELP
from train.configs import learners, methods, recipes
from train.configs.base import Layer, RunConfig
from train.configs.files import read_toml
from train.runner import run_folder
from train.runner.progress import say


def main(learner: str, argv: list[str]) -> int:
    """With no `learner`, the game decides."""
    since, kind = time.perf_counter(), learners.config_class(learner) if learner else RunConfig
    flags = training_flags.parse(kind, argv)
    run_dir, resume, as_json = (flags.pop(name, None) for name in ("run_dir", "resume", "json"))
    cluster = Cluster(**{f.name: flags.pop(f.name) for f in fields(Cluster) if f.name in flags})
    if resume and run_dir is None:
        raise InputError("--resume needs --run-dir, the folder of the run to continue")
    jax_setup.configure()
    resumed = run_dir if resume else None
    with cluster.joined() if cluster.is_wanted else nullcontext():
        if flags.get("game", "solitaire") not in registry.BUILT_IN:  # to load it starts JAX
            import_module("train.runner.devices").divide_cpu(_devices(flags, kind, resumed))
        game = games.own(flags.get("game"), plays=not resume)
        learner, suited = (learner, {}) if learner else _method(flags, resumed, game)
        config = _config(learners.config_class(learner), suited, flags, resumed, game)
        _train(config, run_dir, bool(resume), game, bool(as_json), since)
    return 0


def _devices(flags: dict[str, Any], kind: Any, resumed: Path | None) -> int | None:
    """That one setting, before there is a game to settle the others by."""
    path = flags.get("config")
    if file := _stored(path) or (resumed and not path and resumed / run_folder.CONFIG):
        written = vars(run_folder.read_config_file(file, None, None)) if file.is_file() else {}
    else:
        written = read_toml(path, kind) if path else {}
    return (written | flags).get("devices")


def _method(
    flags: dict[str, Any], resumed: Path | None, game: Game | None
) -> tuple[str, dict[str, Any]]:
    """The learner, and its settings: as in a run that this one follows, or as suits the game."""
    path, limit = flags.get("config"), {"minutes": recipes.MOST_MINUTES}
    if resumed:
        return run_folder.read_config(resumed, game=game).learner, {}
    if file := _stored(path):
        return run_folder.read_config_file(file, None, game).learner, {}
    given = (read_toml(path, RunConfig) if path else {}) | flags
    if start := given.get("start_from"):
        earlier = None if Path(start).is_file() else run_folder.read_config(Path(start), game=game)
        return earlier.learner if earlier else "qtable", limit
    has_opponent = any(given.get(name) for name in ("opponent", "seat", "payoffs"))
    rival = run_folder.config_if_run(given.get("opponent"), game)
    if not (name := given.get("game", rival and rival.game)):
        raise InputError(f"name a game with --game: {GAME_HELP}")
    _require_imported(name, game, path or "that run")
    method = methods.for_game(name, game, has_opponent)
    shown = registry.short_name(name) if game else name
    say(f"{shown} {method.game_is}.\nSo {method.learning} (train-{method.learner}).")
    return method.learner, limit | method.settings


def _config(
    kind: Any,
    suited: dict[str, Any],
    flags: dict[str, Any],
    resumed: Path | None,
    game: Game | None,
) -> RunConfig:
    """Flags override a preset, which overrides a file, which overrides the defaults."""
    path, preset = flags.pop("config", None), flags.pop("preset", None)
    layers: list[Layer] = [("preset", suited)]
    if resumed:
        layers.append(("run", run_folder.open_config(resumed, game, None, kind).settings()))
    if file := _stored(path):
        layers += _repeated(file, kind, game, flags)
    written = read_toml(path, kind) if path and not file else {}
    given = {name: x for _, values in layers for name, x in values.items()} | written | flags
    if "game" not in given:
        runs = (given.get(setting) for setting in ("start_from", "opponent"))
        if earlier := next(filter(None, map(run_folder.config_if_run, runs)), None):
            path, given["game"] = path or "that run", earlier.game
            layers.append(("run", {"game": earlier.game}))
    name = given.get("game", kind.game)
    _require_imported(name, game, path)

    def recipe(preset: Any) -> Layer:
        return "preset", recipes.preset(kind, preset, name, given.get("puzzles")) if preset else {}

    in_file = recipe(written.pop("preset", None))
    return kind.merged(*layers, in_file, ("user", written), recipe(preset), ("user", flags))


def _stored(path: Path | None) -> Path | None:
    """The config.json that `--config` names, unless that is TOML."""
    if path is not None and path.is_dir():
        return path / run_folder.CONFIG
    return path if path is not None and path.suffix.lower() == ".json" else None


def _repeated(path: Path, kind: Any, game: Game | None, flags: dict[str, Any]) -> list[Layer]:
    """A run's settings, with the copy that it keeps of a saved opponent."""
    from train.runner import edits, saved

    config = run_folder.read_config_file(path, kind, game)
    copy = config.opponent and saved.opponent_in(path.parent, config.opponent)
    layers = config.handed_on(flags, edits.has_other_rules(path, game))
    return [*layers, ("run", {"opponent": str(copy)} if copy else {})]


def _require_imported(name: str, game: Game | None, source: object) -> None:
    if game is None and registry.is_users(name):
        raise InputError(
            f"{source} is for a game of your own, which a file never imports; "
            f"add{games.game_flag(name)}"
        )


def _train(
    config: RunConfig,
    run_dir: Path | None,
    resume: bool,
    game: Game | None,
    as_json: bool,
    since: float,
) -> None:
    from hopjax.reports import sweep as sweep_report
    from hopjax.reports import training as training_report
    from train import sweep
    from train.runner import devices, run, setup

    devices.divide_cpu(getattr(config, "devices", None))
    _warn_of_an_idle_gpu()
    if resume:
        config = setup.settle(type(config), config, run_dir, game, None)
    else:
        config = setup.with_defaults(config, game)
    rules = game or config.build_game()
    for line in registry.entry_for(rules).screen(rules).describe(rules):
        say(line)
    try:
        if config.is_sweep:
            summary = sweep.train(config, run_dir, resume=resume, game=game, since=since)
            sweep_report.show(summary, rules, as_json)
        else:
            result = run.train(type(config), config, run_dir, resume=resume, game=game, since=since)
            training_report.show(result, config, rules, as_json)
    except run.Interrupted as stop:
        raise GoalError(f"stopped. To go on: {resume_command(config, stop.args[0])}") from None


def _warn_of_an_idle_gpu() -> None:
    from train.runner import devices

    if devices.has_idle_nvidia_gpu():
        say("Warning: there is an NVIDIA GPU, but JAX is on the CPU. To use the GPU, run")
        if sys.platform == "win32":
            say("  hopjax inside WSL2, with its extra `cuda`: JAX has no CUDA for Windows itself.")
        else:
            say(f"  {shell.install('cuda')}  in hopjax's folder, and leave JAX_PLATFORMS unset.")
