"""InkML: its traces as points, and those as a picture."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import BinaryIO
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import cv2
import numpy as np

from runtime.geometry import Array
from runtime.inputs.page import Page

MAX_BYTES = 64 * 2**20
# The geometry of the ink data sets: the long side and the margin, in pixels.
_LONG_SIDE, _MARGIN = 1333, 6.6
_VALUE = re.compile(r"""([!'"]?)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[*?TF])""")
_ORDERS = {"!": 0, "'": 1, '"': 2}


class _NoDoctype(ElementTree.TreeBuilder):
    def doctype(self, *_: object) -> None:
        raise ValueError("InkML with a DOCTYPE is refused, because its entities can expand without limit")


def inkml_page(file: BinaryIO, name: str | None) -> Page:
    """Only the traces are read, never the annotations."""
    picture = render_strokes(list(read_traces(parse_inkml(file.read(MAX_BYTES + 1))).values()))
    return Page(name, picture.shape[1], picture.shape[0], lambda _: picture)


def parse_inkml(contents: bytes) -> Element:
    """Raises `ValueError` for what is not InkML, or is past the limit."""
    if len(contents) > MAX_BYTES:
        raise ValueError(f"InkML is larger than the limit of {MAX_BYTES >> 20} MB")
    try:
        root = ElementTree.fromstring(contents.lstrip(), ElementTree.XMLParser(target=_NoDoctype()))
    except ElementTree.ParseError as error:
        raise ValueError(f"damaged InkML: {error}") from error
    if root.tag.rpartition("}")[2] != "ink":
        raise ValueError("this XML is not InkML")
    return root


def read_traces(root: Element) -> dict[Element, Array]:
    """Each drawn trace's (n, 2) points, with y downwards."""
    formats = {_id_of(e): e for e in root.iter() if e.find(".//{*}channel") is not None}
    default = root.find(".//{*}traceFormat")
    traces = {}
    for trace in root.iterfind(".//{*}trace"):
        own = formats.get(trace.get("contextRef", "").lstrip("#") or "?", default)
        channels = [] if own is None else own.findall(".//{*}channel")
        names = [channel.get("name", "").upper() for channel in channels] or ["X", "Y"]
        if "X" not in names or "Y" not in names:
            raise ValueError("the InkML has no X and Y channels")
        columns = [names.index("X"), names.index("Y")]
        signs = [-1 if channels and channels[c].get("orientation") == "-ve" else 1 for c in columns]
        if trace.get("type") != "penUp" and (trace.text or "").strip():
            traces[trace] = _points(trace.text or "", columns) * signs
    return traces


def _id_of(element: Element) -> str | None:
    return element.get("{http://www.w3.org/XML/1998/namespace}id") or element.get("id")


def _points(text: str, columns: list[int]) -> Array:
    rows = [_VALUE.findall(point) for point in text.split(",") if point.strip()]
    if not rows or min(map(len, rows)) <= max(columns):
        raise ValueError("an InkML point lacks its X or Y")
    points = np.array([_integrate([row[column] for row in rows]) for column in columns]).T
    if not np.isfinite(points).all():
        raise ValueError("an InkML point is not finite")
    return points


def _integrate(values: list[tuple[str, str]]) -> list[float]:
    """`'` starts first differences, `"` second ones and `!` plain values; `*` repeats the last."""
    order, state, positions = 0, [0.0, 0.0, 0.0], []
    for prefix, value in values:
        order = _ORDERS.get(prefix, order)
        number = state[order] if value in "*?" else float(value)
        velocity = (number - state[0], number, state[1] + number)[order]
        state = [state[0] + velocity if order else number, velocity, velocity - state[1]]
        positions.append(state[0])
    return positions


def render_strokes(strokes: Sequence[Array]) -> Array:
    """Black on white, with the long side at 1,333 pixels."""
    if not strokes:
        return np.full((_LONG_SIDE, _LONG_SIDE), 255, np.uint8)
    points = np.concatenate(strokes)
    origin, extent = points.min(0), np.ptp(points, axis=0)
    scale = (_LONG_SIDE - 2 * _MARGIN) / max(extent.max(), 1e-12)
    picture = np.full((extent * scale + 2 * _MARGIN).round().astype(int)[::-1], 255, np.uint8)
    # Repeating the last point makes a dot of a one-point stroke.
    lines = [(np.concatenate([s, s[-1:]]) - origin) * scale + _MARGIN - 0.5 for s in strokes]
    cv2.polylines(
        picture, [(line * 16).round().astype(np.int32) for line in lines], False, (0,), 2, cv2.LINE_AA, 4
    )
    return picture
