"""A network as ONNX, with its description as JSON under the metadata key `hopjax`.

In: `observation` float32[batch, inputs] and `mask` bool[batch, moves].
Out: `q_values` float32[batch, moves], and `action` int64[batch], the best of those in the mask.

A value network gives `value` float32[batch] alone. Self-play's also takes `player` int64[batch],
and a puzzle's takes no mask. In a game of chance it takes no mask either, and where it values a
pair, both observations are in one row, and `player` is int64[batch, 2].
"""

import json
import math
from typing import Any

import numpy as np

from pgx_like.extras import need
from train.export.portable import portable, require_room
from train.networks.base import Portable
from train.networks.planes import CLOSE
from train.search.policy import Policy

OPSET, IR_VERSION = 17, 8
"""Those of ONNX 1.12, so that old runtimes open the file."""
MAX_BYTES = 2_000_000_000


class Graph:
    def __init__(self) -> None:
        self.onnx, self.nodes, self.constants = need("onnx"), list[Any](), list[Any]()
        self.kinds = self.onnx.TensorProto

    def node(self, operator: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        """Inputs are other nodes' names, or arrays."""
        names = [x if isinstance(x, str) else self._constant(np.asarray(x)) for x in inputs]
        name = name or f"node{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operator, names, [name], **attributes))
        return name

    def dense(self, x: str, network: Portable) -> str:
        for i, (kernel, bias) in enumerate(network.layers):
            x = self.node(
                "Add", self.node("MatMul", self.node("Relu", x) if i else x, kernel), bias
            )
        return x

    def _constant(self, array: np.ndarray) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(self.onnx.numpy_helper.from_array(array, name))
        return name


def write(policy: Policy) -> bytes:
    network, graph = portable(policy), Graph()
    require_room(network, MAX_BYTES, "an ONNX file holds")
    helper, kinds, moves = graph.onnx.helper, graph.kinds, len(network.card["moves"])

    def port(name: str, kind: int, *shape: int) -> Any:
        return helper.make_tensor_value_info(name, kind, ["batch", *shape])

    size = math.prod(policy.game.observation_shape)
    inputs = [port("observation", kinds.FLOAT, size), port("mask", kinds.BOOL, moves)]
    if network.views:
        inputs = [port("observation", kinds.FLOAT, network.views * size)]
        if has_players := policy.game.num_players == 2:
            inputs.append(port("player", kinds.INT64, *[2] * (network.views - 1)))
        _with_chance(graph, network, has_players)
        outputs = [port("value", kinds.FLOAT)]
    elif network.takes_features:
        graph.node("Squeeze", graph.dense("observation", network), [1], name="value")
        inputs = [port("observation", kinds.FLOAT, network.card["sizes"][0])]
        outputs = [port("value", kinds.FLOAT)]
    elif policy.network.kind != "value_network":
        _q_values(graph, network)
        outputs = [port("q_values", kinds.FLOAT, moves), port("action", kinds.INT64)]
    else:
        _value(graph, network)
        inputs, outputs = [*inputs, port("player", kinds.INT64)], [port("value", kinds.FLOAT)]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "hopjax", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="hopjax",
    )
    helper.set_model_props(model, {"hopjax": json.dumps(network.card)})
    return model.SerializeToString()


def _q_values(graph: Graph, network: Portable) -> None:
    node, x = graph.node, "observation"
    if network.effects is not None:  # [batch, moves, inputs]
        x = node("Add", node("Unsqueeze", x, [1]), network.effects)
    if network.convolutions:
        x = node("Transpose", node("Reshape", x, [-1, *network.card["grid"]]), perm=[0, 3, 1, 2])
        for kernel, bias in network.convolutions:
            x = node("Relu", node("Conv", x, kernel, bias, pads=[1] * 4))
        x = node("Flatten", x)
    values = node("Flatten", graph.dense(x, network), name="q_values")
    masked = node("Where", "mask", values, np.float32(-np.inf))
    node("ArgMax", masked, name="action", axis=1, keepdims=0)


def _value(graph: Graph, network: Portable) -> None:
    node, player = graph.node, graph.node("Unsqueeze", "player", [1])
    x = node("Concat", "observation", node("Cast", player, to=graph.kinds.FLOAT), axis=1)
    if network.look_ups:
        tuples, tables = network.look_ups["tuples"], network.look_ups["tables"]
        entries, cells = tables.shape[1] // 2, tuples.shape[2]
        places = round(entries ** (1 / cells)) ** np.arange(cells, dtype=np.float32)
        kinds = node("Gather", _kinds(graph, network.card), tuples.reshape(-1, cells), axis=1)
        picked = node("Cast", node("MatMul", kinds, places), to=graph.kinds.INT64)
        firsts = np.repeat(np.arange(len(tuples)) * tables.shape[1], tuples.shape[1])
        rows = node("Add", picked, node("Add", node("Mul", player, entries), firsts))
        found = node("Gather", tables.reshape(-1, tables.shape[2]), rows)
        sums = node("ReduceSum", found, [1], keepdims=0)
        if "linear" in network.look_ups:
            sums = node("Add", sums, node("MatMul", x, network.look_ups["linear"]))
        x = node("Relu", sums)
    node("Tanh", node("Squeeze", graph.dense(x, network), [1]), name="value")


def _with_chance(graph: Graph, network: Portable, has_players: bool) -> None:
    node, card, as_float = graph.node, network.card, {"to": graph.kinds.FLOAT}
    if has_players:
        players = node("Cast", node("Reshape", "player", [-1, network.views]), **as_float)
        outputs = node("Tanh", graph.dense(node("Concat", "observation", players, axis=1), network))
    elif not network.look_ups:
        outputs = graph.dense("observation", network)
    else:
        tuples, tables = network.look_ups["tuples"], network.look_ups["tables"]
        shape = [-1, network.views, math.prod(card["grid"][:2]), card["grid"][2]]
        weights = np.float32(card["plane_weights"])[:, None]  # type: ignore[index]
        held = node("MatMul", node("Reshape", "observation", shape), weights)
        above = node("Cast", node("Greater", held, np.float32(card["bounds"])), **as_float)
        both = node("ReduceSum", above, [3], keepdims=0)
        first, last = (node("Gather", both, np.int64(i), axis=1) for i in (0, -1))
        kinds = node("Where", node("Equal", first, last), first, np.float32(0))
        kinds = node("Gather", node("Cast", kinds, to=graph.kinds.INT64), tuples, axis=1)
        places = (len(card["bounds"]) + 1) ** np.arange(tuples.shape[2], dtype=np.int64)
        entries = node("ReduceSum", node("Mul", kinds, places), [3], keepdims=0)
        entries = node("Add", entries, tables.shape[1] * np.arange(len(tables))[:, None])
        outputs = node("ReduceSum", node("Flatten", node("Gather", tables.ravel(), entries)), [1])
    node("Squeeze", outputs, [1], name="value")


def _kinds(graph: Graph, card: dict[str, Any]) -> str:
    """float32[batch, cells]"""
    node, (rows, columns, planes) = graph.node, card["grid"]
    cells, weights = np.arange(rows * columns), np.array([1, 2, *[0] * (planes - 2)], np.float32)
    if "kinds" in card:  # [batch, cells, kinds, planes]
        grid = node("Reshape", "observation", [-1, len(cells), 1, planes])
        gaps = node(
            "Sub", node("Gather", grid, card["kind_planes"], axis=3), np.float32(card["kinds"])
        )
        is_kind = node("Less", node("ReduceMax", node("Abs", gaps), axes=[3], keepdims=0), CLOSE)
        numbers = 1 + np.arange(len(card["kinds"]), dtype=np.float32)
        return node("MatMul", node("Cast", is_kind, to=graph.kinds.FLOAT), numbers)
    kinds = node("MatMul", node("Reshape", "observation", [-1, len(cells), planes]), weights)
    is_empty = node("Equal", kinds, np.float32(0))
    if card["playable"] == "drop":
        is_over_empty = node("Gather", is_empty, (cells + columns) % len(cells), axis=1)
        is_playable = node("Or", node("Not", is_over_empty), cells >= len(cells) - columns)
    elif card["playable"] == "legal":
        is_playable = node("Gather", "mask", cells, axis=1)
    else:
        return kinds
    return node("Where", node("And", is_empty, is_playable), np.float32(3), kinds)
