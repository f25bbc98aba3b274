"""The convolutional encoder, which is also the symbol detector."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from runtime.card import CANVAS_CHANNELS
from training.config import MathNetworkConfig, NetworkConfig
from training.network.backbone import Hourglass
from training.network.blocks import Conv, Output, Residual

_GROWTH, _DENSE_LAYERS = 24, 16  # as in BTTR


class Encoder(nn.Module):
    """A canvas, to each cell's `features` and its `votes`: how well it knows its symbol's box, and that box."""

    def __init__(self, config: MathNetworkConfig) -> None:
        super().__init__()
        self.body = _DenseNet(config.width) if config.encoder == "densenet" else _residual(config.width)
        self.votes = Output(config.width, ["fit", "x0", "y0", "x1", "y1"])

    def features(self, canvas: Tensor) -> Tensor:
        # Motion is centred on 0, and fades with the ink. Where it is unknown, it is 0 too.
        ink, motion = canvas[:, :1] * (1 / 128), canvas[:, 1:] * (1 / 128) - canvas[:, 1:].clamp(max=1)
        return self.body(torch.cat([ink, motion * ink], 1))

    def forward(self, canvas: Tensor) -> dict[str, Tensor]:
        features = self.features(canvas)
        return {"features": features, "votes": self.votes(features)}


def _residual(width: int) -> nn.Module:
    return nn.Sequential(
        nn.PixelUnshuffle(2),
        Conv(4 * CANVAS_CHANNELS, width // 4),
        Conv(width // 4, width // 2, 3, 2),
        Residual(width // 2, width // 2),
        Conv(width // 2, width, 3, 2),
        Residual(width, width),
        Hourglass(NetworkConfig(widths=(width, width * 5 // 4), blocks=(1, 0))),
        Residual(width, width),
    )


class _DenseBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width + _DENSE_LAYERS * _GROWTH
        self.layers = nn.ModuleList(
            nn.Sequential(Conv(given, 4 * _GROWTH, 1, norm=True), Conv(4 * _GROWTH, _GROWTH, norm=True))
            for given in range(width, self.width, _GROWTH)
        )

    def forward(self, features: Tensor) -> Tensor:
        for layer in self.layers:
            features = torch.cat([features, layer(features)], 1)
        return features


class _DenseNet(nn.Module):
    """Three dense blocks. The last is added to the second, as a cell must be small enough for one symbol."""

    def __init__(self, width: int) -> None:
        super().__init__()

        def stage(given: int) -> tuple[nn.Module, int]:
            block = _DenseBlock(given // 2)
            return nn.Sequential(Conv(given, given // 2, 1, norm=True), nn.AvgPool2d(2), block), block.width

        first = _DenseBlock(2 * _GROWTH)
        second, fine = stage(first.width)
        self.coarse, coarse = stage(fine)
        self.fine = nn.Sequential(
            Conv(CANVAS_CHANNELS, 2 * _GROWTH, 7, 2, norm=True), nn.MaxPool2d(2), first, second
        )
        self.from_fine, self.from_coarse = Conv(fine, width, 1, norm=True), Conv(coarse, width, 1, norm=True)

    def forward(self, ink: Tensor) -> Tensor:
        fine = self.fine(ink)
        return self.from_fine(fine) + functional.interpolate(
            self.from_coarse(self.coarse(fine)), scale_factor=2
        )
