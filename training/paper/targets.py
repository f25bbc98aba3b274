"""Corner and arrow-end heatmaps, with a row of offsets for each keypoint, in matching order."""

from __future__ import annotations

import numpy as np

from runtime.card import DiagramCard
from runtime.geometry import Array, box_sizes
from training.data.augment import Sample
from training.data.targets import Targets

_LEAST_IOU = 0.3  # CornerNet: a corner within the radius still gives a box this good


def embedding_targets(samples: list[Sample], card: DiagramCard, shape: tuple[int, int]) -> Targets:
    targets = Targets(card, len(samples), shape)
    targets.add_heatmap("top_left", len(card.corner_classes))
    targets.add_heatmap("bottom_right", len(card.corner_classes))
    targets.add_heatmap("arrows", 2)
    for page, sample in enumerate(samples):
        for symbol in sample.symbols:
            notation = "" if symbol.role == "text" else sample.notation
            channel = card.corner_classes.index((notation, symbol.kind))
            radius = _corner_radius(*box_sizes(symbol.box))
            for name, corner in zip(("top_left", "bottom_right"), symbol.box.reshape(2, 2)):
                _mark(targets, name, page, channel, corner, radius)
            if symbol.path is not None:
                for end, point in enumerate(symbol.path[[0, -1]]):
                    _mark(targets, "arrows", page, end, point, 0)  # equation 4 has no soft zone
    return targets


def _corner_radius(width: float, height: float) -> float:
    """How far both corners may move inwards, the worst case, before the IoU is too low."""
    half_perimeter = width + height
    root = np.sqrt(half_perimeter**2 - 4 * (1 - _LEAST_IOU) * width * height)
    return float(half_perimeter - root) / 4


def _mark(targets: Targets, name: str, page: int, channel: int, point: Array, radius: float) -> None:
    stride = targets.card.stride
    cell, _ = targets.cells_in(point, point)
    cells, _ = targets.cells_in(point - radius, point + radius)
    sigma = (2 * radius / stride + 1) / 6
    heat = np.exp(-((cells - cell) ** 2).sum(1) / (2 * sigma**2))
    targets.raise_heat(name, page, channel, cells, heat)
    targets.add_rows(name, page, cell, channel, np.ones(1), point / stride - cell)
