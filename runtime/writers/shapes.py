"""Node shapes as polygons: what SVG and Excalidraw draw, and what connectors end on."""

from __future__ import annotations

import numpy as np

from runtime.geometry import Array, box_corners, box_sizes, ellipse

ROUND = ("circle", "double_circle", "bold_circle")
_SQUARE = box_corners(np.array([0.0, 0, 1, 1]))


def _arc(start: float, turns: float) -> Array:
    return ellipse(start, turns, int(48 * abs(turns)) + 1)


def outline(shape: str, box: Array) -> Array:
    """The (n, 2) polygon around a shape."""
    size = np.maximum(box_sizes(box), 1)
    if shape in ROUND:
        points = _arc(0, 1)
    elif shape in ("stadium", "rounded"):
        span = (size.min() if shape == "stadium" else min(20, size.min())) / size
        points = np.concatenate(
            [_arc(0.5 + i / 4, 0.25) * span + c * (1 - span) for i, c in enumerate(_SQUARE)]
        )
    elif shape == "diamond":
        points = np.array([[0.5, 0], [1, 0.5], [0.5, 1], [0, 0.5]])
    elif shape == "parallelogram":
        lean = min(20 / size[0], 0.3)
        points = np.array([[lean, 0], [1, 0], [1 - lean, 1], [0, 1]])
    elif shape == "document":
        across = np.linspace(1, 0, 25)
        points = np.concatenate(
            [_SQUARE[:2], np.stack([across, 0.88 + 0.12 * np.sin(2 * np.pi * across)], 1)]
        )
    elif shape == "cylinder":
        points = np.concatenate([_arc(0.5, 0.5) * [1, 0.3], _arc(0, 0.5) * [1, 0.3] + [0, 0.7]])
    elif shape == "note":
        points = np.array([[0, 0], [0.7, 0], [1, 0.25], [1, 1], [0, 1]])
    else:
        points = _SQUARE
    return points * size + box[:2]


def details(shape: str, box: Array) -> list[Array]:
    """The lines drawn besides the outline. A bracket has only these."""
    size = np.maximum(box_sizes(box), 1)
    inset = min(10 / size[0], 0.2)
    lines = {
        "double_circle": [_arc(0, 1) * 0.82 + 0.09],
        "cylinder": [_arc(0, 0.5) * [1, 0.3]],
        "subroutine": [np.array([[x, 0], [x, 1]]) for x in (inset, 1 - inset)],
        "note": [np.array([[0.7, 0], [0.7, 0.25], [1, 0.25]])],
        "bracket": [np.array([[inset, 0], [0, 0], [0, 1], [inset, 1]])],
    }
    return [line * size + box[:2] for line in lines.get(shape, [])]


def first_hit(polygon: Array, start: Array, towards: Array) -> Array | None:
    """Where the ray from `start` through `towards` first meets the polygon."""
    ray, sides, offsets = towards - start, np.roll(polygon, -1, 0) - polygon, polygon - start
    with np.errstate(divide="ignore", invalid="ignore"):
        cross = ray[0] * sides[:, 1] - ray[1] * sides[:, 0]
        along_ray = (offsets[:, 0] * sides[:, 1] - offsets[:, 1] * sides[:, 0]) / cross
        along_side = (offsets[:, 0] * ray[1] - offsets[:, 1] * ray[0]) / cross
    hits = along_ray[(along_ray > 0) & (along_side >= -1e-9) & (along_side <= 1 + 1e-9)]
    return start + hits.min() * ray if len(hits) else None
