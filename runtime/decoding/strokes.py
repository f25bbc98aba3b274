"""Fits the boxes of texts and connectors to whole strokes, where the page is clean enough to tell.

The networks say which ink is whose. They are less sure how far a thin barb or a tall letter goes,
and where strokes are separate, connectivity says that exactly.
"""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np

from runtime.decoding.detection import Detection, stack_boxes
from runtime.geometry import Array, box_areas, box_sizes, lengths, overlap_areas

_SURE = 0.35  # a weaker detection claims no ink
_OUTWARDS = np.array([-1, -1, 1, 1])
_PADDING = 0.4  # detector pixels between a box and its ink
_REACH = 30  # detector pixels that a stroke may go on beyond a box
_CLEAN = 0.75  # the share of a clean page that has no ink at all


def fit_to_strokes(detections: list[Detection], ink: Array, pixel: float) -> list[Detection]:
    """`detections` are in the pixels of `ink`, `pixel` of which make one of the detector's."""
    sample = ink[::4, ::4]
    if np.count_nonzero(sample < 3) < _CLEAN * sample.size:
        return detections
    strokes = cv2.threshold(ink, 0.35 * int(sample.max()), 1, cv2.THRESH_BINARY)[1]
    sure = [detection for detection in detections if detection.score > _SURE and not detection.container]
    # Connectivity survives at half the size, which is four times as fast; the sides come from the full one.
    step = 2 if pixel > 2 else 1
    coarse = cv2.dilate(strokes, np.ones((step, step), np.uint8), anchor=(0, 0))[::step, ::step]
    coarse, shrunk = np.ascontiguousarray(coarse), [d.moved(lambda points: points / step) for d in sure]
    fitted = {
        id(detection): _tightened(_fit(small, shrunk, coarse, pixel / step) * step, strokes, pixel)
        for detection, small in zip(sure, shrunk)
        if detection.role != "node"
    }
    return [replace(d, box=fitted[id(d)]) if id(d) in fitted else d for d in detections]


def _tightened(box: Array, strokes: Array, pixel: float) -> Array:
    x0, y0, x1, y1 = np.maximum(box, 0).round().astype(int)
    x, y, width, height = cv2.boundingRect(strokes[y0:y1, x0:x1])
    inked = np.array([x0 + x, y0 + y, x0 + x + width, y0 + y + height]) + _PADDING * pixel * _OUTWARDS
    return np.where((inked - box) * _OUTWARDS < 0, inked, box) if width else box


def _fit(own: Detection, everything: list[Detection], strokes: Array, pixel: float) -> Array:
    limits = np.tile(strokes.shape[::-1], 2)
    head = own.points[-1] if own.role == "edge" and own.points is not None else None
    focus = own.box if head is None else np.tile(head, 2) + 14 * pixel * _OUTWARDS
    window = np.clip(focus + _REACH * pixel * _OUTWARDS, 0, limits).astype(int)
    origin = np.tile(window[:2], 2)
    around = strokes[window[1] : window[3], window[0] : window[2]].copy()
    x0, y0, x1, y1 = np.maximum(own.box - origin, 0).round().astype(int)
    if head is not None:  # an arrowhead touches its node, so take only what sticks out of the box
        around[y0:y1, x0:x1] = 0
    if not around.any():
        return own.box
    count, labels, stats, _ = cv2.connectedComponentsWithStats(around)
    pieces = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]) + origin
    # What runs out of the window is a node's outline or another connector.
    is_whole = ~((pieces == window) & (window != [0, 0, *limits[:2]])).any(1)
    sticks_out = ((pieces - own.box) * _OUTWARDS).max(1) > 0
    gaps = (
        lengths(np.maximum(np.maximum(pieces[:, :2] - own.box[2:], own.box[:2] - pieces[:, 2:]), 0)) / pixel
    )
    inside = np.bincount(labels[y0:y1, x0:x1].ravel(), minlength=count) / np.maximum(stats[:, 4], 1)
    others, box = [d for d in everything if d is not own], own.box
    for index in np.flatnonzero((is_whole & sticks_out & (gaps < 12))[1:]) + 1:
        piece = pieces[index].astype(float)
        if head is None:
            belongs = inside[index] > 0.88 or _is_writing(piece, gaps[index], own, others, pixel)
        else:
            near_head = gaps[index] < 3 and _distance(head, piece) < 25 * pixel
            belongs = near_head and not _claimants(piece, others, pixel)
        if belongs:
            padded = piece + _PADDING * pixel * _OUTWARDS
            box = np.where((padded - box) * _OUTWARDS > 0, padded, box)
    return box


def _distance(points: Array, box: Array) -> float:
    return float(lengths(points - points.clip(box[:2], box[2:])).min())


def _claimants(piece: Array, others: list[Detection], pixel: float) -> list[Detection]:
    """The symbols that the piece may be part of. The box of a bent connector is mostly empty."""
    shares = overlap_areas(piece, stack_boxes(others) + pixel * _OUTWARDS) / box_areas(piece)
    return [
        other
        for other in (others[index] for index in np.flatnonzero(shares > 0.35))
        if other.role != "edge" or _distance(np.asarray(other.points), piece) < 14 * pixel
    ]


def _is_writing(piece: Array, gap: float, text: Detection, others: list[Detection], pixel: float) -> bool:
    height, (_, above, _, below) = box_sizes(text.box)[1], (piece - text.box) * _OUTWARDS
    # What floats beside a text is a dot, or a letter on its line.
    if box_sizes(piece).max() > 1.6 * height or (
        gap > 0 and box_sizes(piece).max() > 7 * pixel and max(above, below) > 0.2 * height
    ):
        return False
    claimants = _claimants(piece, others, pixel)
    for node in claimants:
        holds_text = node.role == "node" and overlap_areas(text.box, node.box) > 0.8 * box_areas(text.box)
        # A piece of the outline reaches the node's box, or is nearly as long as one of its sides.
        reaches_box = ((piece - node.box) * _OUTWARDS).max() > -2.5 * pixel
        if not holds_text or reaches_box or (box_sizes(piece) > [0.4, 0.7] * box_sizes(node.box)).any():
            return False
    return gap < (12 if claimants else 5)
