"""Ties each text to the node or edge that it labels."""

from __future__ import annotations

import numpy as np

from runtime.decoding.detection import Detection, stack_boxes
from runtime.geometry import Array, box_areas, box_centres, box_sizes, project_onto_path
from runtime.graph.outlines import outline_distances
from runtime.notation import NodeKind

_REACH = 30.0  # detector pixels, beyond the text's own half size
_HEADER = 45.0


def find_owners(
    texts: list[Detection], boxes: Array, kinds: list[NodeKind], paths: list[Array]
) -> list[int | None]:
    """For each text, an index into the nodes followed by the paths, or None for a free text."""
    if not texts or not kinds:
        return [None] * len(texts)
    centres, reach = box_centres(stack_boxes(texts)), box_sizes(stack_boxes(texts)).max(1) / 2 + _REACH
    aims = np.array([c if text.points is None else text.points[0] for text, c in zip(texts, centres)])
    containers = np.array([kind.container for kind in kinds])
    label_outside = np.array([kind.label_outside for kind in kinds])

    from_centre = outline_distances(centres, boxes, kinds)
    inside = from_centre < 0
    to_nodes = np.maximum(outline_distances(aims, boxes, kinds), 0) + np.where(label_outside, 0, 12)
    to_nodes = np.where(inside & ~label_outside, -1, to_nodes)
    # A container's name stands in its header, unless it holds nothing, and belongs to the smallest one.
    is_empty = ~(outline_distances(box_centres(boxes[~containers]), boxes, kinds) < 0).any(0)
    indents = centres[:, None] - boxes[:, :2]
    in_header = np.where(box_sizes(boxes).argmax(1), indents[..., 1], indents[..., 0]) < _HEADER
    to_container = 8 + box_areas(boxes) / box_areas(boxes).max()
    to_nodes = np.where(containers, np.where(inside & (in_header | is_empty), to_container, np.inf), to_nodes)
    to_nodes[from_centre > reach[:, None]] = np.inf
    costs = np.column_stack([to_nodes, *(project_onto_path(aims, path)[0] for path in paths)])
    return [int(row.argmin()) if row.min() < _REACH + 2 else None for row in costs]
