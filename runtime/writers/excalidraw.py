"""Excalidraw. Arrows and labels are bound to their shapes.

Only rectangles, diamonds and ellipses take bindings, so any other shape is a group: an invisible
rectangle that does, and lines that show it.
"""

from __future__ import annotations

import json
import math
import zlib
from typing import Any

import numpy as np

from runtime.diagram import Diagram
from runtime.geometry import Array, bounding_box, box_centres, box_sizes
from runtime.writers.layout import FONT_SIZE, LINE_HEIGHT, Label, Route, Shape, tidy
from runtime.writers.shapes import ROUND, details, outline
from runtime.writers.svg import TRIGGER_MARKS

Element = dict[str, Any]
_NATIVE = {"diamond": "diamond", "stadium": "ellipse", **dict.fromkeys(ROUND, "ellipse")}
_AS_LINES = ("parallelogram", "document", "cylinder", "note", "bracket")
_HEADS = {"filled": "triangle", "hollow": "triangle_outline", "open": "arrow"}


def write_excalidraw(diagram: Diagram) -> str:
    layout = tidy(diagram)
    elements = [element for shape in layout.shapes for element in _shape(shape)]
    by_id = {element["id"]: element for element in elements}
    for route in layout.routes:
        elements += _arrow(route)
        for end in {shape.id for shape in (route.source, route.target) if shape}:
            by_id[end]["boundElements"].append({"id": route.id, "type": "arrow"})
    elements += [_text(f"t{index}", note) for index, note in enumerate(layout.notes, 1)]
    scene = {"type": "excalidraw", "version": 2, "source": "drawnnet", "elements": elements}
    return json.dumps({**scene, "appState": {"viewBackgroundColor": "#ffffff"}, "files": {}}) + "\n"


def _element(name: str, kind: str, box: Array, **fields: Any) -> Element:
    (x, y), (width, height) = box[:2].tolist(), box_sizes(box).tolist()
    geometry = {"id": name, "type": kind, "x": x, "y": y, "width": width, "height": height, "angle": 0}
    stroke = {"strokeColor": "#1e1e1e", "strokeWidth": 1, "strokeStyle": "solid", "roughness": 0}
    fill = {"backgroundColor": "transparent", "fillStyle": "solid", "opacity": 100, "roundness": None}
    record = {"seed": zlib.crc32(name.encode()) >> 1, "version": 1, "isDeleted": False}
    return {**geometry, **stroke, **fill, **record, "groupIds": [], "boundElements": [], **fields}


def _line(name: str, kind: str, points: Array, **fields: Any) -> Element:
    x, y = points[0].tolist()
    relative = (points - points[0]).round(1).tolist()
    return _element(name, kind, bounding_box(points), x=x, y=y, points=relative, **fields)


def _text(name: str, label: Label, container: Element | None = None) -> Element:
    if container:
        container["boundElements"].append({"id": name, "type": "text"})
    return _element(
        name,
        "text",
        Label(label.text, label.centre).box,
        angle=0 if label.upright else 1.5 * math.pi,
        text=label.text,
        originalText=label.text,
        fontSize=FONT_SIZE,
        fontFamily=2,
        lineHeight=LINE_HEIGHT / FONT_SIZE,
        textAlign="center",
        verticalAlign="middle",
        containerId=container and container["id"],
    )


def _shape(shape: Shape) -> list[Element]:
    form, label = shape.kind.shape, shape.label
    body = _element(shape.id, _NATIVE.get(form, "rectangle"), shape.box)
    body["roundness"] = {"type": 3} if form == "rounded" else None
    body["strokeWidth"] = 4 if form == "bold_circle" else 1
    lines = details(form, shape.box)
    if form in _AS_LINES:
        body["strokeColor"] = "transparent"
        polygon = outline(form, shape.box)
        lines += [np.concatenate([polygon, polygon[:1]])] * (form != "bracket")
    parts = [body, *(_line(f"{shape.id}_line{i}", "line", line) for i, line in enumerate(lines))]
    if mark := shape.kind.mark or TRIGGER_MARKS.get(shape.node.trigger or ""):
        spot = box_centres(shape.box)
        spot[1] = spot[1] if shape.kind.label_outside else shape.box[3] - 10
        parts.append(_text(f"{shape.id}_mark", Label(mark, spot)))
    if label.text:
        inside = not (shape.kind.label_outside or shape.kind.container)
        parts.append(_text(f"{shape.id}_label", label, body if inside else None))
    for part in parts:
        part["groupIds"] = [f"{shape.id}_group"] * (len(parts) > 1)
    return parts


def _arrow(route: Route) -> list[Element]:
    start, end = (
        shape and {"elementId": shape.id, "focus": 0, "gap": 1} for shape in (route.source, route.target)
    )
    arrow = _line(route.id, "arrow", route.points, startBinding=start, endBinding=end)
    arrow |= {"startArrowhead": None, "endArrowhead": _HEADS.get(route.kind.head)}
    arrow |= {"strokeStyle": route.kind.line, "roundness": {"type": 2} if route.curved else None}
    return [arrow, _text(f"{route.id}_label", route.label, arrow)] if route.label.text else [arrow]
