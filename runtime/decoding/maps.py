"""Reading the network's (channel, row, column) maps."""

from __future__ import annotations

import math

import cv2
import numpy as np

from runtime.geometry import Array

_NEIGHBOURS = np.ones((3, 3), np.uint8)
IMPOSSIBLE = -30.0  # a log-probability


def sigmoid(logits: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def log_softmax(logits: Array) -> Array:
    shifted = logits - np.maximum.reduce(logits, -1, keepdims=True)
    return shifted - np.log(np.add.reduce(np.exp(shifted), -1, keepdims=True))


def find_peaks(logits: Array, least: float, most: int) -> tuple[Array, Array, Array]:
    """Rows, columns and heat of the strongest local maxima in one heatmap, strongest first."""
    floor = math.log(least / (1 - least))
    peaks = np.flatnonzero(logits >= np.maximum(cv2.dilate(logits, _NEIGHBOURS), floor))
    heights = logits.take(peaks)
    best = (-heights).argsort(kind="stable")[:most]
    return (*np.divmod(peaks[best], logits.shape[1]), sigmoid(heights[best]))


def cell_centres(rows: Array, columns: Array, stride: int) -> Array:
    return (np.array([columns, rows]).T + 0.5) * stride


def decode_points(values: Array, centres: Array, stride: int) -> Array:
    """(n, k, 2) points from (n, 2k) values, which are asinh of each offset in cells."""
    offsets = np.sinh(np.minimum(np.maximum(values, -7), 7)).reshape(len(values), values.shape[1] // 2, 2)
    return centres[:, None] + offsets * stride


def read_points(maps: Array, rows: Array, columns: Array, stride: int) -> Array:
    return decode_points(maps[:, rows, columns].T, cell_centres(rows, columns, stride), stride)


def cells_at(points: Array, shape: tuple[int, ...], stride: int) -> tuple[Array, Array]:
    """The rows and columns of the cells nearest to those points."""
    cells = np.maximum(points * (1 / stride), 0).astype(np.int32)
    return np.minimum(cells[..., 1], shape[-2] - 1), np.minimum(cells[..., 0], shape[-1] - 1)


def side_weights(boxes: Array, seen_from: Array) -> Array:
    """How far to trust each side of (..., 4) boxes: a cell knows best the sides that are near it."""
    return 1 / (16 + np.abs(boxes - np.concatenate([seen_from, seen_from], -1))) ** 2
