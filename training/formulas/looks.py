"""One written formula, seen anew: in another hand's proportions, as strokes or as a picture."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from runtime.card import CELL
from runtime.formulas.candidates import inked_cells
from runtime.formulas.canvas import MARGIN, SYMBOL_SIZE, follow, motion_canvas, symbol_size
from runtime.geometry import Array, box_centres, box_sizes
from runtime.ink import shrink, stretch_contrast
from runtime.inputs.strokes import draw_strokes
from training.data.camera import photograph
from training.formulas.pieces import Ink

_WIDEST, _TALLEST = 736, 280  # the rare formula past these is shrunk


@dataclass(frozen=True)
class Look:
    canvas: Array  # (H, W, channels)
    boxes: Array  # of the symbols
    cells: Array  # (n, 3) for each cell with ink: row, column, and its symbol or -1


def look_at(symbols: list[Ink], as_picture: bool, rng: Generator) -> Look:
    strokes = [stroke for ink in symbols for stroke in ink]
    owners = np.repeat(np.arange(len(symbols)), [len(ink) for ink in symbols])
    counts = [len(stroke) for stroke in strokes]
    points, boxes = _distort(np.concatenate(strokes), np.repeat(owners, counts), rng)
    shape = (np.ceil((boxes[:, 2:].max(0) + MARGIN) / CELL) * CELL).astype(int)[::-1]
    strokes = np.split(points, np.cumsum(counts)[:-1])
    # Some people draw a stroke from its other end.
    trail = follow([stroke[::-1] if rng.random() < 0.02 else stroke for stroke in strokes])
    if as_picture:
        canvas = motion_canvas(_picture(strokes, shape, rng))
    else:
        canvas = motion_canvas(draw_strokes(strokes, shape), trail)
    columns, rows = (trail.points // CELL).astype(int).T
    amounts = np.zeros((*shape // CELL, len(symbols)), np.float32)
    np.add.at(amounts, (rows, columns, owners[trail.strokes]), 1)
    # A cell that two symbols share goes to the one that has fewer others.
    shares = amounts / amounts.sum((0, 1)) ** 0.8
    owned = np.where(shares.any(2), shares.argmax(2), -1)
    rows, columns = inked_cells(np.ascontiguousarray(canvas[..., 0]))
    return Look(canvas, boxes, np.column_stack([rows, columns, owned[rows, columns]]))


def _distort(points: Array, symbols: Array, rng: Generator) -> tuple[Array, Array]:
    """The points in the canvas's pixels, and each symbol's box. `symbols` is sorted."""
    starts = np.flatnonzero(np.diff(symbols, prepend=-1))

    def boxes_of(points: Array) -> Array:
        return np.hstack([np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)])

    boxes = boxes_of(points)
    unit, centres = max(symbol_size(boxes), 1e-6), box_centres(boxes)
    local = (points - centres[symbols]) / unit
    calm = rng.uniform(0.3, 1.2) / np.maximum(box_sizes(boxes).max(1) / unit, 1)  # a long bar may not swing
    warps = np.eye(2) + rng.normal(0, 0.085, (len(boxes), 2, 2)) * calm[:, None, None]
    local = np.einsum("nij,nj->ni", warps[symbols], local)
    waves = rng.normal(0, 3.5, (2, 2))
    local += rng.uniform(0, 0.05) * np.sin(local @ waves + rng.uniform(0, 7, (len(boxes), 2))[symbols])
    points = local + (centres / unit + rng.normal(0, 0.025, centres.shape))[symbols]
    stretch, slant, tilt = np.exp(rng.normal(0, 0.09)), rng.normal(0, 0.1), rng.normal(0, 0.025)
    points = points @ np.array([[stretch, tilt], [slant, 1 / stretch]])
    # The runtime's guess at the size of the writing is this far off.
    scale = SYMBOL_SIZE * np.exp(rng.normal(0, 0.11)) / max(symbol_size(boxes_of(points)), 0.2)
    scale = min(scale, *(np.array([_WIDEST, _TALLEST]) / np.maximum(np.ptp(points, axis=0), 1e-6)))
    points = (points - points.min(0)) * scale + MARGIN + rng.uniform(-2, 4, 2)
    return points, boxes_of(points)


def _picture(strokes: list[Array], shape: Array, rng: Generator) -> Array:
    zoom = int(rng.choice([2, 2, 3]))
    thickness = int(rng.choice([1, 2, 3, 4, 6], p=[0.25, 0.35, 0.2, 0.13, 0.07]))
    ink = draw_strokes([stroke * zoom for stroke in strokes], shape * zoom, thickness)
    if zoom == 2 and thickness < 6 and rng.random() < 0.4:
        ink = photograph(ink, zoom, [], rng)
    return stretch_contrast(shrink(ink, (int(shape[1]), int(shape[0]))))
