"""The stacked hourglass. The paper's Hourglass-104 and the small backbone differ in numbers only."""

from __future__ import annotations

from torch import Tensor, nn
from torch.nn import functional

from training.config import NetworkConfig
from training.network.blocks import Conv, Patches, Residual

STEM_STRIDES = {"patches": 8, "cornernet": 4}


class Hourglass(nn.Module):
    def __init__(self, config: NetworkConfig, level: int = 0) -> None:
        super().__init__()
        width, inner_width = config.widths[level : level + 2]
        count, norm = config.blocks[level], config.batch_norm

        def stack(width: int, count: int) -> list[nn.Module]:
            return [Residual(width, width, norm=norm) for _ in range(count)]

        self.skip = nn.Sequential(*stack(width, count * config.skip_blocks))
        self.down = nn.Sequential(Residual(width, inner_width, 2, norm=norm), *stack(inner_width, count - 1))
        self.inner = (
            Hourglass(config, level + 1)
            if level + 2 < len(config.widths)
            else nn.Sequential(*stack(inner_width, config.blocks[-1]))
        )
        self.up = nn.Sequential(*stack(inner_width, count - 1), Residual(inner_width, width, norm=norm))

    def forward(self, features: Tensor) -> Tensor:
        coarse = self.up(self.inner(self.down(features)))
        return self.skip(features) + functional.interpolate(coarse, scale_factor=2)


class Backbone(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        width, norm = config.widths[0], config.batch_norm
        if config.stem == "patches":
            # Folding 4x4 pixels into channels keeps thin strokes and skips the costly fine layers.
            self.stem = nn.Sequential(
                Patches(4),
                Conv(16, width // 2, norm=norm),
                Conv(width // 2, width // 2, norm=norm),
                Conv(width // 2, width, 3, 2, norm=norm),
                Residual(width, width, norm=norm),
            )
        else:
            self.stem = nn.Sequential(
                Conv(1, width // 2, 7, 2, norm=norm), Residual(width // 2, width, 2, norm=norm)
            )
        self.stacks = nn.ModuleList(
            nn.Sequential(Hourglass(config), Conv(width, width, norm=norm)) for _ in range(config.stacks)
        )
        self.links = nn.ModuleList(_Link(width, norm) for _ in range(config.stacks - 1))

    def forward(self, ink: Tensor) -> Tensor:
        features = self.stem(ink)
        for stack, link in zip(self.stacks, self.links):
            features = link(features, stack(features))
        return self.stacks[-1](features)


class _Link(nn.Module):
    """Joins an hourglass's input and output into the next one's input."""

    def __init__(self, width: int, norm: bool) -> None:
        super().__init__()
        self.before = Conv(width, width, 1, norm=norm, relu=False)
        self.after = Conv(width, width, 1, norm=norm, relu=False)
        self.mix = Residual(width, width, norm=norm)

    def forward(self, before: Tensor, after: Tensor) -> Tensor:
        return self.mix((self.before(before) + self.after(after)).relu())
