"""One upright page of any input, whose pixels are decoded on demand and no finer than needed."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from runtime.errors import DrawnNetError, InputError
from runtime.geometry import Array
from runtime.timing import lap

MAX_PIXELS = 200_000_000
TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels"


@dataclass
class Page:
    source: str | None
    width: int
    height: int
    decode: Callable[[float], Array]
    number: int = 1
    count: int = 1  # of pages in the source
    is_bgr: bool = False
    strokes: list[Array] | None = None  # of a page that was written with a pen, in the ink's own units
    frame: Any = None  # the array itself, where that is in GPU memory
    _pixels: Array | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        check_size(self.width, self.height, self.source)

    def picture(self, scale: float) -> Array:
        """(H, W) grey or (H, W, 3) colour uint8, at `scale` of the full size or more."""
        scale = min(scale, 1.0)
        if self._pixels is None or self._pixels.shape[1] + 1 < scale * self.width:
            with naming_failures(self.source):
                self._pixels = self.decode(scale)
            lap("decode")
        return self._pixels


def check_size(width: int, height: int, name: str | None) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{name or 'image'}: {width} x {height} is {TOO_LARGE}")
    if min(width, height) < 1:
        raise InputError(f"{name or 'image'}: has no pixels")


@contextmanager
def naming_failures(name: str | None) -> Iterator[None]:
    """Turns the many exceptions of decoders into one that names the file."""
    try:
        yield
    except DrawnNetError:
        raise
    except (
        OSError,
        ValueError,
        SyntaxError,
        EOFError,
        TypeError,
        LookupError,
        RuntimeError,
        struct.error,
    ) as error:
        raise InputError(f"{name or 'image'}: {getattr(error, 'strerror', None) or error}") from error
