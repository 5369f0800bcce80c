"""`hopjax train-dqn`, and the like for every learner."""

import sys
from contextlib import nullcontext
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from hopjax import games, jax_setup, training_flags
from hopjax.cluster import Cluster
from hopjax.terminal.formatting import resume_command
from pgx_like import registry, shell
from pgx_like.errors import GoalError, InputError
from pgx_like.game import Game
from train import learners
from train.configs import recipes
from train.configs.base import RunConfig
from train.configs.files import read_toml
from train.runner import run_folder
from train.runner.progress import say


def main(learner: str, argv: list[str]) -> int:
    kind = learners.config_class(learner)
    flags = training_flags.parse(kind, argv)
    run_dir, resume, as_json = (flags.pop(name, None) for name in ("run_dir", "resume", "json"))
    cluster = Cluster(**{f.name: flags.pop(f.name) for f in fields(Cluster) if f.name in flags})
    if resume and run_dir is None:
        raise InputError("--resume needs --run-dir, the folder of the run to continue")
    jax_setup.configure()
    with cluster.joined() if cluster.is_wanted else nullcontext():
        game = games.own(flags.get("game"), plays=not resume)
        config = _config(kind, flags, run_dir if resume else None, game)
        if not cluster.is_wanted:
            filled_in = config if resume else config.rebased(recipes.defaults(learner, config.game))
            jax_setup.divide_cpu(filled_in.cpu_devices)
        _train(config, run_dir, bool(resume), game, bool(as_json))
    return 0


def _config(kind: Any, flags: dict[str, Any], resumed: Path | None, game: Game | None) -> RunConfig:
    """Flags override a preset, which overrides a file, which overrides the defaults."""
    path, preset = flags.pop("config", None), flags.pop("preset", None)
    base = run_folder.open_config(resumed, game, None, kind) if resumed else None
    repeated: dict[str, Any] = {}  # like a preset's, these yield where they would do nothing
    written: dict[str, Any] = {}
    if path is not None and (path.is_dir() or path.suffix.lower() == ".json"):
        file = path / run_folder.CONFIG if path.is_dir() else path
        repeated = _repeated(file, kind, game, flags)
    elif path is not None:
        written = read_toml(path, kind)
    given = repeated | written | flags
    if base is None and "game" not in given:
        runs = (given.get(setting) for setting in ("start_from", "opponent"))
        if earlier := next(filter(None, map(run_folder.config_if_run, runs)), None):
            path, repeated["game"] = path or "that run", earlier.game
    name = (repeated | given).get("game", base.game if base else kind.game)
    if game is None and registry.is_users(name):
        raise InputError(
            f"{path} is for a game of your own, which a file never imports; "
            f"add{games.game_flag(name)}"
        )
    if "preset" in written:
        repeated |= recipes.preset(kind, written.pop("preset"), name, given.get("puzzles"))
    if preset is not None:
        recipe = recipes.preset(kind, preset, name, given.get("puzzles"))
        repeated, written = repeated | recipe, {k: v for k, v in written.items() if k not in recipe}
    chosen = written | flags
    fitted = tuple(name for name in repeated.pop("fitted", ()) if name not in chosen)
    from_preset = tuple(pair for pair in repeated.items() if pair[0] not in chosen)
    if base is not None:
        return replace(base, **repeated | chosen, from_preset=from_preset)
    return kind(**repeated | chosen, from_preset=from_preset, fitted=fitted)


def _repeated(path: Path, kind: Any, game: Game | None, flags: dict[str, Any]) -> dict[str, Any]:
    """A run's settings, with the copy that it keeps of a saved opponent."""
    from train.runner import edits, saved

    config = run_folder.read_config_file(path, kind, game)
    copy = config.opponent and saved.opponent_in(path.parent, config.opponent)
    settings = config.for_board(flags, edits.has_other_rules(path, game))
    return settings | {"fitted": config.fitted} | ({"opponent": str(copy)} if copy else {})


def _train(
    config: RunConfig, run_dir: Path | None, resume: bool, game: Game | None, as_json: bool
) -> None:
    from hopjax.reports import sweep as sweep_report
    from hopjax.reports import training as training_report
    from train import sweep
    from train.runner import run, setup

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
            summary = sweep.train(config, run_dir, resume=resume, game=game)
            sweep_report.show(summary, rules, as_json)
        else:
            result = run.train(type(config), config, run_dir, resume=resume, game=game)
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
