"""Precision, written into the graph: TensorRT 11 has no flag and no calibrator for it."""

from __future__ import annotations

import logging
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization

from runtime.backends.model import INPUT_NAME
from runtime.geometry import Array


class _Batches(quantization.CalibrationDataReader):
    def __init__(self, batches: list[Array]) -> None:
        self._batches = iter(batches)

    def get_next(self) -> dict[str, Array] | None:
        return next(({INPUT_NAME: batch} for batch in self._batches), None)


def quantize(model: onnx.ModelProto, batches: list[Array]) -> onnx.ModelProto:
    """Symmetric INT8 Q/DQ pairs around the 3x3 convolutions, which do nearly all the work.

    The 1x1 ones stay in floating point: they read the pooled sums, whose range grows with the
    page, and give the coordinates.
    """
    kernels = {tensor.name: tensor.dims[-1] for tensor in model.graph.initializer if len(tensor.dims) == 4}
    names = [n.name for n in model.graph.node if n.op_type == "Conv" and kernels.get(n.input[1], 1) > 1]
    logging.disable(logging.WARNING)  # it advises a pre-processing step that export has done
    try:
        with tempfile.TemporaryDirectory() as folder:
            source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
            onnx.save(model, source)
            quantization.quantize_static(
                source,
                target,
                _Batches(batches),
                per_channel=True,
                nodes_to_quantize=names,
                extra_options={
                    "ActivationSymmetric": True,
                    "QuantizeBias": False,
                    "OpTypesToExcludeOutputQuantization": ["Conv"],
                },
            )
            return onnx.load(target)
    finally:
        logging.disable(logging.NOTSET)


def store_weights_in_half(model: onnx.ModelProto) -> None:
    """Halve the file where that changes no value. Engines fold the casts when they load it."""
    casts = []
    for tensor in model.graph.initializer:
        weights = numpy_helper.to_array(tensor)
        if (
            weights.dtype == np.float32
            and weights.size > 1000
            and (weights.astype(np.float16) == weights).all()
        ):
            name = tensor.name
            tensor.CopyFrom(numpy_helper.from_array(weights.astype(np.float16), f"{name}.half"))
            casts.append(helper.make_node("Cast", [tensor.name], [name], to=TensorProto.FLOAT))
    nodes = [*casts, *model.graph.node]
    del model.graph.node[:]
    model.graph.node.extend(nodes)
