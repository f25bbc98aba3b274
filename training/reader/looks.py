"""How a line looks when the runtime has cut it from a photo: loosely framed, slanted, on paper."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from runtime.geometry import Array, box_centres, box_sizes
from training.data.camera import smooth_field


def reframed(picture: Array, box: Array, rng: Generator) -> Array:
    size = np.maximum(box_sizes(box), 4)
    margins = size[1] * rng.uniform([-0.02, -0.07, -0.02, -0.07], [0.3, 0.2, 0.3, 0.2]) * (rng.random() < 0.8)
    slant, slope = rng.normal(0, 0.13), rng.normal(0, 0.07) * size[1] / max(size)
    framed = np.maximum(size + margins[:2] + margins[2:] + [abs(slant) * size[1] / 2, 0], 4)
    zoom = np.array([np.exp(rng.normal(0, 0.13)), 1]) * min(1.0, 64 / framed[1])
    matrix = zoom[:, None] * np.array([[1, slant], [slope, 1]])
    shift = zoom * framed / 2 - matrix @ (box_centres(box) + (margins[2:] - margins[:2]) / 2)
    size_wh = np.maximum(zoom * framed, 3).astype(int).tolist()
    line = cv2.warpAffine(picture, np.column_stack([matrix, shift]), size_wh, borderMode=cv2.BORDER_REPLICATE)
    if rng.random() < 0.3:  # a small text in a large photo
        small = min(1.0, rng.uniform(15, 30) / len(line))
        line = cv2.resize(
            line, (max(3, int(size_wh[0] * small)), int(len(line) * small)), interpolation=cv2.INTER_AREA
        )
    return line


def in_another_hand(line: Array, rng: Generator) -> Array:
    """A photographed line with its letters bent and its pen changed, as few people wrote the real ones."""
    line = _wobbled(line, 0.05 * len(line), rng)
    if len(line) > 28 and rng.random() < 0.3:
        pen = np.ones(rng.integers(1, 4, 2), np.uint8)
        line = cv2.addWeighted(
            line, 0.3, (cv2.erode if rng.random() < 0.7 else cv2.dilate)(line, pen), 0.7, 0
        )
    return line


def struck_out(picture: Array, box: Array, rng: Generator) -> Array:
    """With the word in `box` crossed out in its own pen: by strokes along it, or by a zigzag."""
    x0, y0, x1, y1 = box.clip(0).astype(int)
    pen, height = float(np.percentile(picture[y0 : y1 + 1, x0 : x1 + 1], 3)), y1 - y0
    if rng.random() < 0.6:
        xs = np.resize([x0, x1], rng.integers(3, 8))
        ys = (y0 + y1) / 2 + rng.normal(0, 0.14 * height, len(xs))
    else:
        xs = np.linspace(x0, x1, 4 + int(rng.uniform(4, 9) * (x1 - x0) / max(height, 1)))
        ys = y0 + height * np.resize([0.15, 0.85], len(xs))
    points = np.column_stack([xs, ys]) + rng.normal(0, 0.09 * height, (len(xs), 2))
    width = max(1, round(height * rng.uniform(0.03, 0.08)))
    return cv2.polylines(picture.copy(), [points.astype(np.int32)], False, (pen,), width, cv2.LINE_AA)


def _wobbled(picture: Array, most: float, rng: Generator) -> Array:
    height, width = picture.shape
    rows, columns = np.indices(picture.shape, np.float32)
    shifts = rng.normal(0, rng.uniform(0, most), (4, 4 * width // height + 2, 2)).astype(np.float32)
    across, down = cv2.split(cv2.resize(shifts, (width, height)))
    return cv2.remap(
        picture, columns + across, rows + down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )


def photographed(ink: Array, box: Array, rng: Generator) -> Array:
    """Clean ink with its text in `box`, as a grey picture of that line."""
    height, width = ink.shape
    marks = _wobbled(ink, 1.6, rng)
    if rng.random() < 0.2:  # the tails of the line above, or the tops of the line below
        shift = rng.choice([-1, 1]) * box_sizes(box)[1] * rng.uniform(0.92, 1.15)
        marks = cv2.max(
            marks,
            cv2.warpAffine(marks[:, ::-1].copy(), np.array([[1, 0, 0], [0, 1, shift]]), (width, height)),
        )
    clutter = np.zeros_like(marks)
    if rng.random() < 0.5:
        spacing, shade = int(rng.integers(25, 70)), rng.uniform(25, 150)
        clutter[rng.integers(spacing) :: spacing] = shade
        clutter[:, rng.integers(spacing) :: spacing] = shade * (rng.random() < 0.6)
        clutter = cv2.dilate(clutter, np.ones((rng.integers(1, 3),) * 2, np.uint8))
    if rng.random() < 0.25:  # the node's own outline
        x0, y0, x1, y1 = box + rng.uniform(0, 16, 4) * [-1, -1, 1, 1]
        corners = np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]]) + rng.normal(0, 3, (4, 2))
        cv2.polylines(clutter, [corners.astype(np.int32)], True, (230,), 2, cv2.LINE_AA)
    marks = cv2.max(marks, clutter) * (smooth_field(ink.shape, 6, rng.uniform(120, 255), 280, rng) / 255)
    picture = 230 - cv2.GaussianBlur(marks, (0, 0), rng.uniform(0.3, 1.3)) * rng.uniform(0.25, 0.85)
    picture += rng.normal(0, rng.uniform(0, 4), ink.shape)
    return reframed(picture.clip(0, 255).astype(np.uint8), box, rng)
