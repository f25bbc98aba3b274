"""The one decoder behind every entry point: a path, bytes, a PIL image or an array, to pages."""

from __future__ import annotations

import io
import math
import os
import struct
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import BinaryIO

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from runtime.errors import InputError
from runtime.geometry import Array

Source = str | os.PathLike[str] | bytes | Image.Image | Array
MAX_PIXELS = 200_000_000
_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF", "PPM")
_TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels"

# Pillow's own limit is lower than ours and would refuse the photos of a 200 MP camera.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


@dataclass(frozen=True)
class Page:
    """One upright page. Its pixels are decoded on demand, because a smaller JPEG decodes faster.

    `picture(scale)` gives (H, W) grey or (H, W, 3) colour uint8, at least that share of full size.
    """

    source: str | None
    number: int
    width: int
    height: int
    picture: Callable[[float], Array]
    is_bgr: bool = False


def read_pages(source: Source) -> Iterator[Page]:
    """Every page in turn. Only TIFF has more than one; an animation gives its first frame."""
    if isinstance(source, np.ndarray):
        pixels = _array_pixels(source)
        yield Page(None, 1, pixels.shape[1], pixels.shape[0], lambda _: pixels, is_bgr=True)
    elif isinstance(source, Image.Image):
        yield _image_page(source, None, 1, lambda _: _image_pixels(ImageOps.exif_transpose(source)))
    elif isinstance(source, bytes):
        yield from _file_pages(lambda: io.BytesIO(source), None)
    elif isinstance(source, (str, os.PathLike)):
        yield from _file_pages(lambda: open(source, "rb"), os.fspath(source))  # noqa: SIM115
    else:
        raise InputError(f"expected a path, bytes, a PIL image or an array, not {type(source)}")


def open_page(source: Source) -> Page:
    """The only page of a source."""
    with closing(read_pages(source)) as pages:  # type: ignore[type-var]
        page = next(pages)
        if next(pages, None):
            raise InputError(f"{page.source or 'image'}: has several pages; use Recognizer.stream")
    return page


@contextmanager
def _naming_failures(name: str | None) -> Iterator[None]:
    name = name or "image"
    try:
        yield
    except InputError:
        raise
    except UnidentifiedImageError as error:
        formats = ", ".join(_FORMATS)
        raise InputError(f"{name}: empty, damaged or not an image ({formats})") from error
    except Image.DecompressionBombError as error:
        raise InputError(f"{name}: {_TOO_LARGE}") from error
    except (OSError, ValueError, SyntaxError, EOFError, TypeError, struct.error) as error:
        raise InputError(f"{name}: {getattr(error, 'strerror', None) or error}") from error


def _file_pages(open_file: Callable[[], BinaryIO], name: str | None) -> Iterator[Page]:
    def decode_jpeg(scale: float) -> Array:
        with open_file() as file, Image.open(file, formats=_FORMATS) as jpeg:
            jpeg.draft(None, (math.ceil(jpeg.width * scale), math.ceil(jpeg.height * scale)))
            ImageOps.exif_transpose(jpeg, in_place=True)
            return _image_pixels(jpeg)

    with _naming_failures(name), open_file() as file, Image.open(file, formats=_FORMATS) as image:
        if image.format in ("JPEG", "MPO"):
            yield _image_page(image, name, 1, decode_jpeg)
            return
        for index in range(getattr(image, "n_frames", 1) if image.format == "TIFF" else 1):
            image.seek(index)
            _check_size(image.size, name)
            ImageOps.exif_transpose(image, in_place=True)
            pixels = _image_pixels(image)
            yield Page(name, index + 1, pixels.shape[1], pixels.shape[0], _always(pixels))


def _always(pixels: Array) -> Callable[[float], Array]:
    return lambda _: pixels


def _image_page(image: Image.Image, name: str | None, number: int, decode: Callable[[float], Array]) -> Page:
    def picture(scale: float) -> Array:
        with _naming_failures(name):
            return decode(scale)

    _check_size(image.size, name)
    on_its_side = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
    width, height = image.size[::-1] if on_its_side else image.size
    return Page(name, number, width, height, picture)


def _check_size(size: tuple[int, ...], name: str | None) -> None:
    if size[0] * size[1] > MAX_PIXELS:
        raise InputError(f"{name or 'image'}: {size[0]} x {size[1]} is {_TOO_LARGE}")
    if not size[0] * size[1]:
        raise InputError(f"{name or 'image'}: has no pixels")


def _image_pixels(image: Image.Image) -> Array:
    if image.mode.startswith(("I", "F")):
        # Pillow's own conversion clips deep pixels at 255.
        deep = np.asarray(image, np.float32)
        return cv2.convertScaleAbs(deep, alpha=255 / max(float(deep.max()), 1e-6))
    if image.has_transparency_data:
        return _on_contrasting_ground(np.asarray(image.convert("RGBA")))
    mode = "L" if image.mode in ("1", "L") else "RGB"
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _on_contrasting_ground(pixels: Array) -> Array:
    """Flatten (H, W, 4): light strokes on nothing go on black, all else on white."""
    colour, alpha = cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB), cv2.extractChannel(pixels, 3)
    if alpha.min() == 255:
        return colour
    drawn = cv2.compare(alpha, int(alpha.max()) // 2, cv2.CMP_GT)  # type: ignore[call-overload]
    has_dark_strokes = np.count_nonzero((colour.max(2) < 128) & (drawn > 0)) > 0.005 * drawn.sum() / 255
    light_strokes = min(cv2.mean(colour, drawn)[:3]) > 160 and not has_dark_strokes
    opacity = cv2.merge([alpha] * 3)
    if light_strokes:
        return cv2.multiply(colour, opacity, scale=1 / 255)
    return cv2.bitwise_not(cv2.multiply(cv2.bitwise_not(colour), opacity, scale=1 / 255))


def _array_pixels(array: Array) -> Array:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    shape_fits = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))
    if array.dtype != np.uint8 or not shape_fits:
        raise InputError(
            "expected a uint8 array of shape (H, W), (H, W, 3) BGR or (H, W, 4) BGRA, "
            f"not {array.dtype} of shape {array.shape}"
        )
    _check_size(array.shape[1::-1], "array")
    array = np.ascontiguousarray(array)
    return _on_contrasting_ground(array) if array.shape[2:] == (4,) else array
