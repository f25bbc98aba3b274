"""Hands a diagram that was drawn with a pen back in the pen's terms: its units, and its strokes."""

from __future__ import annotations

import math

import numpy as np

from runtime.diagram import Diagram, Picture
from runtime.geometry import Array, bounding_box, box_gaps, iou, lengths
from runtime.graph.outlines import outline_distances
from runtime.inputs.strokes import placement
from runtime.paths import Paths

_SAMPLES = np.linspace(0, 1, 9)
_STRAY = 25.0  # detector pixels, on average, between a stroke and the symbol that it fits best
_SAME_BOX = 0.6
_STROKES_AT_ONCE = 256


def in_pen_terms(diagram: Diagram, strokes: list[Array], pixel: float) -> Diagram:
    """`diagram` is in the pixels of the strokes' picture, `pixel` of which make one of the detector's."""
    scale, shift, _ = placement(strokes)
    result = diagram.transformed(1 / scale, -shift / scale)
    result.picture = Picture(diagram.width, diagram.height, scale, (float(shift[0]), float(shift[1])))
    far_corner = np.concatenate([np.ones((1, 2)), *strokes]).max(0)
    result.width, result.height = math.ceil(far_corner[0]), math.ceil(far_corner[1])
    if not diagram.nodes:
        return result
    drawn = [np.concatenate([stroke, stroke[-1:]]) * scale + shift for stroke in strokes]
    batches = (drawn[start : start + _STROKES_AT_ONCE] for start in range(0, len(drawn), _STROKES_AT_ONCE))
    costs = np.concatenate([_costs(Paths(batch), diagram, pixel) for batch in batches])
    owners = np.where(costs.min(1) < _STRAY * pixel, costs.argmin(1), -1)
    for index, (item, seen) in enumerate(zip(result.items, diagram.items)):
        item.strokes = np.flatnonzero(owners == index).tolist()
        if item.strokes:
            exact = bounding_box(np.concatenate([strokes[number] for number in item.strokes]))
            pen = np.array([-2, -2, 2, 2])
            if iou(exact * scale + np.tile(shift, 2) + pen, np.array(seen.box)) > _SAME_BOX:
                item.box = tuple(exact.tolist())
    return result


def _costs(strokes: Paths, diagram: Diagram, pixel: float) -> Array:
    """(strokes, items). A node's strokes follow its outline, an edge's its path, and a text's fill its box."""
    points = strokes.along(strokes.lengths[:, None] * _SAMPLES).reshape(-1, 2)
    boxes = np.array([item.box for item in diagram.items])
    costs, nodes = 2 * box_gaps(points[:, None], boxes) + 0.7 * pixel, len(diagram.nodes)
    kinds = [diagram.rules.node_kind(node.kind) for node in diagram.nodes]
    costs[:, :nodes] += 0.5 * np.abs(outline_distances(points, boxes[:nodes], kinds)) - 0.7 * pixel
    if diagram.edges:
        paths = Paths([np.array(edge.points) for edge in diagram.edges])
        in_head = 0.12 * lengths(points[:, None] - paths.ends[:, 1])
        costs[:, nodes : nodes + len(diagram.edges)] += (
            np.minimum(0.6 * paths.distances(points), in_head) - 0.7 * pixel
        )
    return costs.reshape(-1, len(_SAMPLES), len(boxes)).mean(1)
