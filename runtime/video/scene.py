"""Compares a frame with the one that was last recognised: what moved, what is hidden, what is new."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from runtime.geometry import Array
from runtime.ink import extract_ink, stretch_contrast

_STROKE, _TRACE = 130, 45  # ink that is surely a stroke, and the least that may be the same stroke
_FEWEST_MATCHES = 8
_CHANGED_PIXELS = 8
_COARSE = 4


def _square(side: int) -> Array:
    return np.ones((side, side), np.uint8)


@dataclass
class Scene:
    picture: Array  # a frame at a few hundred pixels, grey or colour

    @cached_property
    def ink(self) -> Array:
        return stretch_contrast(self.faint_ink)

    @cached_property
    def faint_ink(self) -> Array:
        return extract_ink(self.picture)

    @cached_property
    def corners(self) -> Array | None:
        return cv2.goodFeaturesToTrack(self.ink, 120, 0.05, 7)

    @cached_property
    def sharpness(self) -> float:
        return cv2.norm(cv2.Laplacian(self.faint_ink, cv2.CV_16S))


@dataclass(frozen=True)
class Change:
    motion: Array  # (3, 3), from the key's pixels to the frame's
    hidden: Array  # a mask of what a hand or a person covers
    hides_ink: bool
    redrawn: bool  # strokes came or went where nothing is in the way
    is_cut: bool  # this is another drawing


def warp(image: Array, motion: Array, border: int = cv2.BORDER_CONSTANT) -> Array:
    return cv2.warpPerspective(image, motion, image.shape[1::-1], borderMode=border)


def compare(key: Scene, frame: Scene, last_motion: Array) -> Change:
    motion = _motion(key, frame, last_motion)
    before = warp(key.ink, motion)
    # A dark sleeve changes the contrast that the ink is stretched to, so use the key's.
    gain = cv2.sumElems(key.ink)[0] / max(cv2.sumElems(key.faint_ink)[0], 1)
    now = cv2.convertScaleAbs(frame.faint_ink, alpha=max(gain, 1))
    was_drawn = before > _STROKE
    gone = was_drawn & (cv2.dilate(now, _square(5)) < _TRACE)
    new = (now > _STROKE) & (cv2.dilate(before, _square(5)) < _TRACE)
    hidden = _obstacles(warp(key.picture, motion, cv2.BORDER_REPLICATE), frame.picture, was_drawn, gone)
    shared = cv2.erode(warp(np.ones_like(now), motion), _square(9), borderValue=(0,)) > 0
    in_view = shared & ~hidden
    visible, lost = np.count_nonzero(was_drawn & in_view), np.count_nonzero(gone & in_view)
    changed = cv2.boxFilter(((gone | new) & in_view).view(np.uint8), -1, (11, 11), normalize=False)
    redrawn = bool(changed.max() >= _CHANGED_PIXELS or shared.mean() < 0.8)
    is_cut = bool(hidden.mean() > 0.75 or (lost > 0.4 * visible and visible > 0.1 * was_drawn.sum()))
    hides_ink = bool(np.count_nonzero(was_drawn & hidden) > _CHANGED_PIXELS)
    return Change(motion, hidden, hides_ink, redrawn, is_cut)


def _motion(key: Scene, frame: Scene, guess: Array) -> Array:
    """The camera's motion, from the corners of strokes; the guess where too few of them are found."""
    if key.corners is None or len(key.corners) < _FEWEST_MATCHES:
        return guess
    expected = cv2.perspectiveTransform(key.corners, guess)
    found, status, _ = cv2.calcOpticalFlowPyrLK(
        key.ink, frame.ink, key.corners, expected, winSize=(15, 15), flags=cv2.OPTFLOW_USE_INITIAL_FLOW
    )
    before, after = key.corners[status == 1], found[status == 1]
    if len(before) < _FEWEST_MATCHES:
        return guess
    # A rigid fit cannot go wild when only one part of the drawing shows; a tilt needs the other.
    rigid, agree = cv2.estimateAffinePartial2D(before, after, ransacReprojThreshold=1.2)
    if rigid is None or agree.sum() < max(_FEWEST_MATCHES, 0.2 * len(key.corners)):
        return guess
    if agree.mean() < 0.9:
        tilted, agree_too = cv2.findHomography(before, after, cv2.RANSAC, 1.2)
        if tilted is not None and agree_too.sum() > max(1.15 * agree.sum(), 0.8 * len(key.corners)):
            return tilted
    return np.vstack([rigid, [0, 0, 1]])


def _obstacles(before: Array, now: Array, was_drawn: Array, gone: Array) -> Array:
    """Broad patches of another colour, unless the strokes show through them as through a shadow."""
    height, width = before.shape[:2]
    small = max(width // _COARSE, 1), max(height // _COARSE, 1)
    old, new = (
        np.atleast_3d(
            np.log(cv2.medianBlur(cv2.resize(p, small, interpolation=cv2.INTER_AREA), 9) + np.float32(30))
        )
        for p in (before, now)
    )
    change = new - old
    exposure = np.median(change[::3, ::3], (0, 1)).clip(-0.15, 0.15)
    patches = cv2.morphologyEx(
        (np.abs(change - exposure).max(2) > 0.13).view(np.uint8), cv2.MORPH_OPEN, _square(5)
    )
    if not patches.any():
        return np.zeros((height, width), bool)
    count, labels = cv2.connectedComponents(
        cv2.resize(patches, (width, height), interpolation=cv2.INTER_NEAREST)
    )
    drawn, lost = (np.bincount(labels[mask], minlength=count) for mask in (was_drawn, gone))
    is_obstacle = (lost >= 0.3 * drawn) | (drawn < 5 * _CHANGED_PIXELS)
    is_obstacle[0] = False
    return cv2.dilate(is_obstacle[labels.astype(int)].view(np.uint8), _square(6 * _COARSE + 1)) > 0
