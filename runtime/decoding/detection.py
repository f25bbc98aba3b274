"""A symbol as the networks see it, before it has a place in a graph."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from runtime.geometry import Array
from runtime.notation import Role


@dataclass(frozen=True)
class Detection:
    role: Role
    box: Array
    score: float
    kinds: Array  # log-probabilities of the card's node classes or edge classes
    points: Array | None = None  # an edge's path, or the one point on its owner that a text aims at
    container: bool = False
    trigger: str | None = None

    def weighed(self, evidence: float) -> Detection:
        """With `evidence` added to the log-odds of its score."""
        odds = self.score * math.exp(evidence)
        return replace(self, score=odds / (odds + 1 - self.score))

    def moved(self, move: Callable[[Array], Array]) -> Detection:
        points = None if self.points is None else move(self.points)
        box = move(self.box.reshape(2, 2)).ravel()
        return Detection(self.role, box, self.score, self.kinds, points, self.container, self.trigger)


def stack_boxes(detections: list[Detection]) -> Array:
    return np.array([detection.box for detection in detections]).reshape(-1, 4)
