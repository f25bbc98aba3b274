"""The world around clean strokes: paper, pen, light, desk and lens."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from runtime.geometry import Array, box_corners
from runtime.ink import extract_ink


def photograph(ink: Array, pixel: float, papers: Sequence[Array], rng: Generator) -> Array:
    """The ink that the runtime would extract from a photo of these strokes.

    `pixel` is a network pixel's size in `ink`; `papers` is the ink of real, empty paper.
    """
    strength = rng.uniform(0.25, 0.95)
    strokes = cv2.multiply(ink, _pen_pressure(ink.shape, rng), scale=strength / 255)
    # Paper is paler than the strokes on it, or nobody could read the page.
    visible = cv2.mean(strokes, cv2.threshold(ink, 60, 255, cv2.THRESH_BINARY)[1])[0] / 255 or strength
    marks = cv2.max(strokes, _paper_marks(ink, visible, pixel, papers, rng))
    picture = cv2.multiply(cv2.bitwise_not(marks), _light(ink.shape, rng), scale=1 / 255)
    if rng.random() < 0.3:
        _add_desk(picture, ink, rng)
    if rng.random() < 0.6:
        picture = cv2.GaussianBlur(picture, (5, 5), rng.uniform(0.25, 0.65) * pixel)
    picture = cv2.addWeighted(picture, 1, _grain(ink.shape, rng), grain := rng.uniform(0, 0.08), -128 * grain)
    if rng.random() < 0.25:
        _, jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 85))])
        picture = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
    if rng.random() < 0.06:  # chalk on a board: the light falls on the strokes, not on the ground
        picture = cv2.addWeighted(marks, 0.8, picture, 0.2, 0)
    return extract_ink(picture)


def smooth_field(shape: tuple[int, ...], cells: int, low: float, high: float, rng: Generator) -> Array:
    """uint8 values between `low` and `high` that vary over about `cells` patches a side."""
    coarse = rng.uniform(low, high, (cells, cells)).clip(0, 255).astype(np.uint8)
    return cv2.resize(cv2.resize(coarse, (64, 64), interpolation=cv2.INTER_CUBIC), shape[1::-1])


@cache
def _noise() -> Array:
    noise = np.random.default_rng(0).normal(128, 45, (768, 768))
    return noise.clip(0, 255).astype(np.uint8)


def _tile(patch: Array, shape: tuple[int, ...]) -> Array:
    patch = patch[: shape[0], : shape[1]]
    below, right = shape[0] - patch.shape[0], shape[1] - patch.shape[1]
    return cv2.copyMakeBorder(patch, 0, below, 0, right, cv2.BORDER_REFLECT)


def _grain(shape: tuple[int, ...], rng: Generator) -> Array:
    return _tile(_noise()[rng.integers(200) :, rng.integers(200) :], shape)


def _pen_pressure(shape: tuple[int, ...], rng: Generator) -> Array:
    pressure = smooth_field(shape, int(rng.integers(3, 24)), rng.uniform(100, 255), 290, rng)
    if rng.random() < 0.4:  # pencil and chalk
        return cv2.addWeighted(pressure, 1, _grain(shape, rng), 0.7, -100)
    return pressure


def _paper_marks(ink: Array, strength: float, pixel: float, papers: Sequence[Array], rng: Generator) -> Array:
    choice = rng.random()
    if papers and choice < 0.35:
        patch = papers[int(rng.integers(len(papers)))]
        zoom = pixel * rng.uniform(0.5, 1.3)
        marks = _tile(cv2.resize(patch, None, fx=zoom, fy=zoom), ink.shape)
        return cv2.convertScaleAbs(
            marks, alpha=min(1.5, rng.uniform(100, 260) * strength / max(int(marks.max()), 1))
        )
    marks = np.zeros_like(ink)
    if choice < 0.78:
        _draw_rules(marks, strength, pixel, rng)
    if rng.random() < 0.2:  # the other side of the sheet, or a badly wiped board
        ghost = np.roll(ink[:, ::-1], rng.integers(len(ink)), 0)
        marks = cv2.addWeighted(marks, 1, cv2.blur(ghost, (3, 3)), strength * rng.uniform(0.04, 0.16), 0)
    for _ in range(rng.poisson(1.5)):  # specks
        centre = rng.integers(0, ink.shape[::-1]).tolist()
        cv2.circle(marks, centre, int(rng.uniform(0, 1.6) * pixel), (rng.uniform(30, 200),), -1)
    return marks


def _draw_rules(marks: Array, strength: float, pixel: float, rng: Generator) -> None:
    """Ruled or squared paper, seen at a slant and slightly bent."""
    height, width = marks.shape
    spacing = rng.uniform(9, 36) * pixel
    shade = 255 * strength * rng.uniform(0.15, 0.95)
    thickness = 1 + int(pixel > 1.4 and rng.random() < 0.3)
    tilt, fan, bend = rng.normal(0, [0.03, 0.03, 0.012])
    along = np.linspace(-0.5, 0.5, 7)
    for upright in (False, True)[: 1 + (rng.random() < 0.6)]:
        length, breadth = (height, width) if upright else (width, height)
        across = np.arange(-rng.uniform(3, 4) * spacing, breadth + 3 * spacing, spacing)[:, None]
        slope = (-tilt if upright else tilt) + fan * (across / breadth - 0.5)
        curves = across + length * (slope * along + bend * along**2)
        lines = np.stack(np.broadcast_arrays((along + 0.5) * length, curves), -1)
        lines = ((lines[..., ::-1] if upright else lines) * 16).astype(np.int32)
        cv2.polylines(marks, list(lines), False, (shade,), thickness, cv2.LINE_AA, 4)
    if rng.random() < 0.3:  # the margin
        x = rng.choice([0.06, 0.94]) * width + rng.normal(0, 0.03) * width
        ends = (int(x + tilt * height / 2), 0), (int(x - tilt * height / 2), height)
        cv2.line(marks, *ends, (min(255, 1.4 * shade),), thickness, cv2.LINE_AA)


def _light(shape: tuple[int, ...], rng: Generator) -> Array:
    brightest = rng.uniform(140, 255)
    light = smooth_field((96, 96), 3, brightest * rng.uniform(0.55, 1), brightest, rng)
    for effect, chance in ((-0.45, 0.3), (0.6, 0.15)):  # the phone's shadow; glare
        if rng.random() < chance:
            patch = np.zeros_like(light)
            cv2.fillConvexPoly(patch, cv2.convexHull(rng.integers(-30, 126, (4, 2), np.int32)), (255,))
            patch = cv2.GaussianBlur(patch, (0, 0), rng.uniform(0.4, 5))
            light = cv2.addWeighted(light, 1, patch, effect * rng.random() * brightest / 255, 0)
    return cv2.resize(light, shape[1::-1])


def _add_desk(picture: Array, ink: Array, rng: Generator) -> None:
    """Show the sheet's edges, punched holes and what lies around it, clear of the drawing."""
    x, y, width, height = cv2.boundingRect(ink)
    if not width:
        return
    outwards = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    room = rng.uniform(0.02, 0.25, 4)[[[0, 1], [2, 1], [2, 3], [0, 3]]] + rng.uniform(0, 0.04, (4, 2))
    sheet = box_corners(np.array([x, y, x + width, y + height])) + outwards * room * max(width, height)
    around = np.full_like(ink, 255)
    cv2.fillConvexPoly(around, sheet.astype(np.int32), (0,))
    if rng.random() < 0.4:
        radius = max(1, int(min(x - sheet[[0, 3], 0].max(), 0.06 * height) / 3))
        for share in np.linspace(0.1, 0.9, rng.choice([2, 4, 14])):
            hole = sheet[0] + share * (sheet[3] - sheet[0]) + [1.5 * radius, 0]
            cv2.circle(around, hole.astype(int).tolist(), radius, (255,), -1)
    shade = rng.uniform(10, 190)
    desk = smooth_field(ink.shape, int(rng.integers(2, 64)), shade, shade + rng.uniform(5, 70), rng)
    cv2.copyTo(desk, around, picture)
