"""The encoder's input: ink in one channel and, where strokes are known, the pen's motion in three more."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from runtime.card import CANVAS_CHANNELS
from runtime.geometry import Array, box_sizes, lengths, simplified

SYMBOL_SIZE = 20.0  # pixels along the longer side of a formula's median symbol
READING_SIZE = 22.0  # the model reads best a little above the size that it is trained around
MARGIN = 5
_SPREAD = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Trail:
    """Points a pixel or less apart along some strokes."""

    points: Array
    strokes: Array  # the number of each point's stroke
    motion: Array  # (n, 3) from -1 to 1: direction in x and y, and the time within the stroke


def symbol_size(boxes: Array) -> float:
    """Specks and dots do not count, as a formula may have more of those than of anything else."""
    sizes = sorted(box_sizes(boxes).max(1).tolist())
    rank = 0.75 * (len(sizes) - 1)
    large = sizes[int(rank)] + (sizes[math.ceil(rank)] - sizes[int(rank)]) * (rank % 1)
    return float(statistics.median(size for size in sizes if size >= 0.2 * large))


def follow(strokes: Sequence[Array]) -> Trail:
    """Time is the distance travelled: few files have time stamps, and speed differs by device."""
    corners = [simplified(stroke, 0.25) for stroke in strokes]
    starts, ends = (np.concatenate([c[part] for c in corners]) for part in (np.s_[:-1], np.s_[1:]))
    spans = lengths(ends - starts)
    counts = spans.astype(int) + 1
    piece = np.repeat(np.arange(len(counts)), counts)
    shares = (np.arange(len(piece)) - (counts.cumsum() - counts)[piece] + 0.5) / counts[piece]
    numbers = np.repeat(np.arange(len(corners)), [len(c) - 1 for c in corners])[piece]
    totals = np.bincount(numbers)
    times = (np.arange(len(piece)) - (totals.cumsum() - totals)[numbers] + 0.5) / totals[numbers]
    steps = (ends - starts)[piece]
    motion = np.column_stack([steps / np.maximum(spans, 0.2)[piece, None], 2 * times - 1])
    return Trail(starts[piece] + shares[:, None] * steps, numbers, motion)


def motion_canvas(ink: Array, trail: Trail | None = None) -> Array:
    """(H, W, channels) uint8. A motion of 0 means that it is unknown, and 128 that there is none."""
    canvas: Array = np.zeros((*ink.shape, CANVAS_CHANNELS), np.uint8)
    if trail is not None:
        columns, rows = trail.points.astype(int).T
        canvas[rows, columns, 1:] = 128.5 + 127 * trail.motion
        canvas = cv2.dilate(canvas, _SPREAD)
    canvas[..., 0] = ink
    return canvas
