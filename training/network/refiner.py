"""The refiner: a small network that looks at one symbol at a time, in the full-size ink."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from runtime.card import CROP_SIDE, DiagramCard
from runtime.notation import ROLES
from training.network.blocks import Conv, Output, Patches, class_channels

_PATCH = 4  # pixels to a cell of the finest features
_LARGEST_LOGIT = 80
SIDE_CHANNELS = 4 * _PATCH


class CropEntry(Patches):
    """Scaling last keeps ONNX Runtime from moving the patches as bytes, which takes it ten times as long."""

    def __init__(self) -> None:
        super().__init__(2)

    def forward(self, picture: Tensor) -> Tensor:
        return super().forward(picture) * (1 / 128)


class Refiner(nn.Module):
    """(n, 1, 48, 48) crops, to where each side lies, the symbol's kind, and whether it is one.

    A side is a choice among 48 positions, scored where the ink is. That learns sub-pixel accuracy
    far sooner than regressing four numbers does.
    """

    def __init__(self, width: int, card: DiagramCard) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            CropEntry(), Conv(4, width // 2), Conv(width // 2, width, 3, 2), Conv(width, width)
        )
        self.middle = nn.Sequential(Conv(width, 2 * width, 3, 2), Conv(2 * width, 2 * width))
        self.coarse = Conv(2 * width, 3 * width, 3, 2)
        self.summary = nn.Linear(3 * width * (CROP_SIDE // 16) ** 2, 6 * width)
        self.context = nn.Linear(6 * width, width * (CROP_SIDE // 8) ** 2)
        self.lateral = Conv(2 * width, width, 1, relu=False)
        self.mix = Conv(width, width)
        self.positions = Conv(width, len(ROLES) * SIDE_CHANNELS, 1, relu=False, gain=0.3)
        self.fit = Output(6 * width, [f"{role}/fit" for role in ROLES])
        triggers = [f"{trigger}/trigger" for trigger in card.triggers]
        self.kinds = Output(6 * width, class_channels(card.node_classes) + triggers)

    def forward(self, ink: Tensor) -> dict[str, Tensor]:
        fine = self.fine(ink)
        middle = self.middle(fine)
        summary = self.summary(self.coarse(middle).flatten(1)).relu()
        context = self.context(summary).unflatten(1, (*middle.shape[2:], -1)).permute(0, 3, 1, 2)
        mixed = self.mix(fine + functional.interpolate(self.lateral(middle) + context, scale_factor=2))
        summary = summary[:, :, None, None]
        return {
            "sides": side_logits(self.positions(mixed)),
            "fit": self.fit(summary).flatten(1),
            "kinds": self.kinds(summary).flatten(1),
        }


def side_logits(cells: Tensor) -> Tensor:
    """(n, role, side, position) from `SIDE_CHANNELS` for each role. A side lies where any cell along it says."""
    # A soft maximum, in float32 and within bounds, so that no engine's form of it overflows.
    across, down = cells.float().clamp(-_LARGEST_LOGIT, _LARGEST_LOGIT).exp().chunk(2, 1)
    lines = torch.stack([across.sum(2), down.sum(3)], 1).log()
    # (n, axis, role, near or far side, place in the cell, cell) to x0, y0, x1, y1
    return lines.unflatten(2, (-1, 2, _PATCH)).permute(0, 2, 3, 1, 5, 4).flatten(4).flatten(2, 3)
