"""Exports, the notebook, and the code in the manual."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import jax
import nbclient
import nbformat
import numpy as np
import onnx
import onnxruntime
import pytest
import safetensors
import torch

from hopjax.notebook import describe_device
from pgx_like import rng
from pgx_like.core import start_all
from pgx_like.registry import entry_for
from train import presets
from train.data import rollout
from train.export import onnx as to_onnx
from train.export import safetensors as to_safetensors
from train.export import torch as to_torch
from train.runner.setup import build_learner
from train.search.policy import Policy

ROOT = Path(__file__).parent.parent
NETWORKS = {
    "fast": presets.dqn("fast"),
    "dueling": presets.dqn("fast", board="french", dueling=True, hidden_sizes=(32, 16, 8)),
    "general": presets.dqn("general", hidden_sizes=(32, 16)),
    "jumpin": presets.dqn("fast", game="jumpin", slides=True, afterstate=False),
    "connect four": presets.dqn("fast", game="connect-four", opponent="random", rows=6, columns=7),
    "convolutions": presets.dqn(
        "fast", game="connect-four", opponent="random", conv_channels=(4, 3)
    ),
}


def code_in(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def python(code, cwd):
    done = subprocess.run([sys.executable, "-c", code], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def random_positions(game):
    def choose(boards, _, seed):
        return rng.legal_action(seed, jax.vmap(game.legal_action_mask)(boards.position))

    boards, starts = rollout.empty_env_state(game, 400), start_all(game, 0, 400)
    moves = rollout.collect(game, boards, lambda _: starts, choose, 1, 25, game.time_limit)[1]
    return jax.tree.map(
        lambda x: np.reshape(x, (10_000, *x.shape[2:])), jax.device_get(moves.position)
    )


@pytest.mark.parametrize("name", NETWORKS)
def test_every_format_chooses_as_flax_does_on_10_000_boards(name, tmp_path):
    learner = build_learner(replace(NETWORKS[name], output_gain=1))
    game, params = learner.game.rules, learner.network.initial_params(learner.game, 0)
    policy = Policy(learner.game, learner.network, params)
    positions = random_positions(learner.game)
    for kind, writer in ("onnx", to_onnx), ("st", to_safetensors), ("pt", to_torch):
        (tmp_path / kind).write_bytes(writer.write(policy))
    onnx.checker.check_model(tmp_path / "onnx", full_check=True)
    model, saved = onnxruntime.InferenceSession(tmp_path / "onnx"), torch.load(tmp_path / "pt")
    card = json.loads(model.get_modelmeta().custom_metadata_map["hopjax"])
    with safetensors.safe_open(tmp_path / "st", "pt") as file:
        assert json.loads(file.metadata()["hopjax"]) == card
        tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    assert saved["moves"] == card["moves"] and len(set(card["moves"])) == game.num_actions

    order = [entry_for(game).describe(game)[1].index(move) for move in card["moves"]]
    boards = game.observe(positions).reshape(10_000, -1).astype(np.float32)
    mask, flax = game.legal_action_mask(positions)[:, order], policy.values_at(positions)[:, order]
    values, action = model.run(None, {"observation": boards, "mask": mask})
    np.testing.assert_allclose(values[mask], flax[mask], atol=1e-4)
    assert model.run(["action"], {"observation": boards[:1], "mask": mask[:1]})[0] == action[0]
    choices = [action]
    for weights, effects in (
        (saved["q_network"], saved.get("effects")),
        (tensors, tensors.get("effects")),
    ):
        x = (
            torch.from_numpy(boards)
            if effects is None
            else torch.from_numpy(boards)[:, None] + effects
        )
        if "grid" in card:
            x = x.view(-1, *card["grid"]).permute(0, 3, 1, 2)
            for i in range(0, 2 * len(card["conv_channels"]), 2):
                kernel, bias = (weights[f"convolutions.{i}.{part}"] for part in ("weight", "bias"))
                x = torch.conv2d(x, kernel, bias, padding=1).relu()
            x = x.flatten(1)
        for i in range(0, 2 * len(card["sizes"]) - 2, 2):
            x = (x.relu() if i else x) @ weights[f"network.{i}.weight"].T + weights[
                f"network.{i}.bias"
            ]
        choices.append(np.where(mask, x.flatten(1)[:, : len(order)], -np.inf).argmax(axis=1))
    flax = np.where(mask, flax, -np.inf)
    second, first = np.sort(flax)[:, -2:].T
    is_clear = first - second > 1e-5  # with tied weights, symmetric moves are worth the same
    assert is_clear.mean() > 0.8
    for chosen in choices:
        assert (chosen == flax.argmax(axis=1))[is_clear].all()
        assert (flax[np.arange(10_000), chosen] >= first - 1e-5).all()


def test_the_manuals_examples_play_a_game_without_hopjax(hopjax, winner, tmp_path):
    for kind, out in ("onnx", "agent.onnx"), ("torch", "agent.pt"):
        assert hopjax("export", winner["run_dir"], "--format", kind, "--out", out).returncode == 0
    alone, (environment, with_gymnasium) = code_in("export.md"), code_in("games.md")
    barred = "import sys; sys.modules.update(hopjax=None, train=None, pgx_like=None, jax=None)\n"
    assert python(barred + "".join(alone), tmp_path) == "Pegs left: 1.0\n" * 2
    assert python(environment + with_gymnasium, tmp_path).startswith("Won: ")


@pytest.mark.slow
def test_the_manuals_code_for_ones_own_game_runs(tmp_path):
    blocks = code_in("your-game.md")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    assert "'win_rate': 1.0" in python("".join(blocks), tmp_path)


@pytest.mark.slow
def test_the_notebook_runs_survives_an_interrupt_and_runs_again(tmp_path):
    notebook = nbformat.read(ROOT / "notebooks/quickstart.ipynb", as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in code)
    interrupted = nbformat.v4.new_code_cell(
        "import signal, pytest\nfrom train import dqn\n"
        "def stop(result, scalars):\n    if scalars: signal.raise_signal(signal.SIGINT)\n"
        "with pytest.raises(KeyboardInterrupt):\n"
        "    dqn.train(dqn.DQNConfig(), LOGS / 'solitaire', on_progress=stop)"
    )
    cells = [*code[:2], interrupted, *(cell for cell in code[2:] for _ in range(2))]
    shorter = "rows=6, columns=7, schedule_steps=4_000_000", "schedule_steps=1, score=False"
    notebook.cells = [nbformat.v4.new_code_cell(cell.source.replace(*shorter)) for cell in cells]
    tools = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    nbclient.NotebookClient(notebook, timeout=180).execute(cwd=tmp_path, env=os.environ | tools)
    outputs = [output for cell in notebook.cells for output in cell.outputs]
    for shown, count in {
        "tensorboard-frame": 2,
        "image/svg+xml": 2,
        "image/png": 4,
        "<th>Greedy wins</th><td>100.0%": 2,
        "srcdoc=": 4,
        "<!doctype html>": 0,
    }.items():
        assert sum(shown in str(output) for output in outputs) == count, shown
    assert (tmp_path / "logs/connect-four/game.html").exists()
    assert any(re.search(r"\r[\d,]+ steps  [\d,]+/s", output.get("text", "")) for output in outputs)


def test_a_users_own_train_py_is_named(tmp_path):
    (tmp_path / "train.py").write_text("import hopjax\nfrom train import dqn\n")
    for arguments, code in (["-m", "hopjax", "train-dqn"], 2), (["train.py"], 1):
        done = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == code and "train.py hides hopjax's own package" in done.stderr


@pytest.mark.slow
def test_the_tutorials_nim_agent_finds_the_winning_moves(hopjax, tmp_path):
    rules, *uses, _ = code_in("tutorial-your-game.md")
    Path("nim.py").write_text(rules)
    game, short = ("--game", "nim.py:Nim"), ("--schedule-steps", 500_000, "--no-score")
    assert hopjax("train-selfplay", *game, *short, "--run-dir", "logs/nim").returncode == 0
    assert hopjax("export", "logs/nim", *game, "--out", "nim.onnx").returncode == 0
    assert python("".join(uses), tmp_path) == "Right in 100% of them\nLeave [1 4 5]\n"


@pytest.mark.slow
def test_the_tutorials_pancakes_are_sorted(hopjax):
    Path("pancakes.py").write_text(code_in("tutorial-your-game.md")[-1])
    Path("stack.txt").write_text("9 4 12 1 7 14 3 10 6 13 2 8 11 5")
    game = "pancakes.py:Pancakes"
    done = hopjax("train", "--game", game, "--total-steps", 500_000, "--run-dir", "run")
    assert done.returncode == 0 and "from the goal" in done.stderr
    done = hopjax("solve", game, "stack.txt", "--run", "run", "--beam", 1024, "--json")
    assert 14 <= len(json.loads(done.stdout)["moves"]) <= 16  # no two neighbours belong together


def test_the_notebook_says_when_it_cannot_install_or_use_its_gpu(monkeypatch):
    cell = nbformat.read(ROOT / "notebooks/quickstart.ipynb", as_version=4).cells[1].source
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(SystemExit, match="nothing to install hopjax from"):
        exec(cell.replace("%pip", "pass  #"), {})
    monkeypatch.undo()
    monkeypatch.setattr("train.runner.devices.has_idle_nvidia_gpu", lambda: True)
    assert "everything will run on the CPU" in describe_device()


def test_help_parts_each_command_from_its_summary(hopjax):
    assert re.search(r"train-selfplay  +train for a game of two", hopjax("--help").stdout)
