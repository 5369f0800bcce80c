"""PyTorch files. For English solitaire they are french-solitaire's checkpoint."""

import io
from pathlib import Path
from typing import Any, cast

import numpy as np

from pgx_like.errors import InputError
from pgx_like.extras import need
from pgx_like.geometry.pegboard import NAMED
from pgx_like.notation.solitaire import describe
from pgx_like.options import GameOptions
from pgx_like.registry.solitaire import REFERENCE_MOVES
from pgx_like.solitaire import Solitaire
from train.export.portable import layer_names, portable, state_dict
from train.networks.base import Layer
from train.networks.dense import MLP, to_params
from train.networks.values import DenseValue
from train.search.policy import Policy

REFERENCE_SIZES = (49, 128, 128, 100)
PADDING_VALUE = -1e4
"""The Q-value of outputs that are no move, so that even an unmasked argmax never picks one."""


def disappoints_reference(policy: Policy) -> bool:
    """Whether it is for solitaire, and yet french-solitaire's own loader cannot open its file."""
    card = portable(policy).card
    fits = card["moves"] == REFERENCE_MOVES and card["sizes"] == [*REFERENCE_SIZES[:-1], 76]
    return card["game"] == "solitaire" and not fits


def write(policy: Policy) -> bytes:
    network, torch = portable(policy), need("torch")
    more = {} if network.effects is None else {"effects": torch.tensor(network.effects)}
    if network.card["moves"] == REFERENCE_MOVES and policy.network.kind == "q_network":
        kernel, bias = network.layers[-1]
        padding = 0, REFERENCE_SIZES[-1] - len(REFERENCE_MOVES)
        bias = np.pad(bias, padding, constant_values=PADDING_VALUE)
        network.layers[-1] = np.pad(kernel, ((0, 0), padding)), bias
        network.card["sizes"][-1] = len(bias)
    weights = {name: torch.tensor(array) for name, array in state_dict(network).items()}
    file = io.BytesIO()
    is_value = policy.network.kind != "q_network" and network.effects is None
    names = ("value_network",) if is_value else ("q_network", "target_network")
    torch.save(dict.fromkeys(names, weights) | more | network.card, file)
    return file.getvalue()


def read(path: Path) -> Policy:
    """A solitaire agent, on the board that the file names. It may hold no code."""
    torch = need("torch")
    try:
        card = torch.load(path, map_location="cpu", weights_only=True)
        if "value_network" in card:
            raise InputError(f"{path} is for other programs; name its run's folder instead")
        weights = card["q_network"]
        layers: list[Layer] = []
        for i in range(len(weights) // 2):
            kernel, bias = (weights[name].detach().float().numpy() for name in layer_names(i))
            layers.append((kernel.T, bias))
        sizes = (len(layers[0][0]), *(len(bias) for _, bias in layers))
        moves = [str(move) for move in card.get("moves", REFERENCE_MOVES)]
    except (PermissionError, MemoryError, InputError):
        raise
    except Exception:  # a damaged file fails in the zip reader, the unpickler or any lookup above
        raise InputError(
            f"{path} is damaged, or is not a PyTorch file of plain weights under 'q_network'"
        ) from None
    game, is_afterstate = _game_of(path, card), "effects" in card
    inputs, actions = game.observation_shape[0], describe(game)[1]
    outputs = REFERENCE_SIZES[-1] if moves == REFERENCE_MOVES else len(moves)
    outputs = 1 if is_afterstate else outputs
    chained = all(k.shape == sizes[i : i + 2] and b.ndim == 1 for i, (k, b) in enumerate(layers))
    if (
        not chained
        or (sizes[0], sizes[-1]) != (inputs, outputs)
        or sorted(moves) != sorted(actions)
    ):
        raise InputError(
            f"{path} is no network from {inputs} inputs to {outputs} outputs for the moves of its "
            "board; evaluate its run folder instead"
        )
    if not all(np.isfinite(array).all() for layer in layers for array in layer):
        raise InputError(f"{path} holds weights that are NaN or infinite")
    meaning = str(card.get("outputs", Policy.outputs))
    if is_afterstate:
        return Policy(game, DenseValue(MLP(sizes), 1), to_params(layers), meaning)
    ours = [moves.index(move) for move in actions]
    layers[-1] = layers[-1][0][:, ours], layers[-1][1][ours]
    return Policy(game, MLP((*sizes[:-1], len(ours))), to_params(layers), meaning)


def _game_of(path: Path, card: dict[str, Any]) -> Solitaire:
    """french-solitaire's own files name none, and are for the English game."""
    if str(card.get("game", "solitaire")) != "solitaire":
        raise InputError(f"{path} is not for solitaire; name its run's folder instead")
    options: dict[str, Any] = {
        name: str(card[name]) for name in ("board", "start", "finish") if name in card
    }
    options["diagonal"] = card.get("diagonal") is True
    if "finish" in options:
        options["finish"] += "\n"  # as for the board
    if options.get("board", "english") not in NAMED:
        options["board"] += "\n"  # so it is read as a drawing, and never as another file's name
    try:
        return cast(Solitaire, GameOptions(**options).build_game())
    except InputError as error:
        raise InputError(f"{path} is damaged: {error}") from None
