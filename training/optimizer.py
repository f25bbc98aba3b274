"""Muon for the hidden layers and AdamW for the rest.

Muon orthogonalises each layer's update. `torch.optim.Muon` takes no convolution kernels.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn

from training.config import RunConfig


class Muon(torch.optim.Optimizer):
    def __init__(self, weights: list[Tensor], lr: float, weight_decay: float, dtype: torch.dtype) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay, "momentum": 0.93})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                velocity = self.state[weight].setdefault("velocity", torch.zeros_like(weight))
                velocity.lerp_(weight.grad, 1 - group["momentum"])
                ahead = weight.grad.lerp(velocity, group["momentum"]).movedim(1, -1)
                rows = ahead.flatten(1)
                # A step that moves all of a unit's weights one way can switch its ReLU off for good.
                matrix = _orthogonalise((rows - rows.mean(1, keepdim=True)).to(self.dtype))
                # This size of update matches AdamW's, so that one learning rate serves both.
                size = 0.2 * max(matrix.shape) ** 0.5
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.add_(matrix.reshape(ahead.shape).movedim(-1, 1), alpha=-group["lr"] * size)


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps that bring every singular value near 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        factor = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, factor, matrix, beta=3.4445)
    return matrix


def make_optimizers(model: nn.Module, config: RunConfig, dtype: torch.dtype) -> list[torch.optim.Optimizer]:
    rate = config.learning_rate
    if config.optimizer == "adam":
        return [torch.optim.Adam(model.parameters(), rate)]
    if config.optimizer == "relative_adam":
        # A pretrained network with its normalisation folded in has layers of very different sizes.
        groups = [
            {"params": [p], "scale": float(p.detach().square().mean().sqrt()) + 0.01}
            for p in model.parameters()
        ]
        return [torch.optim.Adam(groups, rate, betas=(0.9, 0.99), fused=True)]
    hidden: list[Tensor] = [m.weight for m in model.modules() if isinstance(m, (nn.Conv2d, nn.Linear))]
    rest = [p for p in model.parameters() if not any(p is weight for weight in hidden)]
    return [
        Muon(hidden, rate, config.weight_decay, dtype),
        torch.optim.AdamW(rest, rate, betas=(0.9, 0.99), weight_decay=0, foreach=True),
    ]


def learning_rate(config: RunConfig, step: int, progress: float) -> float:
    """Warm up, hold, then fall in a line to the end of the run."""
    warmth = min(1.0, (step + 1) / (config.warmup_steps + 1))
    left = min(1.0, (1 - progress) / config.decay_share) if config.decay_share else 1.0
    return config.learning_rate * warmth * max(left, config.final_rate)
