"""The one decoder behind every entry point. The first bytes choose between PDF, InkML and image."""

from __future__ import annotations

import io
import os
from collections.abc import Generator
from contextlib import closing
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from runtime.errors import InputError
from runtime.inputs.images import IMAGE_SIGNATURES, array_page, image_file_pages, pillow_page
from runtime.inputs.page import Page, naming_failures
from runtime.inputs.strokes import checked_strokes, strokes_page

__all__ = ["Page", "Source", "is_frame", "looks_readable", "open_page", "read_pages"]

# A path, a file's bytes, a PIL image, a numpy array, a list of strokes, or anything with `__cuda_array_interface__`.
Source = Any
_HEAD = 1024


def is_frame(source: Source) -> bool:
    return isinstance(source, np.ndarray) or hasattr(source, "__cuda_array_interface__")


def read_pages(source: Source, first: int = 1, name: str | None = None) -> Generator[Page]:
    """The pages from number `first` on, one at a time. `name` is what results and errors call it."""
    if isinstance(source, np.ndarray):
        yield array_page(source)
    elif is_frame(source):
        from runtime.inputs.gpu_frames import gpu_page

        yield gpu_page(source)
    elif isinstance(source, (list, tuple)):
        yield strokes_page(checked_strokes(source), name)
    elif isinstance(source, Image.Image):
        yield pillow_page(source)
    elif isinstance(source, (bytes, bytearray, memoryview)):
        with naming_failures(name):
            yield from _file_pages(io.BytesIO(source), bytes(source), first, name)
    elif isinstance(source, (str, os.PathLike)):
        name = name or os.fspath(source)
        with naming_failures(name), open(source, "rb") as file:
            yield from _file_pages(file, os.fspath(source), first, name)
    else:
        raise InputError(
            f"expected a path, bytes, a PIL image, an array or strokes, not {type(source).__name__}"
        )


def open_page(source: Source) -> Page:
    """The only page of a source."""
    with closing(read_pages(source)) as pages:
        page = next(pages)
    if page.count > 1:
        raise InputError(f"{page.source or 'image'}: has {page.count} pages; use Recognizer.stream")
    return page


def looks_readable(path: str | os.PathLike[str]) -> bool:
    """Whether a file starts like one of the formats, whatever it is called."""
    with open(path, "rb") as file:
        head = file.read(_HEAD)
    return bool(IMAGE_SIGNATURES.match(head)) or b"%PDF-" in head or (_is_xml(head) and b"<ink" in head)


def _is_xml(head: bytes) -> bool:
    return head.lstrip(b"\xef\xbb\xbf\xfe\xff\0 \t\r\n").startswith(b"<")


def _file_pages(file: BinaryIO, origin: str | bytes, first: int, name: str | None) -> Generator[Page]:
    head = file.read(_HEAD)
    file.seek(0)
    if not head:
        raise ValueError("the file is empty")
    if b"%PDF-" in head and not IMAGE_SIGNATURES.match(head):
        from runtime.inputs.pdf import pdf_pages

        yield from pdf_pages(origin, first, name)
    elif _is_xml(head):
        from runtime.inputs.inkml import inkml_page

        yield inkml_page(file, name)
    else:
        yield from image_file_pages(file, first, name)
