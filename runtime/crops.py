"""The input of the refiner and the inspector: each symbol cut from the full-size ink, as a square.

The grid is finest at the box's sides and coarse in its middle, so the head of a long arrow and the
last letter of a long text stay visible.
"""

from __future__ import annotations

import cv2
import numpy as np

from runtime.card import CLOSE_SIDE, CROP_SIDE
from runtime.geometry import Array, box_centres, box_sizes

_SMALLEST_BOX = 14  # detector pixels, as are the distances below


def _spread(side: int, *knots: int) -> Array:
    """From where the knots lie to where all grid lines do. `knots` are those of the left half."""
    every = [*knots, *(side - knot for knot in reversed(knots))]
    return np.stack([np.interp(np.arange(side + 1), every, row) for row in np.eye(len(every))])


_SPREAD = _spread(CROP_SIDE, 0, 4, 10, 18)  # the box's own side is the third knot
_CLOSE_SPREAD = _spread(CLOSE_SIDE, 0, 3, 11, 21, 27)


def crop_grids(boxes: Array, pixel: float) -> Array:
    """(n, 2, 49): the x and the y of each crop's grid lines. `pixel` is a detector pixel's size."""
    half, margin = _extents(boxes, pixel)
    knots = [margin, np.minimum(0.5 * margin, 13), 0 * half, -np.minimum(half * 8 / 14, 20)]
    return _grids(boxes, half, knots, _SPREAD * pixel)


def close_grids(boxes: Array, pixel: float) -> Array:
    """(n, 2, 65), for the inspector: fine enough at the sides to tell a barb from the line it meets."""
    half, margin = _extents(boxes, pixel)
    inwards = [-np.minimum(half * 10 / 21, 11), -np.minimum(half * 16 / 21, 28)]
    return _grids(
        boxes, half, [margin, np.minimum(0.6 * margin, 10), 0 * half, *inwards], _CLOSE_SPREAD * pixel
    )


def _extents(boxes: Array, pixel: float) -> tuple[Array, Array]:
    half = np.maximum(box_sizes(boxes) / pixel, _SMALLEST_BOX) / 2
    return half, np.minimum(np.maximum(0.8 * half, 13), 50)


def _grids(boxes: Array, half: Array, beyond_side: list[Array], spread: Array) -> Array:
    reach = half[..., None] + np.stack(beyond_side, -1)
    return box_centres(boxes)[..., None] + np.concatenate([-reach, reach[..., ::-1]], -1) @ spread


class Cropper:
    def __init__(self, ink: Array) -> None:
        # Sums that wrap around still give the right differences.
        self._sums = cv2.integral(ink, sdepth=cv2.CV_32S)

    def __call__(self, grids: Array) -> Array:
        """(n, 1, side, side) uint8: the root of each cell's mean ink, which keeps a thin stroke in a wide cell."""
        lines = grids.round().astype(np.int32)
        low, high = lines[..., :-1], np.maximum(lines[..., 1:], lines[..., :-1] + 1)
        if (high == lines[..., 1:]).all():  # no cell is thinner than a pixel, so neighbours share corners
            strips = np.diff(self._corners(lines, lines), axis=1)
            sums = strips[..., 1:] - strips[..., :-1]
        else:
            corners = self._corners
            sums = corners(high, high) - corners(low, high) - corners(high, low) + corners(low, low)
        areas, means = (high - low).astype(np.float32), sums.astype(np.float32)
        means /= areas[:, 0, None] * areas[:, 1, :, None]
        means /= np.maximum(means.max((1, 2), keepdims=True), 16)
        return (255 * np.sqrt(means)).astype(np.uint8)[:, None]

    def _corners(self, xs: Array, ys: Array) -> Array:
        rows, columns = self._sums.shape
        return self._sums.take(
            ys[:, 1, :, None].clip(0, rows - 1) * columns + xs[:, 0, None].clip(0, columns - 1)
        )


def to_crop(boxes: Array, grids: Array) -> Array:
    """Boxes in the pixels of their crops."""
    lines = np.tile(grids, (1, 2, 1))
    return ((boxes[..., None] - lines[..., :-1]) / np.diff(lines)).clip(0, 1).sum(-1)
