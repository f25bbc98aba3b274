"""How far points are from nodes, by each node's shape and not only by its box."""

from __future__ import annotations

import numpy as np

from runtime.geometry import Array, box_centres, box_sizes, lengths
from runtime.notation import NodeKind

_OVAL = ("circle", "double_circle", "bold_circle", "stadium")


def outline_distances(points: Array, boxes: Array, kinds: list[NodeKind]) -> Array:
    """(points, nodes): the distance to each outline, negative inside it."""
    half = np.maximum(box_sizes(boxes) / 2, 1e-3)
    offsets = np.abs(points[:, None] - box_centres(boxes))
    beyond = offsets - half
    to_box = lengths(np.maximum(beyond, 0)) + np.minimum(beyond.max(2), 0)
    to_diamond = ((offsets / half).sum(2) - 1) / lengths(1 / half)
    radius = half.min(1, keepdims=True)
    to_oval = lengths(np.maximum(beyond + radius, 0)) - radius[:, 0]
    shapes = np.array([kind.shape for kind in kinds])
    is_oval = [kind.shape in _OVAL for kind in kinds]
    # Hand-drawn diamonds bulge: meet their box halfway.
    to_diamond = np.maximum(to_box, (to_box + to_diamond) / 2)
    return np.where(shapes == "diamond", to_diamond, np.where(is_oval, to_oval, to_box))
