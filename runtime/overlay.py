"""The recognised graph, drawn over its page."""

from __future__ import annotations

import cv2
import numpy as np

from runtime.diagram import Box, Diagram
from runtime.geometry import Array, lengths
from runtime.ink import shrink
from runtime.inputs import Page

Colour = tuple[int, int, int]  # blue, green, red
_NODE, _EDGE, _TEXT = (200, 100, 0), (0, 110, 240), (60, 160, 40)


class Overlay:
    """A BGR picture of the page, at most `longest_side` pixels, to draw on in the page's coordinates."""

    def __init__(self, page: Page, longest_side: int = 1600, decoded_only: bool = False) -> None:
        """`decoded_only` makes do with the pixels that recognition has decoded."""
        finest = page.picture(0).shape[1] / page.width if decoded_only else 1.0
        self._scale = min(finest, longest_side / max(page.width, page.height))
        size = max(1, round(page.width * self._scale)), max(1, round(page.height * self._scale))
        picture = shrink(page.picture(self._scale), size)
        if picture.ndim == 2 or not page.is_bgr:
            picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR if picture.ndim == 2 else cv2.COLOR_RGB2BGR)
        self.pixels: Array = picture
        self._pen = max(1, round(max(size) / 500))

    def draw(self, diagram: Diagram) -> Overlay:
        diagram = diagram.in_pixels()
        for text in diagram.texts:
            self.box(text.box, _TEXT)
        for node in diagram.nodes:
            self.box(node.box, _NODE, f"{node.id} {node.kind}")
        for edge in diagram.edges:
            self._arrow((np.array(edge.points) * self._scale).round().astype(np.int32))
        return self

    def box(self, box: Box | Array, colour: Colour, label: str = "") -> None:
        x0, y0, x1, y1 = (round(side * self._scale) for side in box)
        cv2.rectangle(self.pixels, (x0, y0), (x1, y1), colour, self._pen)
        if label:
            font = cv2.FONT_HERSHEY_SIMPLEX, 0.25 + 0.12 * self._pen
            (width, height), _ = cv2.getTextSize(label, *font, 1)
            top = max(y0 - height - 5, 0)
            cv2.rectangle(self.pixels, (x0, top), (x0 + width + 4, top + height + 5), colour, -1)
            cv2.putText(
                self.pixels, label, (x0 + 2, top + height + 1), *font, (255, 255, 255), 1, cv2.LINE_AA
            )

    def encode(self, suffix: str) -> bytes:
        return cv2.imencode(suffix, self.pixels, [cv2.IMWRITE_JPEG_QUALITY, 80] * (suffix == ".jpg"))[
            1
        ].tobytes()

    def _arrow(self, points: Array) -> None:
        cv2.polylines(self.pixels, [points], False, _EDGE, self._pen, cv2.LINE_AA)
        tip = 7 * self._pen / max(float(lengths(points[-1] - points[-2])), 7 * self._pen)
        cv2.arrowedLine(self.pixels, *points[-2:].tolist(), _EDGE, self._pen, cv2.LINE_AA, 0, tip)  # type: ignore[call-overload]
        cv2.circle(self.pixels, points[0].tolist(), 2 * self._pen, _EDGE, -1, cv2.LINE_AA)
