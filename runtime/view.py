"""What the detector looks at: a region of the page, at a scale that suits the drawing."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from runtime.backends.model import Network
from runtime.card import LARGEST_VIEW, DiagramCard
from runtime.crops import Cropper
from runtime.geometry import Array, box_sizes
from runtime.ink import extract_ink, is_clean, shrink, stretch_contrast
from runtime.inputs import Page
from runtime.timing import lap

_BORDER = 8
_LONGEST_LOOK = 1.7  # in first looks: a strip that holds one row of nodes would show them too large
LEAST_DETAIL = 1.3  # pixels decoded to a pixel of the view
_DETAIL = 2.0  # the refiner gains nothing from ink that is over twice this much finer than the view


@dataclass(frozen=True)
class View:
    """The detector's input is the tensor; the refiner's crops come from the ink, which is finer."""

    region: Array  # the box of the page that both show
    ink_size: Array
    size: Array  # of the tensor
    offset: Array  # where the region starts in the tensor
    inner: Array  # and its size there

    @cached_property
    def scale(self) -> Array:
        """Tensor pixels to a pixel of the page, in x and y."""
        return self.inner / box_sizes(self.region)

    @cached_property
    def pixel(self) -> float:
        """A tensor pixel's size in the ink."""
        return float((self.ink_size / self.inner).mean())

    def tensor_to_ink(self, points: Array) -> Array:
        return (points - self.offset) * (self.ink_size / self.inner)

    def ink_to_page(self, points: Array) -> Array:
        return points * (box_sizes(self.region) / self.ink_size) + self.region[:2]


class Viewer(ABC):
    """Makes views of one page, and runs the networks on the last that it made."""

    def __init__(self, page: Page, card: DiagramCard) -> None:
        self.page, self.card = page, card
        self.whole = np.array([0.0, 0, page.width, page.height])

    def fitting(self, region: Array, zoom: float = 1) -> View:
        """The region with as many pixels as a first look has, times `zoom` squared."""
        size = box_sizes(region)
        side = max(math.sqrt(size.prod()), size.max() / _LONGEST_LOOK)
        return self.view(region, zoom * self.card.first_look / side)

    def view(self, region: Array, scale: float) -> View:
        scale = min(scale, (LARGEST_VIEW - _BORDER) / box_sizes(region).max())
        region, ink_size = self._choose_ink(region, scale)
        extent, multiple = box_sizes(region), self.card.size_multiple
        # Shrink a little rather than start another row of cells that would be mostly padding.
        size = np.maximum(np.ceil((extent * scale + _BORDER) / multiple - 0.3), 1).astype(int) * multiple
        size = np.minimum(size, LARGEST_VIEW)
        inner = np.maximum(np.minimum(extent * scale, size - _BORDER).round(), 1).astype(int)
        self._view = View(region, ink_size, size, (size - inner) // 2, inner)
        return self._view

    def _window(self, region: Array, picture_size: Array) -> tuple[Array, Array]:
        """The whole pixels of a picture of the page that cover `region`: as a box there, and on the page."""
        to_picture = np.concatenate([picture_size / self.whole[2:]] * 2)
        low, high = (region * to_picture).reshape(2, 2)
        low = np.clip(np.floor(low), 0, picture_size - 1)
        window = np.concatenate([low, np.clip(np.ceil(high), low + 1, picture_size)]).astype(int)
        return window, window / to_picture

    @abstractmethod
    def _choose_ink(self, region: Array, scale: float) -> tuple[Array, Array]:
        """The region as the ink will cover it, and the ink's size."""

    @abstractmethod
    def maps(self) -> dict[str, Array]:
        """The detector's outputs, without the batch axis."""

    @abstractmethod
    def on_crops(self, part: str, grids: Array) -> dict[str, Array]:
        """The refiner's or the inspector's outputs for the crops on those grids."""

    @abstractmethod
    def tensor(self) -> Array:
        """(H, W) uint8."""

    @abstractmethod
    def ink(self) -> Array:
        """(H, W) uint8."""

    @abstractmethod
    def is_clean(self) -> bool:
        """Whether the page has no marks but its strokes."""


class HostViewer(Viewer):
    """Works in host memory. It decodes the page again only when a view needs finer pixels."""

    def __init__(self, page: Page, card: DiagramCard, networks: dict[str, Network]) -> None:
        super().__init__(page, card)
        self._networks = networks
        self._picture = np.zeros((0, 0), np.uint8)
        self._page_ink: Array | None = None
        self._cropper: Cropper | None = None

    def _choose_ink(self, region: Array, scale: float) -> tuple[Array, Array]:
        wanted, decoded = min(1.0, _DETAIL * scale), self.page.picture(LEAST_DETAIL * scale)
        if decoded is not self._picture:
            self._picture, self._page_ink = decoded, None
        (x0, y0, x1, y1), region = self._window(region, np.array(decoded.shape[1::-1]))
        if self._page_ink is not None:
            self._ink = self._page_ink[y0:y1, x0:x1]
        else:
            picture = decoded[y0:y1, x0:x1]
            if halvings := max(0, int(math.log2(decoded.shape[1] / self.page.width / wanted))):
                picture = shrink(
                    picture, (max(int(x1 - x0) >> halvings, 1), max(int(y1 - y0) >> halvings, 1))
                )
            self._ink = extract_ink(picture)
            self._page_ink = self._ink if self._ink.shape == decoded.shape[:2] else None
        self._cropper = None
        return region, np.array(self._ink.shape[::-1])

    def tensor(self) -> Array:
        (x, y), (width, height) = self._view.offset, self._view.inner.tolist()
        tensor = np.zeros(self._view.size[::-1], np.uint8)
        tensor[y : y + height, x : x + width] = shrink(self._ink, (width, height))
        return stretch_contrast(tensor)

    def maps(self) -> dict[str, Array]:
        tensor = self.tensor()
        lap("prepare")
        return {name: batch[0] for name, batch in self._networks["detector"](tensor[None, None]).items()}

    def on_crops(self, part: str, grids: Array) -> dict[str, Array]:
        self._cropper = self._cropper or Cropper(self._ink)
        return self._networks[part](self._cropper(grids))

    def ink(self) -> Array:
        return self._ink

    def is_clean(self) -> bool:
        return is_clean(self._ink)
