"""The refiner's input: each symbol cut from the full-size ink and stretched to a square."""

from __future__ import annotations

import cv2
import numpy as np

from runtime.geometry import Array, box_centres, box_sizes
from runtime.ink import shrink

CROP_SIDE = 48
_SMALLEST_BOX = 19  # network pixels: leaves room for the detector's error on a thin box
_CONTEXT = 1.55


def crop_windows(boxes: Array, pixel: float) -> Array:
    """Whole-pixel windows around (n, 4) boxes. `pixel` is a network pixel's size in the ink."""
    reach = np.maximum(box_sizes(boxes), _SMALLEST_BOX * pixel) * _CONTEXT / 2
    centres = box_centres(boxes)
    return np.concatenate([np.floor(centres - reach), np.ceil(centres + reach)], -1).astype(int)


def cut_crops(ink: Array, windows: Array) -> Array:
    """(n, 1, 48, 48) uint8, each at full contrast. Beyond the page there is no ink."""
    crops = np.zeros((len(windows), 1, CROP_SIDE, CROP_SIDE), np.uint8)
    height, width = ink.shape
    for crop, (x0, y0, x1, y1) in zip(crops, windows.tolist()):
        inside = ink[max(y0, 0) : max(y1, 0), max(x0, 0) : max(x1, 0)]
        if inside.size:
            beyond = (max(side, 0) for side in (-y0, y1 - height, -x0, x1 - width))
            top, bottom, left, right = beyond
            whole = cv2.copyMakeBorder(inside, top, bottom, left, right, cv2.BORDER_CONSTANT)
            square = shrink(whole, (CROP_SIDE, CROP_SIDE))
            crop[0] = cv2.convertScaleAbs(square, alpha=255 / max(int(square.max()), 16))
    return crops


def to_crop(boxes: Array, windows: Array) -> Array:
    """Boxes in the pixels of their windows' crops."""
    return (boxes - np.tile(windows[:, :2], 2)) / np.tile(box_sizes(windows), 2) * CROP_SIDE


def from_crop(boxes: Array, windows: Array) -> Array:
    return boxes / CROP_SIDE * np.tile(box_sizes(windows), 2) + np.tile(windows[:, :2], 2)
