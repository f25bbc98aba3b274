"""A checkpoint in torch: float32 on the CPU; float16, the pooling kernels and CUDA graphs on a GPU."""

from __future__ import annotations

import threading
from functools import lru_cache
from pathlib import Path

import torch
from torch import Tensor, nn

from runtime.backends.model import Model, Network, refuse_after_fork
from runtime.errors import DeviceError
from runtime.geometry import Array

_GRAPHS_KEPT = 32


def load(path: Path, gpu: int | None) -> Model:
    from training.inference import networks_for_inference

    if gpu is not None and gpu >= torch.cuda.device_count():
        raise DeviceError(f"torch: finds no CUDA device {gpu}")
    device = torch.device("cpu") if gpu is None else torch.device("cuda", gpu)
    card, parts = networks_for_inference(path, device)
    networks = {
        name: _on_cpu(part) if gpu is None else refuse_after_fork(_Graphed(part, device))
        for name, part in parts.items()
    }
    return Model(card, f"torch-{device.type}", networks)


def _on_cpu(network: nn.Module) -> Network:
    @torch.inference_mode()
    def run(batch: Array) -> dict[str, Array]:
        return {name: out.contiguous().numpy() for name, out in network(torch.tensor(batch)).items()}

    return run


class _Graphed:
    """Replays one CUDA graph for each input shape: the network is too small to hide its launches."""

    def __init__(self, network: nn.Module, device: torch.device) -> None:
        self._network, self._device = network, device
        self._lock = threading.Lock()
        self._graph_for = lru_cache(_GRAPHS_KEPT)(self._capture)

    @torch.inference_mode()
    def __call__(self, batch: Array) -> dict[str, Array]:
        count = len(batch)
        padded = 1 << (count - 1).bit_length()  # few shapes, however many crops a page has
        with self._lock, torch.cuda.device(self._device):
            graph, given, outputs = self._graph_for((padded, *batch.shape[1:]))
            given[:count].copy_(torch.tensor(batch))
            graph.replay()
            return {name: out[:count].contiguous().cpu().numpy() for name, out in outputs.items()}

    def _capture(self, shape: tuple[int, ...]) -> tuple[torch.cuda.CUDAGraph, Tensor, dict[str, Tensor]]:
        given = torch.zeros(shape, dtype=torch.uint8, device=self._device)
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):  # libraries set themselves up on a first call, outside capture
            self._network(given)
        stream.synchronize()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            outputs = self._network(given)
        return graph, given, outputs
