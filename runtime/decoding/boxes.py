"""Nodes and texts. Two corners and a centre each propose a whole box, and agreement is the score."""

from __future__ import annotations

import numpy as np

from runtime.card import BOX_ANCHORS, DiagramCard
from runtime.decoding.detection import Detection
from runtime.decoding.maps import (
    IMPOSSIBLE,
    cell_centres,
    cells_at,
    find_peaks,
    log_softmax,
    read_points,
    side_weights,
    sigmoid,
)
from runtime.geometry import Array, box_centres, iou

_VOTES = (0.3, 0.3, 0.4)  # of the anchors
_LEAST_HEAT = 0.08
_LEAST_SCORE = 0.2
_MOST_PEAKS = 600


def decode_boxes(maps: dict[str, Array], card: DiagramCard) -> list[Detection]:
    detections = []
    for index, layer in enumerate(card.box_layers):
        if sigmoid(np.max([maps[anchor][5 * index].max() for anchor in BOX_ANCHORS])) < _LEAST_SCORE:
            continue
        boxes, scores = _agreed_boxes([maps[a][5 * index : 5 * index + 5] for a in BOX_ANCHORS], card.stride)
        rows, columns = cells_at(box_centres(boxes), maps["centre"].shape, card.stride)
        if layer == "text":
            aims = read_points(maps["owners"], rows, columns, card.stride)
            detections += [Detection("text", b, s, np.zeros(0), a) for b, s, a in zip(boxes, scores, aims)]
            continue
        is_container = layer != "node"
        allowed = [
            kind == layer if is_container else kind not in card.box_layers[2:]
            for _, kind in card.node_classes
        ]
        logits = maps["node_kinds"][:, rows, columns].T * (not is_container)
        kinds = log_softmax(np.where(allowed, logits, IMPOSSIBLE))
        detections += [Detection("node", *node, container=is_container) for node in zip(boxes, scores, kinds)]
    return detections


def _agreed_boxes(anchors: list[Array], stride: int) -> tuple[Array, Array]:
    proposals = []
    for maps in anchors:
        rows, columns, heat = find_peaks(maps[0], _LEAST_HEAT, _MOST_PEAKS)
        boxes = read_points(maps[1:], rows, columns, stride).reshape(-1, 4)
        proposals.append((boxes, heat, side_weights(boxes, cell_centres(rows, columns, stride))))
    seeds = np.concatenate([boxes for boxes, _, _ in proposals])
    scores, total, weight = np.zeros(len(seeds)), 1e-9 * seeds, np.full(seeds.shape, 1e-9)
    for vote, (boxes, heat, trust) in zip(_VOTES, proposals):
        if len(boxes):
            support = heat * np.clip((iou(seeds[:, None], boxes) - 0.3) / 0.35, 0, 1)
            best, strength = support.argmax(1), support.max(1)
            scores += vote * strength
            total += strength[:, None] * trust[best] * boxes[best]
            weight += strength[:, None] * trust[best]
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > _LEAST_SCORE)]
    boxes = (total / weight)[order]
    kept = keep_best(iou(boxes[:, None], boxes) > 0.55)
    return boxes[kept], scores[order][kept]


def keep_best(conflicts: Array) -> Array:
    """Greedy suppression over candidates that are sorted best first. Returns a mask."""
    kept = np.ones(len(conflicts), bool)
    later = np.triu(conflicts, 1)
    for index in np.flatnonzero(later.any(1)):
        if kept[index]:
            kept &= ~later[index]
    return kept
