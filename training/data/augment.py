"""One drawing, seen anew: flipped, turned, stretched, scaled, and perhaps photographed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from runtime.card import DiagramCard
from runtime.geometry import Array, bounding_box, box_corners, box_sizes, typical_size
from runtime.ink import shrink, stretch_contrast
from training.config import SourceConfig
from training.data.camera import photograph, smooth_field
from training.data.drawing import Drawing, Symbol, boxes_of


@dataclass(frozen=True)
class Sample:
    view: Array  # (H, W) uint8, the detector's input
    detail: Array  # the same ink, `pixel` times as large, for the refiner
    pixel: float
    notation: str
    symbols: list[Symbol]  # in the view's pixels
    exact: bool  # the boxes hug the strokes


def augment(
    drawing: Drawing,
    source: SourceConfig,
    card: DiagramCard,
    papers: Sequence[Array],
    rng: Generator,
) -> Sample:
    photographed = drawing.clean and rng.random() < source.photograph
    whole_page = rng.random() < 0.12 or not drawing.symbols
    pose = _random_pose(drawing, source, 3.5 if photographed else 1.2, rng)
    to_view, size = _frame(drawing, pose, card, whole_page, photographed, rng)

    ink = drawing.ink
    natural = float(abs(np.linalg.det(to_view[:2, :2]))) ** -0.5
    pixel = rng.uniform(1.2, 1.7) if photographed else np.clip(natural * rng.uniform(0.7, 1), 1, 2.4)
    if drawing.clean and rng.random() < 0.25:
        ink = cv2.GaussianBlur(ink, (3, 3), 0)
        ink = (
            cv2.convertScaleAbs(ink, alpha=2.5)
            if rng.random() < 0.5
            else cv2.multiply(ink, ink, scale=1 / 255)
        )
    detail = _warp(ink, np.diag([pixel, pixel, 1]) @ to_view, (size * pixel).round().astype(int))
    if photographed:
        detail = photograph(detail, pixel, papers, rng)
    elif not drawing.clean:
        detail = _vary_photo(detail, rng)
    view = stretch_contrast(shrink(detail, (int(size[0]), int(size[1]))))
    symbols = [symbol.moved(lambda points: _apply(to_view, points)) for symbol in drawing.symbols]
    return Sample(view, detail, float(pixel), drawing.notation, symbols, drawing.exact)


def _apply(matrix: Array, points: Array) -> Array:
    return points @ matrix[:2, :2].T + matrix[:2, 2]


def _random_pose(drawing: Drawing, source: SourceConfig, degrees: float, rng: Generator) -> Array:
    angle = np.radians(rng.normal(0, degrees)) * (rng.random() < 0.75)
    stretch = np.exp(rng.uniform(-0.13, 0.13))
    signs = np.where(rng.random(2) < source.flip, -1, 1)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    shear = np.array([[1, rng.normal(0, 0.012)], [rng.normal(0, 0.012), 1]])
    pose = np.eye(3)
    pose[:2, :2] = turn @ shear @ np.diag(signs * [stretch, 1 / stretch])
    if not drawing.clean and any(source.flip) and rng.random() < 0.08:
        pose[:2] = pose[[1, 0]]  # a photo taken on its side
    return pose


def _frame(
    drawing: Drawing, pose: Array, card: DiagramCard, whole_page: bool, roomy: bool, rng: Generator
) -> tuple[Array, Array]:
    """Scale and place the posed drawing as the runtime might: its matrix, and the view's size."""
    height, width = drawing.ink.shape
    outlines = [symbol.outline for symbol in drawing.symbols]
    if whole_page:
        outlines.append(box_corners(np.array([0, 0, width, height])))
    box = bounding_box(_apply(pose, np.concatenate(outlines)))
    content = np.maximum(box_sizes(box), 1)
    margin = rng.uniform(0, 0.7 if whole_page else 0.15, 2) * roomy
    extent = content + margin * content.max()

    side = float(np.sqrt(extent.prod()))
    scale = card.first_look * rng.uniform(0.8, 1.15) / side
    if not whole_page:
        notation = card.notation(drawing.notation)
        nodes = [s for s in drawing.symbols if s.role == "node" and not notation.node_kind(s.kind).container]
        if nodes:
            wanted = np.exp(rng.uniform(*np.log(notation.node_size)))
            # Large nodes on a large view cost much and teach little.
            ceiling = max(scale, rng.uniform(1, 1.4) * notation.node_size[0] / typical_size(boxes_of(nodes)))
            scale = min(wanted / typical_size(boxes_of(nodes)), ceiling)
    largest = card.config["largest_side"]
    scale = min(scale, largest / side, 1.6 * largest / extent.max())

    multiple, border = card.size_multiple, 8
    size = np.maximum(np.ceil((extent * scale + border) / multiple - 0.3), 2).astype(int) * multiple
    scales = np.minimum(scale, (size - border) / content)
    corner = border / 2 + rng.random(2) * (size - border - content * scales)
    place = np.diag([*scales, 1.0])
    place[:2, 2] = corner - box[:2] * scales
    return place @ pose, size


def _warp(ink: Array, matrix: Array, size_wh: Array) -> Array:
    zoom = float(abs(np.linalg.det(matrix[:2, :2]))) ** 0.5
    if zoom < 0.7:  # bilinear warping alone would break thin strokes
        before = np.array(ink.shape[::-1])
        after = np.maximum((before * zoom).round().astype(int), 1)
        ink = shrink(ink, (int(after[0]), int(after[1])))
        matrix = matrix @ np.diag([*(before / after), 1])
    # Labels count from a pixel's corner, OpenCV from its centre.
    centred = matrix[:2].copy()
    centred[:, 2] += matrix[:2, :2].sum(1) / 2 - 0.5
    return cv2.warpAffine(ink, centred, size_wh.tolist())


def _vary_photo(ink: Array, rng: Generator) -> Array:
    """Another pen, paper and scanner for a drawing that is a photo already."""
    levels = np.linspace(0, 1, 256)
    floor = rng.uniform(0, 0.12) * (rng.random() < 0.4)
    curve = np.maximum(levels - floor, 0) ** np.exp(rng.uniform(-0.35, 0.45))
    ink = cv2.LUT(ink, (255 * curve / curve.max()).astype(np.uint8))
    if rng.random() < 0.5:
        ink = cv2.multiply(ink, smooth_field(ink.shape, 6, 130, 255, rng), scale=1 / 255)
    return cv2.GaussianBlur(ink, (3, 3), 0) if rng.random() < 0.2 else ink
