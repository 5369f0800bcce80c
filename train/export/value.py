"""A value network as bare arrays, with all that a stranger needs to use it."""

from typing import Any

import numpy as np

from pgx_like.registry import entry_for
from train.networks.afterstate import Afterstate
from train.networks.dense import Layer
from train.networks.tuples import ENTRIES, TupleNetwork
from train.networks.values import ValueNetwork
from train.policy import Policy

DENSE = "The observation with the number of the player to move after it; then "
TUPLES = (
    "Each cell of `grid` has a kind: 1 or 2 if it is set in the first or the second plane; else 3 "
    "if it is `playable` (drop: over a piece, or in the last row; legal: its move is); else 0. "
    f"For each tuple t and each image in tuples[t], take tables[t, {ENTRIES} * player + the sum "
    "over its cells i of kind * 4^i]. Add these up; ReLU; then "
)


def parts(policy: Policy) -> tuple[list[Layer], dict[str, Any], dict[str, np.ndarray]]:
    """Its dense layers, its description, and any tuples and tables."""
    game, network, params = policy.game.rules, policy.network, policy.params
    assert isinstance(network, ValueNetwork)
    entry, arrays, how = entry_for(game), {}, DENSE
    layout, moves = entry.describe(game)
    card: dict[str, Any] = {"game": entry.name} | entry.options_of(game) | {"observation": layout}
    if isinstance(network, TupleNetwork):
        arrays = {"tuples": network.tuples.astype(np.int64), "tables": np.asarray(params["tables"])}
        card |= {"grid": list(game.observation_shape), "playable": network.playable}
        params, how = params["mlp"], TUPLES
    card |= {
        "sizes": list(network.mlp.sizes),
        "network": how + "linear layers of these sizes, with ReLU between them; then tanh",
        "outputs": f"{policy.outputs}. Value a move by the position that it leaves",
        "moves": moves,
    }
    return network.mlp.plain_layers(params), card, arrays


def of_features(policy: Policy, network: Afterstate) -> tuple[list[Layer], dict[str, Any]]:
    """The same for a puzzle's."""
    game, entry = policy.game, entry_for(policy.game)
    options = {name: x for name, x in entry.options_of(game).items() if name != "puzzles"}
    card = {"game": entry.name} | options
    card |= {
        "observation": entry.describe_features(game),
        "sizes": list(network.mlp.sizes),
        "network": "Linear layers of these sizes, with ReLU between them",
        "outputs": f"{policy.outputs}. A move's is the one output for the position that it leaves"
        + ", plus the move's own reward" * network.adds_reward,
        "moves": entry.describe(game)[1],
    }
    return network.mlp.plain_layers(network.untie(game, policy.params)), card
