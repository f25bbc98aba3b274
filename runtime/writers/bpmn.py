"""BPMN 2.0 XML with its diagram interchange, as bpmn.io and Camunda read it."""

from __future__ import annotations

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from runtime.diagram import Diagram
from runtime.geometry import Array, box_sizes
from runtime.writers.layout import Label, Layout, Route, Shape, tidy
from runtime.writers.markup import child, document

_NAMESPACES = {
    "xmlns": "http://www.omg.org/spec/BPMN/20100524/MODEL",
    "xmlns:bpmndi": "http://www.omg.org/spec/BPMN/20100524/DI",
    "xmlns:dc": "http://www.omg.org/spec/DD/20100524/DC",
    "xmlns:di": "http://www.omg.org/spec/DD/20100524/DI",
}
_FLOW_NODES = {
    "task": "task",
    "subprocess": "subProcess",
    "start_event": "startEvent",
    "intermediate_event": "intermediateCatchEvent",
    "end_event": "endEvent",
    "exclusive_gateway": "exclusiveGateway",
    "parallel_gateway": "parallelGateway",
    "inclusive_gateway": "inclusiveGateway",
    "event_gateway": "eventBasedGateway",
}
_DATA = {"data_object": "dataObjectReference", "data_store": "dataStoreReference"}
_TRIGGERS = ("message", "timer", "terminate")
# The schema fixes the order of an element's children.
_ORDER = ("laneSet", "", "property", "dataInputAssociation", "dataOutputAssociation")
_LAST = ("EventDefinition", "textAnnotation", "association")


def write_bpmn(diagram: Diagram) -> str:
    layout = tidy(diagram)
    root = Element("definitions", _NAMESPACES, id="definitions", targetNamespace="urn:drawnnet")
    model = _Model(root, layout)
    for shape in layout.shapes:
        model.add_shape(shape)
    for route in layout.routes:
        model.add_route(route)
    for element in root.iter():
        element[:] = sorted(element, key=_schema_position)
    subject = model.collaboration if model.collaboration is not None else model.process_of(None)
    plane = child(child(root, "bpmndi:BPMNDiagram", id="diagram"), "bpmndi:BPMNPlane", id="plane")
    plane.set("bpmnElement", subject.attrib["id"])
    _add_figures(plane, layout)
    return document(root)


def _schema_position(element: Element) -> int:
    if element.tag.endswith(_LAST):
        return len(_ORDER)
    return _ORDER.index(element.tag if element.tag in _ORDER else "")


def _ancestors(shape: Shape | None) -> Iterator[Shape]:
    while shape:
        yield shape
        shape = shape.parent


def _pool_of(shape: Shape | None) -> str | None:
    return next((s.id for s in _ancestors(shape) if s.node.kind == "pool"), None)


class _Model:
    def __init__(self, root: Element, layout: Layout) -> None:
        self._root = root
        self._elements: dict[str, Element] = {}
        self._processes: dict[str | None, Element] = {}
        self._senders = {r.source.id for r in layout.routes if r.source and r.edge.kind == "message_flow"}
        needed = self._senders or any(shape.node.kind == "pool" for shape in layout.shapes)
        self.collaboration = child(root, "collaboration", id="collaboration") if needed else None

    def process_of(self, shape: Shape | None) -> Element:
        pool = _pool_of(shape)
        if pool not in self._processes:
            name = f"process_{pool or 'main'}"
            self._processes[pool] = child(self._root, "process", id=name, isExecutable="false")
            if pool:
                self._elements[pool].set("processRef", name)
        return self._processes[pool]

    def add_shape(self, shape: Shape) -> None:
        kind, named = shape.node.kind, {"id": shape.id, "name": shape.label.text or None}
        if kind == "pool" and self.collaboration is not None:
            element = child(self.collaboration, "participant", **named)
        elif kind == "lane":
            element = child(self._lane_set(shape), "lane", **named)
        elif kind == "annotation":
            element = child(self._home_of_artifacts(), "textAnnotation", id=shape.id)
            child(element, "text", shape.label.text)
        elif kind in _DATA:
            element = child(self.process_of(shape), _DATA[kind], **named)
            if kind == "data_object":
                element.set("dataObjectRef", f"{shape.id}_data")
                child(self.process_of(shape), "dataObject", id=f"{shape.id}_data")
        else:
            element = self._add_flow_node(shape, named)
        self._elements[shape.id] = element

    def _home_of_artifacts(self) -> Element:
        return self.process_of(None) if self.collaboration is None else self.collaboration

    def _lane_set(self, lane: Shape) -> Element:
        nested = lane.parent is not None and lane.parent.node.kind == "lane"
        holder = self._elements[lane.parent.id] if lane.parent and nested else self.process_of(lane)
        tag = "childLaneSet" if nested else "laneSet"
        existing = holder.find(tag)
        return child(holder, tag, id=f"{lane.id}_set") if existing is None else existing

    def _add_flow_node(self, shape: Shape, named: dict[str, str | None]) -> Element:
        tag, trigger = _FLOW_NODES.get(shape.node.kind, "task"), shape.node.trigger
        if tag == "intermediateCatchEvent" and (trigger not in _TRIGGERS or shape.id in self._senders):
            tag = "intermediateThrowEvent"
        element = child(self.process_of(shape), tag, **named)
        if trigger in _TRIGGERS and tag.endswith("Event"):
            child(element, f"{trigger}EventDefinition", id=f"{shape.id}_trigger")
        if shape.parent and shape.parent.node.kind == "lane":
            lane = self._elements[shape.parent.id]
            child(lane, "flowNodeRef", shape.id)
            lane[:] = sorted(lane, key=lambda part: part.tag == "childLaneSet")
        return element

    def add_route(self, route: Route) -> None:
        source, target, kind = route.source or route.target, route.target, route.edge.kind
        ends = {"id": route.id, "sourceRef": source.id, "targetRef": target.id}
        name, tags = route.label.text or None, [self._elements[shape.id].tag for shape in (source, target)]
        flows = [shape.node.kind in _FLOW_NODES for shape in (source, target)]
        takes_input = tags[1] in ("task", "subProcess", "endEvent", "intermediateThrowEvent")
        gives_output = tags[0] in ("task", "subProcess", "startEvent", "intermediateCatchEvent")
        if kind == "sequence_flow" and all(flows):
            child(self.process_of(source), "sequenceFlow", name=name, **ends)
        elif kind == "message_flow" and self.collaboration is not None:
            child(self.collaboration, "messageFlow", name=name, **ends)
        elif source.node.kind in _DATA and takes_input:
            child(
                self._elements[target.id], "property", id=f"{route.id}_input", name="__targetRef_placeholder"
            )
            association = child(self._elements[target.id], "dataInputAssociation", id=route.id)
            child(association, "sourceRef", source.id)
            child(association, "targetRef", f"{route.id}_input")
        elif target.node.kind in _DATA and gives_output:
            child(
                child(self._elements[source.id], "dataOutputAssociation", id=route.id), "targetRef", target.id
            )
        else:  # also for what was drawn against the rules, so that nothing is lost
            direction = None if kind == "association" else "One"
            child(self._home_of_artifacts(), "association", associationDirection=direction, **ends)


def _add_bounds(figure: Element, box: Array) -> None:
    child(figure, "dc:Bounds", **dict(zip(("x", "y", "width", "height"), (*box[:2], *box_sizes(box)))))


def _add_label(figure: Element, label: Label) -> None:
    if label.text:
        _add_bounds(child(figure, "bpmndi:BPMNLabel"), label.box)


def _add_figures(plane: Element, layout: Layout) -> None:
    for shape in layout.shapes:
        figure = child(plane, "bpmndi:BPMNShape", id=f"{shape.id}_di", bpmnElement=shape.id)
        _add_bounds(figure, shape.box)
        if shape.kind.container:
            width, height = box_sizes(shape.box)
            figure.set("isHorizontal", "true" if width >= height else "false")
        elif shape.node.kind == "exclusive_gateway":
            figure.set("isMarkerVisible", "true")
        if shape.kind.label_outside:
            _add_label(figure, shape.label)
    for route in layout.routes:
        figure = child(plane, "bpmndi:BPMNEdge", id=f"{route.id}_di", bpmnElement=route.id)
        for x, y in route.points:
            child(figure, "di:waypoint", x=x, y=y)
        _add_label(figure, route.label)
