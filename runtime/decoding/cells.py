"""The cells of the detector's maps that a connector runs through, and what each says of it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from runtime.card import PATH_POINTS
from runtime.decoding.maps import cell_centres, read_points
from runtime.geometry import Array

HERE = PATH_POINTS // 2  # a cell's own point on its line
_LEAST_HEAT = 0.2
_MOST_CELLS = 12000
_KINDS = 5 + 2 * PATH_POINTS  # the first channel of the kinds


class LineCells(NamedTuple):
    """The hottest first."""

    rows: Array
    columns: Array
    heat: Array
    boxes: Array
    points: Array  # (n, PATH_POINTS, 2), from the tail to the head
    kinds: Array  # logits


def cells_on_lines(paths: Array, heat: Array, stride: int) -> LineCells:
    """`paths` is the detector's output of that name, and `heat` the chances in its first channel."""
    rows, columns = np.nonzero(heat > _LEAST_HEAT)
    best = np.argsort(-heat[rows, columns], kind="stable")[:_MOST_CELLS]
    rows, columns = rows[best], columns[best]
    points = read_points(paths[1:_KINDS], rows, columns, stride).astype(np.float32)
    offsets = np.abs(points[:, 2 + HERE] - cell_centres(rows, columns, stride))
    through = offsets.max(1, initial=0) < 0.6 * stride
    rows, columns, points = rows[through], columns[through], points[through]
    kinds = paths[_KINDS:, rows, columns].T
    return LineCells(rows, columns, heat[rows, columns], points[:, :2].reshape(-1, 4), points[:, 2:], kinds)
