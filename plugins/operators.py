"""The operators: their names in ONNX and TensorRT, and how their kernels launch."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

DOMAIN = "drawnnet"  # the ONNX domain
PLUGIN_VERSION = "1"
PLUGIN_NAMESPACE = ""
PREFIX = "DrawnNet"
# Each operator has one integer attribute.
ATTRIBUTES = {"MICP": "top_left", "CICP": "top_left", "SCP": "radius"}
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

    def launch(self, shape: tuple[int, ...], half: bool) -> Launch:
        """For contiguous (batch, channel, height, width) tensors."""
        batch, channels, height, width = shape
        planes = batch * channels
        blocks = -(-planes * height * width // _THREADS) if self.name == "SCP" else planes
        kernel = f"{self.name.lower()}_{'fp16' if half else 'fp32'}"
        return Launch(kernel, blocks, _THREADS, (planes, height, width, self.value))


def frame_launch(interface: dict[str, Any], factor: int) -> Launch:
    """For the uint8 array that a `__cuda_array_interface__` describes."""
    height, width, channels = (*interface["shape"], 1)[:3]
    strides = (*(interface.get("strides") or (width * channels, channels)), 1)[:3]
    pixels = -(-height // factor) * -(-width // factor)
    integers = (height, width, min(channels, 3), *strides, factor)
    return Launch("reduce_frame", -(-pixels // _THREADS), _THREADS, integers)


def kernel_source() -> bytes:
    return b"\n".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.cu")))
