"""The line finder: a network that gives each line of a label its box, and its loss."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from runtime.card import BLOCK_WIDTH, LinesCard
from runtime.reading.lines import TURNS
from training.losses import Tensors, class_loss, distance_loss, heat_loss
from training.network.blocks import Conv, Output, Patches

_WIDTH = 96


class LineBoxes(nn.Module):
    """(n, 1, 96, 64) blocks, to `lines`: (n, 5, 24), a heat and a box for each row, and `turns`: (n, 3)."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            Patches(2),
            Conv(4, 16),
            Conv(16, 32, 3, 2),
            nn.Conv2d(32, 48, 3, (1, 2), 1),
            nn.ReLU(),
            Conv(48, 48),
            nn.Conv2d(48, _WIDTH, (1, BLOCK_WIDTH // 8)),
        )
        self.along = nn.ModuleList(
            nn.Conv2d(_WIDTH, _WIDTH, (3, 1), padding=(reach, 0), dilation=(reach, 1))
            for reach in (1, 2, 4, 1)
        )
        self.whole = nn.Conv2d(_WIDTH, _WIDTH, 1)
        self.lines = Output(_WIDTH, ["heat", "x0", "y0", "x1", "y1"])
        self.turns = Output(_WIDTH, [f"{turn}/turn" for turn in TURNS])

    def forward(self, ink: Tensor) -> dict[str, Tensor]:
        rows = self.body(ink * (1 / 128))
        rows = rows + self.whole(rows.relu().mean(2, keepdim=True))
        for layer in self.along:
            rows = rows + layer(rows.relu())
        return {"lines": self.lines(rows)[..., 0], "turns": self.turns(rows.mean(2, keepdim=True)).flatten(1)}


class LineModel(nn.Module):
    def __init__(self, card: LinesCard) -> None:
        super().__init__()
        self.card = card
        self.lines = LineBoxes()
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def parts(self) -> dict[str, nn.Module]:
        return {"lines": self.lines}


def line_losses(outputs: Tensors, batch: Tensors) -> Tensors:
    upright = batch["turns"] == 0
    lines, targets = outputs["lines"][upright], batch["rows"][upright]
    weights = functional.threshold(targets[:, 0], 0.3, 0)
    losses = {
        "lines/heat": heat_loss(lines[:, 0], targets[:, 0]),
        "lines/box": 3 * (weights * distance_loss(lines[:, 1:], targets[:, 1:]).sum(1)).sum(),
        "lines/turn": 0.5 * class_loss(outputs["turns"], batch["turns"]).sum(),
    }
    return {name: loss / len(upright) for name, loss in losses.items()}
