"""Every GPU figure: the kernels against torch and the memory's bandwidth, and frames to graphs."""

from __future__ import annotations

import argparse
import multiprocessing
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import repeat
from pathlib import Path

import cv2
import torch

from benchmarks.peers import peer_python, run_contender
from benchmarks.scenes import write_inputs
from export.to_onnx import export_onnx
from plugins.kernels import launch
from plugins.operators import Pooling
from runtime import DeviceError, Recognizer
from runtime.backends import load_backend
from runtime.command import run_command
from runtime.machine import usable_cores
from runtime.timing import describe_stages, time_stages
from training.checkpoint import SHIPPED_CHECKPOINTS
from training.network.pooling import CICP, MICP, SCP, Corners

_SHAPES = ((1, 16, 56, 48), (64, 16, 56, 48), (32, 128, 128, 128))  # a frame, a batch, and the paper's maps
_REPEATS, _FRAMES = 20, 1000


def seconds_on_gpu(work: Callable[[], object]) -> float:
    """In a CUDA graph, so that launches from Python do not count."""
    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(_REPEATS):
            work()

    def replay() -> None:
        graph.replay()
        torch.cuda.synchronize()

    return min(time_stages(replay, 10)[0]) / _REPEATS


def kernels() -> None:
    source, target = torch.empty((2, 1 << 29), dtype=torch.uint8, device="cuda")
    bandwidth = 2 * source.nbytes / seconds_on_gpu(partial(target.copy_, source))
    print(f"a copy moves {bandwidth / 1e9:.0f} GB a second")
    for shape in _SHAPES:
        layers = {"Corners": Corners(True), "MICP": MICP(True), "CICP": CICP(True), "SCP": SCP(shape[1], 2)}
        for name, layer in layers.items():
            pooling = Pooling(name, 2 if name == "SCP" else 1)
            inputs = list(
                torch.randn((1 if name == "SCP" else 2, *shape), dtype=torch.float16, device="cuda")
            )
            out = inputs[0].new_empty(pooling.output_shape(shape))
            own = seconds_on_gpu(partial(_launch, pooling, inputs, out))
            plain = seconds_on_gpu(partial(layer.cuda().half(), *inputs))
            share = sum(tensor.nbytes for tensor in (*inputs, out)) / own / bandwidth
            print(f"{name} {shape}: {own * 1e6:.1f} us, {plain / own:.1f} times torch, {share:.0%} of a copy")


def _launch(pooling: Pooling, inputs: list[torch.Tensor], out: torch.Tensor) -> None:
    pointers, stream = [tensor.data_ptr() for tensor in inputs], torch.cuda.current_stream().cuda_stream
    launch(pooling, pointers, out.data_ptr(), tuple(inputs[0].shape), True, stream)


def _stream_frames(model: Path, file: Path, start: float) -> float:
    """When this process finished its frames, all having begun at `start`."""
    recognizer, frame = Recognizer(model, "cuda", read_text=False), cv2.imread(str(file))
    list(recognizer.stream(repeat(frame, 32), video=False))
    time.sleep(max(start - time.time(), 0))
    for _ in recognizer.stream(repeat(frame, _FRAMES), video=False):
        pass
    return time.time()


def frames(backend: str, model: Path, file: Path) -> None:
    recognizer, frame = Recognizer(load_backend(backend, model, 0), read_text=False), cv2.imread(str(file))
    for place, given in (("host", frame), ("GPU", torch.tensor(frame).cuda())):
        recognizer(given)
        seconds, stages = time_stages(partial(recognizer, given), 200)
        print(
            f"{backend}, a 1080p frame on the {place}: {1000 * statistics.median(seconds):.2f} ms ({describe_stages(stages)})"
        )
    processes, start = usable_cores(), time.time() + 45
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        end = max(pool.map(_stream_frames, [model] * processes, repeat(file), repeat(start)))
    print(f"{backend}, {processes} processes: {processes * _FRAMES / (end - start):.0f} frames a second")


def main() -> None:
    argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__).parse_args()
    if not torch.cuda.is_available():
        raise DeviceError("torch finds no CUDA device")
    print(torch.cuda.get_device_name())
    kernels()
    with tempfile.TemporaryDirectory() as folder:
        file, checkpoint = write_inputs(Path(folder))["1080p.jpg"], SHIPPED_CHECKPOINTS["diagram"]
        frames("torch", checkpoint, file)
        try:
            frames(
                "tensorrt", export_onnx(checkpoint, Path(folder, "half.onnx"), "fp16", plugins=True)[0], file
            )
        except DeviceError as error:
            print(f"not measured: {error}")
        peer = run_contender(peer_python(), "yolo-tuned", "cuda", file, 200)
        print(f"peer, a 1080p frame on the host: {1000 * statistics.median(peer['seconds']):.2f} ms")


if __name__ == "__main__":
    run_command(main)
