"""A network as bare layers, with all that a stranger needs to use it. Every format starts here."""

from typing import Any, NamedTuple

import numpy as np

from pgx_like.errors import InputError
from pgx_like.kits import KITS, kit_for
from pgx_like.opponent import SEATS, Versus
from pgx_like.options import options_of
from pgx_like.pegboard import ENGLISH
from train.networks import MLP, Afterstate, Layer
from train.policy import Policy

# The reference numbers its jumps in the iteration order of a Python set. That order is the format.
REFERENCE_MOVES = """
    a5-c5 a5-a3 e4-g4 e4-c4 e4-e6 e4-e2 d5-f5 d5-b5 d5-d7 d5-d3 b4-d4 e6-c6 e6-e4 g5-e5 g5-g3 c1-e1
    c1-c3 c3-e3 c3-a3 c3-c5 c3-c1 f3-d3 f3-f5 d2-d4 c7-e7 c7-c5 c5-e5 c5-a5 c5-c7 c5-c3 a4-c4 f5-d5
    f5-f3 d4-f4 d4-b4 d4-d6 d4-d2 g4-e4 d6-d4 e3-g3 e3-c3 e3-e5 e3-e1 c2-e2 c2-c4 e1-c1 e1-e3 b3-d3
    b3-b5 e7-c7 e7-e5 c4-e4 c4-a4 c4-c6 c4-c2 b5-d5 b5-b3 f4-d4 c6-e6 c6-c4 e5-g5 e5-c5 e5-e7 e5-e3
    d1-d3 a3-c3 a3-a5 e2-c2 e2-e4 d3-f3 d3-b3 d3-d5 d3-d1 g3-e3 g3-g5 d7-d5
""".split()  # noqa: SIM905


class Portable(NamedTuple):
    layers: list[Layer]
    card: dict[str, Any]
    """Plain data, as JSON holds it."""
    effects: np.ndarray | None
    """float32[moves, inputs], for a network that values the board after each move."""

    def state_dict(self) -> dict[str, np.ndarray]:
        """As in a `torch.nn.Sequential` called `network`, where each ReLU takes an index too."""
        return {
            name: np.ascontiguousarray(array.T)
            for i, layer in enumerate(self.layers)
            for name, array in zip(layer_names(i), layer, strict=True)
        }


def portable(policy: Policy) -> Portable:
    game, network, params = policy.game.rules, policy.network, policy.params
    effects = game.action_effects if isinstance(network, Afterstate) else None
    if isinstance(network, Afterstate):
        network, params = network.mlp, network.untie(game, params)
    if not isinstance(network, MLP):
        raise InputError(
            "this format needs a built-in network of train-dqn. A Q-table has no network; "
            "for Connect Four it has --format pickle"
        )
    *layers, (kernel, bias) = network.plain_layers(params)
    if isinstance(game, tuple(KITS)):
        (layout, actions), options = kit_for(game).describe(game), options_of(game)
    else:
        layout = f"{list(game.observation_shape)}, flattened"
        options = {"game": type(game).__name__}
        actions = [str(action) for action in range(game.num_actions)]
    moves = REFERENCE_MOVES if getattr(game, "board", None) == ENGLISH else actions
    order = [actions.index(move) for move in moves]
    options.pop("puzzles", None)
    card: dict[str, Any] = options | {
        "observation": layout,
        "sizes": list(network.sizes),
        "network": "Linear layers of these sizes, with ReLU between them",
        "outputs": policy.outputs,
        "moves": moves,
    }
    if isinstance(policy.game, Versus):
        card["seat"] = SEATS[policy.game.seat]
    if effects is None:
        return Portable([*layers, (kernel[:, order], bias[order])], card, None)
    card["network"] += ". Move i's value is the one output for: observation + effects[i]"
    return Portable([*layers, (kernel, bias)], card, effects[order])


def layer_names(layer: int) -> tuple[str, str]:
    return f"network.{2 * layer}.weight", f"network.{2 * layer}.bias"
