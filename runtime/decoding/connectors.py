"""Connectors: cells whose ways lead to the same tail and head are one, with a path, a box and a kind."""

from __future__ import annotations

import cv2
import numpy as np

from runtime.card import PATH_POINTS, DiagramCard
from runtime.decoding.detection import Detection, stack_boxes
from runtime.decoding.maps import cell_centres, cells_at, log_softmax, read_points, side_weights, sigmoid
from runtime.decoding.tracing import HERE, find_ways, tip_cost
from runtime.geometry import (
    Array,
    arc_lengths,
    bounding_box,
    box_centres,
    box_sizes,
    lengths,
    project_onto_path,
    resample,
)

_LEAST_HEAT = 0.2
_SHARED_WAY = 6.5  # the log-odds lost by running along other connectors all the way
_LEAST_TIP = 0.15
_LEAST_SCORE = 0.2
_MOST_CELLS = 12000
_KINDS = 5 + 2 * PATH_POINTS  # the first channel of the kinds


def decode_connectors(maps: dict[str, Array], card: DiagramCard, found: list[Detection]) -> list[Detection]:
    """`found` are the nodes and texts in the same maps."""
    stride, heat = card.stride, sigmoid(maps["paths"][0])
    rows, columns, points = _cells_on_lines(maps["paths"], heat, stride)
    count = len(rows)
    if not count:
        return []
    index = np.full(heat.shape, -1)
    index[rows, columns] = np.arange(count)
    boxes, points, weights = points[:, :2].reshape(-1, 4), points[:, 2:], heat[rows, columns]
    kinds, here = maps["paths"][_KINDS:, rows, columns].T, points[:, HERE]
    heat = cv2.dilate(heat, np.ones((2, 2), np.uint8))  # a line between two cells is on both
    ways = find_ways(points, heat, index, maps["ends"], _in_the_open(here, found), stride)

    # Each cell faces the way that makes its whole line cheapest.
    totals = (np.roll(ways.costs[0], count) + ways.costs[1]).reshape(2, count)
    ahead = np.arange(count) + count * totals.argmin(0)
    behind, totals = (ahead + count) % (2 * count), totals.min(0)
    ends = np.hstack([ways.tips[0, ways.last[0, behind]], ways.tips[1, ways.last[1, ahead]]])
    groups = np.unique(ends[:, [0, 1, 3, 4]], axis=0, return_inverse=True)[1].ravel()
    order = np.lexsort((totals, groups))
    order = order[ends[order][:, [2, 5]].max(1) > _LEAST_TIP]
    candidates = []
    for members in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(order) else ():
        seed = members[0]
        tips = ends[seed].reshape(2, 3)
        walk = [*_walk(ways.hops[0], behind[seed])[:0:-1], *_walk(ways.hops[1], ahead[seed])]
        path = np.concatenate([tips[:1, :2], here[np.array(walk) % count], tips[1:, :2]])
        on_line = heat[cells_at(resample(path, 6) + stride / 2, heat.shape, stride)]
        score = _score(totals[seed] - tip_cost(tips[:, 2]).sum(), tips[:, 2], on_line)
        if score < _LEAST_SCORE or arc_lengths(path)[-1] < 4:
            continue
        members = np.union1d(members[totals[members] < totals[seed] + 10], np.array(walk) % count)
        box = _box(boxes[members], weights[members], here[members], path)
        kind = log_softmax(weights[members] @ kinds[members] / weights[members].sum())
        candidates.append(Detection("edge", box, score, kind, path))
    return _without_repeats(candidates)


def _cells_on_lines(maps: Array, heat: Array, stride: int) -> tuple[Array, Array, Array]:
    """Rows, columns and (n, 2 + PATH_POINTS, 2) points of the cells that a line runs through."""
    rows, columns = np.nonzero(heat > _LEAST_HEAT)
    best = np.argsort(-heat[rows, columns], kind="stable")[:_MOST_CELLS]
    rows, columns = rows[best], columns[best]
    points = read_points(maps[1:_KINDS], rows, columns, stride).astype(np.float32)
    through = (
        np.abs(points[:, 2 + HERE] - cell_centres(rows, columns, stride)).max(1, initial=0) < 0.6 * stride
    )
    return rows[through], columns[through], points[through]


def _in_the_open(points: Array, found: list[Detection]) -> Array:
    nodes = [d for d in found if d.role == "node" and d.score > 0.3]
    boxes = stack_boxes(nodes).astype(np.float32)
    beyond = (np.abs(points[:, None] - box_centres(boxes)) - box_sizes(boxes) / 2).max(2)
    return np.where([node.container for node in nodes], np.abs(beyond), beyond).min(1, initial=np.inf) > 20


def _walk(hops: Array, walker: int) -> list[int]:
    visited = {int(walker): None}
    while (walker := int(hops[walker])) not in visited:
        visited[walker] = None
    return list(visited)


def _score(disagreement: float, tip_heat: Array, line_heat: Array) -> float:
    """The chance that a connector is real. The weights are a logistic fit on validation pages."""
    line = 5 * line_heat.mean() + 1.2 * line_heat.min()
    return float(sigmoid(2.3 * np.sqrt(tip_heat).sum() + line - 0.04 * disagreement - 5.2))


def _box(boxes: Array, heat: Array, seen_from: Array, path: Array) -> Array:
    hull = bounding_box(path)
    sees_head = 1 + 6 * np.exp(-lengths(seen_from - path[-1]) / 15)
    weights = (heat * sees_head)[:, None] * side_weights(hull, seen_from)
    # The box holds the path, and reaches beyond it by an arrowhead at most.
    return np.clip((weights * boxes).sum(0) / weights.sum(0), hull + [-25, -25, 0, 0], hull + [0, 0, 25, 25])


def _without_repeats(candidates: list[Detection]) -> list[Detection]:
    """Connectors may share a trunk and their boxes may overlap, but each needs a stretch of its own."""
    kept: list[Detection] = []
    hulls = np.zeros((0, 4))
    for connector in sorted(candidates, key=lambda candidate: -candidate.score):
        assert connector.points is not None
        points, hull = resample(connector.points, 3), bounding_box(connector.points)
        own = np.ones(len(points), bool)
        touching = (hulls[:, :2] < hull[2:] + 5).all(1) & (hulls[:, 2:] > hull[:2] - 5).all(1)
        for index in np.flatnonzero(touching):
            own &= project_onto_path(points, kept[index].points)[0] > 4.5  # type: ignore[arg-type]
        # A branch has an end to itself; a wrong turn between two connectors has not.
        is_branch = (own[:2].all() or own[-2:].all()) and own.mean() * arc_lengths(points)[-1] > 9
        if own.mean() > 0.6 or is_branch:
            kept.append(connector.weighed(_SHARED_WAY * (own.mean() - 1)))
            hulls = np.concatenate([hulls, hull[None]])
    return kept
