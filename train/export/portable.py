"""An agent's network with the facts of its game. Every format starts here."""

import math

import numpy as np

from pgx_like.errors import InputError
from pgx_like.opponent import SEATS
from pgx_like.registry import entry_for
from train.networks.base import Portable
from train.search.policy import Policy


def portable(policy: Policy) -> Portable:
    game, entry = policy.game.rules, entry_for(policy.game.rules)
    if (network := policy.network.portable(game, policy.params)) is None:
        raise InputError(
            "this format needs a built-in network of train-dqn or train-selfplay. A Q-table has "
            "no network; give `format` html or json, or for Connect Four, pickle"
        )
    layout, actions = entry.describe(game)
    moves, layers = entry.export_order(game), network.layers
    options = {name: x for name, x in entry.options_of(game).items() if name != "puzzles"}
    card = {"game": entry.name} | options
    card |= network.card | {
        "observation": entry.describe_features(game) if network.takes_features else layout,
        "sizes": [*(len(kernel) for kernel, _ in layers[:1]), *(len(bias) for _, bias in layers)],
        "outputs": policy.outputs + network.usage,
        "moves": moves,
    }
    card |= {} if policy.seat is None else {"seat": SEATS[policy.seat]}
    place = {move: i for i, move in enumerate(actions)}
    order = [place[move] for move in moves]
    if policy.network.kind == "q_network":
        layers[-1] = layers[-1][0][:, order], layers[-1][1][order]
    effects = None if network.effects is None else network.effects[order]
    return network._replace(card=card, effects=effects)


def require_room(network: Portable, most: int, format_is: str) -> None:
    """Only the tables of a game of chance come near a format's limit, in bytes of weights."""
    tables = network.look_ups["tables"] if network.views and network.look_ups else np.zeros(0)
    if tables.nbytes > most:
        kinds = len(network.card["bounds"]) + 1
        cells = int(math.log(most / 4 / len(tables), kinds))
        raise InputError(
            f"these tables take {tables.nbytes / 1e6:,.0f} MB, and {format_is} up to "
            f"{most / 1e6:,.0f} MB. Export them as safetensors or torch, or train smaller ones, "
            f"with train-selfplay and `tuple_cells` {cells}"
        )


def state_dict(network: Portable) -> dict[str, np.ndarray]:
    """As in `torch.nn.Sequential`s called `convolutions` and `network`, ReLUs counted."""
    dense = tuple((kernel.T, bias) for kernel, bias in network.layers)
    return (network.look_ups or {}) | {
        name: np.ascontiguousarray(array)
        for part, layers in (("convolutions", network.convolutions), ("network", dense))
        for i, layer in enumerate(layers)
        for name, array in zip(layer_names(i, part), layer, strict=True)
    }


def layer_names(layer: int, part: str = "network") -> tuple[str, str]:
    return f"{part}.{2 * layer}.weight", f"{part}.{2 * layer}.bias"
