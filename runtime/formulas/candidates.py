"""Possible symbols. Every cell with ink votes for the box of its symbol, and cells that agree are one."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from runtime.card import CELL
from runtime.decoding.maps import cell_centres, decode_points, side_weights, sigmoid
from runtime.formulas.canvas import SYMBOL_SIZE
from runtime.geometry import Array, box_areas, box_centres, box_sizes, iou, overlap_areas

_INKED = 40
_PADDING = np.array([-5, -5, 5, 5], np.float32)  # a dot or a bar that is a pixel off still fits
_LEAST_FIT = 0.25
_SAME_SYMBOL = 0.6  # IoU
_CELL_AREA = np.ones((CELL, CELL), np.uint8)


@dataclass(frozen=True)
class Votes:
    """One row for each cell with ink."""

    centres: Array
    boxes: Array
    fits: Array  # the IoU that the cell expects of its box


@dataclass(frozen=True)
class Candidates:
    boxes: Array
    shares: Array  # (candidates, votes): each row sums to 1
    evidence: Array  # (candidates, 2): the best fit, and the log of the support

    @property
    def overlaps(self) -> Array:
        """How much of each candidate (columns) another (rows) covers. Both start with the whole formula."""
        boxes = self.boxes + _PADDING / 2
        overlaps = np.zeros((len(boxes) + 1,) * 2, np.float32)
        overlaps[1:, 1:] = overlap_areas(boxes[:, None], boxes) / np.maximum(box_areas(boxes), 1)
        return overlaps

    @property
    def layout(self) -> Array:
        """(1 + candidates, 7): box in symbol sizes, evidence, and a 1. The first row is the whole formula."""
        whole = np.concatenate([self.boxes[:, :2].min(0), self.boxes[:, 2:].max(0)])
        layout = np.ones((len(self.boxes) + 1, 7), np.float32)
        layout[:, :4] = (np.vstack([whole, self.boxes]) - np.tile(box_centres(whole), 2)) / SYMBOL_SIZE
        layout[0, 4:6], layout[1:, 4:6] = 0, self.evidence
        return layout


def inked_cells(ink: Array) -> tuple[Array, ...]:
    """Their rows and columns."""
    return np.nonzero(cv2.dilate(ink, _CELL_AREA, anchor=(0, 0))[::CELL, ::CELL] > _INKED)


def read_votes(values: Array, rows: Array, columns: Array) -> Votes:
    """`values` is (n, 5): a logit of the fit, then asinh of each side's offset in cells."""
    centres = cell_centres(rows, columns, CELL).astype(np.float32)
    corners = decode_points(values[:, 1:], centres, CELL).reshape(-1, 4)
    corners[:, 2:] = np.maximum(corners[:, 2:], corners[:, :2])
    return Votes(centres, corners, sigmoid(values[:, 0]))


def loose_iou(a: Array, b: Array) -> Array:
    return iou(a + _PADDING, b + _PADDING)


def find_candidates(votes: Votes) -> Candidates:
    """The likeliest first."""
    padded = votes.boxes + _PADDING
    rectangles = np.hstack([padded[:, :2], box_sizes(padded)]).tolist()
    seeds = np.array(cv2.dnn.NMSBoxes(rectangles, votes.fits.tolist(), _LEAST_FIT, _SAME_SYMBOL), int).ravel()
    agreement = np.maximum(loose_iou(votes.boxes[seeds, None], votes.boxes) - 0.45, 0)
    return gather(votes, agreement * votes.fits**2, votes.fits[seeds])


def gather(votes: Votes, weights: Array, fits: Array) -> Candidates:
    """Candidates from (candidates, votes) weights."""
    support = weights.sum(1) + 1e-9
    trust = side_weights(votes.boxes, votes.centres)
    boxes = weights @ (trust * votes.boxes) / (weights @ trust + 1e-20)
    return Candidates(boxes, weights / support[:, None], np.column_stack([fits, np.log(support + 0.02)]))
