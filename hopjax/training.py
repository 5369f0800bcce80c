"""What the training commands share: their flags, their progress line and their last words."""

import json
import shlex
import sys
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_args, get_type_hints

from tyro.conf import FlagCreatePairsOff

from hopjax import jax_setup
from hopjax.arguments import parse, peek
from hopjax.progress import ProgressLine
from hopjax.showing import ONE_LINE, describe_lengths, wrap_moves
from pgx_like.errors import GoalError
from pgx_like.solitaire import Solitaire
from pgx_like.solvers.peg_scoring import can_score
from pgx_like.solvers.screening import screen
from train import presets, run_folder
from train.config import RunConfig
from train.presets import Preset

if TYPE_CHECKING:
    from train.journal import Result

SHOWN = {
    "train/steps_per_second": "{:,.0f}/s",
    "greedy/mean_pegs_left": "greedy pegs {:.0f}",
    "train/positions": "{:,.0f} positions",
    "greedy/win_rate": "greedy wins {:.0%}",
    "greedy/loss_rate": "losses {:.1%}",
    "play/mean_return": "return {:.1f}",
    "train/loss": "loss {:.3f}",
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
    config = arguments.settings
    whole = config.build_game()
    screened = screen(whole)
    remarks = screened.describe(whole)
    for line in remarks:
        _say(line)

    if getattr(config, "is_sweep", False):
        from hopjax import sweep_report

        return sweep_report.show(_train(arguments, "sweep"), arguments.json)
    result = _train(arguments, config.learner)
    if not whole.deterministic:
        return _report_chance(result, arguments)
    from train.evaluate import describe_games

    game, optima = screened.game, screened.kept_optima
    report = describe_games(
        game, game.start_names, game.starts, result.wins, result.lines, optima, {}
    )
    if arguments.json:
        only = {"moves": report["games"][0]["moves"]} if len(report["games"]) == 1 else {}
        print(
            json.dumps(result.to_json() | only | report | ({"remarks": remarks} if remarks else {}))
        )
    else:
        print(_describe_result(result, report, config))
    if config.is_content(result.settled, result.won):
        return 0
    missing = "greedy win" if len(result.wins) == 1 else "greedy win on some puzzles"
    missing = "proof that its play is optimal" if result.won else missing
    missing = "win from every practice start" if getattr(config, "practice", False) else missing
    resume = _resume_command(config.learner, result.run_dir)
    raise GoalError(
        f"gave up after {result.episodes:,} episodes with no {missing}. "
        f"To go on: {resume} --give-up-episodes {2 * result.episodes}"
    )


def read_arguments(kind: type[A], command: str, argv: list[str]) -> A:
    """Flags override the preset, which overrides the resumed run's settings or the defaults."""
    jax_setup.configure()  # building a game with an opponent imports JAX
    config = get_type_hints(kind)["settings"]
    first = peek(argv, "game", "preset", "run-dir", switch="resume")
    if first.resume:
        base = run_folder.settle_config(config, None, first.run_dir, resume=True)
    else:
        base = config(game=first.game or config.game)
    if first.preset in get_args(Preset):
        base = replace(base, **presets.settings(config, first.preset, base.game))
    given = parse(kind, command, argv, default=kind(settings=base))
    run_folder.settle_config(config, given.settings, given.run_dir, given.resume)
    return given


def _train(arguments: TrainingArguments, module: str) -> Any:
    import jax

    from train import devices

    if devices.has_idle_nvidia_gpu():
        _say("Warning: there is an NVIDIA GPU, but JAX is on the CPU. To use the GPU, run")
        _say("  pip install -e '.[cuda]'  in hopjax's folder, and leave JAX_PLATFORMS unset.")
    folder, progress, config = None, ProgressLine(), arguments.settings

    def on_progress(result: "Result", scalars: dict[str, float]) -> None:
        nonlocal folder
        if folder is None:
            folder = result.run_dir.parent if module == "sweep" else result.run_dir
            verb = f"Resuming at step {result.steps:,}" if result.steps else "Training"
            layout = devices.Layout(getattr(config, "devices", 1) or jax.device_count())
            setting = f"device: {layout.describe()}, environments: {config.num_envs:,}"
            _say(f"{verb} in {folder} ({setting})")
        has_one_start = len(result.wins) == 1 and not getattr(config, "practice", False)
        hidden = "greedy/win_rate" if has_one_start else None
        shown = [
            text.format(scalars[tag])
            for tag, text in SHOWN.items()
            if tag in scalars.keys() - {hidden}
        ]
        progress.show("  ".join([f"{result.steps:,} steps", *shown]) if scalars else "Compiling...")

    train = import_module(f"train.{module}").train
    try:
        with progress:
            return train(
                config, arguments.run_dir, resume=arguments.resume, on_progress=on_progress
            )
    except KeyboardInterrupt:
        if folder is None:
            raise
        raise GoalError(f"stopped. To go on: {_resume_command(config.learner, folder)}") from None


def _describe_result(result: "Result", report: dict[str, Any], config: RunConfig) -> str:
    games, spent = report["games"], _spent(result)
    if "optimal" in games[0]:
        lines = [describe_lengths(games), f"That took {spent}."]
    elif result.won:
        lines = [f"The greedy policy wins, after {spent}:", wrap_moves(games[0]["moves"])]
    else:
        lines = [f"No greedy win after {spent}. Its best game:", wrap_moves(games[0]["moves"])]
    if presets.learns_one_line(config):
        lines.append(ONE_LINE)
    flags = " --render" * (len(games) == 1)
    if getattr(config, "practice", False):
        lines.append(f"It wins {result.greedy['win_rate']:.0%} of a fixed set of practice starts.")
        game = config.build_game()
        flags = " --score" * (isinstance(game, Solitaire) and can_score(game))
    return "\n".join(
        [
            *lines,
            _next_steps(result, flags, "torch" if config.learner == "dqn" else None),
        ]
    )


def _report_chance(result: "Result", arguments: TrainingArguments) -> int:
    from hopjax import curves
    from train import hosts

    if not hosts.is_first():
        return 0
    picture = curves.draw_training(result.run_dir)
    if arguments.json:
        print(json.dumps(result.to_json() | {"picture": str(picture)}))
        return 0
    figures = (f"{name.replace('_', ' ')} {value:.3g}" for name, value in result.greedy.items())
    print(f"After {_spent(result)}, greedy play has:\n  {', '.join(figures)}")
    print(f"The curves are in {picture}")
    kind = "torch" if arguments.settings.learner == "dqn" else "pickle"
    print(_next_steps(result, "", kind))
    return 0


def _spent(result: "Result") -> str:
    return f"{result.steps:,} steps, {result.episodes:,} episodes and {result.seconds:.1f} s"


def _next_steps(result: "Result", evaluate_flags: str, export_format: str | None) -> str:
    folder = shlex.quote(str(result.run_dir))
    lines = ["Next:", f"  hopjax evaluate {folder}{evaluate_flags}"]
    if export_format:
        lines.append(f"  hopjax export {folder} --format {export_format}")
    lines.append(
        f"  tensorboard --logdir {'logs' if result.run_dir.parent == Path('logs') else folder}"
    )
    return "\n".join(lines)


def _resume_command(learner: str, folder: Path) -> str:
    return f"hopjax train-{learner} --run-dir {shlex.quote(str(folder))} --resume"


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
