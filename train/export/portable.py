"""A network as bare layers, with all that a stranger needs to use it. Every format starts here."""

from typing import Any, NamedTuple

import numpy as np

from pgx_like.errors import InputError
from pgx_like.opponent import SEATS, Versus
from pgx_like.registry import entry_for
from train.export import value
from train.networks.afterstate import Afterstate
from train.networks.conv import ConvNet
from train.networks.dense import MLP, Layer
from train.networks.values import ValueNetwork
from train.policy import Policy

CONVOLUTIONS = (
    "The observation as `grid` [rows, columns, planes], with its planes moved first; 3x3 "
    "convolutions with these `conv_channels`, padding 1 and ReLU; flattened; then "
)


class Portable(NamedTuple):
    layers: list[Layer]
    card: dict[str, Any]
    """Plain data, as JSON holds it."""
    effects: np.ndarray | None
    """float32[moves, inputs], for a network that values the board after each move."""
    convolutions: list[Layer]
    """Before the layers. A kernel is [outputs, inputs, 3, 3], as PyTorch and ONNX have it."""
    look_ups: dict[str, np.ndarray] | None = None
    """Of a value network: its `tuples` and `tables`, if it has them."""
    takes_features: bool = False
    """It is a puzzle's value network, whose one input is `Game.features`."""

    def state_dict(self) -> dict[str, np.ndarray]:
        """As in `torch.nn.Sequential`s called `convolutions` and `network`, ReLUs counted."""
        parts = {"convolutions": self.convolutions, "network": [(k.T, b) for k, b in self.layers]}
        return (self.look_ups or {}) | {
            name: np.ascontiguousarray(array)
            for part, layers in parts.items()
            for i, layer in enumerate(layers)
            for name, array in zip(layer_names(i, part), layer, strict=True)
        }


def portable(policy: Policy) -> Portable:
    if isinstance(policy.network, ValueNetwork):
        layers, described, look_ups = value.parts(policy)
        return Portable(layers, described, None, [], look_ups)
    game, network, params = policy.game.rules, policy.network, policy.params
    if isinstance(network, Afterstate) and (game.action_effects is None or network.adds_reward):
        layers, described = value.of_features(policy, network)
        return Portable(layers, described, None, [], {}, takes_features=True)
    effects, convolutions, more = None, [], {}
    if isinstance(network, Afterstate):
        effects, network, params = game.action_effects, network.mlp, network.untie(game, params)
    elif isinstance(network, ConvNet):
        found = params["convolutions"]
        convolutions = [(x["kernel"].transpose(3, 2, 0, 1), x["bias"]) for x in found]
        more = {"grid": list(network.grid), "conv_channels": list(network.channels)}
        network, params = network.mlp, params["mlp"]
    if not isinstance(network, MLP):
        raise InputError(
            "this format needs a built-in network of train-dqn or train-selfplay. A Q-table has "
            "no network; give `format` html or json, or for Connect Four, pickle"
        )
    layers, entry = network.plain_layers(params), entry_for(game)
    (layout, actions), moves = entry.describe(game), entry.export_order(game)
    place = {move: i for i, move in enumerate(actions)}
    order = [place[move] for move in moves]
    options = {name: x for name, x in entry.options_of(game).items() if name != "puzzles"}
    card: dict[str, Any] = {"game": entry.name} | options
    card |= {
        "observation": layout,
        "sizes": list(network.sizes),
        "network": "Linear layers of these sizes, with ReLU between them",
        "outputs": policy.outputs,
        "moves": moves,
    }
    if isinstance(policy.game, Versus):
        card["seat"] = SEATS[policy.game.seat]
    if convolutions:  # Flax flattens cell by cell, and the others plane by plane
        kernel, bias = layers[0]
        by_cells = kernel.reshape(-1, more["conv_channels"][-1], len(bias))
        layers[0] = by_cells.swapaxes(0, 1).reshape(kernel.shape), bias
        card["network"] = CONVOLUTIONS + card["network"]
    if effects is None:
        layers[-1] = layers[-1][0][:, order], layers[-1][1][order]
    else:
        card["network"] += ". Move i's value is the one output for: observation + effects[i]"
        effects = effects[order]
    return Portable(layers, card | more, effects, convolutions)


def layer_names(layer: int, part: str = "network") -> tuple[str, str]:
    return f"{part}.{2 * layer}.weight", f"{part}.{2 * layer}.bias"
