"""draw.io. Connectors are attached to their shapes, and labels are plain text, not HTML."""

from __future__ import annotations

from xml.etree.ElementTree import Element

import numpy as np

from runtime.diagram import Diagram
from runtime.geometry import Array, arc_lengths, box_centres, box_sizes, points_along
from runtime.writers.layout import FONT_SIZE, Route, Shape, tidy
from runtime.writers.markup import child, document

_SHAPES = {
    "rounded": "rounded=1",
    "stadium": "rounded=1;arcSize=50",
    "diamond": "rhombus",
    "parallelogram": "shape=parallelogram;perimeter=parallelogramPerimeter;fixedSize=1",
    "circle": "ellipse",
    "bold_circle": "ellipse;strokeWidth=3",
    "double_circle": "ellipse;shape=doubleEllipse",
    "document": "shape=document;boundedLbl=1;size=0.24",
    "cylinder": "shape=cylinder3;boundedLbl=1;size=8",
    "subroutine": "shape=process",
    "note": "shape=note;size=12",
    "bracket": "shape=partialRectangle;top=0;right=0;bottom=0;fillColor=none",
}
_EVENT = "shape=mxgraph.bpmn.event;perimeter=ellipsePerimeter;outline={};symbol={{trigger}}"
_GATEWAY = "shape=mxgraph.bpmn.gateway2;perimeter=rhombusPerimeter;{}"
_STENCILS = {  # kinds that draw.io has a shape of its own for
    "start_event": _EVENT.format("standard"),
    "intermediate_event": _EVENT.format("catching"),
    "end_event": _EVENT.format("end"),
    "exclusive_gateway": _GATEWAY.format("outline=none;symbol=none;gwType=exclusive"),
    "parallel_gateway": _GATEWAY.format("outline=none;symbol=none;gwType=parallel"),
    "inclusive_gateway": _GATEWAY.format("outline=end;symbol=general"),
    "event_gateway": _GATEWAY.format("outline=catching;symbol=multiple"),
    "subprocess": "shape=mxgraph.bpmn.task;taskMarker=abstract;isLoopSub=1",
}
_LINES = {"dashed": "dashed=1;", "dotted": "dashed=1;dashPattern=1 4;"}
_HEADS = {"hollow": "block;endFill=0", "open": "open", "none": "none"}


def write_drawio(diagram: Diagram) -> str:
    layout = tidy(diagram)
    file = Element("mxfile", host="drawnnet")
    root = child(child(child(file, "diagram", id="page", name=diagram.notation), "mxGraphModel"), "root")
    child(root, "mxCell", id=0)
    child(root, "mxCell", id=1, parent=0)
    for shape in layout.shapes:
        _add_vertex(root, shape.id, shape.label.text, _style(shape), shape.box, shape.parent)
    for index, note in enumerate(layout.notes, 1):
        _add_vertex(root, f"t{index}", note.text, "text;align=center;verticalAlign=middle", note.box, None)
    for route in layout.routes:
        _add_edge(root, route)
    return document(file)


def _style(shape: Shape) -> str:
    offset = shape.label.centre - box_centres(shape.box)
    if shape.kind.container:
        if np.abs(offset).max() < 1:
            return "container=1;collapsible=0;fillColor=none"
        header = 2 * (shape.label.centre - shape.box[:2])[int(shape.label.upright)]
        return (
            f"swimlane;collapsible=0;fontStyle=0;horizontal={int(shape.label.upright)};startSize={header:.0f}"
        )
    style = _STENCILS.get(shape.kind.name) or _SHAPES.get(shape.kind.shape, "rounded=0")
    trigger = shape.node.trigger if shape.node.trigger in ("message", "timer", "terminate") else "general"
    if not shape.kind.label_outside:
        place = ""
    elif abs(offset[1]) > abs(offset[0]):
        place = ";verticalLabelPosition={};verticalAlign={}".format(
            *("bottom", "top")[:: 1 if offset[1] > 0 else -1]
        )
    else:
        place = ";labelPosition={};align={}".format(*("right", "left")[:: 1 if offset[0] > 0 else -1])
    return style.format(trigger=trigger) + place


def _geometry(cell: Element, **attributes: object) -> Element:
    return child(cell, "mxGeometry", **attributes, **{"as": "geometry"})


def _add_vertex(root: Element, name: str, text: str, style: str, box: Array, parent: Shape | None) -> None:
    style += f";fontSize={FONT_SIZE};html=0;"
    cell = child(
        root, "mxCell", id=name, value=text, style=style, vertex=1, parent=parent.id if parent else 1
    )
    (x, y), (width, height) = box[:2] - (parent.box[:2] if parent else 0), box_sizes(box)
    _geometry(cell, x=x, y=y, width=width, height=height)


def _add_edge(root: Element, route: Route) -> None:
    points, steps = route.points, np.abs(np.diff(route.points, axis=0))
    square = len(points) > 2 and not steps.min(1).any()
    style = f"edgeStyle={'orthogonalEdgeStyle' if square else 'none'};curved={int(route.curved)};rounded=0;"
    style += f"{_LINES.get(route.kind.line, '')}endArrow={_HEADS.get(route.kind.head, 'block')};"
    for side, shape, point in (("exit", route.source, points[0]), ("entry", route.target, points[-1])):
        if shape:
            x, y = ((point - shape.box[:2]) / box_sizes(shape.box)).clip(0, 1)
            style += f"{side}X={x:.3f};{side}Y={y:.3f};{side}Perimeter=0;"
    style += f"fontSize={FONT_SIZE};html=0;"
    ends = {"source": route.source and route.source.id, "target": route.target.id}
    cell = child(root, "mxCell", id=route.id, value=route.label.text, style=style, edge=1, parent=1, **ends)
    geometry = _geometry(cell, relative=1)
    label_offset = (route.label.centre - points_along(points, arc_lengths(points)[-1:] / 2)[0]).round()
    for role, (x, y) in (("sourcePoint", points[0]), ("offset", label_offset)):
        child(geometry, "mxPoint", x=x, y=y, **{"as": role})
    waypoints = child(geometry, "Array", **{"as": "points"})
    for x, y in points[1:-1]:
        child(waypoints, "mxPoint", x=x, y=y)
