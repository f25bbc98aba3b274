"""SVG, with real text."""

from __future__ import annotations

from xml.etree.ElementTree import Element

import numpy as np

from runtime.diagram import Diagram
from runtime.geometry import Array, box_centres, box_sizes
from runtime.writers.layout import FONT_SIZE, LINE_HEIGHT, Label, Route, Shape, tidy
from runtime.writers.markup import child, document
from runtime.writers.shapes import details, outline

_INK = "#1f2933"
_DASHES = {"dashed": "8 5", "dotted": "2 4"}
_HEADS = {
    "filled": ("M1,1L11,6L1,11z", _INK),
    "hollow": ("M1,1L11,6L1,11z", "#fff"),
    "open": ("M1,1L11,6L1,11", "none"),
}
TRIGGER_MARKS = {"message": "✉", "timer": "◷", "terminate": "●"}


def write_svg(diagram: Diagram) -> str:
    layout = tidy(diagram)
    width, height = (f"{side:g}" for side in layout.size)
    root = Element(
        "svg", xmlns="http://www.w3.org/2000/svg", width=width, height=height, viewBox=f"0 0 {width} {height}"
    )
    definitions = child(root, "defs")
    for name, (path, fill) in _HEADS.items():
        size = {"markerWidth": 12, "markerHeight": 12, "markerUnits": "userSpaceOnUse"}
        marker = child(definitions, "marker", id=f"drawnnet-{name}", refX=11, refY=6, orient="auto", **size)
        child(marker, "path", d=path, fill=fill, stroke=_INK)
    child(root, "rect", width=width, height=height, fill="#fff")
    lines = child(root, "g", fill="none", stroke=_INK, stroke_width=1.5, stroke_linejoin="round")
    texts = child(root, "g", fill=_INK, font_family="sans-serif", font_size=FONT_SIZE, text_anchor="middle")
    for shape in layout.shapes:
        _draw_shape(lines, texts, shape)
    for route in layout.routes:
        _draw_route(lines, route)
    for label in (*(s.label for s in layout.shapes), *(r.label for r in layout.routes), *layout.notes):
        _draw_label(texts, label)
    return document(root)


def _pairs(points: Array) -> str:
    return " ".join(f"{x:g},{y:g}" for x, y in points.round(1))


def _draw_shape(lines: Element, texts: Element, shape: Shape) -> None:
    kind = shape.kind
    group = child(lines, "g", id=shape.id, stroke_width=4 if kind.shape == "bold_circle" else None)
    if kind.shape != "bracket":
        child(
            group,
            "polygon",
            points=_pairs(outline(kind.shape, shape.box)),
            fill=None if kind.container else "#f5f7fa",
        )
    for line in details(kind.shape, shape.box):
        child(group, "polyline", points=_pairs(line))
    if mark := kind.mark or TRIGGER_MARKS.get(shape.node.trigger or ""):
        (x, y), size = box_centres(shape.box), round(0.55 * box_sizes(shape.box).min())
        if not kind.label_outside:  # the middle belongs to the label
            y, size = shape.box[3] - 10, FONT_SIZE
        child(texts, "text", mark, x=x, y=y, font_size=size, dominant_baseline="central")


def _draw_route(lines: Element, route: Route) -> None:
    points = route.points
    path = f"M{_pairs(points)}"
    if route.curved:
        stops = np.concatenate([(points[1:-2] + points[2:-1]) / 2, points[-1:]])
        path = f"M{_pairs(points[:1])} Q{_pairs(np.stack([points[1:-1], stops], 1).reshape(-1, 2))}"
    head = f"url(#drawnnet-{route.kind.head})" if route.kind.head in _HEADS else None
    child(lines, "path", id=route.id, d=path, stroke_dasharray=_DASHES.get(route.kind.line), marker_end=head)


def _draw_label(texts: Element, label: Label) -> None:
    rows, (x, y) = label.text.split("\n"), label.centre
    turn = None if label.upright else f"rotate(-90 {x:g} {y:g})"
    for index, row in enumerate(rows):
        if row:
            baseline = y + (index - (len(rows) - 1) / 2) * LINE_HEIGHT + 0.35 * FONT_SIZE
            child(texts, "text", row, x=x, y=baseline, transform=turn)
