"""Average precision at IoU 0.5, as PASCAL VOC has measured it since 2010: over every level of recall."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from runtime.geometry import Array, box_centres, box_sizes, iou


class Found(NamedTuple):
    label: str
    box: Array
    score: float


def at_least(box: Array, side: float) -> Array:
    """A dot or a level stroke has no area of its own."""
    half = np.maximum(box_sizes(box), side) / 2
    return np.concatenate([box_centres(box) - half, box_centres(box) + half])


class Precisions:
    def __init__(self) -> None:
        self.true: Counter[str] = Counter()
        self._verdicts: dict[str, list[tuple[float, bool]]] = defaultdict(list)

    def add(self, truth: list[tuple[str, Array]], found: list[Found]) -> None:
        """One page."""
        self.true.update(label for label, _ in truth)
        boxes = np.array([box for _, box in truth]).reshape(-1, 4)
        labels, is_free = np.array([label for label, _ in truth]), np.ones(len(truth), bool)
        for label, box, score in sorted(found, key=lambda item: -item.score):
            overlaps = iou(box, boxes) * (labels == label)
            is_right = bool(overlaps.max(initial=0) >= 0.5 and is_free[overlaps.argmax()])
            if is_right:
                is_free[overlaps.argmax()] = False
            self._verdicts[label].append((score, is_right))

    def by_class(self) -> dict[str, float]:
        averages = {}
        for label, count in sorted(self.true.items()):
            right = np.array([hit for _, hit in sorted(self._verdicts[label], key=lambda v: -v[0])], bool)
            precisions = right.cumsum() / np.arange(1, len(right) + 1)
            averages[label] = float(np.maximum.accumulate(precisions[::-1])[::-1][right].sum() / count)
        return averages


def describe(precisions: Precisions) -> str:
    if not (averages := precisions.by_class()):
        return ""
    lines = [
        f"  {label:14} {100 * value:5.1f}  of {precisions.true[label]}" for label, value in averages.items()
    ]
    return "\n".join([f"mAP at IoU 0.5: {100 * np.mean(list(averages.values())):.1f}", *lines])
