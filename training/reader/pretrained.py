"""Starts a reader from PP-OCRv6's small recogniser (PaddlePaddle, Apache-2.0), in ONNX form."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper

from runtime.errors import ModelError
from runtime.geometry import Array
from training.reader.network import Reader


def load_pretrained(model: Reader, path: Path) -> None:
    """The layers come in the same order in both, so weights are matched by position."""
    source = onnx.load(path)
    arrays, parameters = list(_weights(source.graph)), list(model.parameters())
    if len(arrays) != len(parameters):
        raise ModelError(f"{path}: is not PP-OCRv6's small recogniser")
    characters = ["", *{p.key: p.value for p in source.metadata_props}["character"].splitlines(), " "]
    rows = [0, *map(characters.index, model.card.alphabet)]
    arrays[0] = arrays[0].sum(1, keepdims=True)  # grey is three equal channels
    arrays[-2:] = arrays[-2][rows], arrays[-1][rows]
    with torch.no_grad():
        for parameter, array in zip(parameters, arrays):
            parameter.copy_(torch.tensor(array).reshape(parameter.shape))


def _weights(graph: onnx.GraphProto) -> Iterator[Array]:
    """In the order of use, with batch normalisation folded into the convolution before it."""
    values = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    found: list[Array] = []
    for node in graph.node:
        given = [values[name] for name in node.input if name in values]
        if node.op_type == "Identity" and given:
            values[node.output[0]] = given[0]
        elif node.op_type == "BatchNormalization":
            gain, bias, mean, variance = given
            scale = gain / np.sqrt(variance + 1e-5)
            found[-1:] = found[-1] * scale[:, None, None, None], bias - mean * scale
        elif given and given[0].dtype == np.float32 and given[0].size > 1:
            found.append(given[0].T if node.op_type == "MatMul" else given[0])
    return iter(found)
