"""Precision, written into the graph: TensorRT 11 has no flag and no calibrator for it."""

from __future__ import annotations

import logging
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization

from export.samples import Batch
from runtime.geometry import Array

_LARGE = 1000  # values; smaller tensors are left as they are


class _Batches(quantization.CalibrationDataReader):
    def __init__(self, names: list[str], batches: list[Batch]) -> None:
        self._feeds = (dict(zip(names, batch)) for batch in batches)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._feeds, None)


def quantize(model: onnx.ModelProto, batches: list[Batch], signed: bool) -> onnx.ModelProto:
    """8-bit Q/DQ pairs around the layers that do nearly all the work.

    TensorRT wants them `signed` and symmetric, before the 3x3 convolutions only. ONNX Runtime is
    fastest on a CPU with unsigned ones, on every tensor between the first and the last of those.
    What reads the pooled sums, whose range grows with the page, or gives coordinates stays float.
    """
    kernels = {tensor.name: tensor.dims[-1] for tensor in model.graph.initializer if len(tensor.dims) == 4}
    names = [n.name for n in model.graph.node if n.op_type == "Conv" and kernels.get(n.input[1], 1) > 1]
    if signed and not names:
        return model
    options: dict[str, Any] = {
        "nodes_to_quantize": names,
        "extra_options": {
            "ActivationSymmetric": True,
            "QuantizeBias": False,
            "OpTypesToExcludeOutputQuantization": ["Conv"],
        },
    }
    if not signed:
        options = {
            "reduce_range": True,  # weights of 7 bits: with 8, x86 processors without VNNI overflow
            "nodes_to_quantize": _trunk(model.graph, names),
            "activation_type": quantization.QuantType.QUInt8,
        }
    logging.disable(logging.WARNING)  # it advises a pre-processing step that export has done
    try:
        with tempfile.TemporaryDirectory() as folder:
            source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
            onnx.save(model, source)
            feeds = _Batches([value.name for value in model.graph.input], batches)
            if names:
                quantization.quantize_static(source, target, feeds, per_channel=True, **options)
            else:  # a transformer's step is bound by reading its weights, and finds its ranges as it runs
                products = _large_products(model.graph)
                quantization.quantize_dynamic(
                    source, target, per_channel=True, reduce_range=True, nodes_to_quantize=products
                )
            return onnx.load(target)
    finally:
        logging.disable(logging.NOTSET)


def _large_products(graph: onnx.GraphProto) -> list[str]:
    sizes = {tensor.name: np.prod(tensor.dims) for tensor in graph.initializer}
    return [
        node.name
        for node in graph.node
        if node.op_type == "MatMul" and sizes.get(node.input[1], 0) > 4 * _LARGE
    ]


def _trunk(graph: onnx.GraphProto, convolutions: list[str]) -> list[str]:
    """Those convolutions, and the shortcuts, sums and activations between them."""
    summed = {name for node in graph.node if node.op_type == "Add" for name in node.input}
    chosen, in_bytes = [], {"", *(tensor.name for tensor in graph.initializer)}
    for node in graph.node:
        is_shortcut = node.op_type == "Conv" and node.output[0] in summed
        follows = (is_shortcut or node.op_type in ("Add", "Relu", "Resize")) and set(node.input) <= in_bytes
        if node.name in convolutions or follows:
            chosen.append(node.name)
            in_bytes.update(node.output)
    return chosen


def store_weights_smaller(model: onnx.ModelProto, in_bytes: bool) -> None:
    """As float16 where that changes no value, or all as scaled bytes. Engines expand them on loading."""
    graph, nodes = model.graph, []
    for tensor in list(graph.initializer):
        weights, name = numpy_helper.to_array(tensor), tensor.name
        if weights.dtype != np.float32 or weights.size <= _LARGE:
            continue
        if in_bytes:
            # Each output channel has its own scale: a convolution's first axis, a matrix's last.
            within = tuple(range(1, weights.ndim)) if weights.ndim > 2 else 0
            scale = np.maximum(np.abs(weights).max(within, keepdims=True) / 127, 1e-12).astype(np.float32)
            # Unsigned, as TensorRT takes a signed byte for a quantised layer's.
            levels = ((weights / scale).round() + 128).astype(np.uint8)
            tensor.CopyFrom(numpy_helper.from_array(levels, f"{name}.bytes"))
            for key, value in (("scale", scale), ("zero", np.array(128, np.float32))):
                graph.initializer.append(numpy_helper.from_array(value, f"{name}.{key}"))
            nodes += [
                helper.make_node("Cast", [tensor.name], [f"{name}.levels"], to=TensorProto.FLOAT),
                helper.make_node("Sub", [f"{name}.levels", f"{name}.zero"], [f"{name}.whole"]),
                helper.make_node("Mul", [f"{name}.whole", f"{name}.scale"], [name]),
            ]
        elif (weights.astype(np.float16) == weights).all():
            tensor.CopyFrom(numpy_helper.from_array(weights.astype(np.float16), f"{name}.half"))
            nodes.append(helper.make_node("Cast", [tensor.name], [name], to=TensorProto.FLOAT))
    nodes += graph.node
    del graph.node[:]
    graph.node.extend(nodes)
