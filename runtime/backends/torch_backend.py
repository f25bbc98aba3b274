"""A checkpoint in torch: float32 on the CPU; float16, the pooling kernels and CUDA graphs on a GPU."""

from __future__ import annotations

from pathlib import Path

import torch
from torch import nn

from runtime.backends.model import Model, Network
from runtime.errors import DeviceError
from runtime.geometry import Array


def load(path: Path, gpu: int | None) -> Model:
    from training.inference import networks_for_inference

    if gpu is not None and gpu >= torch.cuda.device_count():
        raise DeviceError(f"torch: finds no CUDA device {gpu}")
    card, parts = networks_for_inference(
        path, torch.device("cpu") if gpu is None else torch.device("cuda", gpu)
    )
    if gpu is None:
        return Model(card, "torch-cpu", {name: _on_cpu(part) for name, part in parts.items()})
    from runtime.backends.torch_on_gpu import on_gpu

    return on_gpu(card, parts, gpu)


def _on_cpu(network: nn.Module) -> Network:
    @torch.inference_mode()
    def run(*inputs: Array) -> dict[str, Array]:
        return {name: out.contiguous().numpy() for name, out in network(*map(torch.tensor, inputs)).items()}

    return run
