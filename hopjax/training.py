"""What the training commands share: their flags and their progress line."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_args, get_type_hints

from tyro.conf import FlagCreatePairsOff

from hopjax import jax_setup
from hopjax.arguments import parse, peek
from hopjax.progress import ProgressLine, say
from hopjax.showing import percent, resume_command
from pgx_like import shell
from pgx_like.errors import GoalError
from pgx_like.solvers.screening import screen
from train import presets, run_folder
from train.config import RunConfig
from train.presets import Preset

if TYPE_CHECKING:
    from train.journal import Result

SHOWN: dict[str, Callable[[float], str]] = {
    "train/steps_per_second": "{:,.0f}/s".format,
    "greedy/mean_pegs_left": "greedy pegs {:.3g}".format,
    "train/positions": "{:,.0f} positions".format,
    "greedy/win_rate": lambda share: f"greedy wins {percent(share, 0)}",
    "greedy/loss_rate": lambda share: f"losses {percent(share)}",
    "play/mean_return": "return {:.1f}".format,
    "train/loss": "loss {:.3f}".format,
}


@dataclass(frozen=True, kw_only=True)
class TrainingArguments:
    preset: Preset | None = None
    """The recipe whose settings the other flags change. None: fast. With --help, it and --game
    choose the defaults that are shown."""
    run_dir: Path | None = None
    """The run's folder. None: a new one under logs."""
    resume: FlagCreatePairsOff[bool] = False
    """Continue the run in --run-dir, with its own settings."""
    json: FlagCreatePairsOff[bool] = False
    """Print the result as JSON."""
    settings: RunConfig


A = TypeVar("A", bound=TrainingArguments)


def main(arguments: TrainingArguments) -> int:
    config, whole = arguments.settings, arguments.settings.build_game()
    for line in screen(whole).describe(whole):
        say(line)
    result = _train(arguments)
    if config.is_sweep:
        from hopjax import sweep_report

        sweep_report.show(result, arguments.json)
    else:
        from hopjax import training_report

        training_report.show(result, config, arguments.json)
    return 0


def read_arguments(kind: type[A], command: str, argv: list[str]) -> A:
    """Flags override the preset, which overrides the resumed run's settings or the defaults."""
    jax_setup.configure()  # building a game with an opponent imports JAX
    config = get_type_hints(kind)["settings"]
    first = peek(argv, "game", "preset", "run-dir", switch="resume")
    if first.resume:
        base = run_folder.resumed_config(config, first.run_dir)
    else:
        base = config(game=first.game or config.game)
    if first.preset in get_args(Preset):
        recipe = presets.settings(config, first.preset, base.game)
        base = replace(base, **recipe, from_preset=(*base.from_preset, *recipe.items()))
    given = parse(kind, command, argv, default=kind(settings=base))
    settings = run_folder.settle_config(config, given.settings, given.run_dir, given.resume)
    return replace(given, settings=settings)


def _train(arguments: TrainingArguments) -> Any:
    from train import devices

    if devices.has_idle_nvidia_gpu():
        say("Warning: there is an NVIDIA GPU, but JAX is on the CPU. To use the GPU, run")
        if sys.platform == "win32":
            say("  hopjax inside WSL2, with its extra `cuda`: JAX has no CUDA for Windows itself.")
        else:
            say(f"  {shell.install('cuda')}  in hopjax's folder, and leave JAX_PLATFORMS unset.")
    folder, progress, config = None, ProgressLine(), arguments.settings

    def on_progress(result: "Result", scalars: dict[str, float]) -> None:
        nonlocal folder
        if folder is None:
            folder = result.run_dir.parent if config.is_sweep else result.run_dir
            verb = f"Resuming at step {result.steps:,}" if result.steps else "Training"
            layout = devices.Layout.choose(config.num_envs, config.batch_size, config.devices)
            setting = f"device: {layout.describe()}, environments: {config.num_envs:,}"
            say(f"{verb} in {folder} ({setting})")
        has_one_start = len(result.wins) == 1 and not config.practice
        hidden = "greedy/win_rate" if has_one_start else None
        shown = [
            text(scalars[tag]) for tag, text in SHOWN.items() if tag in scalars.keys() - {hidden}
        ]
        progress.show("  ".join([f"{result.steps:,} steps", *shown]) if scalars else "Compiling...")

    train = import_module("train.sweep" if config.is_sweep else f"train.{config.learner}").train
    try:
        with progress:
            return train(
                config, arguments.run_dir, resume=arguments.resume, on_progress=on_progress
            )
    except KeyboardInterrupt:
        if folder is None:
            raise
        raise GoalError(f"stopped. To go on: {resume_command(config.learner, folder)}") from None
