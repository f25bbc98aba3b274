"""A symbol as the networks see it, before it has a place in a graph."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from runtime.geometry import Array
from runtime.notation import Role


class Detection(NamedTuple):
    role: Role
    box: Array
    score: float
    kinds: Array  # log-probabilities of the card's node classes or edge classes
    points: Array | None = None  # an edge's path, or the one point on its owner that a text aims at
    container: bool = False
    trigger: str | None = None
    doubt: float = 1.0  # the chance that a side of the box is well off

    def weighed(self, evidence: float) -> Detection:
        return Detection(self.role, self.box, with_evidence(self.score, evidence), *self[3:])

    def boxed(self, box: Array) -> Detection:
        return Detection(self.role, box, *self[2:])


def with_evidence(score: float, evidence: float) -> float:
    """With `evidence` added to its log-odds."""
    odds = score * math.exp(evidence)
    return odds / (odds + 1 - score)


def moved(detections: list[Detection], move: Callable[[Array], Array]) -> list[Detection]:
    """With `move` applied to all their (n, 2) points, in one call."""
    paths = [detection.points for detection in detections if detection.points is not None]
    points = move(np.concatenate([stack_boxes(detections).reshape(-1, 2), *paths]))
    result, start = [], 2 * len(detections)
    for detection, box in zip(detections, points[:start].reshape(-1, 4)):
        path = None if detection.points is None else points[start : (start := start + len(detection.points))]
        result.append(Detection(detection.role, box, detection.score, detection.kinds, path, *detection[5:]))
    return result


def stack_boxes(detections: list[Detection]) -> Array:
    return np.array([detection.box for detection in detections]).reshape(-1, 4)
