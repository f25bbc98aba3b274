"""The three pooling operators: their names in ONNX and TensorRT, and how their kernels launch."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

KERNEL_SOURCE = Path(__file__).with_name("pooling.cu")
DOMAIN = "drawnnet"  # the ONNX domain
PLUGIN_VERSION = "1"
PLUGIN_NAMESPACE = ""
PREFIX = "DrawnNet"
# Each operator has one integer attribute.
ATTRIBUTES = {"MICP": "top_left", "CICP": "top_left", "SCP": "radius"}
_THREADS = 128


@dataclass(frozen=True)
class Launch:
    """Every kernel takes two inputs, an output, planes, height, width and the attribute."""

    kernel: str
    blocks: int
    threads: int
    integers: tuple[int, int, int, int]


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

    def launch(self, shape: tuple[int, ...], half: bool) -> Launch:
        """For contiguous (batch, channel, height, width) tensors."""
        batch, channels, height, width = shape
        planes = batch * channels
        blocks = -(-planes * height * width // _THREADS) if self.name == "SCP" else planes
        kernel = f"{self.name.lower()}_{'fp16' if half else 'fp32'}"
        return Launch(kernel, blocks, _THREADS, (planes, height, width, self.value))
