"""The paper's decoding (its section 4.2): corners, and arrow ends, pair up by their embeddings."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from runtime.card import DiagramCard
from runtime.decoding.boxes import keep_best
from runtime.decoding.detection import Detection
from runtime.decoding.maps import IMPOSSIBLE, find_peaks
from runtime.geometry import Array, iou

_TOP_K = 100
_LEAST_HEAT = 0.1


@dataclass(frozen=True)
class _Keypoints:
    points: Array
    heat: Array
    classes: Array
    embeddings: Array


def decode_by_embedding(maps: dict[str, Array], card: DiagramCard) -> list[Detection]:
    channels = range(len(card.corner_classes))
    first, second = (_keypoints(maps, name, channels, card) for name in ("top_left", "bottom_right"))
    distances = np.abs(first.embeddings - second.embeddings.T)
    ordered = (first.points[:, None] < second.points).all(2)
    i, j = np.nonzero((distances <= 0.5) & (first.classes[:, None] == second.classes) & ordered)
    scores = (first.heat[i] + second.heat[j]) / 2
    order = np.argsort(distances[i, j] - scores)[: 10 * _TOP_K]
    i, j, scores = i[order], j[order], scores[order]
    kept = keep_best((i[:, None] == i) & (j[:, None] != j) | (j[:, None] == j) & (i[:, None] != i))
    boxes = np.hstack([first.points[i], second.points[j]])
    ends, end_boxes = _arrow_ends(maps, card)

    nodes, edges = len(card.node_classes), len(card.edge_classes)
    detections = []
    for box, score, channel in zip(boxes[kept], scores[kept], first.classes[i][kept]):
        kinds = np.where(np.array(channels) == channel, 0, IMPOSSIBLE)
        if channel < nodes:
            container = card.node_classes[channel][1] in card.box_layers[2:]
            detections.append(Detection("node", box, score, kinds[:nodes], container=container))
        elif channel == nodes + edges:
            detections.append(Detection("text", box, score, np.zeros(0)))
        else:
            margin = np.array([-1, -1, 1, 1]) * 1.5 * card.stride
            inside = ((ends >= (box + margin)[:2]) & (ends <= (box + margin)[2:])).all((1, 2))
            if inside.any():
                path = ends[inside][iou(end_boxes[inside] + margin, box + margin).argmax()]
                detections.append(Detection("edge", box, score, kinds[nodes:-1], path))
    return detections


def _keypoints(maps: dict[str, Array], branch: str, channels: range, card: DiagramCard) -> _Keypoints:
    peaks = [find_peaks(maps[f"{branch}_heat"][channel], _LEAST_HEAT, _TOP_K) for channel in channels]
    classes = np.repeat(channels, [len(heat) for _, _, heat in peaks])
    rows, columns, heat = map(np.concatenate, zip(*peaks))
    best = np.argsort(-heat, kind="stable")[:_TOP_K]
    rows, columns = rows[best], columns[best]
    points = (np.stack([columns, rows], 1) + maps[f"{branch}_offset"][:, rows, columns].T) * card.stride
    return _Keypoints(points, heat[best], classes[best], maps[f"{branch}_embedding"][:, rows, columns].T)


def _arrow_ends(maps: dict[str, Array], card: DiagramCard) -> tuple[Array, Array]:
    """(n, 2, 2) tails and heads whose embeddings are alike, and the box that each pair spans."""
    tails, heads = (_keypoints(maps, "arrows", range(end, end + 1), card) for end in (0, 1))
    a, b = (
        k.embeddings / (np.linalg.norm(k.embeddings, axis=1, keepdims=True) + 1e-9) for k in (tails, heads)
    )
    i, j = np.nonzero(a @ b.T >= 0.5)
    ends = np.stack([tails.points[i], heads.points[j]], 1)
    return ends, np.hstack([ends.min(1), ends.max(1)])
