"""The math model: an encoder, a context network and a decoder. docs/onnx.md gives their inputs."""

from __future__ import annotations

from typing import Any

import torch
from torch import nn

from runtime.card import MathCard
from training.config import MathConfig, MathNetworkConfig
from training.formulas.encoder import Encoder
from training.formulas.transformer import Context, Decoder, cache_width


def math_card(config: MathConfig, labels: list[str], provenance: dict[str, Any]) -> MathCard:
    network = config.network
    return MathCard(
        labels=labels, feature_width=network.width, cache_width=cache_width(network), **provenance
    )


class MathModel(nn.Module):
    def __init__(self, card: MathCard) -> None:
        super().__init__()
        self.card = card
        config = MathNetworkConfig(**card.config["network"])
        self.encoder = Encoder(config)
        self.context, self.decoder = Context(config, card.labels), Decoder(config, card.labels)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def parts(self) -> dict[str, nn.Module]:
        return {"encoder": self.encoder, "context": self.context, "decoder": self.decoder}
