"""From a picture to its ink: 0 for paper, whatever its colour and light, up to 255 for a stroke."""

from __future__ import annotations

import cv2
import numpy as np

from runtime.geometry import Array

_THUMBNAIL_SIDE = 256
_WIDEST_STROKE = np.ones((7, 7), np.uint8)  # in thumbnail pixels
_DARKEST_PAPER = 40  # keeps sensor noise in deep shadow from turning into ink
_WHITE = 253
_FAINTEST_PEN = 32
CLEAN_SHARE = 0.85  # of a clean page is bare


def extract_ink(picture: Array) -> Array:
    """(H, W) grey or (H, W, 3) colour uint8, in either channel order, to (H, W) uint8 ink."""
    step = max(1, round(max(picture.shape[:2]) / (2 * _THUMBNAIL_SIDE)))
    sample = _every(picture, step)
    if _is_light_on_dark(to_grey(sample)):
        picture, sample = cv2.bitwise_not(picture), cv2.bitwise_not(sample)
    grey = to_grey(picture)
    paper = _bare_paper(to_grey(sample) if step > 2 else grey)
    if paper.min() < _WHITE:  # a clean scan needs no division
        grey = cv2.divide(grey, cv2.resize(paper, grey.shape[::-1]), scale=255)
    return cv2.bitwise_not(grey)


def is_clean(ink: Array) -> bool:
    """Whether the page has no marks but its strokes, as a scan or a drawing program's has not."""
    sample = _every(ink, 4)
    return bool(np.count_nonzero(sample <= 255 - _WHITE) >= CLEAN_SHARE * sample.size)


def shrink(image: Array, size_wh: tuple[int, int]) -> Array:
    """Resize without losing thin strokes. Halving first is far faster than one area resize."""
    width, height = size_wh
    while True:
        step_x, step_y = (1 + (have > 1.5 * want) for have, want in zip(image.shape[1::-1], size_wh))
        if step_x == step_y == 1:
            return cv2.resize(image, size_wh, interpolation=cv2.INTER_LINEAR)
        # At exactly one half, bilinear sampling is the mean of two pixels.
        half = max(width, -(-image.shape[1] // step_x)), max(height, -(-image.shape[0] // step_y))
        image = cv2.resize(image, half, interpolation=cv2.INTER_LINEAR)


def stretch_contrast(ink: Array) -> Array:
    """Make the strongest strokes 255, so that pencil looks like pen."""
    counts = np.bincount(ink[ink > _FAINTEST_PEN], minlength=256)
    strong = 255 - int(np.searchsorted(np.cumsum(counts[::-1]), 0.002 * ink.size))
    return cv2.convertScaleAbs(ink, alpha=255 / max(strong, _FAINTEST_PEN))


def to_grey(picture: Array) -> Array:
    if picture.ndim == 2:
        return picture
    # Yellow and cyan pens all but vanish from luma; the darkest channel keeps them.
    first, green, last = cv2.split(picture)
    return cv2.addWeighted(green, 0.5, cv2.min(cv2.min(first, green), last), 0.5, 0)


def _every(picture: Array, step: int) -> Array:
    size = -(-picture.shape[1] // step), -(-len(picture) // step)
    return cv2.resize(picture, size, interpolation=cv2.INTER_NEAREST)


def _is_light_on_dark(grey: Array) -> bool:
    """Strokes are the rare, large departures from the local median: take their sign."""
    ground = cv2.resize(cv2.medianBlur(_every(grey, 4), 5), grey.shape[::-1])
    lighter, darker = cv2.norm(cv2.subtract(grey, ground)), cv2.norm(cv2.subtract(ground, grey))
    # On bright ground, glare is likelier than chalk.
    return lighter > darker * (1.0 if cv2.mean(ground)[0] < 128 else 1.5)


def _bare_paper(grey: Array) -> Array:
    """A thumbnail of the page's brightness, with the strokes closed over."""
    height, width = grey.shape
    scale = min(1.0, _THUMBNAIL_SIDE / max(height, width))
    thumbnail = shrink(grey, (max(1, round(width * scale)), max(1, round(height * scale))))
    paper = cv2.blur(cv2.morphologyEx(thumbnail, cv2.MORPH_CLOSE, _WIDEST_STROKE), (3, 3))
    return np.maximum(paper, _DARKEST_PAPER)
