"""The inspector: a deeper look at the few texts and connectors whose boxes the refiner doubts."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from runtime.card import CLOSE_SIDE, INSPECTED_ROLES
from training.network.blocks import Conv, Residual
from training.network.refiner import SIDE_CHANNELS, CropEntry, side_logits


class Inspector(nn.Module):
    """(n, 1, 64, 64) crops, to where each side lies.

    In training it also says which ink is the symbol's own, which teaches it to follow a stroke across another.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        fine, middle, coarse, cells = 3 * width, 4 * width, 4 * width, CLOSE_SIDE // 4
        self.stem = nn.Sequential(CropEntry(), Conv(4, width), Conv(width, width), Conv(width, fine, 3, 2))
        # The box that was given lies at the same cells in every crop.
        self.place = nn.Parameter(0.1 * torch.randn(1, cells, cells, fine).permute(0, 3, 1, 2))
        self.fine = Residual(fine, fine)
        self.middle = nn.Sequential(Conv(fine, middle, 3, 2), Residual(middle, middle))
        self.coarse = nn.Sequential(Conv(middle, coarse, 3, 2), Residual(coarse, coarse))
        self.middle_up = Conv(middle, fine)
        self.fine_up = Residual(fine, fine)
        self.positions = Conv(fine, len(INSPECTED_ROLES) * SIDE_CHANNELS, 1, relu=False, gain=0.3)
        self.own_ink = Conv(fine, len(INSPECTED_ROLES) * 4, 1, relu=False, gain=0.3)

    def forward(self, ink: Tensor) -> dict[str, Tensor]:
        fine = self.fine(self.stem(ink) + self.place)
        middle = self.middle(fine)
        middle = self.middle_up(middle + functional.interpolate(self.coarse(middle), scale_factor=2))
        fine = self.fine_up(fine + functional.interpolate(middle, scale_factor=2))
        outputs = {"sides": side_logits(self.positions(fine))}
        return (
            outputs | {"own_ink": functional.pixel_shuffle(self.own_ink(fine), 2)}
            if self.training
            else outputs
        )
