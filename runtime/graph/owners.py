"""Ties each text to the node or edge that it labels. Distances are in detector pixels."""

from __future__ import annotations

import numpy as np

from runtime.decoding.detection import Detection, stack_boxes
from runtime.geometry import Array, box_centres, box_corners, box_gaps, box_sizes, lengths, overlap_areas
from runtime.graph.outlines import outline_distances
from runtime.notation import NodeKind
from runtime.paths import Paths

# What each clue costs, in log-odds against having no owner: a logistic fit on training pages.
_NODE_COSTS = np.array([1.11, 0.4, 0.49, 0.47, 3.05, 4.59, 3.52, -1.07])
_CONTAINER_COSTS = np.array(
    [-3.33, 1.36, 4.32, -0.58, -1.74, 0.42, 0.11, 1.23, 2.26, -1.52, -1.54, 1.16, 0.58, 0.32]
)
_EDGE_COSTS = np.array([-3.19, 0.44, 0.63, 0.11, 0.18, -0.44])
_SECOND_TEXT = 4.0
_WITHIN = -30.0
_TOO_FAR = 60.0
_BESIDE = 20.0  # a frame's box may stop short of its header


def owner_costs(texts: list[Detection], boxes: Array, kinds: list[NodeKind], paths: list[Array]) -> Array:
    """(texts, nodes and then paths): the log-odds against each pair. There is a text and a node at least."""
    own = stack_boxes(texts)
    aims = np.array(
        [c if text.points is None else text.points[0] for text, c in zip(texts, box_centres(own))]
    )
    containers = np.array([kind.container for kind in kinds])
    holds = outline_distances(box_centres(own), boxes, kinds) < 0
    holds &= [not (kind.label_outside or kind.container) for kind in kinds]
    gaps, costs = box_gaps(own[:, None], boxes), np.where(holds, _WITHIN, np.inf)
    is_loose = ~holds.any(1, keepdims=True)
    # A node that holds its label has no other.
    if (is_open := is_loose & ~holds.any(0) & (gaps < _TOO_FAR)).any():
        costs = np.where(is_open, _node_clues(own, aims, boxes, kinds, gaps) @ _NODE_COSTS, costs)
    if containers.any():
        clues = _container_clues(own, boxes, containers)
        costs[:, containers] = np.where(gaps[:, containers] < _BESIDE, clues @ _CONTAINER_COSTS, np.inf)
    if not paths or not is_loose.any():
        return costs
    return np.hstack([costs, _edge_clues(own, aims, Paths(paths)) @ _EDGE_COSTS])


def _stacked(*clues: Array | float) -> Array:
    stacked = np.empty((*np.broadcast(*clues).shape, len(clues)))
    for index, clue in enumerate(clues):
        stacked[..., index] = clue
    return stacked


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
    # Where a pool's header and a lane's stand side by side, the pool's name is the outer one.
    steps, is_tall = box_centres(own) - centres, _tallness(own)[:, 0] > 0.1
    beside = is_tall & (np.abs(steps[..., 0]) < 45) & (np.abs(steps[..., 1]) < 0.7 * sizes[:, 1].max())
    is_inner, is_outer = ((beside & (side * steps[..., 0] > 8)).any(1, keepdims=True) for side in (-1, 1))
    areas = sizes.prod(1)
    nests = (overlap_areas(frames[:, None], frames) > 0.7 * areas) & (areas[:, None] > areas)
    has_parts, is_part = nests.any(1), nests.any(0)
    return _stacked(
        1.0,
        np.log1p(indent / 8) * ~is_empty,
        np.where(is_upright, off_middle[..., 0], off_middle[..., 1]),
        is_empty,
        _tallness(own) * ~is_empty,
        np.log1p(indent / 8) * _tallness(own),
        np.log(sizes.min(1)),
        np.sqrt(box_gaps(centres, frames)),
        is_inner & has_parts,
        is_outer & has_parts,
        is_inner & is_part,
        is_outer & is_part,
        has_parts,
        is_part,
    )


def _edge_clues(own: Array, aims: Array, paths: Paths) -> Array:
    corners = box_corners(own)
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


def assign_owners(costs: Array, texts: list[Detection]) -> list[int | None]:
    """The surest pair first. An owner seldom has a second text, unless that goes on from the first."""
    own = stack_boxes(texts)
    are_apart = box_gaps(own[:, None], own) > 0.5 * box_sizes(own).min(1)
    owners: list[int | None] = [None] * len(costs)
    while costs.min() < 0:
        text, owner = divmod(int(costs.argmin()), costs.shape[1])
        owners[text], costs[text] = owner, np.inf
        costs[:, owner] += _SECOND_TEXT * are_apart[text]
    return owners
