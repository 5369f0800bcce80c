"""Every feature through every interface, small and large, beside its baseline, as one table.

A command is timed as a whole process with empty caches. A call is timed once it is compiled.
"""

import json
import os
import re
import shlex
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import inputs
import tyro
from processes import HERE, Timed, python
from time_to_win import REFERENCE_STEPS_TO_WIN

TO_WIN = "torch_baseline.py"
"""Its seconds a step count for as many steps as french-solitaire takes to a win."""


class Job(NamedTuple):
    """Each is the arguments of `python`, where @ stands for the folder of inputs."""

    name: str
    ours: str
    baseline_name: str
    baseline: str


def command(name: str, arguments: str, baseline_name: str, baseline: str) -> Job:
    return Job(name, f"-m hopjax {arguments}", baseline_name, baseline)


def tenfold(name: str, arguments: str, usual: int) -> list[Job]:
    """No peer does this job, so it stands beside itself at the usual size."""
    small, large = (f"-m hopjax {arguments.format(size)}" for size in (usual, 10 * usual))
    return [Job(name.format(f"{10 * usual:,}"), large, f"itself with {usual:,}", small)]


def call(name: str, ours: str, baseline_name: str, baseline: str) -> Job:
    return Job(name, f"calls.py {ours}", baseline_name, f"calls.py {baseline}")


def training() -> list[Job]:
    dqn, seed = f"train-dqn --seed {inputs.SEED}", f"seed={inputs.SEED}"
    budget = f"{dqn} --total-steps 1000000"
    table = "train-qtable --game connect-four --opponent random"
    jobs = [
        command(f"`train-dqn`, {n:,} environments", f"{dqn} --num-envs {n}", "PyTorch", TO_WIN)
        for n in (64, 4096, 40_960)
    ]
    program = f"-c 'from train.dqn import *; assert train(DQNConfig({seed})).won'"
    jobs += [Job("`dqn.train()`, whole process", program, "PyTorch", TO_WIN)]
    jobs += tenfold("`train-dqn`, a buffer of {}", f"{budget} --buffer-size {{}}", 131_072)
    jobs += tenfold("`train-dqn`, {} steps", f"{dqn} --total-steps {{}}", 1_000_000)
    for n in (1, 30, 300):
        ours, theirs = f"train-qtable --puzzles @puzzles{n}", f"dict_baseline.py @puzzles{n} 0"
        jobs += [command(f"`train-qtable`, puzzles: {n}", ours, "a Python dict", theirs)]
    program = (
        """-c 'from train.qtable import *; assert train(QTableConfig(puzzles="@puzzles30")).won'"""
    )
    theirs = "dict_baseline.py @puzzles30 0"
    jobs += [Job("`qtable.train()`, 30, whole process", program, "a Python dict", theirs)]
    jobs += tenfold("`train-qtable`, {} Connect Four episodes", f"{table} --episodes {{}}", 400_000)
    few = "--iterations 1000 --sweep-steps 200000 --random-games 10"
    return jobs + tenfold(
        "`analyze`, short, {} puzzles", f"analyze --puzzles @puzzles{{}} {few}", 30
    )


def solving() -> list[Job]:
    jobs = []
    for n in (1, 100, 1000):
        ours, theirs = f"solve solitaire @pegs{n} --json", f"plain.py solve_solitaire @pegs{n}"
        jobs += [command(f"`solve solitaire`, boards: {n:,}", ours, "depth-first", theirs)]
    for verb, sizes in ("solve", (1, 30, 300)), ("count", (30, 300)):
        for n in sizes:
            ours = f"{verb} jumpin @puzzles{n} --json"
            theirs = f"plain.py {verb}_jumpin @puzzles{n}"
            jobs += [command(f"`{verb} jumpin`, puzzles: {n}", ours, "breadth-first", theirs)]
    for kind, rows, columns in ("small", 4, 5), ("late", 6, 7):
        for n in (1, 100, 1000):
            ours = f"solve connect-four @{kind}{n} --rows {rows} --columns {columns} --json"
            theirs = f"plain.py solve_connect_four @{kind}{n} {rows} {columns}"
            name = f"`solve connect-four`, {rows}×{columns} boards: {n:,}"
            jobs += [command(name, ours, "negamax", theirs)]
    for n in (7, 10):
        ours = f"count connect-four --rows 6 --columns 7 --depth {n} --json"
        theirs = f"plain.py count_connect_four {n}"
        jobs += [command(f"`count connect-four`, depth {n}", ours, "breadth-first", theirs)]
    ours, theirs = "count solitaire --only winning", "numpy_baseline.py winning"
    jobs += [command("`count solitaire`, the winning set", ours, "plain NumPy", theirs)]
    for n in (10, 100):
        ours, theirs = f"generate --length 15 --count {n}", f"plain.py generate 15 {n}"
        jobs += [command(f"`generate`, puzzles: {n}", ours, "trial and error", theirs)]
    for game, file in ("solitaire", "pegs100"), ("jumpin", "puzzles30"):
        name, given = f"`hopjax.solve`, {game}, a call for each", f"{game} @{file}"
        jobs += [call(name, f"solve {given}", "plain search", f"plain_solve {given}")]
    floor = "-c 'import numpy'"
    return [
        *jobs,
        command("`play solitaire`, to its prompt", "play solitaire", "`import numpy`", floor),
    ]


def using() -> list[Job]:
    jobs = []
    for n in (1, 1000, 10_000):
        ours = f"evaluate @dqn --positions @pegs{n}"
        theirs = f"plain.py evaluate @agent.pt @pegs{n}"
        jobs += [command(f"`evaluate`, boards: {n:,}", ours, "PyTorch", theirs)]
    for n in (2000, 20_000):
        ours = f"evaluate @table10 --opponent mcts:40 --episodes {n}"
        theirs = f"plain.py match {n} @table10.gz"
        jobs += [command(f"`evaluate`, {n:,} games of a table", ours, "OpenSpiel", theirs)]
    jobs += tenfold("`evaluate --beam {}`", "evaluate @dqn --positions @pegs100 --beam {}", 64)
    jobs += tenfold("`evaluate --samples {}`", "evaluate @dqn --samples {}", 16_384)
    for n in (1, 1000, 10_000):
        ours, theirs = f"match mcts:40 mcts:40 --games {n}", f"plain.py match {n}"
        jobs += [command(f"`match`, games: {n:,}", ours, "OpenSpiel", theirs)]
    for kind in ("torch", "onnx", "safetensors"):
        ours = f"export @dqn --format {kind} --out out"
        floor = f"-c 'import orbax.checkpoint, {kind}'"
        jobs += [command(f"`export`, {kind}", ours, "importing it and Orbax", floor)]
    for file, size in ("table", "small"), ("table10", "large"):
        ours, floor = f"export @{file} --out out.gz", "-c 'import orbax.checkpoint'"
        jobs += [command(f"`export`, a {size} table", ours, "importing Orbax", floor)]
        name = f"`hopjax.load`, a {size} pickled table"
        jobs += [call(name, f"load @{file}.gz", "`pickle.loads`", f"unpickle @{file}.gz")]
    theirs = "torch_move @agent.pt @pegs100"
    jobs += [call("`hopjax.load`, a run", "load @dqn", "`torch.load`", "torch_load @agent.pt")]
    for kind, given in ("a network", "@dqn @pegs100"), ("a table", "@puzzler @puzzles30"):
        bare = f"best_move {given} 0"
        jobs += [call(f"`best_move`, {kind}, `search=0`", bare, "a network in PyTorch", theirs)]
        name = f"`best_move`, {kind}, played out"
        jobs += [call(name, f"best_move {given} 512", "`search=0`", bare)]
    ours, theirs = "best_moves @dqn @pegs1000 0", "torch_moves @agent.pt @pegs1000"
    return [*jobs, call("`best_moves`, 1,000 drawings, `search=0`", ours, "PyTorch", theirs)]


def strong_agents() -> list[Job]:
    """Self-play, search, the `general` presets and the web page."""
    seed = f"--seed {inputs.SEED}"
    selfplay, general = f"train-selfplay {seed}", f"train-dqn --preset general {seed}"
    jobs = tenfold("`train-selfplay`, {} steps", f"{selfplay} --schedule-steps {{}}", 200_000)
    wide = f"{selfplay} --schedule-steps 2000000 --num-envs {{}}"
    jobs += tenfold("`train-selfplay`, {} environments", wide, 2048)
    jobs += tenfold("`general`, {} steps", f"{general} --schedule-steps {{}}", 100_000)
    wide = f"{general} --schedule-steps 1000000 --num-envs {{}}"
    jobs += tenfold("`general`, {} environments", wide, 256)
    for learner, arguments, config in (
        ("selfplay", f"{selfplay} --schedule-steps 2000000", "selfplay.SelfPlayConfig("),
        ("dqn", f"{general} --schedule-steps 1000000", 'presets.dqn("general", '),
    ):
        config += f"seed={inputs.SEED}, schedule_steps={arguments.split()[-1]})"
        program = f"-c 'from train import presets, {learner}; {learner}.train({config})'"
        name = f"`{learner}.train()` on a schedule, whole process"
        jobs += [Job(name, program, "its command", f"-m hopjax {arguments}")]
    for n in (1, 30):
        ours = f"train-dqn --game jumpin --puzzles @puzzles{n} {seed}"
        theirs = f"dict_baseline.py @puzzles{n} 0"
        jobs += [command(f"`train-dqn`, puzzles: {n}", ours, "a Python dict", theirs)]
    for n in (1, 30, 300):
        ordered = f"solve jumpin @puzzles{n} --order "
        name, theirs = f"`solve --order RUN`, puzzles: {n}", f"-m hopjax {ordered} burrowed"
        jobs += [command(name, f"{ordered} @strategy", "`--order burrowed`", theirs)]
    searching = "evaluate @four --opponent mcts:40 --search {} --episodes {}"
    jobs += tenfold("`evaluate --search {}`", searching.format("{}", 10), 600)
    jobs += tenfold("`evaluate --search 600`, {} games", searching.format(600, "{}"), 10)
    jobs += tenfold("`evaluate`, {} 6×7 positions", "evaluate @four --positions @late{}", 100)
    searched = "best_move @four @early {}".format
    jobs += [call("`best_move`, `search=6000`", searched(6000), "`search=600`", searched(600))]
    for run in ("strategy", "four", "puzzler", "table10"):
        for kind in ("html", "json"):
            ours, floor = f"export @{run} --out out.{kind}", "-c 'import orbax.checkpoint'"
            jobs += [command(f"`export`, {kind}, {run}", ours, "importing Orbax", floor)]
    return [*jobs, call("`hopjax.page`", "page @four", "`hopjax.load`", "load @four")]


def any_game() -> list[Job]:
    """Games that are not built in: their solvers, searches, ratings and pages."""
    game, jobs = inputs.GAMES, []

    def on(run: str) -> str:
        return f"@{run} --game {game[run]}"

    for run, file in ("cube", "scrambles"), ("fifteen", "fifteens"):
        solve = f"solve {game[run]} @{file}{{}} --run @{run} --beam {{}}"
        jobs += tenfold(f"`solve --run`, {run}, {{}} boards", solve.format("{}", 1024), 10)
        jobs += tenfold(f"`solve --run`, {run}, a beam of {{}}", solve.format(1, "{}"), 10_000)
    pocket = game["cube"].replace(":Cube", ":Pocket")
    jobs += tenfold("`solve`, exact, {} small cubes", f"solve {pocket} @scrambles{{}}", 100)
    jobs += tenfold("`evaluate --beam {}`, the cube", f"evaluate {on('cube')} --beam {{}}", 100)
    for name, depths in ("cube", (5, 6)), ("fifteen", (18, 21)), ("dots", (5, 7)):
        small, large = (f"-m hopjax count {game[name]} --depth {n}" for n in depths)
        jobs += [Job(f"`count`, {name}, depth {depths[1]}", large, f"depth {depths[0]}", small)]
    for run in ("noughts", "dots", "hex", "yavalath", "pig"):
        rank = f"rank @{run} random mcts:100 --game {game[run]} --games {{}}"
        jobs += tenfold(f"`rank`, {run}, {{}} games", rank, 10)
        searching = f"evaluate {on(run)} --episodes 10 --search {{}}"
        jobs += tenfold(f"`evaluate`, {run}, `--search {{}}`", searching, 60)
    jobs += tenfold("`evaluate`, {} games of 2048", f"evaluate {on('2048')} --episodes {{}}", 100)
    searching = f"evaluate {on('2048')} --episodes 4 --search {{}}"
    jobs += tenfold("`evaluate`, 2048, `--search {}`", searching, 100)
    for run, file, search in ("2048", "tiles", 100), ("fifteen", "fifteens", 1024):
        one, many = (f"own_moves @{run} {game[run]} @{file}{n} {search}" for n in (1, 10))
        jobs += [call(f"`best_moves`, {run}, 10 boards", many, "one board", one)]
    for run in game:
        ours, floor = f"export {on(run)} --out out.html", "-c 'import orbax.checkpoint'"
        jobs += [command(f"`export`, html, {run}", ours, "importing Orbax", floor)]
    return jobs


def stepping() -> list[Job]:
    games = {"Solitaire": "a NumPy grid", "JumpIn": "Python sets", "ConnectFour": "OpenSpiel"}
    jobs = []
    for n in (64, 4096, 40_960):
        for name, game in ("solitaire", "Solitaire"), ("jumpin", "JumpIn"):
            ours, theirs = f"env_step {name} {n}", f"plain_step {game} {n} @puzzles30"
            jobs += [call(f"`env.step`, {name}, {n:,} boards", ours, games[game], theirs)]
        ours, theirs = f"env_step connect-four {n}", f"env_step pgx {n}"
        jobs += [call(f"`env.step`, connect-four, {n:,} boards", ours, "Pgx", theirs)]
    for game, peer in games.items():
        theirs = f"plain_step {game} {{}} @puzzles30"
        jobs += [call(f"Gymnasium, {game}", f"gym_step {game}", peer, theirs.format(1))]
        name, ours = f"Gymnasium, {game}, a vector of 1,024", f"gym_vector_step {game} 1024"
        jobs += [call(name, ours, peer, theirs.format(1024))]
    return jobs


@cache
def run(arguments: str, folder: Path) -> Timed:
    first, *rest = (word.replace("@", f"{folder}/") for word in shlex.split(arguments))
    done = python(HERE / first if first.endswith(".py") else first, *rest)
    assert done.exit_code == 0, arguments
    if first == TO_WIN:
        return done._replace(seconds=float(done.output.split()[0]) * REFERENCE_STEPS_TO_WIN)
    return done._replace(seconds=float(done.output)) if first == "calls.py" else done


def check_answers(job: Job, ours: Timed, theirs: Timed) -> None:
    """A solver must agree with its baseline."""
    readers = {
        "solve_solitaire": lambda found: found["solvable"],
        "solve_jumpin": lambda found: len(found["moves"]),
        "solve_connect_four": lambda found: found["value"],
        "count_jumpin": lambda found: found["total"],
        "count_connect_four": lambda found: found["total"],
    }
    for name in readers.keys() & job.baseline.split():
        found = [readers[name](json.loads(line)) for line in ours.output.splitlines()]
        assert found == json.loads(theirs.output), job.name


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds > 0.1 else (1e3, "ms") if seconds > 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def main(only: str = "", folder: Path | None = None) -> None:
    """`only` is a regular expression for the rows' names. A `folder` keeps the inputs."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = (folder or Path(scratch)).resolve()
        inputs.write(folder)
        os.environ["JAX_LOG_COMPILES"] = "1"
        print("| Job | Time | Peak GB | Programs compiled | Baseline | Its time, peak GB | × |")
        print("|---" * 7 + "|")
        for job in training() + solving() + using() + strong_agents() + any_game() + stepping():
            if re.search(only, job.name):
                ours, theirs = run(job.ours, folder), run(job.baseline, folder)
                check_answers(job, ours, theirs)
                ratio = theirs.seconds / ours.seconds
                print(
                    f"| {job.name} | {duration(ours.seconds)} | {ours.gigabytes:.2f} "
                    f"| {ours.compilations} | {job.baseline_name} "
                    f"| {duration(theirs.seconds)}, {theirs.gigabytes:.2f} "
                    f"| {ratio:,.{0 if ratio >= 10 else 1 if ratio >= 1 else 2}f} |",
                    flush=True,
                )


if __name__ == "__main__":
    tyro.cli(main)
