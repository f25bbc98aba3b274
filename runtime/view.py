"""What the detector looks at: a region of the page, at a scale that suits the drawing."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from runtime.card import LARGEST_VIEW, DiagramCard
from runtime.geometry import Array, box_sizes
from runtime.ink import extract_ink, shrink, stretch_contrast
from runtime.inputs import Page

_BORDER = 8
_LEAST_DETAIL = 1.3  # pixels decoded to a pixel of the view
_DETAIL = 2.0  # the refiner gains nothing from ink that is over twice this much finer than the view


@dataclass(frozen=True)
class View:
    tensor: Array  # (H, W) uint8, the detector's input
    ink: Array  # the region, finer, for the refiner
    region: Array  # the box of the page that `ink` shows
    offset: Array  # where the region starts in the tensor
    scale: Array  # tensor pixels to a pixel of the page, in x and y

    @property
    def pixel(self) -> float:
        """A tensor pixel's size in `ink`."""
        return float((self._ink_scale / self.scale).mean())

    @cached_property
    def _ink_scale(self) -> Array:
        return np.array(self.ink.shape[::-1]) / box_sizes(self.region)

    def tensor_to_ink(self, points: Array) -> Array:
        return (points - self.offset) / self.scale * self._ink_scale

    def ink_to_page(self, points: Array) -> Array:
        return points / self._ink_scale + self.region[:2]


class Viewer:
    """Makes views of one page, decoding it again only when a view needs finer pixels."""

    def __init__(self, page: Page, card: DiagramCard) -> None:
        self.page, self.card = page, card
        self.whole = np.array([0.0, 0, page.width, page.height])
        self._picture = np.zeros((0, 0), np.uint8)
        self._ink: Array | None = None  # of the whole page

    def fitting(self, region: Array, zoom: float = 1) -> View:
        """The region with as many pixels as a first look has, times `zoom` squared."""
        return self.view(region, zoom * self.card.first_look / math.sqrt(box_sizes(region).prod()))

    def view(self, region: Array, scale: float) -> View:
        multiple = self.card.size_multiple
        scale = min(scale, (LARGEST_VIEW - _BORDER) / box_sizes(region).max())
        ink, region = self._region_ink(region, scale)
        extent = box_sizes(region)
        # Shrink a little rather than start another row of cells that would be mostly padding.
        size = np.maximum(np.ceil((extent * scale + _BORDER) / multiple - 0.3), 1).astype(int) * multiple
        size = np.minimum(size, LARGEST_VIEW)
        inner = np.maximum(np.minimum(extent * scale, size - _BORDER).round(), 1).astype(int)
        (x, y), (width, height) = (size - inner) // 2, inner.tolist()
        tensor = np.zeros(size[::-1], np.uint8)
        tensor[y : y + height, x : x + width] = shrink(ink, (width, height))
        return View(stretch_contrast(tensor), ink, region, np.array([x, y]), inner / extent)

    def _region_ink(self, region: Array, scale: float) -> tuple[Array, Array]:
        wanted, decoded = min(1.0, _DETAIL * scale), self.page.picture(_LEAST_DETAIL * scale)
        if decoded is not self._picture:
            self._picture, self._ink = decoded, None
        size = np.array(decoded.shape[1::-1])
        to_picture = np.tile(size / self.whole[2:], 2)
        low, high = (region * to_picture).reshape(2, 2)
        low = np.clip(np.floor(low), 0, size - 1).astype(int)
        high = np.clip(np.ceil(high), low + 1, size).astype(int)
        window = np.s_[low[1] : high[1], low[0] : high[0]]
        region = np.concatenate([low, high]) / to_picture
        if self._ink is not None:
            return self._ink[window], region
        picture = self._picture[window]
        halvings = max(0, int(math.log2(to_picture[0] / wanted)))
        if halvings:
            width, height = np.maximum((high - low) >> halvings, 1).tolist()
            picture = shrink(picture, (width, height))
        ink = extract_ink(picture)
        if ink.shape == self._picture.shape[:2]:
            self._ink = ink
        return ink, region
