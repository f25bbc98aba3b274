"""Pen strokes as a page."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from runtime.errors import InputError
from runtime.geometry import Array
from runtime.inputs.page import Page

# The geometry of the ink data sets: the long side and the margin, in pixels.
_LONG_SIDE, _MARGIN = 1333, 6.6
_LARGEST_COORDINATE = 1e15


def checked_strokes(given: Sequence[Any]) -> list[Array]:
    """Columns after x and y, such as time and pressure, are dropped."""
    try:
        strokes = [np.array(stroke, float) for stroke in given]
    except (ValueError, TypeError):
        strokes = [np.zeros(0)]
    if not all(s.ndim == 2 and len(s) and s.shape[1] >= 2 and np.isfinite(s[:, :2]).all() for s in strokes):
        raise InputError("expected a list of strokes, each a list of one or more finite (x, y) points")
    return [stroke[:, :2] for stroke in strokes]


def strokes_page(strokes: list[Array], name: str | None) -> Page:
    if any(np.abs(stroke).max() > _LARGEST_COORDINATE for stroke in strokes):
        raise InputError(f"{name or 'ink'}: a coordinate is past the limit of {_LARGEST_COORDINATE:g}")
    width, height = placement(strokes)[2]
    return Page(name, width, height, lambda _: render_strokes(strokes), strokes=strokes)


def placement(strokes: Sequence[Array]) -> tuple[float, Array, list[int]]:
    """A point of the ink is at point * scale + shift in its picture. Returns those, and the picture's size."""
    if not strokes:
        return 1.0, np.zeros(2), [_LONG_SIDE, _LONG_SIDE]
    points = np.concatenate(strokes)
    origin, extent = points.min(0), np.ptp(points, axis=0)
    scale = (_LONG_SIDE - 2 * _MARGIN) / (extent.max() if extent.max() > 1e-12 else 1)
    return scale, _MARGIN - origin * scale, (extent * scale + 2 * _MARGIN).round().astype(int).tolist()


def render_strokes(strokes: Sequence[Array]) -> Array:
    """Black on white, with the long side at 1,333 pixels."""
    scale, shift, size = placement(strokes)
    return 255 - draw_strokes([stroke * scale + shift for stroke in strokes], size[::-1], 2)


def draw_strokes(strokes: Sequence[Array], shape: Sequence[int] | Array, thickness: int = 1) -> Array:
    """Ink of 255 on 0. The strokes are in pixels, counted from the first pixel's corner."""
    ink = np.zeros(shape, np.uint8)
    # Repeating the last point makes a dot of a one-point stroke.
    lines = [(np.concatenate([stroke, stroke[-1:]]) * 16 - 7.5).astype(np.int32) for stroke in strokes]
    cv2.polylines(ink, lines, False, (255,), thickness, cv2.LINE_AA, 4)
    # The thinnest pen leaves no mark where it hardly moves.
    for line in lines if thickness == 1 else ():
        if max(cv2.boundingRect(line)[2:]) < 2 * 16:
            cv2.circle(ink, line[len(line) // 2].tolist(), 16, (255,), -1, cv2.LINE_AA, 4)
    return ink
