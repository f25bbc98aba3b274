"""Export a checkpoint to ONNX, with dynamic batch and size, and check it against torch."""

from __future__ import annotations

import argparse
import logging
import sys
import warnings
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnxscript import opset18 as op
from onnxscript import optimizer
from torch import nn

from export import pooling_nodes
from export.parity import TOLERANCES, check_parity
from export.precision import quantize, store_weights_smaller
from export.samples import Batch, folder_pages, network_inputs, synthetic_pages
from runtime.backends import load_backend
from runtime.backends.model import part_path
from runtime.backends.onnx_backend import OnnxNetwork
from runtime.card import LARGEST_VIEW, METADATA_KEY, Axis, Card, DiagramCard
from runtime.command import run_command
from runtime.errors import InputError
from runtime.files import replacing
from runtime.geometry import Array
from training.checkpoint import SHIPPED_CHECKPOINTS, load_model
from training.inference import Deployed, replace_pooling

_SHIPPED = {
    "shipped" if task == "diagram" else f"shipped-{file.stem}": file
    for task, file in SHIPPED_CHECKPOINTS.items()
}
_TRACED_SIZES = {"batch": 2, "candidates": 5, "moves": 3, "past": 4, "seen": 7}
_CALIBRATION_PAGES = 32
_ANY_SIZE = 2**30
_IR_VERSION = 8  # what the oldest supported ONNX Runtime and TensorRT read


def export_onnx(
    checkpoint: Path,
    out: Path,
    precision: str = "fp32",
    plugins: bool = False,
    calibration: Path | None = None,
) -> list[Path]:
    """Write `out`, and any further network beside it. Nothing is written unless all match torch."""
    if out.suffix != ".onnx":
        raise InputError(f"{out}: the name must end in .onnx")
    model, reference = load_model(checkpoint), load_backend("torch", checkpoint, None)
    replace_pooling(model, pooling_nodes.PoolingNode)
    card, checks = model.card, parity_inputs(model.card)
    if precision.endswith("int8"):
        pages = (
            folder_pages(calibration, _CALIBRATION_PAGES)
            if calibration
            else synthetic_pages(_CALIBRATION_PAGES, 1)
        )
        calibration_inputs = network_inputs(pages, card)
    files = {}
    for part, network in model.parts().items():
        graph = _trace(network, part, card, half=precision == "fp16")
        if precision.endswith("int8"):
            graph = quantize(graph, calibration_inputs[part], signed=precision == "int8")
        store_weights_smaller(graph, precision)
        onnx.helper.set_model_props(graph, {"precision": precision, METADATA_KEY: card.to_json()})
        standard = pooling_nodes.with_standard_operators(graph)
        onnx.checker.check_model(standard)
        exported = OnnxNetwork(standard.SerializeToString(), out)
        error = check_parity(exported, reference.networks[part], checks[part], TOLERANCES[precision])
        print(f"{part}: within {error:.1e} of torch", file=sys.stderr)
        files[part_path(out, part, card)] = pooling_nodes.with_plugin_nodes(graph) if plugins else standard
    for path, graph in files.items():
        with replacing(path) as file:
            file.write(graph.SerializeToString())
    return list(files)


def parity_inputs(card: Card) -> dict[str, list[Batch]]:
    """Two pages, in batches of three and of one: neither is the traced size."""

    def three(array: Array) -> Array:
        flips = (array[0, :, ::-1], array[0, :, :, ::-1]) if array.dtype == np.uint8 else (array[0],) * 2
        return np.stack([array[0], *flips])

    return {
        part: [tuple(map(three, first)), tuple(array[:1] for array in second)]
        for part, (first, second) in network_inputs(synthetic_pages(2, 0), card).items()
    }


def _trace(network: nn.Module, part: str, card: Card, half: bool) -> onnx.ModelProto:
    inputs = card.inputs[part]
    axes = [
        {i: axis.name for i, axis in enumerate(given.axes) if isinstance(axis, Axis)}
        for given in inputs.values()
    ]
    examples = tuple(
        torch.zeros(
            [
                a if isinstance(a, int) else _TRACED_SIZES.get(a.name, a.least * i)
                for i, a in enumerate(given.axes)
            ],
            dtype=getattr(torch, given.dtype),
        )
        for given in inputs.values()
    )
    deployed = Deployed(network, torch.float16 if half else torch.float32).eval()
    deployed.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            deployed,
            examples,
            input_names=list(inputs),
            output_names=list(deployed(*examples)),
            dynamic_shapes=(tuple(dict.fromkeys(own, torch.export.Dim.DYNAMIC) for own in axes),),
            opset_version=pooling_nodes.OPSET,
            custom_translation_table={torch.ops.aten.gelu.default: _gelu},
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    optimizer.fold_constants(program.model, input_size_limit=_ANY_SIZE, output_size_limit=_ANY_SIZE)
    optimizer.remove_unused_nodes(program.model)
    graph = program.model_proto
    _strip(graph, axes)
    if isinstance(card, DiagramCard):
        channels, most_cells = card.config["network"]["pooled_width"], LARGEST_VIEW // card.stride
        pooling_nodes.define_functions(graph, channels, most_cells, np.float16 if half else np.float32)
    return graph


def _gelu(x: Any, approximate: str = "none") -> Any:
    """In an order that ONNX Runtime knows, and fuses into one pass."""
    constants: list[Any] = [op.Constant(value_float=value) for value in (0.5, 1.0, 2**0.5)]
    half, one, root = (op.CastLike(constant, x) for constant in constants)
    return op.Mul(op.Mul(x, op.Add(op.Erf(op.Div(x, root)), one)), half)


def _strip(model: onnx.ModelProto, axes: list[dict[int, str]]) -> None:
    """Name the axes plainly, and drop the exporter's notes, which hold this machine's paths."""
    model.ir_version = _IR_VERSION
    graph = model.graph
    del graph.value_info[:]
    for item in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del item.metadata_props[:]
    for value, names in zip_longest((*graph.input, *graph.output), axes):
        dims = value.type.tensor_type.shape.dim
        of_output = {0: "batch", 2: "rows", 3: "columns"} if len(dims) == 4 else {0: "batch"}
        for axis, dim in enumerate(dims):
            if dim.dim_param:
                dim.dim_param = (names or of_output).get(axis, f"{value.name}_{axis}")


def add_arguments(parser: argparse.ArgumentParser, precision: str) -> None:
    def checkpoint(name: str) -> Path:
        return _SHIPPED.get(name, Path(name))

    parser.add_argument("checkpoint", type=checkpoint, help=f"a .pth file, or one of {', '.join(_SHIPPED)}")
    parser.add_argument("-o", "--out", type=Path, help="by default, beside the checkpoint")
    parser.add_argument("--precision", choices=list(TOLERANCES), default=precision)
    parser.add_argument("--plugins", action="store_true", help="TensorRT plugin nodes for the pooling")
    parser.add_argument("--calibration", type=Path, metavar="FOLDER", help="images for INT8; else synthetic")


def default_out(checkpoint: Path, suffix: str) -> Path:
    return (Path(checkpoint.name) if checkpoint in _SHIPPED.values() else checkpoint).with_suffix(suffix)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m export.to_onnx", description=__doc__)
    add_arguments(parser, "fp32")
    given = parser.parse_args(argv)
    out = given.out or default_out(given.checkpoint, ".onnx")
    print(*export_onnx(given.checkpoint, out, given.precision, given.plugins, given.calibration), sep="\n")


if __name__ == "__main__":
    run_command(main)
