"""Boxes are (..., 4) arrays of x0, y0, x1, y1; points are (..., 2) arrays of x, y."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def box_sizes(boxes: Array) -> Array:
    return np.maximum(boxes[..., 2:] - boxes[..., :2], 0)


def box_areas(boxes: Array) -> Array:
    return np.maximum(boxes[..., 2] - boxes[..., 0], 0) * np.maximum(boxes[..., 3] - boxes[..., 1], 0)


def box_centres(boxes: Array) -> Array:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def bounding_box(points: Array) -> Array:
    """The box around (n, 2) points."""
    return np.concatenate([points.min(0), points.max(0)])


def box_corners(box: Array) -> Array:
    """(..., 4, 2), clockwise from the top left."""
    return box[..., np.array([[0, 1], [2, 1], [2, 3], [0, 3]])]


def overlap_areas(a: Array, b: Array) -> Array:
    """The area that boxes share. Broadcasts."""
    # Side by side: numpy is several times slower on pairs of two.
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    return np.maximum(width, 0) * np.maximum(height, 0)


def box_gaps(a: Array, b: Array) -> Array:
    """The shortest distance between boxes, 0 where they touch. Either may be points instead. Broadcasts."""
    return lengths(np.maximum(np.maximum(a[..., :2] - b[..., -2:], b[..., :2] - a[..., -2:]), 0))


def holds(outer: Array, inner: Array) -> Array:
    """1 where a box lies within another, else 0. Broadcasts."""
    return ((outer[..., :2] <= inner[..., :2]) & (inner[..., 2:] <= outer[..., 2:])).all(-1).astype(float)


def iou(a: Array, b: Array) -> Array:
    """Intersection over union. Broadcasts: pass a[:, None] for every pair."""
    shared = overlap_areas(a, b)
    return shared / np.maximum(box_areas(a) + box_areas(b) - shared, 1e-9)


def best_matches(overlaps: Array, least: float) -> dict[int, int]:
    """Rows to columns, one to one, the best overlaps first."""
    matches: dict[int, int] = {}
    rows, columns = np.nonzero(overlaps >= least)
    for pair in np.argsort(-overlaps[rows, columns], kind="stable"):
        if rows[pair] not in matches and columns[pair] not in matches.values():
            matches[int(rows[pair])] = int(columns[pair])
    return matches


def typical_size(boxes: Array) -> float:
    """The geometric mean of the boxes' sides."""
    return float(np.exp(np.log(np.maximum(box_sizes(boxes), 1e-3)).mean()))


def lengths(vectors: Array) -> Array:
    x, y = vectors[..., 0], vectors[..., 1]
    return np.sqrt(x * x + y * y)


def arc_lengths(path: Array) -> Array:
    """The distance along an (n, 2) path to each of its points."""
    arcs = np.zeros(len(path))
    lengths(path[1:] - path[:-1]).cumsum(out=arcs[1:])
    return arcs


def points_along(path: Array, distances: Array) -> Array:
    """The points at those distances along a path, stopping at its ends."""
    arcs = arc_lengths(path)
    points = np.empty((*np.shape(distances), 2))
    for axis in (0, 1):
        points[..., axis] = np.interp(distances, arcs, path[:, axis])
    return points


def resample(path: Array, spacing: float) -> Array:
    """The same path with points at most `spacing` apart, evenly."""
    total = arc_lengths(path)[-1]
    return points_along(path, np.linspace(0, total, int(total / spacing) + 2))


def ellipse(start: float = 0, turns: float = 1, count: int = 28) -> Array:
    """An arc of the circle that fills the unit square. Angles are in turns, clockwise from the right."""
    angles = 2 * np.pi * (start + np.linspace(0, turns, count))
    return 0.5 + 0.5 * np.stack([np.cos(angles), np.sin(angles)], 1)


def simplified(path: Array, tolerance: float) -> Array:
    """The path's corners, between its own two ends."""
    corners = cv2.approxPolyDP(path.astype(np.float32), tolerance, False).reshape(-1, 2)
    return np.concatenate([path[:1], corners[1:-1], path[-1:]])


def project_onto_segments(points: Array, path: Array) -> tuple[Array, Array]:
    """(points, segments) twice: the distance to each, and the share of it at which the nearest spot lies."""
    (step_x, step_y), x, y = (
        (path[1:] - path[:-1]).T,
        points[:, :1] - path[:-1, 0],
        points[:, 1:] - path[:-1, 1],
    )
    shares = np.minimum(np.maximum((x * step_x + y * step_y) / np.maximum(step_x**2 + step_y**2, 1e-9), 0), 1)
    return np.sqrt((x - shares * step_x) ** 2 + (y - shares * step_y) ** 2), shares


def project_onto_path(points: Array, path: Array) -> tuple[Array, Array]:
    """For (n, 2) points: the distance to the path, and how far along it the nearest spot lies."""
    (distances, shares), arcs = project_onto_segments(points, path), arc_lengths(path)
    rows, nearest = np.arange(len(points)), distances.argmin(1)
    return distances[rows, nearest], arcs[nearest] + shares[rows, nearest] * (
        arcs[nearest + 1] - arcs[nearest]
    )
