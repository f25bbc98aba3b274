"""PDF pages, rendered by PDFium. Their coordinates are pixels at 200 dots an inch."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

import pypdfium2

from runtime.geometry import Array
from runtime.inputs.page import Page

_PIXELS_PER_POINT = 200 / 72
_LOCK = threading.Lock()  # PDFium is not thread-safe


@contextmanager
def _document(origin: str | bytes) -> Iterator[pypdfium2.PdfDocument]:
    """Opened anew for each use, because an open document keeps every page that it has decoded."""
    with _LOCK:
        try:
            document = pypdfium2.PdfDocument(origin)
        except pypdfium2.PdfiumError as error:
            locked = error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD
            raise ValueError(
                "the PDF is encrypted with a password" if locked else "damaged or cut-off PDF"
            ) from error
        with closing(document):
            yield document


def pdf_pages(origin: str | bytes, first: int, name: str | None) -> Iterator[Page]:
    with _document(origin) as document:
        count = len(document)
    for index in range(first - 1, count):
        with _document(origin) as document:
            width, height = (round(side * _PIXELS_PER_POINT) for side in document.get_page_size(index))
        yield Page(name, width, height, partial(_render, origin, index), index + 1, count, is_bgr=True)


def _render(origin: str | bytes, index: int, scale: float) -> Array:
    with _document(origin) as document, closing(document[index]) as page:
        bitmap = page.render(min(1.0, 1.3 * scale) * _PIXELS_PER_POINT)
        with closing(bitmap):
            return bitmap.to_numpy()[:, :, :3].copy()
