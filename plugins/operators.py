"""The operators: their names in ONNX and TensorRT, and how their kernels launch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DOMAIN = "drawnnet"  # the ONNX domain
PLUGIN_VERSION = "1"
PLUGIN_NAMESPACE = ""
PREFIX = "DrawnNet"
# Each operator has one integer attribute.
ATTRIBUTES = {"MICP": "top_left", "CICP": "top_left", "Corners": "top_left", "SCP": "radius"}
_THREADS = 128


@dataclass(frozen=True)
class Launch:
    """A kernel takes its pointers first, then these integers."""

    kernel: str
    blocks: int
    threads: int
    integers: tuple[int, ...]


@dataclass(frozen=True)
class Pooling:
    name: str  # a key of ATTRIBUTES
    value: int

    @property
    def op_type(self) -> str:
        return PREFIX + self.name

    @property
    def attribute(self) -> str:
        return ATTRIBUTES[self.name]

    @property
    def growth(self) -> int:
        """Output channels to each of an input."""
        return 4 if self.name == "Corners" else 1

    def output_shape(self, shape: Sequence[Any]) -> tuple[Any, ...]:
        return shape[0], shape[1] * self.growth, shape[2], shape[3]

    def launch(self, shape: tuple[int, ...], half: bool) -> Launch:
        """For contiguous (batch, channel, height, width) tensors."""
        batch, channels, height, width = shape
        planes = batch * channels
        blocks = -(-planes * height * width // _THREADS) if self.name == "SCP" else planes
        kernel = f"{self.name.lower()}_{'fp16' if half else 'fp32'}"
        return Launch(
            kernel, blocks, _THREADS, (channels if self.growth > 1 else planes, height, width, self.value)
        )


def kernel_source() -> bytes:
    return b"\n".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.cu")))
