"""Nodes and texts. Two corners and a centre each propose a whole box, and agreement is the score."""

from __future__ import annotations

import numpy as np

from runtime.card import BOX_ANCHORS, DiagramCard
from runtime.decoding.detection import Detection
from runtime.decoding.maps import (
    IMPOSSIBLE,
    cell_centres,
    cells_at,
    decode_points,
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
        if sigmoid(max(maps[anchor][5 * index].max() for anchor in BOX_ANCHORS)) < _LEAST_SCORE:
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
    peaks = [find_peaks(maps[0], _LEAST_HEAT, _MOST_PEAKS) for maps in anchors]
    rows, columns, heat = map(np.concatenate, zip(*peaks))
    values = np.concatenate([maps[1:, r, c] for maps, (r, c, _) in zip(anchors, peaks)], 1)
    centres = cell_centres(rows, columns, stride)
    seeds = decode_points(values.T, centres, stride).reshape(-1, 4)
    trust = side_weights(seeds, centres)
    support = heat * np.minimum(np.maximum(iou(seeds[:, None], seeds) - 0.3, 0) / 0.35, 1)
    scores, total, weight, start = np.zeros(len(seeds)), 1e-9 * seeds, 1e-9, 0
    for vote, (own, _, _) in zip(_VOTES, peaks):
        if len(own):
            best, start = start + support[:, start : start + len(own)].argmax(1), start + len(own)
            strength = support[np.arange(len(seeds)), best]
            share = strength[:, None] * trust[best]
            scores, total, weight = scores + vote * strength, total + share * seeds[best], weight + share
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
