"""What the machine does to a command: full disks, locked folders, closed pipes and odd paths."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest
from test_train_command import CHUNK, SMALL

from train.runner import checkpoints
from train.runner.events import read_scalars

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses /dev/full and util-linux")
TRAIN = (*SMALL, "--total-steps", 2 * CHUNK)
MATCH = "match", "random", "random", "--games", 2


def start(*arguments, under=(), env=None, **streams):
    """Permissions bind the command even where the tests run as root."""
    unprivileged = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (
        os.geteuid() == 0
    )
    command = [*unprivileged, *under, sys.executable, "-m", "hopjax", *map(str, arguments)]
    streams = dict.fromkeys(["stdout", "stderr"], subprocess.PIPE) | streams
    env = os.environ | (env or {})
    return subprocess.Popen(command, env=env, text=True, stdin=subprocess.DEVNULL, **streams)


def finish(process):
    """Its exit code and stderr."""
    message = process.communicate(timeout=120)[1] or ""
    assert "Traceback" not in message and "Warning" not in message, message
    return process.returncode, message


@pytest.fixture(autouse=True)
def _in_an_empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def test_a_full_disk_loses_no_file_and_leaves_no_draft():
    Path("mine.txt").write_text("mine")
    flags = "--count", 9, "--out", "mine.txt", "--force"
    code, message = finish(start("generate", *flags, under=["prlimit", "--fsize=100"]))
    assert (code, message) == (1, "hopjax: mine.txt: File too large\n")
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]
    with Path("/dev/full").open("w") as full:
        assert finish(start("generate", stdout=full)) == (1, "hopjax: No space left on device\n")


@pytest.mark.parametrize("room", [100, 2500])
def test_a_run_that_met_a_full_disk_starts_again(hopjax, room):
    """The first size stops config.json, and the second the events."""
    limit = ["prlimit", f"--fsize={room}"]
    code, message = finish(start(*TRAIN, "--run-dir", "run", under=limit))
    assert code == 1 and "hopjax: run/" in message and message.endswith("File too large\n")
    again = ["--resume"] * Path("run/config.json").exists()
    assert hopjax(*TRAIN, "--run-dir", "run", *again).returncode == 0


def test_a_read_only_run_is_evaluated_and_not_written_to(winner):
    shutil.copytree(winner["run_dir"], "run")
    subprocess.run(["chmod", "-R", "a-w", "."], check=True)
    try:
        writers = [("export", "run", "--out", "run/a.onnx"), TRAIN]
        writers += [("train-dqn", "--run-dir", "run", "--resume")]
        reader, *writers = (start(*command) for command in [("evaluate", "run"), *writers])
        assert finish(reader) == (0, "")
        for code, message in map(finish, writers):
            assert code == 2 and message.endswith(": Permission denied\n")
    finally:
        subprocess.run(["chmod", "-R", "u+w", "."], check=True)


def test_a_cache_that_is_read_only_or_cut_short_costs_only_time():
    cache = {
        "JAX_COMPILATION_CACHE_DIR": "cache",
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    Path("cache").mkdir(0o500)
    assert finish(start(*MATCH, env=cache)) == (0, "")
    Path("cache").chmod(0o700)
    expected = start(*MATCH, env=cache).communicate()
    entries = list(Path("cache").glob("*-cache"))
    assert entries
    for entry in entries:
        os.truncate(entry, entry.stat().st_size // 2)
    assert start(*MATCH, env=cache).communicate() == expected


def test_of_two_runs_at_once_in_one_folder_one_trains():
    runs = [start(*TRAIN, "--run-dir", "run", "--seed", seed) for seed in (0, 1)]
    codes = [finish(run)[0] for run in runs]
    assert sorted(codes) == [0, 2]
    assert json.loads(Path("run/config.json").read_text())["config"]["seed"] == codes.index(0)
    assert checkpoints.load(Path("run")).arrays["latest.seed"] == codes.index(0)


@pytest.mark.parametrize(
    "command", ["--help", "solve jumpin", "solve jumpin --json", "solve --help", "play solitaire"]
)
def test_a_closed_pipe_ends_a_command_quietly(command):
    reader, writer = os.pipe()
    os.close(reader)
    process = start(*command.split(), stdout=writer)
    os.close(writer)
    assert finish(process) == (1, "")


def test_a_closed_pipe_costs_no_training():
    reader, writer = os.pipe()
    os.close(reader)
    process = start(*TRAIN, "--run-dir", "run", stdout=writer, stderr=writer)
    os.close(writer)
    assert finish(process) == (1, "")
    assert json.loads(Path("run/result.json").read_text())["steps"] == 2 * CHUNK


def test_paths_with_spaces_accents_and_brackets(hopjax):
    folder = Path("Mes données/l'été [1] 100%")
    assert shlex.quote(str(folder)) in hopjax(*TRAIN, "--run-dir", folder).stdout
    more = "--resume", "--total-steps", 3 * CHUNK, "--json"
    assert json.loads(hopjax("train-dqn", "--run-dir", folder, *more).stdout)["steps"] == 3 * CHUNK
    assert hopjax("export", folder, "--out", folder / "à moi.pt").returncode == 0
    assert hopjax("evaluate", folder / "à moi.pt").stdout == hopjax("evaluate", folder).stdout
    assert hopjax("generate", "--out", folder / "défi 1.txt").returncode == 0
    assert hopjax("solve", "jumpin", folder / "défi 1.txt", "--svg", folder / "é.svg").stdout
    assert (folder / "é.svg").read_text().startswith("<svg")


def test_a_backslash_in_a_run_folder_is_refused(refusal):
    assert "backslash" in refusal(*TRAIN, "--run-dir", "logs\\run")
    assert not list(Path().iterdir())


def test_a_folder_that_takes_no_checkpoint_is_found_before_training(hopjax):
    folder = Path(*["x" * 200] * 19)
    folder /= "x" * (4020 - len(str(folder.resolve())))  # config.json fits, and an array does not
    done = hopjax(*TRAIN, "--run-dir", folder)
    assert done.returncode == 2 and "cannot write a checkpoint" in done.stderr
    assert not read_scalars(folder)


def test_a_run_that_cannot_be_read_where_it_lies_is_not_called_damaged(winner, refusal):
    shutil.copytree(winner["run_dir"], "caf\udce9")
    assert "is not UTF-8" in refusal("evaluate", "caf\udce9")
    shutil.copytree(winner["run_dir"], "run")
    next(Path("run").glob("checkpoints/*/best.*/0*")).chmod(0)
    code, message = finish(start("evaluate", "run"))
    assert code == 2 and message.endswith("Permission denied\n")


def test_a_checkpoint_that_is_pruned_while_it_is_read_gives_way_to_the_newest(monkeypatch):
    def save(steps):
        checkpoints.save(Path(), steps, {"steps": np.array([steps])}, {})

    def overtaken(folder):
        monkeypatch.setattr(checkpoints, "_read", read)
        save(2), save(3)
        return read(folder)

    save(1)
    read = checkpoints._read
    monkeypatch.setattr(checkpoints, "_read", overtaken)
    assert checkpoints.load(Path()).arrays["steps"] == [3]


def test_a_limit_on_memory_is_heeded_and_running_out_gets_a_message(hopjax, monkeypatch):
    limit = ["prlimit", "--as=4000000000"]
    code, message = finish(start("train-dqn", "--num-envs", 1_000_000, under=limit))
    assert code == 2 and "GB of memory" in message
    monkeypatch.setattr(
        "train.match.play", lambda *_: jnp.zeros((2**30, 2**20)).block_until_ready()
    )
    done = hopjax(*MATCH)
    assert done.returncode == 1 and done.stderr.startswith("hopjax: out of memory")


def test_a_checkpoint_in_orbax_default_layout_opens(monkeypatch):
    with monkeypatch.context() as patch:
        default = checkpoints.orbax().PyTreeCheckpointHandler()
        patch.setattr(checkpoints.orbax(), "PyTreeCheckpointHandler", lambda **_: default)
        checkpoints.save(Path(), 1, {"numbers": np.arange(3)}, {})
    assert Path("checkpoints/1/manifest.ocdbt").exists()
    assert checkpoints.load(Path()).arrays["numbers"].tolist() == [0, 1, 2]


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["nbi", "nbc"])
def test_a_numba_cache_that_is_cut_short_costs_only_time(tmp_path, ending):
    code = "from pgx_like.solvers.alpha_beta import compiled as c; print(len(c().stats.cache_hits))"

    def hits():
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "numba")}
        return int(subprocess.check_output([sys.executable, "-c", code], env=env))

    hits()
    (file,) = tmp_path.glob(f"numba/**/*.{ending}")
    os.truncate(file, file.stat().st_size // 2)
    assert (hits(), hits()) == (0, 1)


def test_a_tpu_that_cannot_be_had_leaves_evaluate_the_cpu(winner):
    def run(*arguments):
        env = os.environ | {"JAX_PLATFORMS": "tpu,cpu"}  # as JAX sets it on a TPU's machine
        command = [sys.executable, "-m", "hopjax", *arguments]
        return subprocess.run(command, env=env, capture_output=True, text=True)

    done = run("evaluate", winner["run_dir"], "--json")
    assert json.loads(done.stdout)["win_rate"] == 1 and "this runs on the CPU" in done.stderr
    done = run("train-dqn")
    assert done.returncode == 1 and done.stderr.startswith("hopjax: Unable to initialize backend")
