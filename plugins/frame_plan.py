"""What the host tells the kernels of frames.cu. A graph's arguments are fixed, so these come in memory."""

from __future__ import annotations

from typing import Any

from plugins.operators import Launch

# In the order of the structures `Plan` and `Totals`, whose fields are all 64 bits wide.
PLAN_FIELDS = (
    "frame",
    "frame_width",
    "frame_height",
    "colours",
    "row_stride",
    "pixel_stride",
    "colour_stride",
)
PLAN_SIZE = len(PLAN_FIELDS) + 13
TOTALS = ("lighter", "darker", "ground", "samples", "bare", "picked")  # and then a histogram
THUMBNAIL_SIDE = 256
_BLOCKS, _THREADS = 512, 256


def frame_fields(interface: dict[str, Any]) -> dict[str, int]:
    """For the uint8 array that a `__cuda_array_interface__` describes: (H, W) or (H, W, colours)."""
    height, width, channels = (*interface["shape"], 1)[:3]
    strides = (*(interface.get("strides") or (width * channels, channels)), 1)[:3]
    return dict(zip(PLAN_FIELDS, (interface["data"][0], width, height, min(channels, 3), *strides)))


def spread(kernel: str, *integers: int) -> Launch:
    """For a kernel whose threads stride over their work, however much of it there is."""
    return Launch(kernel, _BLOCKS, _THREADS, integers)
