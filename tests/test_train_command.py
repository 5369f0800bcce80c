import json
import os
import pty
import re
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from importlib.metadata import version
from types import SimpleNamespace

import pytest

from hopjax import jax_setup
from hopjax.cli import commands
from hopjax.commands import train as training
from pgx_like import shell
from train.dqn import DQNConfig
from train.runner import devices, run_folder
from train.runner.progress import percent

SMALL = ("train-dqn", "--num-envs", "64", "--steps-per-round", "32", "--hidden-sizes", "16")
CHUNK = 64 * 32 * 4


def test_the_default_run_wins_and_records_itself(winner):
    assert winner["won"]
    assert len(winner["moves"]) == 31
    assert re.fullmatch(r"logs/solitaire-dqn-\d{8}-\d{6}", "/".join(winner["run_dir"].parts[-2:]))
    record = json.loads((winner["run_dir"] / "config.json").read_text())
    assert (record["format_version"], record["device"]) == (3, "CPU")
    assert {"jax", "flax", "orbax-checkpoint"} <= record["versions"].keys()
    assert json.loads((winner["run_dir"] / "result.json").read_text())["steps"] == winner["steps"]


def test_progress_off_a_terminal_is_plain_lines(winner):
    assert "device: CPU" in winner["stderr"]
    assert not re.search(r"[\x1b\r]", winner["stderr"])


def test_progress_on_a_terminal_is_redrawn_in_place(tmp_path):
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "hopjax", *SMALL, "--total-steps", "200000"]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=terminal):
        os.close(terminal)
        shown = b""
        while b"\x1b[?25h" not in shown:  # the cursor comes back at the end
            shown += os.read(screen, 4096)
    os.close(screen)
    assert re.search(rb"\r\x1b\[2K[\d,]+ steps", shown)


def test_a_won_run_shows_its_moves_and_next_commands_that_work(winner, hopjax):
    shutil.copytree(winner["run_dir"], "my run")
    done = hopjax("train-dqn", "--run-dir", "my run", "--resume")
    assert done.returncode == 0
    assert re.findall(r"[a-g]\d-[a-g]\d", done.stdout) == winner["moves"]
    assert f"{winner['steps']:,} steps" in done.stdout
    assert "hopjax evaluate 'my run' --render" in done.stdout
    assert hopjax("export", "my run", "--format", "torch").returncode == 0


def test_tensorboard_serves_the_curves_and_the_config(winner):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def fetch(plugin, tag):
        query = f"run={winner['run_dir'].name}&tag={tag}"
        for _ in range(300):
            try:
                with direct.open(f"http://127.0.0.1:{port}/data/plugin/{plugin}?{query}") as reply:
                    if points := json.load(reply):
                        return points
            except OSError:
                pass
            time.sleep(0.2)
        pytest.fail(f"TensorBoard never served {tag}")

    command = [sys.executable, "-m", "tensorboard.main", "--logdir", winner["run_dir"].parent]
    with subprocess.Popen([*command, "--host", "127.0.0.1", "--port", str(port)]) as server:
        try:
            assert "learning_rate" in fetch("text/text", "config")[0]["text"]
            for tag in "loss", "mean_q", "grad_norm", "epsilon", "steps_per_second":
                assert len(fetch("scalars/scalars", f"train/{tag}")) >= 10
            for tag in "mean_return", "mean_pegs_left":
                assert len(fetch("scalars/scalars", f"play/{tag}")) >= 10
            assert fetch("scalars/scalars", "greedy/mean_return")[-1][1:] == [winner["steps"], 130]
        finally:
            server.terminate()


def test_a_step_budget_is_rounded_up_to_a_chunk_and_exits_0(hopjax):
    done = hopjax(*SMALL, "--total-steps", CHUNK + 1, "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["steps"], result["won"]) == (0, 2 * CHUNK, False)


def test_a_budget_goes_on_past_a_win(winner, hopjax):
    shutil.copytree(winner["run_dir"], "run")
    more = winner["episodes"] + 2000
    done = hopjax("train-dqn", "--run-dir", "run", "--resume", "--episodes", more, "--json")
    result = json.loads(done.stdout)
    assert more <= result["episodes"] < more + 4096
    assert result["won"] and result["best_steps"] == winner["steps"]
    shown = hopjax("train-dqn", "--run-dir", "run", "--resume").stdout
    assert f"The best policy is unchanged since step {winner['steps']:,}" in shown
    final = json.loads(hopjax("evaluate", "run", "--checkpoint", "latest", "--json").stdout)
    assert result["final"]["mean_return"] == final["mean_return"]


def test_giving_up_says_so_and_exits_1(hopjax):
    done = hopjax(*SMALL, "--give-up-episodes", 100, "--run-dir", "run")
    assert "knows one line" not in done.stdout + hopjax("export", "run").stderr
    assert done.returncode == 1
    assert "No greedy win" in done.stdout
    assert "--resume --give-up-episodes" in done.stderr


def test_flags_change_a_preset(hopjax, tmp_path):
    flags = "--preset", "reference", "--rounds-per-chunk", 70, "--total-steps", 70
    assert hopjax("train-dqn", "--run-dir", "run", *flags).returncode == 0
    config = json.loads((tmp_path / "run/config.json").read_text())["config"]
    assert (config["num_envs"], config["gamma"], config["rounds_per_chunk"]) == (1, 0.99, 70)


def test_an_idle_nvidia_gpu_gets_a_warning(hopjax, tmp_path):
    tool = tmp_path / "nvidia-smi"
    tool.write_text("#!/bin/sh\necho 'GPU 0: NVIDIA T4'\n")
    tool.chmod(0o755)
    os.environ["PATH"] = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    assert "NVIDIA GPU, but JAX is on the CPU" in hopjax(*SMALL, "--total-steps", 1).stderr
    tool.write_text("#!/bin/sh\necho 'No devices were found'\n")
    assert "NVIDIA" not in hopjax(*SMALL, "--total-steps", 1).stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--num-envs 0", "--num-envs must be"),
        ("--num-envs many", "--num-envs"),
        ("--num-env 3", "--num-env"),
        ("--seed -1", "--seed must be"),
        ("--gamma 1.5", "--gamma must be"),
        ("--learning-rate nan", "--learning-rate must be"),
        ("--learning-rate inf", "--learning-rate must be"),
        ("--hidden-sizes 128 0", "--hidden-sizes must be"),
        ("--total-steps 0", "--total-steps must be"),
        ("--preset slow", "reference"),
        ("--game chess", "solitaire"),
        ("--episode-limit 5", "--episode-limit must be at least 31"),
        ("--game jumpin --episode-limit 63", "--episode-limit must be at least 64"),
        ("--game jumpin --augment", "--augment would do nothing"),
        ("--game connect-four --elite-episodes 64", "--elite-episodes would do nothing"),
        ("--preset reference --imitation-weight 1", "--imitation-weight would do nothing"),
        ("--preset general --value-unit 5", "--value-unit would do nothing"),
        ("--run-dir gs://bucket/run", "gs://... is an address"),
        ("--run-dir caf\udce9", "is not UTF-8"),
        ("--resume", "needs --run-dir"),
        ("--resume --run-dir nowhere", "no run at nowhere"),
        ("--num-envs 1000000000", "GB of memory"),
        ("--hidden-sizes 1000000 1000000", "GB of memory"),
        ("--batch-size 1000000000", "GB of memory"),
    ],
)
def test_bad_flags_are_refused_and_leave_nothing_behind(refusal, tmp_path, flags, words):
    assert words in refusal("train-dqn", *flags.split())
    assert not list(tmp_path.iterdir())


def test_a_board_that_parity_allows_and_no_line_wins_is_refused(refusal, tmp_path):
    (tmp_path / "shape").write_text("OOO\nOOO\nOO.\n")
    for command in "train-dqn", "train-qtable":
        assert "no solution with c3 empty" in refusal(
            command, "--game", "solitaire", "--board", "shape"
        )
    assert "would do nothing" in refusal("train-qtable", "--share-symmetries")
    assert not (tmp_path / "logs").exists()


@pytest.mark.parametrize(
    ("share", "digits", "shown"),
    [
        (512 / 513, 0, "99.8%"),
        (0.99999, 1, "99.999%"),
        (1e-4, 1, "0.01%"),
        (1, 0, "100%"),
        (0, 1, "0.0%"),
    ],
)
def test_only_all_is_100_percent_and_only_none_is_0(share, digits, shown):
    assert percent(share, digits) == shown


def test_windows_gets_its_own_quotes_and_gpu_advice(hopjax, monkeypatch):
    monkeypatch.setattr(devices, "has_idle_nvidia_gpu", lambda: True)
    for module in shell, training:
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform="win32"))
    done = hopjax(*SMALL, "--total-steps", 1, "--run-dir", "my run")
    assert 'hopjax evaluate "my run"' in done.stdout and "WSL2" in done.stderr
    assert shell.quote("logs\\run-1") == "logs\\run-1" and shell.quote("a=1,b=2") == '"a=1,b=2"'
    assert shell.install("onnx") == 'pip install -e ".[onnx]"'


@pytest.mark.parametrize(("machine", "level"), [("x86_64", "3"), ("aarch64", None)])
def test_xlas_own_caches_can_neither_fail_a_run_nor_cry_wolf(monkeypatch, machine, level):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr("platform.machine", lambda: machine)
    jax_setup.configure()
    assert os.environ.get("TF_CPP_MIN_LOG_LEVEL") == level
    program = (
        "from jax.extend.backend import get_compile_options as get\n"
        "whole = get(1, 1)  # its parts die with it\n"
        "build = whole.executable_build_options\n"
        "print(build.debug_options.xla_gpu_per_fusion_autotune_cache_dir)"
    )
    assert not subprocess.check_output([sys.executable, "-c", program], env=os.environ).strip()


def test_a_folder_with_a_run_or_other_files_is_never_overwritten(winner, refusal, tmp_path):
    assert "already holds a run" in refusal(*SMALL, "--run-dir", winner["run_dir"])
    (tmp_path / "result.json").write_text("mine")
    assert "holds other files" in refusal(*SMALL, "--run-dir", tmp_path)
    assert "is a file" in refusal(*SMALL, "--run-dir", "result.json")
    assert (tmp_path / "result.json").read_text() == "mine"


def test_a_folder_in_use_is_refused(winner, refusal):
    with run_folder.claim(winner["run_dir"], resume=True):
        assert "in use" in refusal("train-dqn", "--run-dir", winner["run_dir"], "--resume")


def test_runs_started_in_one_second_get_their_own_folders(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert len({run_folder.create_default("solitaire", "dqn") for _ in range(3)}) == 3


@pytest.mark.parametrize("command", commands())
def test_help_does_not_import_jax(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "hopjax", command, "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert f"usage: hopjax {command}" in done.stdout
    assert not re.search(r"\| +jax$", done.stderr, re.MULTILINE)


def test_help_opens_with_examples_and_ten_flags_and_lists_every_setting(hopjax, capsys):
    with pytest.raises(SystemExit):
        hopjax("train-dqn", "--preset", "reference", "--help")
    shown = capsys.readouterr().out
    examples, first, *topics = shown.split("\n\n")[2:]
    assert examples.count("hopjax train-dqn") > 4 and len(re.findall(r"(?m)^  --", first)) == 10
    assert max(len(re.findall(r"(?m)^  --", topic)) for topic in topics) <= 10
    listed = set(re.findall(r"(?m)^  --(?:\[no-\])?([\w-]+)", shown))
    assert listed >= {name.replace("_", "-") for name in DQNConfig().settings()}
    assert "Boards played at once. [1]" in shown


def test_the_version_is_the_packages(hopjax):
    assert hopjax("--version").stdout == f"hopjax {version('hopjax')}\n"
