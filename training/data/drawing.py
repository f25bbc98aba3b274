"""A labelled drawing, whatever data set or generator it came from."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from runtime.geometry import Array, bounding_box
from runtime.notation import Role

PEN_REACH = np.array([-2.5, -2.5, 2.5, 2.5])  # how far FC_A's boxes reach beyond their strokes' points


@dataclass(frozen=True, eq=False)
class Word:
    text: str
    box: Array
    upright: bool  # or written from bottom to top


@dataclass(frozen=True)
class Symbol:
    role: Role
    kind: str
    outline: Array  # (n, 2) points whose bounding box is the symbol's, also after a small turn
    path: Array | None = None  # an edge's (n, 2) points, from tail to head
    source: int | None = None  # this, `target` and `owner` index the page's symbols
    target: int | None = None
    owner: int | None = None
    trigger: str | None = None
    text: str | None = None
    words: tuple[Word, ...] = ()  # in the file's pixels, wherever the symbol is moved
    segments: Array | None = None  # (2n, 2): the ends of each step of its pen, where those are known

    @property
    def box(self) -> Array:
        return bounding_box(self.outline)

    def moved(self, move: Callable[[Array], Array]) -> Symbol:
        path, segments = (None if points is None else move(points) for points in (self.path, self.segments))
        return replace(self, outline=move(self.outline), path=path, segments=segments)


@dataclass(frozen=True)
class LabelledPage:
    """An image file and the truth about it, in its upright pixels."""

    file: Path
    notation: str
    symbols: list[Symbol]


@dataclass(frozen=True)
class Drawing:
    ink: Array  # (H, W) uint8, 0 for paper
    notation: str
    symbols: list[Symbol]
    clean: bool = True  # strokes only, with no paper or camera in the picture
    exact: bool = True  # the boxes hug the strokes


def boxes_of(symbols: list[Symbol]) -> Array:
    return np.array([symbol.box for symbol in symbols]).reshape(-1, 4)
