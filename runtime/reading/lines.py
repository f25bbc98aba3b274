"""Cuts a text's box into its lines."""

from __future__ import annotations

import cv2
import numpy as np

from runtime.geometry import Array
from runtime.ink import extract_ink, shrink

_WORKING_SIZE = 80  # of a square with as many pixels as the text is studied at
_SLOPES = np.linspace(-0.16, 0.16, 9)
_VALLEY = 0.66  # of the lower peak beside it
_LEAST_PEAK = 0.38  # of the highest
_SMOOTHING = 0.03  # of the height
_FAINT = 0.15  # of the strongest ink: the paper's own lines
_THINNEST = 0.5
_MOST_LINES = 12


def cut_lines(picture: Array, box: Array, turns: int = 0) -> list[Array]:
    """Upright pictures of the lines in `box`, after that many quarter turns clockwise."""
    margin = 0.05 * min(box[2:] - box[:2]) + 1
    x0, y0, x1, y1 = np.maximum(box + margin * np.array([-1, -1, 1, 1]), 0).round().astype(int)
    block = np.ascontiguousarray(np.rot90(picture[y0:y1, x0:x1], -turns))
    height, width = block.shape[:2]
    if min(height, width) < 3:
        return []
    scale = _WORKING_SIZE / np.sqrt(height * width)
    ink = extract_ink(shrink(block, (max(3, round(width * scale)), max(3, round(height * scale)))))
    # Letters change from column to column; ruled lines and the sides of shapes do not.
    busy = np.abs(np.diff(np.maximum(ink.astype(np.float32) - _FAINT * int(ink.max()), 0), axis=1))
    slope = max(_SLOPES if width > 1.2 * height else [0.0], key=lambda s: _sharpness(_level(busy, s), s))
    bands = _bands(_level(busy, slope).sum(1), _level(ink, slope))
    if len(bands) == 1:
        return [block]
    level = _level(block, slope, cv2.BORDER_REPLICATE)
    return [level[int(top * height) : int(np.ceil(bottom * height))] for top, bottom in bands]


def _level(image: Array, slope: float, border: int = cv2.BORDER_CONSTANT) -> Array:
    shear = np.array([[1, 0, 0], [-slope, 1, slope * image.shape[1] / 2]])
    return cv2.warpAffine(image, shear, image.shape[1::-1], borderMode=border)


def _sharpness(busy: Array, slope: float) -> float:
    return float(np.square(busy.sum(1)).sum()) * (1 - 0.3 * abs(slope))


def _bands(profile: Array, ink: Array) -> list[tuple[float, float]]:
    """The top and bottom of each line, as shares of the height. Lines overlap a little."""
    rows = len(profile)
    bell = cv2.getGaussianKernel(rows // 8 * 2 + 1, _SMOOTHING * rows).ravel()
    smooth = np.convolve(profile, bell, "same")
    valleys = _cuts(smooth, 0, rows, _LEAST_PEAK * smooth.max()) if ink.shape[1] > 0.45 * rows else []
    cuts = [0, *_between_letters(valleys, ink), rows]
    # A band much thinner than the others is a ruled line, an outline, or the tops of tall letters.
    while len(cuts) > 2 and (heights := np.diff(cuts)).min() < _THINNEST * heights.max():
        thinnest = int(heights.argmin())
        del cuts[min(max(thinnest, 1), len(cuts) - 2)]
    if not 2 < len(cuts) <= _MOST_LINES + 1:
        return [(0, 1)]
    bands = []
    for top, bottom in zip(cuts, cuts[1:]):
        written = top + np.flatnonzero(profile[top:bottom] >= 0.06 * profile[top:bottom].max())
        reach = 0.12 * (written[-1] + 1 - written[0])
        bands.append((max(written[0] - reach, 0) / rows, min(written[-1] + 1 + reach, rows) / rows))
    return bands


def _between_letters(cuts: list[int], ink: Array) -> list[int]:
    """A valley that most letters reach across lies within a line, as the one between the bars of `=`."""
    if not cuts:
        return cuts
    strokes = cv2.threshold(ink, 0.45 * int(ink.max()), 1, cv2.THRESH_BINARY)[1]
    _, tops, _, heights, areas = cv2.connectedComponentsWithStats(strokes)[2][1:].T
    across = np.abs((np.array(cuts)[:, None] - tops) / heights - 0.5) < 0.4
    # What spans a block of many small marks is a grid or an outline, and no letter.
    is_letter = (
        (heights < 0.75 * len(ink)) | (np.count_nonzero(heights > 0.12 * len(ink)) < 6) | (len(cuts) == 1)
    )
    return [cut for cut, row in zip(cuts, across) if areas[row & is_letter].sum() <= 0.5 * areas.sum()]


def _cuts(smooth: Array, top: int, bottom: int, least_peak: float) -> list[int]:
    """Split at the deepest valley between two peaks, and again on both sides of it."""
    part = smooth[top:bottom]
    peaks = np.minimum(np.maximum.accumulate(part), np.maximum.accumulate(part[::-1])[::-1])
    depth = np.where(peaks > least_peak, part / (peaks + 1e-6), 1)
    if depth.min() > _VALLEY:
        return []
    cut = top + int(depth.argmin())
    return [*_cuts(smooth, top, cut, least_peak), cut, *_cuts(smooth, cut, bottom, least_peak)]
