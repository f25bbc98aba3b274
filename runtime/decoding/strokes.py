"""Fits the boxes of texts and connectors to whole strokes, where the page is clean enough to tell.

The networks say which ink is whose. They are less sure how far a thin barb or a tall letter goes,
and where strokes are separate, connectivity says that exactly.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import cv2
import numpy as np

from runtime.decoding.detection import Detection, stack_boxes
from runtime.geometry import Array, box_areas, box_gaps, box_sizes, overlap_areas

_SURE = 0.35  # a weaker detection claims no ink
_EXACT = 0.012  # a box with less doubt is left as it is
_OUTWARDS = np.array([-1, -1, 1, 1])
_PADDING = 0.4  # detector pixels between a box and its ink, as are the distances below
_REACH = 30  # that a stroke may go on beyond a box
_HEAD = 14


def fit_to_strokes(detections: list[Detection], ink: Array, pixel: float) -> list[Detection]:
    """`detections` are in the pixels of `ink`, `pixel` of which make one of the detector's."""
    sure = [detection for detection in detections if detection.score > _SURE and not detection.container]
    page = _Strokes(ink, sure, pixel)
    return [d.boxed(page.fit(d)) if needs_fitting(d) else d for d in detections]


def needs_fitting(detection: Detection) -> bool:
    return detection.role != "node" and detection.score > _SURE and detection.doubt > _EXACT


class _Strokes:
    def __init__(self, ink: Array, symbols: list[Detection], pixel: float) -> None:
        self._ink, self._symbols, self._pixel = ink, symbols, pixel
        self._faintest = int(0.35 * ink[::8].max())
        self._claims = stack_boxes(symbols) + pixel * _OUTWARDS

    def fit(self, own: Detection) -> Array:
        head = own.points[-1] if own.role == "edge" and own.points is not None else None
        box, pixel = own.box, self._pixel
        for piece, gap, inside in self._pieces_sticking_out(own.box, head):
            if head is None:
                belongs = inside > 0.88 or self._is_writing(piece, gap, own)
            else:
                belongs = float(box_gaps(head, piece)) < 25 * pixel and not self._claimants(piece, own)
            if belongs:
                padded = piece + _PADDING * pixel * _OUTWARDS
                box = np.where((padded - box) * _OUTWARDS > 0, padded, box)
        return self._tightened(box)

    def _pieces_sticking_out(self, box: Array, head: Array | None) -> Iterator[tuple[Array, float, float]]:
        """Each one's box, its gap to `box`, and its share within that."""
        (height, width), (x0, y0, x1, y1), pixel = self._ink.shape, box.tolist(), self._pixel
        focus, reach = ([x0, y0, x1, y1], _REACH) if head is None else (head.tolist() * 2, _HEAD + _REACH)
        left, top = (max(0, int(side - reach * pixel)) for side in focus[:2])
        right, bottom = (
            max(0, min(most, int(side + reach * pixel))) for side, most in zip(focus[2:], (width, height))
        )
        around = self._mask(left, top, right, bottom)
        if head is not None:  # an arrowhead touches its node, so take only what sticks out of the box
            a, b, c, d = (max(0, round(side)) for side in (x0 - left, y0 - top, x1 - left, y1 - top))
            around[b:d, a:c] = 0
        if not around.size:
            return
        outlines, nesting = cv2.findContours(
            around, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE, offset=(left, top)
        )
        for outline, parent in zip(outlines, nesting[0, :, 3].tolist() if outlines else ()):
            a, b, across, down = cv2.boundingRect(outline)
            c, d = a + across, b + down
            # What runs out of the window is a node's outline or another connector.
            is_cut = a == left > 0 or b == top > 0 or c == right < width or d == bottom < height
            gap = math.hypot(max(a - x1, x0 - c, 0), max(b - y1, y0 - d, 0)) / pixel
            sticks_out = a < x0 or b < y0 or c > x1 or d > y1
            if parent < 0 and sticks_out and not is_cut and gap < (12 if head is None else 3):
                xs, ys = outline.reshape(-1, 2).T
                inside = np.count_nonzero((x0 - 1 < xs) & (xs < x1) & (y0 - 1 < ys) & (ys < y1)) / len(xs)
                yield np.array([a, b, c, d], float), gap, inside

    def _mask(self, x0: int, y0: int, x1: int, y1: int) -> Array:
        return (self._ink[y0:y1, x0:x1] > self._faintest).view(np.uint8)

    def _tightened(self, box: Array) -> Array:
        x0, y0, x1, y1 = (max(0, round(side)) for side in box.tolist())
        x, y, width, height = cv2.boundingRect(self._mask(x0, y0, x1, y1))
        inked = (
            np.array([x0 + x, y0 + y, x0 + x + width, y0 + y + height]) + _PADDING * self._pixel * _OUTWARDS
        )
        return np.where((inked - box) * _OUTWARDS < 0, inked, box) if width else box

    def _claimants(self, piece: Array, own: Detection) -> list[Detection]:
        """The other symbols that the piece may be part of. The box of a bent connector is mostly empty."""
        claiming = np.flatnonzero(overlap_areas(piece, self._claims) > 0.35 * box_areas(piece))
        return [
            other
            for other in (self._symbols[index] for index in claiming)
            if other is not own
            and (
                other.role != "edge" or box_gaps(np.asarray(other.points), piece).min() < _HEAD * self._pixel
            )
        ]

    def _is_writing(self, piece: Array, gap: float, text: Detection) -> bool:
        height, (_, above, _, below) = box_sizes(text.box)[1], (piece - text.box) * _OUTWARDS
        size, pixel = box_sizes(piece), self._pixel
        # What floats beside a text is a dot, or a letter on its line.
        if size.max() > 1.6 * height or (
            gap > 0 and size.max() > 7 * pixel and max(above, below) > 0.2 * height
        ):
            return False
        claimants = self._claimants(piece, text)
        for node in claimants:
            holds_text = node.role == "node" and overlap_areas(text.box, node.box) > 0.8 * box_areas(text.box)
            # A piece of the outline reaches the node's box, or is nearly as long as one of its sides.
            reaches_box = ((piece - node.box) * _OUTWARDS).max() > -2.5 * pixel
            if not holds_text or reaches_box or (size > [0.4, 0.55] * box_sizes(node.box)).any():
                return False
        return gap < (12 if claimants else 5)
