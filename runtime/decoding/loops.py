"""Self loops that tracing misses: it leaps from a loop's tail to the head beside it, or mixes a narrow one's sides.

What is left is a ring of cells that no connector explains, against one node. Distances are in detector pixels.
"""

from __future__ import annotations

import cv2
import numpy as np

from runtime.card import DiagramCard
from runtime.decoding.cells import HERE, LineCells
from runtime.decoding.detection import Detection, stack_boxes
from runtime.decoding.maps import log_softmax
from runtime.geometry import (
    Array,
    arc_lengths,
    bounding_box,
    box_centres,
    box_gaps,
    box_sizes,
    lengths,
    project_onto_path,
    resample,
)
from runtime.paths import Paths

_ON_PATH = 7.0
_AT_NODE = 17.0
_LEAST_CELLS = 5
_THINNEST = 2.0  # the standard deviation across a ring
_WIDEST_OPENING = np.radians(100)
_SECTORS = 12


def with_loops(
    connectors: list[Detection], cells: LineCells, nodes: list[Detection], card: DiagramCard
) -> list[Detection]:
    """A loop takes the place of the scraps that were traced on it."""
    nodes = [node for node in nodes if not node.container]
    may_loop = [card.notation(card.node_classes[node.kinds.argmax()][0]).self_loops for node in nodes]
    if not any(may_loop):
        return connectors
    boxes, spots, is_free = stack_boxes(nodes), cells.points[:, HERE], cells.heat > 0.5
    if whole := [np.asarray(c.points) for c in connectors if _is_whole(c, boxes)]:
        is_free &= Paths(whole).distances(spots).min(1) > _ON_PATH
    for own in _neighbours(cells, np.flatnonzero(is_free)):
        touched = np.flatnonzero(box_gaps(spots[own, None], boxes).min(0) < _AT_NODE)
        if len(own) < _LEAST_CELLS or len(touched) != 1 or not may_loop[touched[0]]:
            continue
        if (path := _ring(spots[own], boxes[touched[0]])) is not None:
            kinds, score = log_softmax(cells.kinds[own].mean(0)), float(cells.heat[own].mean())
            path = path if _runs_forwards(path, cells.points[own]) else path[::-1]
            connectors = [c for c in connectors if not _lies_on(np.asarray(c.points), path)]
            connectors.append(Detection("edge", bounding_box(path), score, kinds, path))
    return connectors


def _is_whole(connector: Detection, boxes: Array) -> bool:
    """Whether it runs from node to node and is no leap, or surely comes straight from afar."""
    path = np.asarray(connector.points)
    length, (tail, head) = arc_lengths(path)[-1], box_gaps(path[[0, -1], None], boxes).min(1)
    joins = connector.score > 0.45 and max(tail, head) < _AT_NODE and length > 28
    return bool(joins or (connector.score > 0.85 and tail > 0.8 * length))


def _neighbours(cells: LineCells, chosen: Array) -> list[Array]:
    """The chosen cells' numbers, in groups with gaps of a cell at most."""
    mask, at = (
        np.zeros((cells.rows.max() + 1, cells.columns.max() + 1), np.uint8),
        (cells.rows[chosen], cells.columns[chosen]),
    )
    mask[at] = 1
    count, groups = cv2.connectedComponents(cv2.dilate(mask, np.ones((2, 2), np.uint8)))
    return [chosen[groups[at] == group] for group in range(1, count)]


def _ring(spots: Array, node: Array) -> Array | None:
    """The path from the node round the spots and back, if they and the node enclose something."""
    centre, (variances, axes) = spots.mean(0), np.linalg.eigh(np.cov(spots.T))
    if variances[0] < _THINNEST**2:
        return None
    foot = centre.clip(node[:2], node[2:])
    x, y = ((np.vstack([foot, spots]) - centre) @ axes / np.sqrt(variances)).T  # as if it were round
    turns = (np.arctan2(y[1:], x[1:]) - np.arctan2(y[0], x[0])) % (2 * np.pi)
    if np.diff(np.sort(turns), prepend=0, append=2 * np.pi).max() > _WIDEST_OPENING:
        return None
    sectors = (turns * _SECTORS / (2 * np.pi)).astype(int)
    path = np.array([spots[sectors == sector].mean(0) for sector in np.unique(sectors)])
    outwards = path[[0, -1]] - box_centres(node)
    reach = lengths(outwards / np.maximum(box_sizes(node) / 2, 1))
    tail, head = box_centres(node) + outwards / np.maximum(reach, 1)[:, None]
    return np.vstack([tail, path, head])


def _runs_forwards(path: Array, points: Array) -> bool:
    """By the vote of its cells: whether the points ahead of them lie further along it."""
    behind, ahead = (project_onto_path(points[:, HERE + step], path)[1] for step in (-1, 1))
    return bool(np.sign(ahead - behind).sum() >= 0)


def _lies_on(path: Array, loop: Array) -> bool:
    return bool((project_onto_path(resample(path, 4), loop)[0] < _ON_PATH + 1).mean() > 0.6)
