"""Export a checkpoint to ONNX, with dynamic batch and size, and check it against torch."""

from __future__ import annotations

import argparse
import logging
import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn

from export import pooling_nodes
from export.parity import TOLERANCES, check_parity
from export.precision import quantize, store_weights_in_half
from export.samples import folder_pages, network_inputs, synthetic_pages
from runtime.backends import load_backend
from runtime.backends.model import INPUT_NAME, part_path
from runtime.backends.onnx_backend import OnnxNetwork
from runtime.card import LARGEST_VIEW, METADATA_KEY, Card, DiagramCard
from runtime.command import run_command
from runtime.errors import InputError
from runtime.files import replacing
from runtime.geometry import Array
from training.checkpoint import SHIPPED_CHECKPOINT, SHIPPED_READER_CHECKPOINT, load_model
from training.inference import Deployed, replace_pooling

_SHIPPED = {"shipped": SHIPPED_CHECKPOINT, "shipped-reader": SHIPPED_READER_CHECKPOINT}
_CALIBRATION_PAGES = 32
_IR_VERSION = 8  # what the oldest supported ONNX Runtime and TensorRT read


def export_onnx(
    checkpoint: Path,
    out: Path,
    precision: str = "fp32",
    plugins: bool = False,
    calibration: Path | None = None,
) -> list[Path]:
    """Write `out`, and the refiner beside it. Nothing is written unless both match torch."""
    if out.suffix != ".onnx":
        raise InputError(f"{out}: the name must end in .onnx")
    model, reference = load_model(checkpoint), load_backend("torch", checkpoint, None)
    replace_pooling(model, pooling_nodes.PoolingNode)
    card, checks = model.card, parity_inputs(model.card)
    if precision == "int8":
        pages = (
            folder_pages(calibration, _CALIBRATION_PAGES)
            if calibration
            else synthetic_pages(_CALIBRATION_PAGES, 1)
        )
        calibration_inputs = network_inputs(pages, card)
    files = {}
    for part, network in model.parts().items():
        graph = _trace(network, part, card, half=precision == "fp16")
        if precision == "int8":
            graph = quantize(graph, calibration_inputs[part])
        store_weights_in_half(graph)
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


def parity_inputs(card: Card) -> dict[str, list[Array]]:
    """Two pages, in batches of three and of one: neither is the traced size."""
    return {
        part: [np.stack([first[0], first[0, :, ::-1], first[0, :, :, ::-1]]), second[:1]]
        for part, (first, second) in network_inputs(synthetic_pages(2, 0), card).items()
    }


def _trace(network: nn.Module, part: str, card: Card, half: bool) -> onnx.ModelProto:
    dynamic = torch.export.Dim.DYNAMIC
    smallest, _, largest = card.input_shapes[part]
    names = {0: "batch", 2: "height", 3: "width"}
    axes = {axis: name for axis, name in names.items() if smallest[axis] != largest[axis]}
    sides = [smallest[axis] * (axis if axis in axes else 1) for axis in (2, 3)]
    deployed = Deployed(network, torch.float16 if half else torch.float32).eval()
    deployed.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    example = torch.zeros((2, 1, *sides), dtype=torch.uint8)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            deployed,
            (example,),
            input_names=[INPUT_NAME],
            output_names=list(deployed(example)),
            dynamic_shapes=(dict.fromkeys(axes, dynamic),),
            opset_version=pooling_nodes.OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    graph = program.model_proto
    _strip(graph, axes)
    if isinstance(card, DiagramCard):
        channels, most_cells = card.config["network"]["pooled_width"], LARGEST_VIEW // card.stride
        pooling_nodes.define_functions(graph, channels, most_cells, np.float16 if half else np.float32)
    return graph


def _strip(model: onnx.ModelProto, axes: dict[int, str]) -> None:
    """Name the axes plainly, and drop the exporter's notes, which hold this machine's paths."""
    model.ir_version = _IR_VERSION
    graph = model.graph
    del graph.value_info[:]
    for item in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del item.metadata_props[:]
    for values, names in (
        (graph.input, axes),
        (graph.output, {0: "batch", 1: "steps", 2: "rows", 3: "columns"}),
    ):
        for value in values:
            for axis, dim in enumerate(value.type.tensor_type.shape.dim):
                if dim.dim_param:
                    dim.dim_param = names[axis]


def add_arguments(parser: argparse.ArgumentParser, precision: str) -> None:
    def checkpoint(name: str) -> Path:
        return _SHIPPED.get(name, Path(name))

    parser.add_argument("checkpoint", type=checkpoint, help="a .pth file, 'shipped' or 'shipped-reader'")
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
