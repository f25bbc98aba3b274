"""Turns a labelled file into a training drawing: its ink, and labels that follow the ink."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np
from skimage.graph import route_through_array

from runtime.geometry import Array, box_centres, box_corners, simplified
from runtime.ink import extract_ink, shrink
from runtime.inputs import open_page
from training.data.drawing import Drawing, LabelledPage, Symbol

_LONGEST_SIDE = 1400
_ROUTE_STEP = 3  # ink pixels per cell of the grid that connectors are routed on


def load_drawing(labelled: LabelledPage, follow_ink: bool) -> Drawing:
    """`follow_ink` finds each connector's path in the picture, for data that gives only its ends."""
    page = open_page(labelled.file)
    scale = min(1.0, _LONGEST_SIDE / max(page.width, page.height))
    size = max(1, round(page.width * scale)), max(1, round(page.height * scale))
    ink = shrink(extract_ink(page.picture(scale)), size)
    clean = cv2.countNonZero(ink) < 0.25 * ink.size
    symbols = [symbol.moved(lambda points: points * scale) for symbol in labelled.symbols]
    if follow_ink:
        costs = _route_costs(ink, symbols)
        symbols = [s if s.path is None else replace(s, path=_route(s, costs)) for s in symbols]
    return Drawing(ink, labelled.notation, [_hug(s, ink, clean) for s in symbols], clean, follow_ink)


def _hug(symbol: Symbol, ink: Array, clean: bool) -> Symbol:
    """An outline with the same box that stays tight when the page is turned."""
    box = symbol.box
    x0, y0, x1, y1 = np.maximum(box, 0).round().astype(int)
    strokes = cv2.findNonZero((ink[y0:y1, x0:x1] > 96).view(np.uint8)) if clean else None
    if strokes is not None:
        hull = cv2.convexHull(strokes).reshape(-1, 2).astype(float)
        span = np.ptp(hull, axis=0)
        if span.all():
            return replace(symbol, outline=(hull - hull.min(0)) / span * (box[2:] - box[:2]) + box[:2])
    if symbol.path is not None:
        return symbol
    corners, centre = box_corners(box), box_centres(box)
    octagon = [centre + (corners - centre) * shrunk for shrunk in ([1, 0.6], [0.6, 1])]
    return replace(symbol, outline=np.concatenate(octagon))


def _route_costs(ink: Array, symbols: list[Symbol]) -> Array:
    """Cheap along strokes, dear across paper, and dearer inside nodes and texts."""
    thick = cv2.dilate(ink, np.ones((_ROUTE_STEP, _ROUTE_STEP), np.uint8))
    strength = thick[1::_ROUTE_STEP, 1::_ROUTE_STEP] / max(int(thick.max()), 1)
    costs = 1 + 12 * (1 - strength) ** 2
    for symbol in symbols:
        if symbol.role != "edge":
            x0, y0, x1, y1 = (np.maximum(symbol.box, 0) / _ROUTE_STEP).round().astype(int)
            costs[y0:y1, x0:x1] *= 3
    return costs


def _route(edge: Symbol, costs: Array) -> Array:
    assert edge.path is not None
    last = np.array(costs.shape[::-1]) - 1
    extent = np.concatenate([edge.outline, edge.path]) / _ROUTE_STEP
    low, high = (np.clip(p, 0, last).astype(int) for p in (extent.min(0), extent.max(0)))
    window = costs[low[1] : high[1] + 1, low[0] : high[0] + 1]
    guide = np.clip(edge.path / _ROUTE_STEP, low, high).astype(np.int32) - low.astype(np.int32)
    if len(guide) > 2:
        off_guide = np.full(window.shape, 3, np.uint8)
        cv2.polylines(off_guide, [guide], False, (1,), 9)
        window = window * off_guide
    cells, _ = route_through_array(window, guide[0, ::-1], guide[-1, ::-1])
    points = (np.array(cells)[:, ::-1] + low + 0.5) * _ROUTE_STEP
    return simplified(np.concatenate([edge.path[:1], points[1:-1], edge.path[-1:]]), _ROUTE_STEP)
