"""What the small detector should output for a sample.

Heatmaps are dense. Every other target is a table with a row for each supervised cell.
"""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from runtime.card import BOX_ANCHORS, PATH_STEPS, DiagramCard
from runtime.geometry import (
    Array,
    arc_lengths,
    box_centres,
    box_sizes,
    points_along,
    project_onto_path,
)
from training.data.augment import Sample
from training.data.drawing import Symbol


class Targets:
    """Collects a batch's targets. A table's columns are page, row, column, group, weight, values."""

    def __init__(self, card: DiagramCard, pages: int, shape: tuple[int, int]) -> None:
        self.card = card
        self.grid = shape[0] // card.stride, shape[1] // card.stride
        self.pages = pages
        self.heatmaps: dict[str, Array] = {}
        self._tables: dict[str, list[Array]] = defaultdict(list)

    def add_heatmap(self, name: str, channels: int) -> None:
        self.heatmaps[name] = np.zeros((self.pages, channels, *self.grid), np.float32)

    def add_rows(
        self, name: str, page: int, cells_xy: Array, group: int, weights: Array, values: Array
    ) -> None:
        rows = np.empty((len(cells_xy), 5 + values.shape[-1]), np.float32)
        rows[:, 0], rows[:, 1:3], rows[:, 3] = page, cells_xy[:, ::-1], group
        rows[:, 4], rows[:, 5:] = weights, values
        self._tables[name].append(rows)

    def cells_in(self, low: Array, high: Array) -> tuple[Array, Array]:
        """The cells that a box touches, at least one: their (n, 2) indices and centres."""
        stride, (rows, columns) = self.card.stride, self.grid
        x0, x1 = (min(max(int(p[0] // stride), 0), columns - 1) for p in (low, high))
        y0, y1 = (min(max(int(p[1] // stride), 0), rows - 1) for p in (low, high))
        cells = np.empty((y1 - y0 + 1, x1 - x0 + 1, 2), int)
        cells[..., 0], cells[..., 1] = np.arange(x0, x1 + 1), np.arange(y0, y1 + 1)[:, None]
        return cells.reshape(-1, 2), (cells.reshape(-1, 2) + 0.5) * stride

    def raise_heat(self, name: str, page: int, channel: int, cells: Array, heat: Array) -> None:
        layer = self.heatmaps[name][page, channel]
        layer[cells[:, 1], cells[:, 0]] = np.maximum(layer[cells[:, 1], cells[:, 0]], heat)

    def arrays(self) -> dict[str, Array]:
        tables = {name: np.concatenate(parts) for name, parts in self._tables.items()}
        return {**{f"{name}/heat": heat for name, heat in self.heatmaps.items()}, **tables}


def regression_targets(samples: list[Sample], card: DiagramCard, shape: tuple[int, int]) -> Targets:
    targets = Targets(card, len(samples), shape)
    for anchor in BOX_ANCHORS:
        targets.add_heatmap(anchor, len(card.box_layers))
    targets.add_heatmap("ends", 2)
    targets.add_heatmap("paths", 1)
    for page, sample in enumerate(samples):
        for symbol in sample.symbols:
            if symbol.role != "edge":
                _mark_box(targets, page, sample, symbol)
        _mark_edges(targets, page, sample)
    return targets


def _encode(points: Array, centres: Array, stride: int) -> Array:
    """(k, 2) or (n, k, 2) points as n cells see them: near ones finely, far ones in proportion."""
    return np.arcsinh((points - centres[:, None]) / stride).reshape(len(centres), -1)


def _mark_point(
    targets: Targets, name: str, page: int, group: int, point: Array, spread: Array, seen: Array
) -> tuple[Array, Array, Array]:
    """A peak at `point`, whose strong cells give the points `seen`. Returns those cells."""
    cells, centres = targets.cells_in(point - 2.2 * spread, point + 2.2 * spread)
    distance = (((centres - point) / spread) ** 2).sum(1)
    heat = np.exp((distance.min() - distance) / 2)
    targets.raise_heat(name, page, group, cells, heat)
    strong = heat > 0.4
    cells, centres, weights = cells[strong], centres[strong], heat[strong] / heat[strong].sum()
    targets.add_rows(name, page, cells, group, weights, _encode(seen, centres, targets.card.stride))
    return cells, centres, weights


def _mark_box(targets: Targets, page: int, sample: Sample, symbol: Symbol) -> None:
    card, box = targets.card, symbol.box
    corners, size, centre = box.reshape(2, 2), box_sizes(box), box_centres(box)
    layer = card.box_layers.index(symbol.kind if symbol.kind in card.box_layers else "node")
    corner_spread = np.clip(0.06 * size, 0.65 * card.stride, 1.1 * card.stride)
    for anchor, corner in zip(BOX_ANCHORS, corners):
        _mark_point(targets, anchor, page, layer, corner, corner_spread, corners)
    spread = np.maximum(0.11 * size, 0.65 * card.stride)
    cells, centres, weights = _mark_point(targets, "centre", page, layer, centre, spread, corners)
    if symbol.role == "node" and not layer:
        kind = card.node_classes.index((sample.notation, symbol.kind))
        targets.add_rows("node_kinds", page, cells, 0, weights, np.array([kind]))
    if symbol.owner is not None:
        spot = _nearest_spot(sample.symbols[symbol.owner], centre)
        targets.add_rows("owners", page, cells, 0, weights, _encode(spot, centres, card.stride))


def _nearest_spot(symbol: Symbol, point: Array) -> Array:
    if symbol.path is None:
        return np.clip(point, symbol.box[:2], symbol.box[2:])[None]
    return points_along(symbol.path, project_onto_path(point[None], symbol.path)[1])


def _mark_edges(targets: Targets, page: int, sample: Sample) -> None:
    card, stride = targets.card, targets.card.stride
    edges = [(symbol, symbol.path) for symbol in sample.symbols if symbol.path is not None]
    nearest = np.full(targets.grid, np.inf)
    claims = []
    for _, path in edges:
        for end, point in enumerate(path[[0, -1]]):
            _mark_point(targets, "ends", page, end, point, np.full(2, 0.65 * stride), point[None])
        cells, centres = targets.cells_in(path.min(0) - stride, path.max(0) + stride)
        distance, along = project_onto_path(centres, path)
        close = distance <= max(stride, distance.min())
        cells, distance = cells[close], distance[close]
        np.minimum.at(nearest, (cells[:, 1], cells[:, 0]), distance)
        claims.append((cells, centres[close], distance, along[close]))
    for (edge, path), (cells, centres, distance, along) in zip(edges, claims):
        heat = np.clip(2.2 * (1 - distance / stride), 0, 1)
        targets.raise_heat("paths", page, 0, cells, heat)
        own = (distance <= nearest[cells[:, 1], cells[:, 0]]) & (heat > 0.3)
        if own.any():
            steps = along[own, None] + [-np.inf, *PATH_STEPS, np.inf]
            points = points_along(path, np.clip(steps, 0, arc_lengths(path)[-1]))
            kind = card.edge_classes.index((sample.notation, edge.kind))
            values = [
                _encode(edge.box.reshape(2, 2), centres[own], stride),
                _encode(points, centres[own], stride),
                np.full((own.sum(), 1), kind),
            ]
            # A long connector counts for more than a short one, but not by its length.
            weights = heat[own] / np.sqrt(6 * heat[own].sum())
            targets.add_rows("paths", page, cells[own], 0, weights, np.concatenate(values, 1))
