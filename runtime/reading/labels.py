"""Reads a diagram's texts, and hands each to its node or edge."""

from __future__ import annotations

from collections import defaultdict
from itertools import islice

import cv2
import numpy as np

from runtime.diagram import Diagram, Edge, Node, Text
from runtime.errors import InputError
from runtime.geometry import Array, box_sizes
from runtime.inputs import Page
from runtime.reading.lines import LineFinder
from runtime.reading.reader import ReadLines

_LEGIBLE = 24  # pixels across the short side of a small text


def read_labels(diagram: Diagram, page: Page, find_lines: LineFinder, read: ReadLines) -> None:
    if not diagram.texts:
        return
    boxes = np.array([text.box for text in diagram.texts])
    picture = page.picture(_LEGIBLE / max(float(np.percentile(box_sizes(boxes).min(1), 25)), 1))
    boxes *= picture.shape[1] / diagram.width
    blocks = find_lines(picture, boxes)
    lines = [_as_bgr(line, page.is_bgr) for block in blocks for line in block]
    strings = list(read(lines)) if lines else []
    if len(strings) != len(lines):
        raise InputError(f"the reader gave {len(strings)} strings for {len(lines)} lines")
    remaining = iter(strings)
    for text, block in zip(diagram.texts, blocks):
        text.text = "\n".join(filter(None, islice(remaining, len(block)))) or None
    _label_owners(diagram)


def _as_bgr(line: Array, is_bgr: bool) -> Array:
    if line.ndim == 2:
        return cv2.cvtColor(line, cv2.COLOR_GRAY2BGR)
    return line.copy() if is_bgr else cv2.cvtColor(line, cv2.COLOR_RGB2BGR)


def _label_owners(diagram: Diagram) -> None:
    owned: dict[str | None, list[Text]] = defaultdict(list)
    for text in diagram.texts:
        owned[text.owner] += [text] * bool(text.text)
    items: list[Node | Edge] = [*diagram.nodes, *diagram.edges]
    for item in items:
        rows: list[list[Text]] = []
        for text in owned[item.id]:  # they come from top to bottom
            beside = rows and (text.box[1] + text.box[3]) / 2 < rows[-1][0].box[3]
            rows += [] if beside else [[]]
            rows[-1].append(text)
        lines = (" ".join(text.text or "" for text in sorted(row, key=lambda t: t.box[0])) for row in rows)
        item.text = "\n".join(lines) or None
