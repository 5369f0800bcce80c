"""Training and its results in a notebook: runs that survive a rerun, as tables and pictures."""

from html import escape
from importlib import import_module
from pathlib import Path
from typing import Any

from hopjax.reports import curves
from train.configs.base import RunConfig
from train.runner import devices, run_folder
from train.runner.progress import percent
from train.runner.result import Result


def describe_device() -> str:
    """What the runs will train on, and plainly so if that is not the runtime's GPU."""
    devices.divide_cpu()  # as this starts JAX
    if devices.has_idle_nvidia_gpu():
        return (
            "WARNING: this runtime has a GPU, but JAX cannot use it, so everything will run on the "
            "CPU. JAX ignores a CUDA plugin whose version is not jaxlib's. Choose Runtime → "
            "Disconnect and delete runtime, and run this notebook again before any other install."
        )
    return f"Training will run on the {devices.describe()}."


def train(config: RunConfig, run_dir: Path) -> Result:
    """Starts the run, or goes on with it, and shows its result and its curves."""
    resume = (run_dir / run_folder.CONFIG).exists()
    result: Result = import_module(f"train.{config.learner}").train(config, run_dir, resume=resume)
    draw = curves.draw_strength if _plays_both_seats(config, result) else curves.draw_training
    shown = import_module("IPython.display")
    shown.display(shown.HTML(_table(config, result)), shown.Image(draw(run_dir).read_bytes()))
    return result


def _table(config: RunConfig, result: Result) -> str:
    found = result.final | result.greedy if _plays_both_seats(config, result) else result.greedy
    labels = {
        "win_rate": "Greedy wins" + " against a random player" * _plays_both_seats(config, result),
        "mistake_rate": "Mistakes on the test positions",
    } | {tag: f"Score against {tag[7:]}" for tag in found if tag.startswith("ladder/")}
    rows: dict[str, Any] = {
        "Moves played": f"{result.steps:,}",
        "Episodes": f"{result.episodes:,}",
        "Seconds": f"{result.seconds:.1f}",
        "Mean greedy return": f"{found['mean_return']:,.2f}",
    } | {label: percent(found[name]) for name, label in labels.items() if name in found}
    cells = (f"<tr><th>{escape(name)}</th><td>{x}</td></tr>" for name, x in rows.items())
    return f"<table>{''.join(cells)}</table>"


def _plays_both_seats(config: RunConfig, result: Result) -> bool:
    return config.is_self_play and "loss_rate" in result.final
