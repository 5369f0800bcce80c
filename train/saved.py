"""Opening a saved policy."""

from pathlib import Path
from typing import Literal

from flax import linen as nn

from pgx_like.connect_four import ConnectFour
from pgx_like.errors import InputError
from pgx_like.game import Game
from pgx_like.options import GameOptions
from train import checkpoints, devices, networks, presets, run_folder
from train.dqn import DQN
from train.dqn_config import DQNConfig
from train.export import format_of, pickle, torch
from train.policy import Policy
from train.qtable import QTable
from train.qtable_config import QTableConfig


def load(
    path: Path,
    checkpoint: Literal["best", "latest"] = "best",
    rows: int | None = None,
    columns: int | None = None,
    network: nn.Module | None = None,
    game: Game | None = None,
) -> Policy:
    """The policy in a run folder, or in a file of a reference's format.

    A pickled table does not say what board it is for. Any other policy must fit a given size.
    """
    kind = format_of(path)
    if path.is_file() and kind == "pickle":
        rules = GameOptions(game="connect-four", rows=rows, columns=columns).build_game()
        assert isinstance(rules, ConnectFour)
        return pickle.read(path, rules)
    if kind in ("onnx", "safetensors"):
        raise InputError(f"{path} is for other programs; name its run's folder instead")
    if path.is_file() and checkpoint != "best":
        raise InputError(f"{path} holds one policy; --checkpoint is for a run's folder")
    policy = torch.read(path) if path.is_file() else _load_run(path, checkpoint, network, game)
    for name, wanted in ("rows", rows), ("columns", columns):
        if wanted not in (None, own := getattr(policy.game.rules, name, "no")):
            raise InputError(f"{path} was trained with {own} {name}, not {wanted}; drop --{name}")
    return policy


def _load_run(path: Path, checkpoint: str, network: nn.Module | None, game: Game | None) -> Policy:
    run_folder.require_sound_path(path)
    if not path.exists():
        raise InputError(f"there is no run folder or file at {path}")
    config = run_folder.read_config(path, DQNConfig, QTableConfig)
    run_folder.require_parts(path, run_folder.name_parts(network=network, game=game))
    if config.is_sweep:
        some = min(path.glob(f"*/{run_folder.CONFIG}"), default=path / "NAME" / run_folder.CONFIG)
        raise InputError(f"{path} holds a sweep; name one of its runs, such as {some.parent}")
    saved = checkpoints.load(path)
    if saved is None:
        raise InputError(f"{path} has no checkpoint yet; train it with --resume")
    played, is_dqn = config.build_game(game), isinstance(config, DQNConfig)
    learner = DQN(config, played, network) if is_dqn else QTable(config, played)
    if is_dqn:
        devices.require_memory(networks.footprint(config, played, 0), learner.layout)
    name = {"best": "best", "latest": f"latest.{learner.params_path}"}[checkpoint]
    figures = saved.notes["result"].get({"best": "greedy", "latest": "final"}[checkpoint], {})
    return Policy(
        learner.game,
        learner.network,
        saved.fill(name, learner.new_params(), learner.grows),
        outputs=config.describe_outputs(played) if is_dqn else Policy.outputs,
        knows_one_line=not game
        and presets.learns_one_line(config)
        and figures.get("win_rate") == 1,
    )
