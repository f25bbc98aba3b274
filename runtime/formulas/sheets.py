"""A formula's strokes or its picture, drawn for the encoder at any scale."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from runtime.card import CANVAS_MULTIPLE, TALLEST_CANVAS, WIDEST_CANVAS
from runtime.errors import InputError
from runtime.formulas.canvas import MARGIN, READING_SIZE, Trail, follow, motion_canvas, symbol_size
from runtime.geometry import Array, bounding_box, box_sizes, lengths
from runtime.ink import extract_ink, shrink, stretch_contrast
from runtime.inputs import Page
from runtime.inputs.strokes import draw_strokes

_LONGEST_SIDE = 2000  # a picture is studied no finer than this
_LONGEST_TRAIL = 200_000  # pixels
_STROKE_TO_SYMBOL = 1.12  # their median sizes
_FAINTEST_INK = 40
_PEN = 1.0  # the least width of a stroke on the canvas


@dataclass(frozen=True)
class View:
    canvas: Array  # (H, W, channels)
    scale: Array | float
    shift: Array  # a point of the source is at point * scale + shift
    trail: Trail | None = None

    def to_source(self, boxes: Array) -> Array:
        return ((boxes.reshape(-1, 2) - self.shift) / self.scale).reshape(-1, 4)


def _frame(box: Array, scale: float) -> tuple[tuple[int, int], Array]:
    """The canvas's shape, and where the box starts in it."""
    extent = box_sizes(box) * scale
    width, height = np.ceil((extent + 2 * MARGIN) / CANVAS_MULTIPLE).astype(int) * CANVAS_MULTIPLE
    if width > WIDEST_CANVAS or height > TALLEST_CANVAS:
        across, down = int(WIDEST_CANVAS / READING_SIZE), int(TALLEST_CANVAS / READING_SIZE)
        raise InputError(
            f"the formula is past the limit of {across} times its symbols' size across, or {down} down"
        )
    return (int(height), int(width)), np.full(2, MARGIN)


class StrokeSheet:
    def __init__(self, strokes: Sequence[Array]) -> None:
        self.strokes = strokes
        self.boxes = np.array([bounding_box(stroke) for stroke in strokes])
        self._box = bounding_box(self.boxes.reshape(-1, 2))
        # Dots alone have no size, and go by their spacing.
        self.symbol_size = (
            _STROKE_TO_SYMBOL * symbol_size(self.boxes) or float(box_sizes(self._box).max()) or 1.0
        )

    def view(self, scale: float) -> View:
        shape, corner = _frame(self._box, scale)
        shift = corner - self._box[:2] * scale
        strokes = [(stroke - self._box[:2]) * scale + corner for stroke in self.strokes]
        if lengths(np.diff(np.concatenate(strokes), axis=0)).sum() > _LONGEST_TRAIL:
            raise InputError(
                f"the strokes are longer than the limit of {_LONGEST_TRAIL / READING_SIZE:.0f} symbols"
            )
        trail = follow(strokes)
        return View(motion_canvas(draw_strokes(strokes, shape), trail), scale, shift, trail)


class PictureSheet:
    def __init__(self, page: Page, crop: Array | None) -> None:
        box = np.array([0.0, 0, page.width, page.height]) if crop is None else crop
        picture = page.picture(_LONGEST_SIDE / box_sizes(box).max())
        self._zoom = picture.shape[1] / page.width
        x0, y0, x1, y1 = (box * self._zoom).astype(int)
        self._origin = np.array([x0, y0])
        self._ink = extract_ink(np.ascontiguousarray(picture[y0 : max(y1, y0 + 1), x0 : max(x1, x0 + 1)]))
        marks = _marks(self._ink)
        self.is_blank = not len(marks)
        if len(marks):
            self.symbol_size = symbol_size(marks) / self._zoom
            self._box = bounding_box(marks.reshape(-1, 2))

    def view(self, scale: float) -> View:
        (x0, y0, x1, y1), scale = self._box, scale / self._zoom
        shape, (x, y) = _frame(self._box, scale)
        width, height = np.maximum(box_sizes(self._box) * scale, 1).round().astype(int).tolist()
        ink = np.zeros(shape, np.uint8)
        ink[y : y + height, x : x + width] = shrink(
            _thickened(self._ink[y0:y1, x0:x1], _PEN / scale), (width, height)
        )
        scales = np.array([width, height]) / box_sizes(self._box)
        shift = np.array([x, y]) - (self._box[:2] + self._origin) * scales
        return View(motion_canvas(stretch_contrast(ink)), scales * self._zoom, shift)


def _thickened(ink: Array, pen: float) -> Array:
    """A fine line in a large picture would fade away when that is shrunk."""
    while pen > 6 and min(ink.shape) > 8:  # cheaper at a smaller size
        ink, pen = cv2.dilate(ink, np.ones((2, 2), np.uint8), anchor=(0, 0))[::2, ::2].copy(), pen / 2
    strong = cv2.threshold(ink, int(ink.max()) // 2, 1, cv2.THRESH_BINARY)[1]
    area = cv2.countNonZero(strong)
    rim = cv2.countNonZero(cv2.dilate(strong, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))) - area
    missing = round(pen - 2 * area / max(rim, 1))
    return cv2.dilate(ink, np.ones((missing + 1,) * 2, np.uint8)) if missing > 0 else ink


def _marks(ink: Array) -> Array:
    """The boxes of the separate marks, without specks, and without the lines of ruled paper."""
    if ink.max() < _FAINTEST_INK:
        return np.zeros((0, 4), int)
    level = max(_otsu(ink), 0.2 * int(ink.max()))
    stats = _components(ink, level)
    # What runs from side to side is most likely the paper's, and paler than the pen.
    if (stats[:, 2:4] > 0.97 * np.array(ink.shape[::-1])).any():
        stats = _components(ink, min(max(_otsu(ink[ink > level]), level), 0.8 * int(ink.max())))
    stats = stats[stats[:, 4] >= min(4, stats[:, 4].max())]
    return np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]])


def _otsu(values: Array) -> float:
    return cv2.threshold(values, 0, 1, cv2.THRESH_BINARY + cv2.THRESH_OTSU)[0]


def _components(ink: Array, level: float) -> Array:
    return cv2.connectedComponentsWithStats(cv2.threshold(ink, level, 1, cv2.THRESH_BINARY)[1])[2][1:]
