"""A network as ONNX, with its description as JSON under the metadata key `hopjax`.

In: `observation` float32[batch, inputs] and `mask` bool[batch, moves].
Out: `q_values` float32[batch, moves], and `action` int64[batch], the best of those in the mask.
"""

import json
import math
from typing import Any

import numpy as np

from pgx_like.extras import need
from train.export.portable import portable
from train.policy import Policy

OPSET, IR_VERSION = 17, 8
"""Those of ONNX 1.12, so that old runtimes open the file."""


def write(policy: Policy) -> bytes:
    network, onnx = portable(policy), need("onnx")
    helper, kinds = onnx.helper, onnx.TensorProto
    nodes: list[Any] = []
    constants: list[Any] = []

    def node(operator: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        """Inputs are other nodes' names, or arrays."""
        names = []
        for given in inputs:
            if not isinstance(given, str):
                constants.append(onnx.numpy_helper.from_array(given, f"constant{len(constants)}"))
            names.append(given if isinstance(given, str) else constants[-1].name)
        name = name or f"value{len(nodes)}"
        nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    x = "observation"
    if network.effects is not None:  # [batch, moves, inputs]
        x = node("Add", node("Unsqueeze", x, np.array([1])), network.effects)
    if network.convolutions:
        x = node("Reshape", x, np.array([-1, *network.card["grid"]]))
        x = node("Transpose", x, perm=[0, 3, 1, 2])
        for kernel, bias in network.convolutions:
            x = node("Relu", node("Conv", x, kernel, bias, pads=[1] * 4))
        x = node("Flatten", x)
    for i, (kernel, bias) in enumerate(network.layers):
        x = node("Add", node("MatMul", node("Relu", x) if i else x, kernel), bias)
    values = node("Flatten", x, name="q_values")
    masked = node("Where", "mask", values, np.array(-np.inf, np.float32))
    node("ArgMax", masked, name="action", axis=1, keepdims=0)

    def port(name: str, kind: int, *shape: int) -> Any:
        return helper.make_tensor_value_info(name, kind, ["batch", *shape])

    inputs, moves = math.prod(policy.game.observation_shape), len(network.card["moves"])
    graph = helper.make_graph(
        nodes,
        "hopjax",
        [port("observation", kinds.FLOAT, inputs), port("mask", kinds.BOOL, moves)],
        [port("q_values", kinds.FLOAT, moves), port("action", kinds.INT64)],
        constants,
    )
    opsets = [helper.make_opsetid("", OPSET)]
    model = helper.make_model(
        graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="hopjax"
    )
    helper.set_model_props(model, {"hopjax": json.dumps(network.card)})
    return model.SerializeToString()
