"""DrawnNet's three pooling operators, on (batch, channel, height, width) tensors.

They are modules so that export and the GPU backend can swap in another form of each.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional


class CornerPool(nn.Module):
    """Scans one map down or up each column and another along each row, and adds the two.

    A top-left corner looks down and to the right; a bottom-right one up and to the left.
    """

    def __init__(self, top_left: bool) -> None:
        super().__init__()
        self.top_left = top_left

    def forward(self, vertical: Tensor, horizontal: Tensor) -> Tensor:
        return self._look(vertical, 2) + self._look(horizontal, 3)

    def _look(self, features: Tensor, dim: int) -> Tensor:
        if self.top_left:
            return self.scan(features.flip(dim), dim).flip(dim)
        return self.scan(features, dim)

    def scan(self, features: Tensor, dim: int) -> Tensor:
        raise NotImplementedError


class MICP(CornerPool):
    """Maximal intersection corner pooling, as in CornerNet."""

    def scan(self, features: Tensor, dim: int) -> Tensor:
        return features.cummax(dim).values


class CICP(CornerPool):
    """Cumulative intersection corner pooling: the paper's equations 1 and 2."""

    def scan(self, features: Tensor, dim: int) -> Tensor:
        return features.relu().cumsum(dim, dtype=torch.float32).to(features.dtype)


class Corners(nn.Module):
    """Both corner poolings, their sum and their product: the paper's figure 4."""

    def __init__(self, top_left: bool) -> None:
        super().__init__()
        self.top_left, self.micp, self.cicp = top_left, MICP(top_left), CICP(top_left)

    def forward(self, vertical: Tensor, horizontal: Tensor) -> Tensor:
        # Scaled so that the sum, and its product below, stay inside float16's range.
        largest, total = self.micp(vertical, horizontal), self.cicp(vertical, horizontal) * (1 / 32)
        return torch.cat([total, largest, total + largest, total * largest], 1)


class SCP(nn.Module):
    """Snow pooling: the sum along eight rays, the paper's equation 3."""

    snowflake: Tensor

    def __init__(self, channels: int, radius: int) -> None:
        super().__init__()
        self.radius = radius
        distance = torch.arange(-radius, radius + 1).abs()
        rows, columns = distance[:, None], distance[None]
        on_ray = (rows == 0) | (columns == 0) | (rows == columns)
        self.register_buffer("snowflake", on_ray.float().repeat(channels, 1, 1, 1), False)

    def forward(self, features: Tensor) -> Tensor:
        return functional.conv2d(
            features.relu(), self.snowflake, padding=self.radius, groups=len(self.snowflake)
        )
