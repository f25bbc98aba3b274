"""Build TensorRT engines for this machine's GPU from a checkpoint, and check them against torch."""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path

from export.parity import TOLERANCES, check_parity
from export.to_onnx import add_arguments, default_out, export_onnx, parity_inputs
from runtime.backends import load_backend
from runtime.command import run_command
from runtime.errors import DeviceError, InputError
from runtime.files import replacing


def export_engine(
    checkpoint: Path,
    out: Path,
    precision: str = "fp16",
    plugins: bool = False,
    calibration: Path | None = None,
    gpu: int = 0,
) -> list[Path]:
    """Write `out`, and any further engine beside it. Nothing is written unless all match torch."""
    if out.suffix not in (".engine", ".plan"):
        raise InputError(f"{out}: the name must end in .engine or .plan")
    if precision == "uint8":
        raise InputError("uint8 is for ONNX Runtime on a CPU; TensorRT takes int8")
    try:
        from runtime.backends.on_device import open_device
        from runtime.backends.tensorrt_build import build_engine
    except ImportError as error:
        raise DeviceError(f"{error} (the `gpu` extra of drawnnet installs it)") from error
    device = open_device(gpu, "tensorrt")
    with tempfile.TemporaryDirectory() as folder, device.current():
        trial = Path(folder, out.name)
        graphs = export_onnx(checkpoint, trial.with_suffix(".onnx"), precision, plugins, calibration)
        engines = [graph.with_suffix(out.suffix) for graph in graphs]
        for graph, engine in zip(graphs, engines):
            engine.write_bytes(build_engine(graph))
            graph.unlink()  # or a broken engine would be rebuilt from it, and pass
        built, reference = load_backend("tensorrt", trial, gpu), load_backend("torch", checkpoint, None)
        # TensorRT may run float32 convolutions in TF32, which has float16's precision.
        tolerance = max(TOLERANCES[precision], TOLERANCES["fp16"])
        for part, batches in parity_inputs(built.card).items():
            error_size = check_parity(built.networks[part], reference.networks[part], batches, tolerance)
            print(f"{part} engine: within {error_size:.1e} of torch", file=sys.stderr)
        for engine in engines:
            with replacing(out.with_name(engine.name)) as file:
                file.write(engine.read_bytes())
    return [out.with_name(engine.name) for engine in engines]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m export.to_trt", description=__doc__)
    add_arguments(parser, "fp16")
    parser.add_argument("--gpu", type=int, default=0)
    given = parser.parse_args(argv)
    out = given.out or default_out(given.checkpoint, ".engine")
    files = export_engine(given.checkpoint, out, given.precision, given.plugins, given.calibration, given.gpu)
    print(*files, sep="\n")


if __name__ == "__main__":
    run_command(main)
