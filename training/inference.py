"""A trained model as the backends and the exporter run it: bytes in, float32 out."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from plugins.operators import Pooling
from runtime.card import Card
from training.checkpoint import load_model
from training.network.pooling import MICP, SCP, Corners


class Deployed(nn.Module):
    def __init__(self, network: nn.Module, dtype: torch.dtype) -> None:
        super().__init__()
        self.network, self.dtype = network.to(dtype).eval(), dtype

    def forward(self, *inputs: Tensor) -> dict[str, Tensor]:
        given = (tensor if tensor.dtype == torch.int32 else tensor.to(self.dtype) for tensor in inputs)
        return {name: out.float() for name, out in self.network(*given).items()}


def replace_pooling(network: nn.Module, make: Callable[[Pooling], nn.Module]) -> None:
    """Swap every pooling layer for `make`'s form of it."""
    for name, layer in list(network.named_modules()):
        if isinstance(layer, (MICP, Corners)) and name.endswith(".corners"):
            network.set_submodule(name, make(Pooling(type(layer).__name__, int(layer.top_left))))
        elif isinstance(layer, SCP):
            network.set_submodule(name, make(Pooling("SCP", layer.radius)))


def networks_for_inference(path: Path, device: torch.device) -> tuple[Card, dict[str, nn.Module]]:
    model = load_model(path).to(device)
    if device.type == "cuda":
        from plugins.torch_pooling import KernelPooling

        replace_pooling(model, KernelPooling)
    dtype = torch.float16 if device.type == "cuda" else torch.float32
    return model.card, {name: Deployed(part, dtype) for name, part in model.parts().items()}
