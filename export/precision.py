"""Precision, written into the graph: TensorRT 11 has no flag and no calibrator for it."""

from __future__ import annotations

import copy
import logging
import math
import tempfile
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization

from export.samples import Batch
from runtime.backends.onnx_backend import OnnxNetwork
from runtime.geometry import Array

_LARGE = 1000  # values; smaller tensors are left as they are
_IN_BYTES_ABOVE = {"compact": _LARGE, "uint8": 100 * _LARGE}
_INPUTS_ONLY = {
    "ActivationSymmetric": True,
    "QuantizeBias": False,
    "OpTypesToExcludeOutputQuantization": ["Conv", "MatMul"],
}


class _Batches(quantization.CalibrationDataReader):
    def __init__(self, names: list[str], batches: list[Batch]) -> None:
        self._feeds = (dict(zip(names, batch)) for batch in batches)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._feeds, None)


def quantize(model: onnx.ModelProto, batches: list[Batch], signed: bool) -> onnx.ModelProto:
    """8-bit Q/DQ pairs around the layers that do nearly all the work.

    TensorRT wants them `signed` and symmetric, before those layers only. ONNX Runtime runs matrix
    products as fast in that form, but convolutions with unsigned ones, on every tensor between
    the first and the last. What reads the pooled sums, whose range grows with the page, or gives
    coordinates stays float.
    """
    shapes = {tensor.name: tuple(tensor.dims) for tensor in model.graph.initializer}
    layers = [
        (node, shapes.get(node.input[1], ()))
        for node in model.graph.node
        if node.op_type in ("Conv", "MatMul")
    ]
    convolutions = {node.name: math.prod(shape) for node, shape in layers if len(shape) == 4 and shape[3] > 1}
    products = {
        node.name: math.prod(shape)
        for node, shape in layers
        if len(shape) == 2 and math.prod(shape) > 4 * _LARGE
    }
    # Weights have 7 bits wherever a CPU is to run them: with 8, x86 processors without VNNI overflow.
    if (
        not convolutions
    ):  # a transformer's step is bound by reading its weights, and finds its ranges as it runs
        return (
            model if signed else _run(quantization.quantize_dynamic, model, list(products), reduce_range=True)
        )
    feeds = _Batches([value.name for value in model.graph.input], batches)
    static = partial(quantization.quantize_static, calibration_data_reader=feeds)
    if sum(products.values()) > sum(convolutions.values()):
        names = [node.name for node, _ in layers]  # the attention at the end is little work, and easily upset
        body = [name for name in names[: names.index([*convolutions][-1])] if name in products]
        return _run(
            static, _evened(model, body, batches), body, reduce_range=True, extra_options=_INPUTS_ONLY
        )
    if signed:
        return _run(static, _with_kernels_rounded(model, 127), list(convolutions), extra_options=_INPUTS_ONLY)
    trunk, unsigned = _trunk(model.graph, list(convolutions)), quantization.QuantType.QUInt8
    return _sharing_floats(
        _run(static, _with_kernels_rounded(model, 64), trunk, reduce_range=True, activation_type=unsigned)
    )


def _run(
    quantizer: Callable[..., object], model: onnx.ModelProto, nodes: list[str], **options: Any
) -> onnx.ModelProto:
    logging.disable(logging.WARNING)  # it advises a pre-processing step that export has done
    try:
        with tempfile.TemporaryDirectory() as folder:
            source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
            onnx.save(model, source)
            quantizer(source, target, nodes_to_quantize=nodes, per_channel=True, **options)
            return onnx.load(target)
    finally:
        logging.disable(logging.NOTSET)


def to_levels(weights: Array, most: int) -> tuple[Array, Array]:
    """Whole numbers up to `most`, and a scale for each output: a convolution's first axis, a matrix's last.

    Neighbouring inputs are alike, so what counts is a kernel's summed error. Where that reaches a
    level, the weights that were nearest to rounding the other way do so. It is worth a bit.
    """
    within = tuple(range(1, weights.ndim)) if weights.ndim > 2 else 0
    scale = np.maximum(np.abs(weights).max(within, keepdims=True) / most, 1e-12).astype(np.float32)
    exact = (weights / scale).reshape(*weights.shape[:2], -1)
    errors = exact - exact.round()
    total = errors.sum(-1, keepdims=True).round()
    ranks = (-errors * total).argsort(-1).argsort(-1)
    return (exact.round() + np.sign(total) * (ranks < np.abs(total))).clip(-most, most).reshape(
        weights.shape
    ), scale


def _with_kernels_rounded(model: onnx.ModelProto, most: int) -> onnx.ModelProto:
    rounded = copy.deepcopy(model)
    for tensor in rounded.graph.initializer:
        if len(tensor.dims) == 4 and tensor.dims[-1] == 3:
            levels, scale = to_levels(numpy_helper.to_array(tensor), most)
            tensor.CopyFrom(numpy_helper.from_array(levels * scale, tensor.name))
    return rounded


def _evened(model: onnx.ModelProto, products: list[str], batches: list[Batch]) -> onnx.ModelProto:
    """Where a few input channels of a product are far larger than the rest, its weights take over half of that."""
    evened, probe = copy.deepcopy(model), copy.deepcopy(model)
    graph, nodes = evened.graph, [node for node in evened.graph.node if node.name in products]
    probe.graph.output.extend(helper.make_empty_tensor_value_info(node.input[0]) for node in nodes)
    network, peaks = OnnxNetwork(probe.SerializeToString(), Path()), defaultdict[str, Any](float)
    for batch in batches:
        for name, values in network(*batch).items():
            peaks[name] = np.maximum(peaks[name], np.abs(values).reshape(-1, values.shape[-1]).max(0))
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    for node in nodes:
        given, peak, weights = node.input[0], peaks[node.input[0]], tensors[node.input[1]]
        if peak.max() > 4 * np.median(peak):
            scale = np.sqrt(np.maximum(peak, np.median(peak)))
            weights.CopyFrom(
                numpy_helper.from_array(numpy_helper.to_array(weights) * scale[:, None], weights.name)
            )
            graph.initializer.append(numpy_helper.from_array(1 / scale, f"{given}.evening"))
            node.input[0] = f"{given}.even"
            graph.node.insert(
                list(graph.node).index(node),
                helper.make_node("Mul", [given, f"{given}.evening"], [node.input[0]]),
            )
    return evened


def _sharing_floats(model: onnx.ModelProto) -> onnx.ModelProto:
    """ONNX Runtime expands bytes anew for each float layer that reads them, unless one node stands between."""
    graph = model.graph
    expanded = {node.output[0] for node in graph.node if node.op_type == "DequantizeLinear"}
    readers = defaultdict(list)
    for node in graph.node:
        if node.op_type == "Conv" and node.input[0] in expanded and node.input[1] not in expanded:
            readers[node.input[0]].append(node)
    for name, nodes in readers.items():
        if len(nodes) > 1:
            at = list(graph.node).index(nodes[0])
            for node in nodes:
                node.input[0] = f"{name}.shared"
            graph.node.insert(at, helper.make_node("Sum", [name], [f"{name}.shared"]))
    return model


def _trunk(graph: onnx.GraphProto, convolutions: list[str]) -> list[str]:
    """Those convolutions, and the shortcuts, sums and activations between them."""
    summed = {name for node in graph.node if node.op_type == "Add" for name in node.input}
    chosen, in_bytes, constants = [], set[str](), {"", *(tensor.name for tensor in graph.initializer)}
    for node in graph.node:
        is_shortcut = node.op_type == "Conv" and node.output[0] in summed
        known = [name in in_bytes for name in node.input if name not in constants]
        follows = (
            any(known)
            if node.op_type == "Add"
            else all(known) and (is_shortcut or node.op_type in ("Relu", "Resize"))
        )
        if node.name in convolutions or follows:
            chosen.append(node.name)
            in_bytes.update(node.output)
    return chosen


def store_weights_smaller(model: onnx.ModelProto, precision: str) -> None:
    """As scaled bytes, or as float16 where that changes no value. Engines expand them on loading."""
    graph, nodes = model.graph, []
    for tensor in list(graph.initializer):
        weights, name = numpy_helper.to_array(tensor), tensor.name
        if weights.dtype != np.float32 or weights.size <= _LARGE:
            continue
        if weights.size > _IN_BYTES_ABOVE.get(precision, math.inf):
            levels, scale = to_levels(weights, 127)
            # Unsigned, as TensorRT takes a signed byte for a quantised layer's.
            tensor.CopyFrom(numpy_helper.from_array((levels + 128).astype(np.uint8), f"{name}.bytes"))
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
