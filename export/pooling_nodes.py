"""The pooling operators in ONNX: each is one node, with a function of standard operators behind it.

Inlining the functions gives a graph that runs anywhere; dropping them leaves TensorRT plugin nodes.
"""

from __future__ import annotations

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, inliner, numpy_helper
from torch import Tensor, nn

from plugins.operators import ATTRIBUTES, DOMAIN, PLUGIN_NAMESPACE, PLUGIN_VERSION, PREFIX, Pooling
from training.network.pooling import SCP

OPSET = 18


class PoolingNode(nn.Module):
    """Stands in for a pooling layer during export."""

    def __init__(self, pooling: Pooling) -> None:
        super().__init__()
        self.pooling = pooling

    def forward(self, *inputs: Tensor) -> Tensor:
        name = f"{DOMAIN}::{self.pooling.name}_{self.pooling.value}"
        return torch.onnx.ops.symbolic(
            name, inputs, dtype=inputs[0].dtype, shape=self.pooling.output_shape(inputs[0].shape), version=1
        )


def _pooling_nodes(model: onnx.ModelProto) -> list[tuple[onnx.NodeProto, Pooling]]:
    nodes = [(node, *node.op_type.split("_")) for node in model.graph.node if node.domain == DOMAIN]
    return [(node, Pooling(name, int(value))) for node, name, value in nodes]


def define_functions(model: onnx.ModelProto, channels: int, most_cells: int, dtype: type) -> None:
    """`most_cells` is the longest side of a pooled map."""
    for name, (node, pooling) in {n.op_type: (n, p) for n, p in _pooling_nodes(model)}.items():
        make = _both_corners if pooling.name == "Corners" else _corner
        body = _snow(pooling, channels, dtype) if pooling.name == "SCP" else make(pooling, most_cells, dtype)
        inputs = ["a", "b"][: len(node.input)]
        model.functions.append(
            helper.make_function(DOMAIN, name, inputs, ["out"], body, [helper.make_opsetid("", OPSET)])
        )


def with_standard_operators(model: onnx.ModelProto) -> onnx.ModelProto:
    inlined = inliner.inline_local_functions(model)
    del inlined.opset_import[:]
    inlined.opset_import.append(helper.make_opsetid("", OPSET))
    return inlined


def with_plugin_nodes(model: onnx.ModelProto) -> onnx.ModelProto:
    plugged = onnx.ModelProto()
    plugged.CopyFrom(model)
    del plugged.functions[:]
    for node, pooling in _pooling_nodes(plugged):
        node.op_type = PREFIX + pooling.name
        attributes = {
            ATTRIBUTES[pooling.name]: pooling.value,
            "plugin_version": PLUGIN_VERSION,
            "plugin_namespace": PLUGIN_NAMESPACE,
        }
        node.attribute.extend(helper.make_attribute(*item) for item in attributes.items())
    return plugged


def _constant(name: str, value: np.ndarray) -> onnx.NodeProto:
    return helper.make_node("Constant", [], [name], value=numpy_helper.from_array(value))


def _both_corners(pooling: Pooling, most_cells: int, dtype: type) -> list[onnx.NodeProto]:
    return [
        *_corner(Pooling("MICP", pooling.value), most_cells, dtype, "largest"),
        *_corner(Pooling("CICP", pooling.value), most_cells, dtype, "unscaled"),
        _constant("scale", np.array(1 / 32, dtype)),
        helper.make_node("Mul", ["unscaled", "scale"], ["total"]),
        helper.make_node("Add", ["total", "largest"], ["sum"]),
        helper.make_node("Mul", ["total", "largest"], ["product"]),
        helper.make_node("Concat", ["total", "largest", "sum", "product"], ["out"], axis=1),
    ]


def _corner(pooling: Pooling, most_cells: int, dtype: type, out: str = "out") -> list[onnx.NodeProto]:
    node, nodes = helper.make_node, []
    for axis, name in enumerate("ab"):
        if pooling.name == "MICP":
            # ONNX has no running maximum; a window as long as the map, padded on one side, is one.
            # Along a row ONNX Runtime steps through the padding too, so rows are pooled as columns.
            pads, order = [0, 0, 0, 0], [0, 1, 2 + axis, 3 - axis]
            pads[2 * pooling.value] = most_cells - 1
            nodes += [
                node("Transpose", [name], [f"{name}_columns"], perm=order),
                node(
                    "MaxPool",
                    [f"{name}_columns"],
                    [f"{name}_pooled"],
                    kernel_shape=[most_cells, 1],
                    pads=pads,
                ),
                node("Transpose", [f"{name}_pooled"], [f"{name}_{out}"], perm=order),
            ]
        else:
            nodes += [
                node("Relu", [name], [f"{name}_positive"]),
                node("Cast", [f"{name}_positive"], [f"{name}_wide"], to=TensorProto.FLOAT),
                _constant(f"{name}_axis", np.array(2 + axis)),
                node("CumSum", [f"{name}_wide", f"{name}_axis"], [f"{name}_sum"], reverse=pooling.value),
                node(
                    "Cast",
                    [f"{name}_sum"],
                    [f"{name}_{out}"],
                    to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)),
                ),
            ]
    return [*nodes, node("Add", [f"a_{out}", f"b_{out}"], [out])]


def _snow(pooling: Pooling, channels: int, dtype: type) -> list[onnx.NodeProto]:
    return [
        helper.make_node("Relu", ["a"], ["positive"]),
        _constant("snowflake", SCP(channels, pooling.value).snowflake.numpy().astype(dtype)),
        helper.make_node(
            "Conv", ["positive", "snowflake"], ["out"], group=channels, pads=[pooling.value] * 4
        ),
    ]
