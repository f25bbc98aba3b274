"""Ties each text to the node or edge that it labels. Distances are in detector pixels."""

from __future__ import annotations

import numpy as np

from runtime.decoding.detection import Detection, stack_boxes
from runtime.geometry import Array, box_centres, box_sizes, lengths
from runtime.graph.outlines import outline_distances
from runtime.notation import NodeKind
from runtime.paths import Paths

# What each clue costs, in log-odds against having no owner: a logistic fit on training pages.
_NODE_COSTS = np.array([-0.27, 0.52, 0.46, 0.52, 3.04, 4.66, 2.73, -0.95])
_CONTAINER_COSTS = np.array([-6.77, 1.11, 5.74, -0.8, -3.67, 0.48, 0.96])
_EDGE_COSTS = np.array([-3.52, 0.55, 0.54, 0.1, -0.04, -0.18])
_SECOND_TEXT = 4.0
_WITHIN = -30.0
_TOO_FAR = 60.0


def find_owners(
    texts: list[Detection], boxes: Array, kinds: list[NodeKind], paths: list[Array]
) -> list[int | None]:
    """For each text, an index into the nodes followed by the paths, or None for a free text."""
    if not texts or not kinds:
        return [None] * len(texts)
    own = stack_boxes(texts)
    aims = np.array(
        [c if text.points is None else text.points[0] for text, c in zip(texts, box_centres(own))]
    )
    is_within = outline_distances(box_centres(own), boxes, kinds) < 0
    containers = np.array([kind.container for kind in kinds])
    gaps = _gaps(own, boxes)
    costs = np.where(gaps < _TOO_FAR, _node_clues(own, aims, boxes, kinds, gaps) @ _NODE_COSTS, np.inf)
    if containers.any():
        clues = _container_clues(own, boxes, containers)
        costs[:, containers] = np.where(is_within[:, containers], clues @ _CONTAINER_COSTS, np.inf)
    costs[is_within & ~containers & [not kind.label_outside for kind in kinds]] = _WITHIN
    if paths:
        costs = np.hstack([costs, _edge_clues(own, aims, Paths(paths)) @ _EDGE_COSTS])
    return _assign(costs, _gaps(own, own) > 0.5 * box_sizes(own).min(1))


def _gaps(a: Array, b: Array) -> Array:
    return lengths(np.maximum(np.maximum(a[:, None, :2] - b[:, 2:], b[:, :2] - a[:, None, 2:]), 0))


def _stacked(*clues: Array | float) -> Array:
    return np.stack(np.broadcast_arrays(*clues), -1)


def _node_clues(own: Array, aims: Array, boxes: Array, kinds: list[NodeKind], gaps: Array) -> Array:
    offsets = np.abs(box_centres(own)[:, None] - box_centres(boxes))
    return _stacked(
        1.0,
        np.sqrt(np.maximum(outline_distances(aims, boxes, kinds), 0)),
        np.sqrt(gaps),
        np.sqrt(offsets.min(2)),  # a label stands straight above, below or beside its node
        np.array([not kind.label_outside for kind in kinds]),
        np.array([kind.shape == "diamond" for kind in kinds]),
        _tallness(own),
        np.log1p(box_sizes(own).prod(1))[:, None],
    )


def _tallness(own: Array) -> Array:
    sizes = box_sizes(own) + 1
    return np.log(sizes[:, 1:] / sizes[:, :1]).clip(0, 1)


def _container_clues(own: Array, boxes: Array, containers: Array) -> Array:
    """A name stands in the middle of a header, unless its container holds nothing."""
    frames, centres = boxes[containers], box_centres(own)[:, None]
    sizes, others = np.maximum(box_sizes(frames), 1), box_centres(boxes[~containers])[:, None]
    is_empty: Array = ((others > frames[:, :2]) & (others < frames[:, 2:])).all(2).sum(0) == 0
    is_upright = sizes[:, 1] > 1.5 * sizes[:, 0]
    indents, off_middle = (
        np.maximum(centres - frames[:, :2], 0),
        np.abs(centres - box_centres(frames)) / sizes,
    )
    indent = np.where(is_upright, indents[..., 1], indents[..., 0])
    return _stacked(
        1.0,
        np.log1p(indent / 8) * ~is_empty,
        np.where(is_upright, off_middle[..., 0], off_middle[..., 1]),
        is_empty,
        _tallness(own) * ~is_empty,
        np.log1p(indent / 8) * _tallness(own),
        np.log(sizes.min(1)),
    )


def _edge_clues(own: Array, aims: Array, paths: Paths) -> Array:
    corners = own[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
    rim = np.concatenate([corners, (corners + np.roll(corners, 1, 1)) / 2, aims[:, None]], 1)
    distances = np.sqrt(paths.distances(rim.reshape(-1, 2))).reshape(len(own), 9, -1)
    to_ends = np.sqrt(lengths(aims[:, None, None] - paths.ends))
    return _stacked(
        1.0,
        distances[:, 8],
        distances[:, :8].min(1),
        np.minimum(to_ends[..., 0], 8),
        np.minimum(to_ends[..., 1], 8),
        np.log1p(box_sizes(own).prod(1))[:, None],
    )


def _assign(costs: Array, are_apart: Array) -> list[int | None]:
    """The surest pair first. An owner seldom has a second text, unless that goes on from the first."""
    owners: list[int | None] = [None] * len(costs)
    while costs.min() < 0:
        text, owner = divmod(int(costs.argmin()), costs.shape[1])
        owners[text], costs[text] = owner, np.inf
        costs[:, owner] += _SECOND_TEXT * are_apart[text]
    return owners
