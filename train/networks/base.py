"""What every network declares: its scores, what kind they are, and its form for export."""

from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from pgx_like.game import Array, Game, Position

type Params = Any
type Layer = tuple[np.ndarray, np.ndarray]
"""A kernel float32[inputs, outputs] and a bias float32[outputs]."""
type Kind = Literal["q_network", "afterstate_network", "value_network", "table"]
"""How a move's score follows from the outputs, as docs/format.md defines it."""

LAYERS = "Linear layers of these sizes, with ReLU between them"


class Portable(NamedTuple):
    """A network as bare arrays, with all that a stranger needs to use it."""

    layers: list[Layer]
    card: dict[str, Any]
    """Plain data, as JSON holds it. `network` has the layers in words."""
    usage: str = ""
    """Words to follow those on what the outputs mean."""
    effects: np.ndarray | None = None
    """float32[moves, inputs], where a move's afterstate is the observation plus its row."""
    convolutions: tuple[Layer, ...] = ()
    """Before the layers. A kernel is [outputs, inputs, 3, 3], as PyTorch and ONNX have it."""
    look_ups: dict[str, np.ndarray] | None = None
    """Of an n-tuple network: its `tuples` and `tables`, and any `linear`."""
    takes_features: bool = False
    """Its one input is `Game.features`, of the position after a move."""
    views: int = 0
    """With chance: how many observations it is given, one after the other."""


class Network(Protocol):
    """A function approximator, or a table. It must be hashable."""

    @property
    def kind(self) -> Kind:
        return "q_network"

    def initial_params(self, game: Game, seed: int) -> Params:
        """Those of an agent that has learnt nothing."""

    def scores(self, game: Game, params: Params, positions: Position) -> Array:
        """float32[batch, num_actions], higher for a better move: Q-values, or a policy's logits."""

    def has_seen(self, game: Game, params: Params, positions: Position) -> Array:
        """bool[batch], or True: whether those scores rest on anything."""
        return np.True_

    def portable(self, game: Game, params: Params) -> Portable | None:
        """None, if it has no such form."""
        return None
