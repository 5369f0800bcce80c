import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from test_train_command import CHUNK, SMALL

from hopjax import cli
from pgx_like.errors import GoalError
from train import dqn
from train.runner import checkpoints

OPTIMISED = True
BUDGET = ("--total-steps", str(100 * CHUNK))


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    assert cli.run([*SMALL, *BUDGET, "--run-dir", str(folder)]) == 0
    return folder


@pytest.fixture
def short_run(hopjax, tmp_path):
    """A run with checkpoints after its first and second chunks."""
    hopjax(*SMALL, "--run-dir", "run", "--total-steps", 2 * CHUNK, "--checkpoint-seconds", 0)
    return tmp_path / "run"


def curve(folder, tag="train/loss"):
    """The points as they lie in the files, with no help from TensorBoard's purging."""
    files = sorted(folder.glob("events.*"))
    events = [event for path in files for event in LegacyEventFileLoader(str(path)).Load()]
    return [(e.step, v.simple_value) for e in events for v in e.summary.value if v.tag == tag]


def assert_same_run(folder, expected):
    ours, theirs = checkpoints.load(folder), checkpoints.load(expected)
    assert ours.arrays.keys() == theirs.arrays.keys()
    for name, array in ours.arrays.items():
        assert array.tobytes() == theirs.arrays[name].tobytes(), name
    assert ours.notes["result"] | {"seconds": 0} == theirs.notes["result"] | {"seconds": 0}
    assert len(curve(folder)) == 100
    assert curve(folder) == curve(expected)


@pytest.mark.parametrize(
    ("number", "checkpoint_seconds"),
    [(signal.SIGINT, 1000), (signal.SIGTERM, 1000), (signal.SIGKILL, 0), (signal.SIGKILL, 1000)],
)
def test_a_stopped_run_resumes_to_the_same_bits(
    unbroken, hopjax, tmp_path, number, checkpoint_seconds
):
    folder = tmp_path / "run"
    flags = "--run-dir", folder, "--checkpoint-seconds", str(checkpoint_seconds)
    command = [sys.executable, "-m", "hopjax", *SMALL, *BUDGET, *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while sum(path.stat().st_size for path in folder.glob("events.*")) < 7500:
            assert process.poll() is None
            time.sleep(0.002)
        process.send_signal(number)
        message = process.stderr.read()
    saved = checkpoints.load(folder)
    if number != signal.SIGKILL:
        assert process.returncode == 1
        assert message.endswith(f"hopjax train-dqn --run-dir {folder} --resume\n")
    if (number, checkpoint_seconds) == (signal.SIGKILL, 1000):
        assert saved is None
    else:
        assert 0 < saved.notes["result"]["steps"] < 100 * CHUNK
    flags = "--run-dir", folder, "--resume", "--checkpoint-seconds", 1000
    assert hopjax("train-dqn", *flags).returncode == 0
    assert_same_run(folder, unbroken)


def test_a_larger_budget_continues_the_same_run(unbroken, short_run, hopjax):
    (short_run / f"checkpoints/{3 * CHUNK}.orbax-checkpoint-tmp").mkdir()  # a save cut short
    hopjax("train-dqn", "--run-dir", short_run, "--resume", *BUDGET, "--checkpoint-seconds", 1000)
    assert_same_run(short_run, unbroken)
    assert len(list(short_run.glob("checkpoints/*"))) == 2


def test_flags_that_repeat_the_defaults_are_no_conflict(unbroken, hopjax):
    flags = "--resume", "--board", "English", "--finish", "d4"
    assert hopjax("train-dqn", "--run-dir", unbroken, *flags).returncode == 0


def test_python_resumes_from_the_folder_alone(unbroken):
    assert dqn.train(run_dir=unbroken, resume=True).steps == 100 * CHUNK


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--num-envs 4096", "--num-envs 4096: the run was started with 64"),
        ("--seed 1", "--seed 1"),
        ("--board french", "another game, board, puzzles"),
        ("--preset reference", "the run was started with (16,)"),
        ("--total-steps 5", "--total-steps 5"),
    ],
)
def test_conflicting_settings_are_refused(unbroken, refusal, flags, words):
    assert words in refusal("train-dqn", "--run-dir", unbroken, "--resume", *flags.split())


def flip_a_byte(checkpoint):
    path = max(checkpoint.glob("*/0*"), key=lambda path: path.stat().st_size)
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def cut_short(checkpoint):
    path = max(checkpoint.glob("*/0*"), key=lambda path: path.stat().st_size)
    path.write_bytes(path.read_bytes()[:100])


def change_a_counter(checkpoint):
    path = checkpoint / "_CHECKPOINT_METADATA"
    path.write_text(path.read_text().replace('"updates": ', '"updates": 1'))


def lose_metadata(checkpoint):
    (checkpoint / "_METADATA").unlink()


@pytest.mark.parametrize("damage", [flip_a_byte, cut_short, change_a_counter, lose_metadata])
def test_a_damaged_checkpoint_is_named_and_the_one_before_survives(short_run, refusal, damage):
    newest = short_run / f"checkpoints/{2 * CHUNK}"
    damage(newest)
    for command in ("evaluate", short_run), ("train-dqn", "--resume", "--run-dir", short_run):
        assert f"{newest} is damaged" in refusal(*command)
    shutil.rmtree(newest)
    assert checkpoints.load(short_run).notes["result"]["steps"] == CHUNK


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"format_version": 3', '"format_version": 4', "upgrade hopjax"),
        ("{", "", "config.json is damaged"),
        ('"seed": 0', '"seed": "zero"', "config.json is damaged"),
        ("      16\n", "      17\n", "does not fit"),
    ],
)
def test_a_newer_damaged_or_edited_config_is_refused(unbroken, refusal, old, new, words):
    config = Path(shutil.copytree(unbroken, "run"), "config.json")
    config.write_text(config.read_text().replace(old, new))
    assert words in refusal("evaluate", "run")
    assert words in refusal("train-dqn", "--resume", "--run-dir", "run")


def test_a_failed_write_is_named_and_the_last_checkpoint_survives(short_run):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))"
    program = f"{limit}; from hopjax.cli import main; main()"
    flags = "train-dqn", "--run-dir", short_run, "--resume", *BUDGET
    done = subprocess.run([sys.executable, "-c", program, *flags], capture_output=True, text=True)
    assert done.returncode == 1
    assert "cannot write a checkpoint" in done.stderr.splitlines()[-1]
    assert "checkpoints: File too large. " in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
    assert checkpoints.load(short_run).notes["result"]["steps"] == 2 * CHUNK


def test_remains_that_resist_removal_do_not_hide_why_a_save_failed(short_run, monkeypatch):
    remains = short_run / f"checkpoints/{3 * CHUNK}.orbax-checkpoint-tmp"
    remains.mkdir()
    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "_checkpointer", Mock(side_effect=OSError(28, "No space")))
        patch.setattr(shutil, "rmtree", Mock(side_effect=OSError(39, "Directory not empty")))
        with pytest.raises(GoalError, match="No space"):
            checkpoints.save(short_run, 3 * CHUNK, {"latest": np.ones(2)}, {})
    checkpoints.save(short_run, 4 * CHUNK, {"latest": np.ones(2)}, {})
    assert not remains.exists()


def test_a_nan_loss_stops_the_run_and_is_never_saved(hopjax, tmp_path):
    flags = "--rounds-per-chunk", 1, "--updates-per-round", 1, "--checkpoint-seconds", 0
    done = hopjax(*SMALL, "--run-dir", "run", "--learning-rate", "1e17", *flags)
    assert done.returncode == 1
    assert "NaN" in done.stderr
    saved = checkpoints.load(tmp_path / "run")
    assert f"step {saved.notes['result']['steps']:,} is unharmed" in done.stderr
    assert all(np.isfinite(array).all() for array in saved.arrays.values())


def test_a_checkpoint_is_plain_data(unbroken):
    metadata = json.loads(next(unbroken.glob("checkpoints/*/_METADATA")).read_text())
    kinds = {entry["value_metadata"]["value_type"] for entry in metadata["tree_metadata"].values()}
    assert kinds == {"np.ndarray"}
