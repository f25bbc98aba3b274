"""The reader: depthwise convolutions, two attention layers, and CTC.

It has the layers of PaddleOCR's PP-OCRv6 small recogniser, so that it can start from those weights,
but takes one channel at two thirds of the height.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from runtime.card import ReaderCard
from training.network.blocks import Output

# For each stage: its width, and for each of its blocks whether it weighs its channels.
_STAGES = ((96, (True, False, False)), (192, (True, False, True, False, True, False)), (384, (True, False)))
_NECK, _HEADS = 120, 8


class _Stem(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Conv2d(1, 48, 3, 2, 1)
        self.narrow, self.widen = nn.Conv2d(48, 24, 2), nn.Conv2d(24, 48, 2)
        self.second = nn.Sequential(nn.Conv2d(96, 48, 3, 2, 1), nn.ReLU(), nn.Conv2d(48, 96, 1), nn.ReLU())

    def forward(self, picture: Tensor) -> Tensor:
        features = functional.pad(self.first(picture).relu(), (0, 1, 0, 1))
        mixed = self.widen(functional.pad(self.narrow(features).relu(), (0, 1, 0, 1))).relu()
        return self.second(torch.cat([functional.max_pool2d(features, 2, 1), mixed], 1))


class _Block(nn.Module):
    def __init__(self, in_width: int, width: int, weighs: bool) -> None:
        super().__init__()
        self.keeps_shape = in_width == width
        self.local = nn.Conv2d(in_width, in_width, 3, (1 if self.keeps_shape else 2, 1), 1, groups=in_width)
        self.gate = None
        if weighs:
            squeeze, excite = nn.Conv2d(width, width // 4, 1), nn.Conv2d(width // 4, width, 1)
            self.gate = nn.Sequential(squeeze, nn.ReLU(), excite, nn.Hardsigmoid())
        self.mix = nn.Sequential(
            nn.Conv2d(in_width, 2 * in_width, 1), nn.GELU(), nn.Conv2d(2 * in_width, width, 1)
        )

    def forward(self, features: Tensor) -> Tensor:
        features = self.local(features)
        if self.gate:
            features = features * self.gate(features.mean((2, 3), keepdim=True))
        # As matrix products, which engines run in 8 bits without rounding what comes out.
        mixed = _product(functional.gelu(_product(features.permute(0, 2, 3, 1), self.mix[0])), self.mix[2])
        return features + mixed.permute(0, 3, 1, 2) if self.keeps_shape else mixed.permute(0, 3, 1, 2)


def _product(pixels: Tensor, conv: nn.Module) -> Tensor:
    assert isinstance(conv, nn.Conv2d)
    return functional.linear(pixels, conv.weight.flatten(1), conv.bias)


class _Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.qkv = nn.Sequential(nn.LayerNorm(_NECK), nn.Linear(_NECK, 3 * _NECK))
        self.merge = nn.Linear(_NECK, _NECK)
        self.mix = nn.Sequential(
            nn.LayerNorm(_NECK), nn.Linear(_NECK, 2 * _NECK), nn.SiLU(), nn.Linear(2 * _NECK, _NECK)
        )

    def forward(self, steps: Tensor) -> Tensor:
        query, key, value = self.qkv(steps).unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4).unbind()
        weights = (query * (_NECK // _HEADS) ** -0.5 @ key.transpose(2, 3)).softmax(3)
        steps = steps + self.merge((weights @ value).transpose(1, 2).flatten(2))
        return steps + self.mix(steps)


class LineNetwork(nn.Module):
    """(batch, 1, 32, W) ink, to `characters`: (batch, W / 8, 1 + alphabet) logits, the blank first."""

    def __init__(self, alphabet: str) -> None:
        super().__init__()
        layers: list[nn.Module] = [_Stem()]
        in_width = _STAGES[0][0]
        for width, blocks in _STAGES:
            layers += [_Block(in_width, width, False)] * (in_width != width)
            layers += [_Block(width, width, weighs) for weighs in blocks]
            in_width = width
        self.body = nn.Sequential(*layers, nn.AvgPool2d(2))
        self.bypass = nn.Sequential(nn.Conv2d(in_width, _NECK, 1), nn.SiLU())
        self.entry = nn.Sequential(nn.Conv2d(in_width, _NECK, 1), nn.SiLU())
        self.local = nn.Sequential(nn.Conv2d(_NECK, _NECK, (1, 7), padding=(0, 3), groups=_NECK), nn.SiLU())
        self.attention = nn.Sequential(_Attention(), _Attention(), nn.LayerNorm(_NECK, 1e-6))
        self.characters = Output(_NECK, ["blank", *alphabet])

    def forward(self, ink: Tensor) -> dict[str, Tensor]:
        features = self.body(1 - ink * (2 / 255))
        steps = self.entry(features)
        steps = self.attention((steps + self.local(steps))[:, :, 0].transpose(1, 2))
        logits = self.characters(steps.transpose(1, 2)[:, :, None] + self.bypass(features))
        return {"characters": logits[:, :, 0].transpose(1, 2)}


class Reader(nn.Module):
    def __init__(self, card: ReaderCard) -> None:
        super().__init__()
        self.card = card
        self.reader = LineNetwork(card.alphabet)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def parts(self) -> dict[str, nn.Module]:
        return {"reader": self.reader}
