"""Connectors. Each cell on a line says how the line goes on, both ways; following that finds its ends.

Regressing a far end is imprecise and a box cannot tell crossing lines apart. Short hops do neither.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from runtime.card import PATH_POINTS, ModelCard
from runtime.decoding.detection import Detection
from runtime.decoding.maps import cells_at, find_peaks, log_softmax, read_points, side_weights, sigmoid
from runtime.geometry import Array, arc_lengths, bounding_box, lengths, project_onto_path, resample

_HERE = PATH_POINTS // 2
_LEAST_HEAT = 0.25
_MOST_CELLS = 12000
_SAME_END = 7.0  # pixels
_AROUND = np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)])


@dataclass(frozen=True)
class _Cells:
    """The n cells that lie on a connector. Walker i + n is walker i facing the other way."""

    heat: Array
    boxes: Array
    kinds: Array
    points: Array  # (2n, PATH_POINTS, 2), for each walker
    index: Array  # (rows, columns): a cell's number, or -1


def decode_connectors(maps: dict[str, Array], card: ModelCard) -> list[Detection]:
    cells = _read_cells(maps["paths"], card.stride)
    count = len(cells.heat)
    if not count:
        return []
    hops = _next_walkers(cells, card.stride)
    last = hops
    for _ in range(8):
        last = last[last]
    tips = _Tips(maps["ends"], card.stride)
    ends = tips.snap(cells.points[last, -1], cells.points[last, _HERE])
    heat = cv2.dilate(sigmoid(maps["paths"][0]), np.ones((2, 2), np.uint8))
    candidates = []
    for members, facing in _group_by_ends(ends[count:], ends[:count], cells.heat):
        seed = int(members[0])
        behind, ahead = _walk(hops, seed + count), _walk(hops, seed)
        between = cells.points[[*behind[:0:-1], *ahead], _HERE]
        path = np.concatenate([ends[None, seed + count], between, ends[None, seed]])
        weights = cells.heat[members]
        forwards, backwards = tips.evidence(path[[0, -1]])
        if forwards.sum() - backwards.sum() + 0.7 * (weights @ facing) / weights.sum() < 0:
            path, forwards = path[::-1], backwards
        on_line = heat[cells_at(resample(path, 6) + card.stride / 2, heat.shape, card.stride)].mean()
        score = float(on_line * np.sqrt(np.sqrt(np.prod(np.minimum(forwards + 0.05, 1)))))
        candidates.append((weights.sum(), _connector(cells, members, path, score)))
    return _without_repeats(candidates)


def _read_cells(maps: Array, stride: int) -> _Cells:
    heat = sigmoid(maps[0])
    rows, columns = np.nonzero(heat > _LEAST_HEAT)
    best = np.argsort(-heat[rows, columns], kind="stable")[:_MOST_CELLS]
    rows, columns = rows[best], columns[best]
    index = np.full(heat.shape, -1)
    index[rows, columns] = np.arange(len(rows))
    points = read_points(maps[1 : 5 + 2 * PATH_POINTS], rows, columns, stride).astype(np.float32)
    kinds = maps[5 + 2 * PATH_POINTS :, rows, columns].T
    both_ways = np.concatenate([points[:, 2:], points[:, :1:-1]])
    return _Cells(heat[rows, columns], points[:, :2].reshape(-1, 4), kinds, both_ways, index)


def _next_walkers(cells: _Cells, stride: int) -> Array:
    """For each walker, the one further along its line that agrees with it best; itself at an end."""
    points, count = cells.points, len(cells.heat)
    walkers = np.arange(2 * count)
    best, least = walkers.copy(), np.full(2 * count, 42.0)
    heading = points[:, _HERE + 2] - points[:, _HERE]
    # The long hop passes over crossings, the short one reaches an end, the longest bridges a gap.
    for reach, handicap, active in ((2, 0, 0), (1, 3, 6), (3, 8, 18)):
        walkers = np.flatnonzero(least > active)
        mine = points[walkers]
        spots = mine[:, None, _HERE + reach] + _AROUND * stride
        near = cells.index[cells_at(spots, cells.index.shape, stride)]
        others = np.concatenate([near, near + count], 1)
        step = points[others, _HERE] - mine[:, None, _HERE]
        cost = (
            handicap
            + 0.5 * lengths(points[others, _HERE] - mine[:, None, _HERE + reach])
            + lengths(points[others, _HERE - reach] - mine[:, None, _HERE])
            + 0.4 * lengths(points[others, _HERE + 2] - mine[:, None, _HERE + 2 + (reach > 1)])
            + 10 * (1 - cells.heat[others % count])
            + 6 * ((others >= count) != (walkers >= count)[:, None])
        )
        onwards = np.einsum("wkc,wc->wk", step, heading[walkers]) > 2 * lengths(heading[walkers])[:, None]
        cost[~onwards | np.tile(near < 0, 2)] = np.inf
        choice, lowest = cost.argmin(1), cost.min(1)
        better = lowest < least[walkers]
        best[walkers[better]] = others[better, choice[better]]
        least[walkers[better]] = lowest[better]
    arrived = lengths(points[:, _HERE + 2 :] - points[:, None, _HERE])[:, :2].max(1) < 13
    return np.where(arrived, np.arange(2 * count), best)


def _walk(hops: Array, walker: int) -> list[int]:
    visited = {walker: None}
    while (walker := int(hops[walker])) not in visited:
        visited[walker] = None
    return list(visited)


class _Tips:
    """The arrow branch's tails and heads."""

    def __init__(self, maps: Array, stride: int) -> None:
        self._stride = stride
        self._heat = np.stack([cv2.dilate(sigmoid(m), np.ones((2, 2), np.uint8)) for m in maps[::3]])
        peaks = [(m, find_peaks(m[0], 0.2, 600)) for m in (maps[:3], maps[3:])]
        self._points = np.concatenate([read_points(m[1:], *peak[:2], stride)[:, 0] for m, peak in peaks])

    def snap(self, ends: Array, seen_from: Array) -> Array:
        """Move each end to a peak nearby; the further away it was seen from, the further it may move."""
        if not len(self._points):
            return ends
        _, first, inverse = np.unique(ends.view(np.int64), return_index=True, return_inverse=True)
        ends, reach = ends[first], 5 + 0.4 * lengths(ends - seen_from)[first]
        distances = lengths(ends[:, None] - self._points)
        snapped = np.where((distances.min(1) < reach)[:, None], self._points[distances.argmin(1)], ends)
        return snapped[inverse.ravel()]

    def evidence(self, ends: Array) -> tuple[Array, Array]:
        """The heat for these two points being tail and head, and for their being head and tail."""
        rows, columns = cells_at(ends + self._stride / 2, self._heat.shape, self._stride)
        return self._heat[[0, 1], rows, columns], self._heat[[1, 0], rows, columns]


def _group_by_ends(tails: Array, heads: Array, heat: Array) -> list[tuple[Array, Array]]:
    """Cells that lead to the same two ends, each with +1 or -1 for facing like the first or not."""
    groups = []
    left = np.flatnonzero(lengths(tails - heads) > 1e-3)
    while len(left) and heat[left[0]] > 0.45:
        tail, head = tails[left[0]], heads[left[0]]
        same = np.maximum(lengths(tails[left] - tail), lengths(heads[left] - head))
        turned = np.maximum(lengths(tails[left] - head), lengths(heads[left] - tail))
        inside = np.minimum(same, turned) < _SAME_END
        groups.append((left[inside], np.where(same <= turned, 1, -1)[inside]))
        left = left[~inside]
    return groups


def _connector(cells: _Cells, members: Array, path: Array, score: float) -> Detection:
    heat, boxes = cells.heat[members], cells.boxes[members]
    hull = bounding_box(path)
    weights = heat[:, None] * side_weights(hull, cells.points[members, _HERE])
    box = (weights * boxes).sum(0) / weights.sum(0)
    # The box holds the path, and reaches beyond it by an arrowhead at most.
    box = np.clip(box, hull + [-14, -14, 0, 0], hull + [0, 0, 14, 14])
    return Detection("edge", box, score, log_softmax(heat @ cells.kinds[members] / heat.sum()), path)


def _without_repeats(candidates: list[tuple[float, Detection]]) -> list[Detection]:
    """Connectors may share a trunk and their boxes may overlap, but each needs a stretch of its own."""
    kept: list[Detection] = []
    hulls = np.zeros((0, 4))
    for _, connector in sorted(candidates, key=lambda c: -(c[1].score ** 3) * c[0]):
        assert connector.points is not None
        if connector.score < 0.2:
            continue
        points, hull = resample(connector.points, 3), bounding_box(connector.points)
        own = np.ones(len(points), bool)
        touching = (hulls[:, :2] < hull[2:] + 5).all(1) & (hulls[:, 2:] > hull[:2] - 5).all(1)
        for index in np.flatnonzero(touching):
            own &= project_onto_path(points, kept[index].points)[0] > 4.5  # type: ignore[arg-type]
        if own.mean() > 0.6 or own.mean() * arc_lengths(points)[-1] > 9:
            kept.append(connector)
            hulls = np.concatenate([hulls, hull[None]])
    return kept
