"""Connectors, tidied: nearly square corners become square, and both ends lie on their shapes."""

from __future__ import annotations

from collections import defaultdict

import cv2
import numpy as np

from runtime.diagram import Edge
from runtime.geometry import (
    Array,
    arc_lengths,
    bounding_box,
    box_centres,
    box_sizes,
    lengths,
    points_along,
    project_onto_path,
    simplified,
)
from runtime.writers.shapes import first_hit

_NEARLY_SQUARE = 0.3  # the tangent of about 17 degrees


def continued(edges: list[Edge], boxes: dict[str, Array], scale: float, unit: float) -> list[Array]:
    """Each edge's path; one that ends on another connector goes on along it to their target."""
    paths, entering = [], defaultdict(list)
    for edge in edges:
        path = np.array(edge.points, float).reshape(-1, 2) * scale
        if len(path) < 2:  # an edge that a person added
            head = box_centres(boxes[edge.target])
            path = np.array(
                [box_centres(boxes[edge.source]) if edge.source else head - [1.5 * unit, 0], head]
            )
            if edge.source == edge.target:
                top = boxes[edge.target][1]
                path = np.array([[-0.2, 0], [-0.3, -0.5], [0.3, -0.5], [0.2, 0]]) * unit + [head[0], top]
        paths.append(path)
        entering[edge.target].append(path)
    for index, (edge, path) in enumerate(zip(edges, paths)):
        box = boxes[edge.target]
        if lengths(path[-1] - path[-1].clip(box[:2], box[2:])) > 0.15 * unit:
            for host in entering[edge.target]:
                gap, along = project_onto_path(path[-1:], host)
                if (
                    host is not path
                    and gap[0] < 0.25 * unit
                    and along[0] < arc_lengths(host)[-1] - 0.1 * unit
                ):
                    onwards = host[arc_lengths(host) > along[0]]
                    paths[index] = np.concatenate([path[:-1], points_along(host, along), onwards])
                    break
    return paths


def tidy_route(path: Array, polygons: list[Array | None], unit: float) -> tuple[Array, bool]:
    """The route between the source's and the target's outline, and whether it is a curve."""
    corners = simplified(path, 0.13 * unit)
    squared = _squared(corners, polygons)
    points = corners if squared is None else squared
    curved = squared is None and len(corners) > 2
    if curved:
        points = simplified(path, 0.06 * unit)
    for polygon, end, inner in zip(polygons, (0, -1), (1, -2)):
        if polygon is not None:
            points[end] = _attached(polygon, points[inner], points[end], unit)
    return points, curved


def _squared(corners: Array, polygons: list[Array | None]) -> Array | None:
    """The same way in horizontal and vertical runs, if that is what was drawn."""
    steps = np.abs(np.diff(corners, axis=0))
    slanted = steps.min(1) > _NEARLY_SQUARE * steps.max(1)
    # A short slanted step is a rounded corner.
    if (
        slanted.all()
        or (len(steps) == 2 and len(set(steps.argmin(1))) == 1)
        or lengths(steps[slanted]).sum() > 0.15 * lengths(steps).sum()
    ):
        return None
    runs: list[tuple[int, float]] = []  # the axis that a run keeps fixed, and its value there
    for step, middle in zip(steps[~slanted], ((corners[1:] + corners[:-1]) / 2)[~slanted]):
        axis = int(step.argmin())
        if not runs or runs[-1][0] != axis:
            runs.append((axis, round(middle[axis])))
    for polygon, end in zip(polygons, (0, -1)):
        if polygon is not None:
            box, (axis, value) = bounding_box(polygon), runs[end]
            if abs(value - box_centres(box)[axis]) < min(0.2 * box_sizes(box)[axis], 22):
                runs[end] = axis, box_centres(box)[axis]
    points = np.array([corners[0], *[np.zeros(2)] * (len(runs) - 1), corners[-1]])
    for index, (axis, value) in enumerate(runs):
        points[index : index + 2, axis] = value
    return points


def _attached(polygon: Array, inner: Array, end: Array, unit: float) -> Array:
    """Where the route meets the outline: straight on if that is near, else towards its centre."""
    box = bounding_box(polygon)
    if cv2.pointPolygonTest(polygon.astype(np.float32), inner.tolist(), False) >= 0:
        return end
    hit = first_hit(polygon, inner, end)
    if hit is None or lengths(hit - end) > max(unit, box_sizes(box).min()):
        hit = first_hit(polygon, inner, box_centres(box))
    return end if hit is None else hit
