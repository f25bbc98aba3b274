"""Image files, PIL images and arrays as pages."""

from __future__ import annotations

import io
import math
import re
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, BinaryIO

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from runtime.errors import InputError
from runtime.geometry import Array
from runtime.inputs.page import MAX_PIXELS, TOO_LARGE, Page, check_size

IMAGE_SIGNATURES = re.compile(
    rb"\xff\xd8\xff|\x89PNG|II[*+]\0|MM\0[*+]|RIFF....WEBP|GIF8|BM....\0\0|....ftyp(hei|hev|m.f1|avif)",
    re.DOTALL,
)
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP")

# Pillow's own limit is lower than ours and would refuse the photos of a 200 MP camera.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
warnings.filterwarnings("ignore", f".* exceeds limit of {MAX_PIXELS} ", Image.DecompressionBombWarning)


def image_file_pages(file: BinaryIO, first: int, name: str | None) -> Iterator[Page]:
    """Only TIFF has pages; an animation gives its first frame."""
    with _open(file) as image:
        if image.format in ("JPEG", "MPO"):
            file.seek(0)
            yield Page(name, *_upright_size(image), partial(_decode_jpeg, file.read()))
            return
        count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
        for index in range(first - 1, count):
            image.seek(index)
            check_size(*image.size, name)
            ImageOps.exif_transpose(image, in_place=True)
            yield Page(name, *image.size, _always(_image_pixels(image)), index + 1, count)


def pillow_page(image: Image.Image) -> Page:
    return Page(None, *_upright_size(image), lambda _: _image_pixels(ImageOps.exif_transpose(image)))


def array_page(array: Array) -> Page:
    check_array(array.shape, array.dtype)
    pixels = np.ascontiguousarray(array[:, :, 0] if array.shape[2:] == (1,) else array)
    if pixels.shape[2:] == (4,):
        pixels = _on_contrasting_ground(pixels)
    return Page(None, array.shape[1], array.shape[0], _always(pixels), is_bgr=True)


def check_array(shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    if dtype != np.uint8 or len(shape) < 2 or shape[2:] not in ((), (1,), (3,), (4,)):
        raise InputError(
            "expected a uint8 array of shape (H, W), (H, W, 3) BGR or (H, W, 4) BGRA, "
            f"not {dtype} of shape {shape}"
        )
    check_size(shape[1], shape[0], "array")


def _open(file: BinaryIO) -> Image.Image:
    formats = _FORMATS
    if file.read(8)[4:] == b"ftyp":
        import pi_heif

        pi_heif.register_heif_opener()
        formats = ("HEIF",)  # type: ignore[assignment]
    try:
        return Image.open(file, formats=formats)
    except UnidentifiedImageError as error:
        raise ValueError(f"damaged, or not an image ({', '.join(_FORMATS)}, HEIC), PDF or InkML") from error
    except Image.DecompressionBombError as error:
        raise ValueError(TOO_LARGE) from error


def _always(pixels: Array) -> Callable[[float], Array]:
    return lambda _: pixels


def _upright_size(image: Image.Image) -> tuple[int, int]:
    # Pillow turns a TIFF itself, and reports its size as it will be.
    turned = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
    return (image.height, image.width) if turned else image.size


def _decode_jpeg(contents: bytes, scale: float) -> Array:
    """A JPEG decodes at a half, a quarter or an eighth of its size in much less time."""
    with Image.open(io.BytesIO(contents)) as jpeg:
        jpeg.draft(None, (math.ceil(jpeg.width * scale), math.ceil(jpeg.height * scale)))
        ImageOps.exif_transpose(jpeg, in_place=True)
        return _image_pixels(jpeg)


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
