"""Torch's part of a GPU backend: binding a module to a stream, and recording the graph that holds it."""

from __future__ import annotations

import threading
from functools import partial

import torch
from torch import nn

from plugins.cuda import Workspace
from runtime.backends.batching import Shapes
from runtime.backends.device_viewer import with_viewers
from runtime.backends.model import Model, Network
from runtime.backends.on_device import Binding, DeviceNetwork, Work, open_device
from runtime.card import Card, Input

_recording = threading.RLock()  # torch's allocator serves one capture at a time


def on_gpu(card: Card, parts: dict[str, nn.Module], gpu: int) -> Model:
    device = open_device(gpu, "torch")
    networks: dict[str, Network] = {
        name: DeviceNetwork(device, partial(_bind, parts[name], gpu, inputs), inputs)
        for name, inputs in card.inputs.items()
    }
    return with_viewers(Model(card, "torch-cuda", networks))


def _bind(
    network: nn.Module, gpu: int, inputs: dict[str, Input], shapes: Shapes, workspace: Workspace
) -> Binding:
    stream = torch.cuda.ExternalStream(workspace.stream, gpu)
    with _recording, torch.cuda.stream(stream), torch.no_grad():
        dtypes = (getattr(torch, own.dtype) for own in inputs.values())
        given = [
            torch.zeros(shape, dtype=dtype, device=stream.device) for shape, dtype in zip(shapes, dtypes)
        ]
        outputs = {name: out.new_empty(out.shape) for name, out in network(*given).items()}

    def enqueue() -> None:
        with _recording, torch.cuda.stream(stream), torch.no_grad():
            for name, out in network(*given).items():
                outputs[name].copy_(out)

    def capture(work: Work) -> Work:
        # Torch must record it, to keep the memory of the layers in between.
        graph = torch.cuda.CUDAGraph()
        with _recording, torch.cuda.stream(stream):
            graph.capture_begin(capture_error_mode="thread_local")
            try:
                work()
            finally:
                graph.capture_end()

        def replay() -> None:
            with torch.cuda.stream(stream):
                graph.replay()

        return replay

    pointers = {name: (out.data_ptr(), tuple(out.shape)) for name, out in outputs.items()}
    return Binding([tensor.data_ptr() for tensor in given], pointers, enqueue, capture)
