"""A box from the logits of its sides, which the refiner and the inspector give over a crop's cells."""

from __future__ import annotations

import numpy as np

from runtime.decoding.maps import log_softmax
from runtime.geometry import Array

_NEAR = 2  # cells
_WELL_OFF = 0.1  # of the box's width or height


def read_sides(logits: Array, grids: Array) -> tuple[Array, Array]:
    """From (n, 4, cells) logits: boxes in the grids' pixels, and the chance that each is well off.

    A side is the mean near its median, which a distant second guess can drag only a little.
    """
    chances, lines = np.exp(log_softmax(logits)), np.concatenate([grids, grids], 1)
    centres = (lines[..., 1:] + lines[..., :-1]) / 2
    steps = np.abs(np.arange(logits.shape[-1]) - (chances.cumsum(-1) > 0.5).argmax(-1)[..., None])
    near = chances * (steps <= _NEAR)
    boxes = (near * centres).sum(-1) / near.sum(-1)
    sizes = boxes[:, [2, 3, 2, 3], None] - boxes[:, [0, 1, 0, 1], None]
    offsets, well_off = centres - boxes[..., None], _WELL_OFF * np.abs(sizes)
    is_far = (np.abs(offsets) > well_off) & (steps > 1)
    return boxes + (chances * offsets.clip(-well_off, well_off)).sum(-1), (chances * is_far).sum((1, 2))
