"""Convolution blocks, with batch normalisation (the paper) or without (the small model)."""

from __future__ import annotations

import torch
from torch import Tensor, nn


class Conv(nn.Module):
    def __init__(
        self,
        in_width: int,
        width: int,
        kernel: int = 3,
        stride: int = 1,
        *,
        norm: bool = False,
        relu: bool = True,
        gain: float = 1.0,
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(in_width, width, kernel, stride, kernel // 2, bias=not norm)
        self.norm = nn.BatchNorm2d(width) if norm else nn.Identity()
        self.relu = relu
        variance = (2 if relu else 1) / (in_width * kernel**2)
        nn.init.normal_(self.conv.weight, std=gain * variance**0.5)
        if self.conv.bias is not None:
            nn.init.zeros_(self.conv.bias)

    def forward(self, features: Tensor) -> Tensor:
        conv = self.conv
        if self.training and conv.kernel_size == (1, 1) and conv.stride == (2, 2):
            # For some widths, torch's threaded CPU gradient of a strided 1x1 convolution corrupts memory.
            features = self.norm(nn.functional.conv2d(features[:, :, ::2, ::2], conv.weight, conv.bias))
        else:
            features = self.norm(conv(features))
        return features.relu_() if self.relu else features


class Patches(nn.Module):
    """`PixelUnshuffle` for one channel, spelled so that an engine with channels last only moves whole rows."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.side = side

    def forward(self, picture: Tensor) -> Tensor:
        (batch, _, height, width), side = picture.shape, self.side
        rows = picture.reshape(-1, side, width // side, side).transpose(1, 2)
        return rows.reshape(batch, height // side, width // side, side * side).permute(0, 3, 1, 2)


class Residual(nn.Module):
    def __init__(self, in_width: int, width: int, stride: int = 1, *, norm: bool = False) -> None:
        super().__init__()
        self.first = Conv(in_width, width, 3, stride, norm=norm)
        # A small branch at the start keeps a network without normalisation stable.
        self.second = Conv(width, width, norm=norm, relu=False, gain=0.3)
        reshapes = stride != 1 or in_width != width
        self.shortcut = Conv(in_width, width, 1, stride, norm=norm, relu=False) if reshapes else nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        return self.second(self.first(features)).add_(self.shortcut(features)).relu_()


class Output(nn.Module):
    """The last 1x1 convolution. Its channels have names, so weights survive a change of classes."""

    def __init__(self, in_width: int, channels: list[str]) -> None:
        super().__init__()
        self.channels = channels
        self.weight = nn.Parameter(torch.randn(len(channels), in_width, 1, 1) * 0.01)
        # Nearly every cell of a heatmap is background.
        priors = [-4.0 if name.endswith("heat") else 0.0 for name in channels]
        self.bias = nn.Parameter(torch.tensor(priors))

    def forward(self, features: Tensor) -> Tensor:
        # bfloat16 has too few digits for a position.
        with torch.autocast(features.device.type, enabled=False):
            return nn.functional.conv2d(features.to(self.weight.dtype), self.weight, self.bias)

    def of_rows(self, features: Tensor) -> Tensor:
        """The same, for features on the last axis."""
        with torch.autocast(features.device.type, enabled=False):
            return nn.functional.linear(features.to(self.weight.dtype), self.weight.flatten(1), self.bias)


def class_channels(classes: list[tuple[str, str]]) -> list[str]:
    return [f"{notation}/{kind}/class" for notation, kind in classes]
