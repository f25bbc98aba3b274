"""The pooling branches of the paper's figures 4 and 5."""

from __future__ import annotations

from torch import Tensor, nn

from training.config import NetworkConfig
from training.network.blocks import Conv
from training.network.pooling import MICP, SCP, Corners


class _Branch(nn.Module):
    """A residual block whose first convolution is replaced by pooling."""

    def __init__(self, config: NetworkConfig, pooled_width: int, width: int) -> None:
        super().__init__()
        norm = config.batch_norm
        self.reduce = Conv(pooled_width, width, 1, norm=norm, relu=False, gain=0.3)
        self.shortcut = Conv(config.widths[0], width, 1, norm=norm, relu=False)
        self.mix = Conv(width, width, norm=norm)

    def forward(self, features: Tensor) -> Tensor:
        return self.mix((self.reduce(self.pool(features)) + self.shortcut(features)).relu_())

    def pool(self, features: Tensor) -> Tensor:
        raise NotImplementedError


def _entry(config: NetworkConfig) -> Conv:
    kernel = 3 if config.decoding == "embedding" else 1
    return Conv(config.widths[0], config.pooled_width, kernel, norm=config.batch_norm, gain=0.3)


class CornerBranch(_Branch):
    def __init__(self, config: NetworkConfig, top_left: bool) -> None:
        super().__init__(config, config.pooled_width * (4 if config.cicp else 1), config.corner_width)
        self.vertical, self.horizontal = _entry(config), _entry(config)
        self.corners = (Corners if config.cicp else MICP)(top_left)

    def pool(self, features: Tensor) -> Tensor:
        return self.corners(self.vertical(features), self.horizontal(features))


class ArrowBranch(_Branch):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config, config.pooled_width, config.widths[0])
        self.entry = _entry(config)
        self.scp = SCP(config.pooled_width, config.scp_radius) if config.scp else None

    def pool(self, features: Tensor) -> Tensor:
        features = self.entry(features)
        return features if self.scp is None else self.scp(features) * (1 / 8)
