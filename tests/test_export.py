import json
import os
import re
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
import torch
import torch_baseline as baseline

from hopjax import load
from pgx_like.registry.solitaire import REFERENCE_MOVES
from train import presets

WIN = {"win_rate": 1, "one_peg_rate": 1, "mean_return": 130, "mean_pegs_left": 1, "mean_steps": 31}


def name(cell):
    return f"{'abcdefg'[cell[1]]}{cell[0] + 1}"


MOVES = [f"{name(source)}-{name(to)}" for source, _, to in baseline.JUMPS]
REFERENCE_ORDER = [MOVES.index(move) for move in REFERENCE_MOVES]


@pytest.fixture
def exported(winner, hopjax):
    assert hopjax("export", winner["run_dir"], "--format", "torch", "--out", "a.pt").returncode == 0
    return Path("a.pt")


def open_as_the_reference_does(path):
    checkpoint = torch.load(path, weights_only=True)
    agent = torch.nn.ModuleDict({"network": baseline.network()})
    agent.load_state_dict(checkpoint["target_network"])
    agent.load_state_dict(checkpoint["q_network"])
    return lambda boards: agent.network(torch.from_numpy(boards)).detach().numpy()


def test_the_export_wins_in_pytorch_in_the_reference_action_order(exported):
    network, grid, rewards = open_as_the_reference_does(exported), baseline.opening(), []
    while (mask := baseline.legal_mask(grid)[REFERENCE_ORDER]).any():
        choice = np.where(mask, network(grid.ravel())[:76], -np.inf).argmax()
        grid, _, reward, _ = baseline.step(grid, REFERENCE_ORDER[choice])
        rewards.append(reward)
    assert (sum(rewards), len(rewards)) == (130, 31)


def test_exported_q_values_match_flax_on_random_boards(winner, exported):
    policy = load(winner["run_dir"])
    positions = policy.game.pack(np.random.default_rng(0).random((1000, 33)) < 0.5)
    found = open_as_the_reference_does(exported)(policy.game.observe(positions))
    np.testing.assert_allclose(
        found[:, :76], policy.values_at(positions)[:, REFERENCE_ORDER], atol=1e-3
    )
    assert found.argmax(axis=1).max() < 76


def test_a_run_and_its_export_evaluate_alike(winner, exported, hopjax):
    for source in [winner["run_dir"]], [winner["run_dir"], "--checkpoint", "latest"], [exported]:
        report = json.loads(hopjax("evaluate", *source, "--episodes", 2, "--json").stdout)
        games = [{"name": n, "won": True, "moves": winner["moves"]} for n in "12"]
        assert report.items() >= (WIN | {"loss_rate": 0, "blunder_rate": 0, "games": games}).items()


def test_the_reference_agent_scores_130_in_31_steps(data, hopjax):
    report = json.loads(hopjax("evaluate", data / "solitaire/reference_agent.pt", "--json").stdout)
    assert report.items() >= WIN.items()
    recorded = json.loads((data / "solitaire/reference_games.json").read_text())[0]
    assert report["games"][0]["moves"] == [REFERENCE_MOVES[move["action"]] for move in recorded]


def test_an_untrained_agent_is_reported_as_losing(hopjax):
    torch.manual_seed(0)
    agent = torch.nn.ModuleDict({"network": baseline.network()})
    torch.save({"q_network": agent.state_dict()}, "a.pt")
    report = json.loads(hopjax("evaluate", "a.pt", "--json").stdout)
    steps = len(report["games"][0]["moves"])
    assert (report["win_rate"], report["loss_rate"]) == (0, 1)
    assert (report["mean_pegs_left"], report["mean_return"]) == (32 - steps, steps - 51)


def test_render_shows_every_board(winner, hopjax):
    shown = hopjax("evaluate", winner["run_dir"], "--render").stdout
    assert re.findall(r"\d+\. (\w\d-\w\d)", shown) == winner["moves"]
    assert shown.count("●") == sum(range(33))
    assert " 4 ○ ○ ○ ● ○ ○ ○" in shown


def test_export_replaces_another_file_only_when_forced(winner, exported, hopjax, refusal):
    command = "export", winner["run_dir"], "--out", exported
    assert hopjax(*command).returncode == 0
    exported.write_text("weeks of training")
    assert "--force" in refusal(*command)
    assert exported.read_text() == "weeks of training"
    assert hopjax(*command, "--force").returncode == 0
    assert load(exported).network.sizes == (49, 128, 128, 76)


def test_the_action_order_is_the_references():
    """The digest is of its own table, as "a5-c5 a5-a3 ...", which is not shipped."""
    assert zlib.crc32(" ".join(REFERENCE_MOVES).encode()) == 0x241EB3FE


def test_the_name_of_an_export_tells_its_format_truly(winner, hopjax, refusal):
    command = "export", winner["run_dir"], "--out"
    assert "names no format" in refusal(*command, "a.tflite")
    assert "end its name in .onnx" in refusal(*command, "a.pt", "--format", "onnx")
    assert not list(Path().iterdir())
    assert hopjax(*command, "a.bin", "--format", "onnx").returncode == 0


@pytest.mark.parametrize(
    ("preset", "changes", "words"),
    [
        ("fast", {}, "preferences"),
        ("fast", {"elite_episodes": 0}, "Q-values, in reward, discounted by 0.995"),
        ("fast", {"game": "connect-four"}, "Q-values, in reward"),
        ("general", {}, "logits of Q-values, where only a win pays"),
        ("fast", {"game": "jumpin"}, "logits of Q-values: the sigmoid of one estimates 0.97 ** n"),
    ],
)
def test_an_export_says_what_its_outputs_are(preset, changes, words):
    config = presets.dqn(preset, **changes)
    assert config.describe_outputs(config.build_game()).startswith(words)


def test_a_file_is_evaluated_on_its_own_board(exported, hopjax, refusal):
    assert torch.load(exported)["outputs"].startswith("preferences")
    # Seven rows and columns with 100 jumps: the very sizes of the reference's network.
    Path("shape").write_text("##OOO##\n#OOOOO#\nOOOOOOO\nOOO.OOO\nOOOOOOO\n#OOOOO#\n#OOOOO#\n")
    flags = "--board", "shape", "--start", "c7", "--num-envs", 64, "--total-steps", 1
    assert hopjax("train-dqn", *flags, "--run-dir", "shaped").returncode == 0
    hopjax("export", "shaped")
    ours, theirs = (hopjax("evaluate", x, "--json").stdout for x in ("shaped", "shaped/best.pt"))
    assert ours == theirs != ""
    card = torch.load("shaped/best.pt")
    assert (card["sizes"][0], card["sizes"][-1]) == (49, 100)
    torch.save(card | {"board": "shape"}, "named.pt")
    assert "named.pt is damaged" in refusal("evaluate", "named.pt")
    torch.save(card | {"game": "jumpin"}, "other.pt")
    assert "not for solitaire" in refusal("evaluate", "other.pt")


class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


def test_a_file_never_runs_code(refusal):
    torch.save({"q_network": Trap()}, "a.pt")
    assert "plain weights" in refusal("evaluate", "a.pt")
    assert not Path("sprung").exists()


def test_bad_files_are_refused(exported, refusal):
    weights = torch.load(exported)["q_network"]
    assert "no run folder or file" in refusal("evaluate", "missing.pt")
    assert "--episodes" in refusal("evaluate", exported, "--episodes", 0)
    exported.write_bytes(exported.read_bytes()[:5000])
    assert "a.pt is damaged" in refusal("evaluate", exported)
    torch.save({"q_network": weights | {"network.2.weight": torch.zeros(128, 5)}}, exported)
    assert "49 inputs to 100 outputs" in refusal("evaluate", exported)
    torch.save({"q_network": weights | {"network.0.bias": torch.full((128,), np.nan)}}, exported)
    assert "NaN" in refusal("evaluate", exported)


def test_without_pytorch_a_run_evaluates_and_export_names_the_install(winner):
    environment = os.environ | {"PYTHONPATH": str(winner["run_dir"].parents[1])}

    def run(script):
        command = [
            sys.executable,
            Path(__file__).parents[1] / "scripts" / script,
            winner["run_dir"],
        ]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    assert "130.0" in run("evaluate.py").stdout
    assert "pip install -e '.[torch]'" in run("export.py").stderr
