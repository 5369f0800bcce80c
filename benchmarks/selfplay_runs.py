"""`train-selfplay` with its defaults, as a whole process, and then how well its agent plays."""

import json
import os
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import tyro
from processes import HERE, hopjax

TIC_TAC_TOE = f"{HERE.parent / 'examples' / 'tic_tac_toe.py'}:TicTacToe"
CACHE = tempfile.TemporaryDirectory()


def train(folder: Path, /, flags: str = "", seed: int = 1) -> None:
    """Trains in `folder`, and keeps each checkpoint as a run in FOLDER-at/SECONDS."""
    folder, began, seen = folder.resolve(), time.perf_counter(), set()
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(
            hopjax, "train-selfplay", *flags.split(), "--seed", seed, "--run-dir", folder
        )
        while not wait([run], 1).done:
            for saved in {x for x in folder.glob("checkpoints/*") if x.name.isdecimal()} - seen:
                copy = Path(f"{folder}-at", f"{time.perf_counter() - began:.0f}")
                with suppress(FileNotFoundError):
                    shutil.copytree(saved, copy / "checkpoints" / saved.name, copy_function=os.link)
                    shutil.copy(folder / "config.json", copy)
                seen.add(saved)
    assert run.result().exit_code == 0
    print(
        f"{folder.name}: {run.result()}\n{run.result().output.partition('The curves')[0]}",
        flush=True,
    )


def _evaluate(run: Path, *flags: object) -> Any:
    return json.loads(hopjax("evaluate", run.resolve(), *flags, "--json", cache=CACHE.name).output)


def mistakes(positions: Path, runs: list[Path], /, searches: tuple[int, ...] = (0, 600)) -> None:
    """On a table like Pons's, with columns set, moves and best."""
    for run in runs:
        for search in searches:
            report = _evaluate(run, "--positions", positions.resolve(), "--search", search)
            sets = "  ".join(f"{k} {x:.1%}" for k, x in report["mistake_rate_by_set"].items())
            print(f"{run}, search {search}: {report['mistake_rate']:.2%}  {sets}", flush=True)


def games(runs: list[Path], /, opponent: str, search: int, episodes: int) -> None:
    """From each seat."""
    for run in runs:
        for seat in "first", "second":
            how = "--opponent", opponent, "--seat", seat, "--search", search, "--episodes", episodes
            report = _evaluate(run, *how, "--seconds", 0.01)
            counts = (
                f"{x} {round(report[f'{x}_rate'] * episodes)}" for x in ("win", "draw", "loss")
            )
            print(f"{run}, {seat}, against {opponent}: {', '.join(counts)}", flush=True)


def tic_tac_toe(runs: list[Path], /) -> None:
    """Counts the lost games over every line of the other player's, with no search."""
    import jax

    import hopjax as library
    from pgx_like.user_games import load

    game = load(TIC_TAC_TOE, False)
    for run in runs:
        policy, lines, losses = library.load(run, game=game), 0, 0
        for seat in 0, 1:
            level = np.zeros((1, 9), np.int8)
            for ply in range(9):
                boards, actions = np.nonzero(level == 0)
                if ply % 2 == seat:
                    boards, actions = np.arange(len(level)), policy.best_actions(level, search=0)
                level = level[boards]
                level[np.arange(len(level)), actions] = 1 - 2 * (ply % 2)
                rewards, is_over, _ = jax.device_get(jax.jit(jax.vmap(game.outcome))(level))
                lines, losses = lines + is_over.sum(), losses + (rewards[:, seat] < 0).sum()
                level = level[~is_over]
        print(f"{run}: loses {losses} of {lines} lines")


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict(
        {f.__name__: f for f in (train, mistakes, games, tic_tac_toe)}
    )
