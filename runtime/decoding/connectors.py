"""Connectors: cells whose ways lead to the same tail and head are one, with a path, a box and a kind."""

from __future__ import annotations

import cv2
import numpy as np

from runtime.card import DiagramCard
from runtime.decoding.cells import HERE, LineCells, cells_on_lines
from runtime.decoding.detection import Detection, stack_boxes, with_evidence
from runtime.decoding.extents import voted_boxes
from runtime.decoding.loops import with_loops
from runtime.decoding.maps import cells_at, log_softmax, sigmoid
from runtime.decoding.tracing import find_ways, tip_cost
from runtime.geometry import Array, box_centres, box_sizes
from runtime.paths import Paths

_SHARED_WAY = 6.5  # the log-odds lost by running along other connectors all the way
_WALL = 2.0  # in heat
_LEAST_TIP = 0.15
_LEAST_SCORE = 0.2


def decode_connectors(maps: dict[str, Array], card: DiagramCard, found: list[Detection]) -> list[Detection]:
    """`found` are the nodes and texts in the same maps."""
    heat = sigmoid(maps["paths"][0])
    cells = cells_on_lines(maps["paths"], heat, card.stride)
    if not len(cells.rows):
        return []
    nodes = [d for d in found if d.role == "node" and d.score > 0.3]
    heat = cv2.dilate(heat, np.ones((2, 2), np.uint8))  # a line between two cells is on both
    return with_loops(_traced(cells, heat, maps["ends"], nodes, card.stride), cells, nodes, card)


def _traced(
    line: LineCells, heat: Array, tips: Array, nodes: list[Detection], stride: int
) -> list[Detection]:
    count, here = len(line.rows), line.points[:, HERE]
    index = np.full(heat.shape, -1, np.int32)
    index[line.rows, line.columns] = np.arange(count)
    ways = find_ways(
        line.points, _walled(heat, nodes, stride), index, tips, _in_the_open(here, nodes), stride
    )

    # Each cell faces the way that makes its whole line cheapest.
    totals = (np.roll(ways.costs[0], count) + ways.costs[1]).reshape(2, count)
    ahead = np.arange(count) + count * totals.argmin(0)
    behind, totals = (ahead + count) % (2 * count), totals.min(0)
    ends = np.hstack([ways.tips[0, ways.last[0, behind]], ways.tips[1, ways.last[1, ahead]]])
    tails, heads = (np.unique(ends[:, x] + 1j * ends[:, x + 1], return_inverse=True)[1] for x in (0, 3))
    groups = tails * count + heads
    order = np.lexsort((totals, groups))
    order = order[np.maximum(ends[order, 2], ends[order, 5]) > _LEAST_TIP]
    if not len(order):
        return []
    firsts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    seeds, (to_tail, to_head) = order[firsts], ways.hops.tolist()
    walks = [
        np.array([*_walk(to_tail, back)[:0:-1], *_walk(to_head, front)]) % count
        for back, front in zip(behind[seeds].tolist(), ahead[seeds].tolist())
    ]
    paths = Paths(
        [np.concatenate([own[None, :2], here[walk], own[None, 3:5]]) for own, walk in zip(ends[seeds], walks)]
    )
    spots, starts = paths.resampled(6)
    on_line, tip_heat = heat[cells_at(spots + stride / 2, heat.shape, stride)], ends[seeds][:, [2, 5]]
    scores = _scores(totals[seeds] - tip_cost(tip_heat).sum(1), tip_heat, on_line, starts)
    chosen = np.flatnonzero((scores >= _LEAST_SCORE) & (paths.lengths >= 4))
    kept, lowered = _without_repeats([paths.each[i] for i in chosen], scores[chosen])
    if not kept:
        return []
    # A connector's box and kind are the vote of the cells along it, and of those that lead to its tips.
    bounds, is_near = [*firsts.tolist(), len(order)], np.zeros(count, bool)
    is_near[order] = totals[order] < totals[seeds].repeat(np.diff(bounds)) + 10
    voters = [
        list({*(own := order[bounds[i] : bounds[i + 1]])[is_near[own]].tolist(), *walks[i].tolist()})
        for i in chosen[kept].tolist()
    ]
    cells, counts = np.concatenate(voters), np.array([len(own) for own in voters])
    paths, starts = Paths([paths.each[i] for i in chosen[kept]]), counts.cumsum() - counts
    heats = line.heat[cells, None]
    votes = log_softmax(np.add.reduceat(heats * line.kinds[cells], starts) / np.add.reduceat(heats, starts))
    voted = voted_boxes(line, cells, counts, paths)
    return [Detection("edge", *edge) for edge in zip(voted, lowered, votes, paths.each)]


def _walled(heat: Array, nodes: list[Detection], stride: int) -> Array:
    """With nodes made dear to cross: a line through a small one is a connector in, and another out."""
    walled = heat.copy()
    boxes = stack_boxes([node for node in nodes if not node.container and node.score > 0.5]) / stride
    for x0, y0, x1, y1 in np.maximum(boxes.round(), 0).astype(int).tolist():
        walled[y0:y1, x0:x1] = heat[y0:y1, x0:x1] - _WALL
    return walled


def _in_the_open(points: Array, nodes: list[Detection]) -> Array:
    boxes = stack_boxes(nodes).astype(np.float32)
    beyond = (np.abs(points[:, None] - box_centres(boxes)) - box_sizes(boxes) / 2).max(2)
    return np.where([node.container for node in nodes], np.abs(beyond), beyond).min(1, initial=np.inf) > 20


def _walk(hops: list[int], walker: int) -> list[int]:
    visited = {walker: None}
    while (walker := hops[walker]) not in visited:
        visited[walker] = None
    return list(visited)


def _scores(disagreement: Array, tip_heat: Array, line_heat: Array, starts: Array) -> Array:
    """The chance that each connector is real. The weights are a logistic fit on validation pages."""
    means = np.add.reduceat(line_heat, starts) / np.diff(starts, append=len(line_heat))
    line = 5 * means + 1.2 * np.minimum.reduceat(line_heat, starts)
    return sigmoid(2.3 * np.sqrt(tip_heat).sum(1) + line - 0.04 * disagreement - 5.2)


def _without_repeats(each: list[Array], scores: Array) -> tuple[list[int], list[float]]:
    """Connectors may share a trunk and their boxes may overlap, but each needs a stretch of its own.

    Returns the numbers of those that have, with their scores lowered by what they share.
    """
    if not each:
        return [], []
    paths, kept, lowered = Paths(each), [], []
    points, starts = paths.resampled(3)
    cells = np.maximum(points, 0).astype(np.int32)
    taken = np.zeros(cells.max(0)[::-1] + 1, np.uint8)  # what lies within 4.5 pixels of a kept connector
    bounds = [*starts.tolist(), len(points)]
    for number in np.argsort(-scores, kind="stable").tolist():
        own_cells = cells[bounds[number] : bounds[number + 1]]
        own = taken[own_cells[:, 1], own_cells[:, 0]] == 0
        share = np.count_nonzero(own) / len(own)
        # A branch has an end to itself; a wrong turn between two connectors has not.
        if share > 0.6 or ((own[:2].all() or own[-2:].all()) and share * paths.lengths[number] > 9):
            kept.append(number)
            lowered.append(with_evidence(float(scores[number]), _SHARED_WAY * (share - 1)))
            cv2.polylines(taken, [(each[number]).astype(np.int32)], False, (1,), 8)
    return kept, lowered
