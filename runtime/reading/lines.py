"""Cuts a text's box into its lines, with a small network that also tells which way up it is written."""

from __future__ import annotations

import os

import cv2
import numpy as np

from runtime.backends import load_task
from runtime.backends.model import SHIPPED_LINES, Model
from runtime.card import BLOCK_HEIGHT, BLOCK_WIDTH, MOST_CROPS, LinesCard
from runtime.decoding.boxes import keep_best
from runtime.decoding.maps import find_peaks
from runtime.geometry import Array, bounding_box, box_centres, box_sizes
from runtime.ink import extract_ink, shrink, stretch_contrast

ROW_STEP = 4  # pixels of a block to a row of the network's output
TURNS = (0, 1, -1)  # quarter turns clockwise that put a text upright
_WINDOW = 1.3  # of the box, which may have cut a letter off
_LEAST_HEAT = 0.5
_LEAST_LINE = 1.25  # of its height
_AGREEMENT = np.array([0.5, 0.35, 0.5, 0.35])  # in the heights of a line
_FRAME = np.array([-0.08, -0.05, 0.08, 0.05])  # around a line, in its heights


def window_around(picture: Array, box: Array) -> tuple[Array, Array]:
    """The part of the picture that the network is shown, and its top left corner."""
    size = box_sizes(box)
    half = np.maximum(np.maximum(size, size[::-1] * [0.25, 0.06]) * _WINDOW / 2, 3)
    (x0, y0), (x1, y1) = corners = (box_centres(box) + [-half, half]).round().astype(int)
    rows, columns = (
        np.arange(a, b).clip(0, most - 1) for a, b, most in zip((y0, x0), (y1, x1), picture.shape)
    )
    is_within = min(x0, y0) >= 0 and y1 <= len(picture) and x1 <= picture.shape[1]
    return picture[y0:y1, x0:x1] if is_within else picture[rows[:, None], columns], corners[0]


def block_ink(window: Array) -> Array:
    """The network's input: the window's ink, stretched to one shape."""
    size = min(window.shape[1], 2 * BLOCK_WIDTH), min(len(window), BLOCK_HEIGHT)
    return stretch_contrast(cv2.resize(extract_ink(shrink(window, size)), (BLOCK_WIDTH, BLOCK_HEIGHT)))


class LineFinder:
    def __init__(self, model: str | os.PathLike[str] | Model | None = None, device: str = "auto") -> None:
        self._network = load_task(model or SHIPPED_LINES, device, LinesCard)[1].networks["lines"]

    def __call__(self, picture: Array, boxes: Array) -> list[list[Array]]:
        """For each box, upright pictures of its lines, from the top."""
        windows = [window_around(picture, box)[0] for box in boxes]
        lines, logits = self._look(windows)
        tallness = np.log(np.divide(*np.maximum(box_sizes(boxes), 1).T[::-1])).clip(-2, 2)
        logits[:, 1:] += 1.5 * tallness[:, None] - [1.5, 6]  # few texts are sideways, and fewer run downwards
        turned = np.flatnonzero(logits.argmax(1))
        for index in turned:
            windows[index] = np.ascontiguousarray(np.rot90(windows[index], -TURNS[logits[index].argmax()]))
        if len(turned):
            lines[turned] = self._look([windows[index] for index in turned])[0]
        sizes = box_sizes(boxes)
        sizes[turned] = sizes[turned, ::-1]
        return [_cut(*given) for given in zip(windows, lines, sizes)]

    def _look(self, windows: list[Array]) -> tuple[Array, Array]:
        blocks = np.stack([block_ink(window) for window in windows])[:, None]
        outputs = [
            self._network(blocks[start : start + MOST_CROPS]) for start in range(0, len(blocks), MOST_CROPS)
        ]
        lines, turns = (np.concatenate([batch[name] for batch in outputs]) for name in ("lines", "turns"))
        return lines, turns


def _cut(window: Array, lines: Array, size: Array) -> list[Array]:
    """`size` is that of the text's box, in the middle of the window.

    `lines` is (5, rows): heat, then x0, y0, x1 and y1 as shares of the window, y from the row's centre.
    """
    rows = find_peaks(lines[0, :, None], _LEAST_HEAT, lines.shape[1])[0]
    rows = rows if len(rows) else lines[0].argmax(keepdims=True)
    boxes = lines[1:, rows].T + ((rows + 0.5) * ROW_STEP / BLOCK_HEIGHT)[:, None] * [0, 1, 0, 1]
    middles, heights = box_centres(boxes)[:, 1], box_sizes(boxes)[:, 1]
    kept = keep_best(np.abs(middles[:, None] - middles) < 0.35 * np.minimum(heights[:, None], heights))
    boxes = boxes[kept][middles[kept].argsort()] * np.tile(window.shape[1::-1], 2)
    if (box_sizes(boxes)[:, 0] < _LEAST_LINE * box_sizes(boxes)[:, 1]).all():  # the halves of one character
        boxes = bounding_box(boxes.reshape(-1, 2))[None]
    # Where the two nearly agree, the text's own box is the more exact: it knows of quotes and tails.
    text = (np.tile(window.shape[1::-1], 2) + np.concatenate([-size, size])) / 2
    boxes = np.where(np.abs(boxes - text) < box_sizes(boxes)[:, 1:] * _AGREEMENT, text, boxes)
    framed = np.maximum(boxes + box_sizes(boxes)[:, 1:] * _FRAME, 0).round().astype(int)
    cuts = (window[y0:y1, x0:x1] for x0, y0, x1, y1 in framed)
    return [line for line in cuts if min(line.shape[:2]) >= 3]
