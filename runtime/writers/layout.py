"""The drawn layout, tidied: near-aligned nodes align, near-equal sizes match, and labels fit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from runtime.diagram import Diagram, Edge, Node
from runtime.geometry import (
    Array,
    arc_lengths,
    bounding_box,
    box_areas,
    box_centres,
    box_sizes,
    points_along,
    typical_size,
)
from runtime.notation import EdgeKind, NodeKind
from runtime.writers.markup import printable
from runtime.writers.routes import continued, tidy_route
from runtime.writers.shapes import ROUND, outline

FONT_SIZE = 14
LINE_HEIGHT = 17
_CHARACTER_WIDTH = 7.6
_NODE_SIZE = 66
_MARGIN = 20
_TEXT_ROOM = {"diamond": 0.62, "parallelogram": 0.8, "stadium": 0.85, **dict.fromkeys(ROUND, 0.8)}


@dataclass
class Label:
    text: str
    centre: Array
    upright: bool = True  # or read from bottom to top, as a pool's name is

    @property
    def box(self) -> Array:
        size = text_size(self.text) if self.upright else text_size(self.text)[::-1]
        return np.concatenate([self.centre - size / 2, self.centre + size / 2])


@dataclass
class Shape:
    id: str  # safe in every format, unlike the node's own
    node: Node
    kind: NodeKind
    box: Array
    label: Label
    parent: Shape | None = None  # the innermost container around it


@dataclass
class Route:
    id: str
    edge: Edge
    kind: EdgeKind
    source: Shape | None
    target: Shape
    points: Array
    curved: bool
    label: Label


@dataclass
class Layout:
    shapes: list[Shape]  # containers first, the largest at the back
    routes: list[Route]
    notes: list[Label]  # texts without an owner
    size: Array


def text_size(text: str) -> Array:
    lines = text.split("\n")
    return np.array([max(map(len, lines)) * _CHARACTER_WIDTH, len(lines) * LINE_HEIGHT])


def tidy(diagram: Diagram) -> Layout:
    if not diagram.nodes:
        return Layout([], [], [], np.full(2, 2.0 * _MARGIN))
    kinds = [diagram.rules.node_kind(node.kind) for node in diagram.nodes]
    labels = [printable(node.text) for node in diagram.nodes]
    drawn = np.array([node.box for node in diagram.nodes], float)
    plain = np.array([not kind.container for kind in kinds])
    scale = _scale(drawn, kinds, labels, plain)
    drawn = drawn * scale
    unit = typical_size(drawn[plain]) if plain.any() else _NODE_SIZE
    boxes = _tidy_boxes(drawn, kinds, labels, plain, unit)
    shapes = {
        node.id: Shape(f"n{i}", node, kind, box, Label(label, box_centres(box)))
        for i, (node, kind, box, label) in enumerate(zip(diagram.nodes, kinds, boxes, labels), 1)
    }
    written = {text.owner: box_centres(np.array(text.box)) * scale for text in diagram.texts}
    for shape, before in zip(shapes.values(), drawn):
        _place_label(shape, written.get(shape.node.id), before)
    ordered = sorted(
        shapes.values(), key=lambda s: (not s.kind.container, -box_areas(s.box) * s.kind.container)
    )
    _nest(ordered)

    shifts = dict(zip(shapes, box_centres(boxes) - box_centres(drawn)))
    paths = continued(diagram.edges, dict(zip(shapes, drawn)), scale, unit)
    routes = []
    for i, (edge, path) in enumerate(zip(diagram.edges, paths), 1):
        source, target = shapes.get(edge.source or ""), shapes[edge.target]
        drift = np.linspace(shifts[edge.source or edge.target], shifts[edge.target], len(path))
        polygons = [outline(shape.kind.shape, shape.box) if shape else None for shape in (source, target)]
        points, curved = tidy_route(path + drift, polygons, unit)
        middle = points_along(points, arc_lengths(points)[-1:] / 2)[0]
        spot = written[edge.id] + drift.mean(0) if edge.id in written else middle - [0, LINE_HEIGHT * 0.7]
        label, kind = Label(printable(edge.text), spot), diagram.rules.edge_kind(edge.kind)
        routes.append(Route(f"e{i}", edge, kind, source, target, points, curved, label))
    free = [text for text in diagram.texts if text.owner is None and text.text]
    notes = [Label(printable(text.text), box_centres(np.array(text.box)) * scale) for text in free]
    return _at_origin(ordered, routes, notes)


def _needed_sizes(kinds: list[NodeKind], labels: list[str]) -> Array:
    inside = [
        bool(label) and not kind.label_outside and not kind.container for kind, label in zip(kinds, labels)
    ]
    sizes = [(text_size(label) + 8) / _TEXT_ROOM.get(kind.shape, 0.95) for kind, label in zip(kinds, labels)]
    return np.array(sizes) * np.array(inside)[:, None]


def _scale(boxes: Array, kinds: list[NodeKind], labels: list[str], plain: Array) -> float:
    """Large enough for most labels at one font size; the few other nodes grow."""
    usual = _NODE_SIZE / typical_size(boxes[plain] if plain.any() else boxes / 4)
    ratios = (_needed_sizes(kinds, labels) / np.maximum(box_sizes(boxes), 1)).max(1)
    return float(np.clip(np.percentile(ratios, 85), usual, 2.5 * usual))


def _snap(values: Array, tolerance: float) -> Array:
    """Runs of values that lie within the tolerance all become their mean."""
    snapped, order = values.copy(), np.argsort(values)
    ordered, start = values[order], 0
    while start < len(order):
        end = int(np.searchsorted(ordered, ordered[start] + tolerance, "right"))
        snapped[order[start:end]] = ordered[start:end].mean()
        start = end
    return snapped


def _tidy_boxes(drawn: Array, kinds: list[NodeKind], labels: list[str], plain: Array, unit: float) -> Array:
    centres, sizes = box_centres(drawn), np.maximum(box_sizes(drawn), 4)
    needed, names = _needed_sizes(kinds, labels), np.array([kind.name for kind in kinds])
    square = np.array([k.shape in ROUND or (k.shape == "diamond" and k.label_outside) for k in kinds])
    sizes[square] = sizes[square].mean(1, keepdims=True)
    needed[square] = needed[square].max(1, keepdims=True)
    sizes = np.maximum(sizes, needed)
    for axis in (0, 1):
        centres[plain, axis] = _snap(centres[plain, axis], 0.4 * unit)
        for name in set(names):
            alike = names == name
            matched = np.exp(_snap(np.log(sizes[alike, axis]), 0.25))
            sizes[alike, axis] = [max(size, needed[alike, axis][matched == size].max()) for size in matched]
    centres, sizes = centres.round(), 2 * np.ceil(sizes / 2)
    boxes = np.hstack([centres - sizes / 2, centres + sizes / 2])
    for axis in (0, 1):  # containers share their sides, not their centres
        sides = drawn[~plain, axis::2]
        snapped = _snap(sides.ravel(), 0.3 * unit).reshape(-1, 2).round()
        boxes[~plain, axis::2] = np.where(np.diff(snapped) > 0, snapped, sides.round() + [0, 1])
    return boxes


def _place_label(shape: Shape, written: Array | None, drawn: Array) -> None:
    label, size = shape.label, box_sizes(shape.box)
    offset = np.zeros(2) if written is None else written - box_centres(drawn)
    if shape.kind.container and (written is None or (np.abs(offset) > 0.3 * size).any()):
        axis = 0 if written is None else int((np.abs(offset) / size).argmax())
        label.upright = axis == 1
        label.centre[axis] = shape.box[axis] + 6 + text_size(label.text)[1] / 2
    elif shape.kind.label_outside:
        axis = int(abs(offset[0]) < 2 * abs(offset[1]) or written is None)
        label.centre[axis] += (-1 if offset[axis] < 0 else 1) * ((size + text_size(label.text))[axis] / 2 + 5)


def _nest(shapes: list[Shape]) -> None:
    containers: list[Shape] = []
    for shape in shapes:
        centre = box_centres(shape.box)
        around = [c for c in containers if (c.box[:2] <= centre).all() and (centre <= c.box[2:]).all()]
        shape.parent = around[-1] if around else None
        containers += [shape] * shape.kind.container


def _at_origin(shapes: list[Shape], routes: list[Route], notes: list[Label]) -> Layout:
    labels = [*(shape.label for shape in shapes), *(route.label for route in routes), *notes]
    boxes = [shape.box for shape in shapes] + [label.box for label in labels if label.text]
    extent = bounding_box(np.concatenate([np.reshape(boxes, (-1, 2)), *(route.points for route in routes)]))
    shift = (_MARGIN - extent[:2]).round()
    for shape in shapes:
        shape.box = shape.box + np.tile(shift, 2)
    for route in routes:
        route.points = (route.points + shift).round(1)
    for label in labels:
        label.centre = (label.centre + shift).round(1)
    return Layout(shapes, routes, notes, np.ceil(box_sizes(extent) + 2 * _MARGIN))
