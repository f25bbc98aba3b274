"""InkML: its traces as points."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import BinaryIO
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from runtime.geometry import Array
from runtime.inputs.page import Page
from runtime.inputs.strokes import strokes_page

MAX_BYTES = 64 * 2**20
_VALUE = re.compile(r"""([!'"]?)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[*?TF])""")
_PLAIN = re.compile(r"[-\d\s.,]*")
_ORDERS = {"!": 0, "'": 1, '"': 2}


class _NoDoctype(ElementTree.TreeBuilder):
    def doctype(self, *_: object) -> None:
        raise ValueError("InkML with a DOCTYPE is refused, because its entities can expand without limit")


def inkml_page(file: BinaryIO, name: str | None) -> Page:
    """Only the traces are read, never the annotations."""
    return strokes_page(list(read_traces(parse_inkml(file.read(MAX_BYTES + 1))).values()), name)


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
    formats = {id_of(e): e for e in root.iter() if e.find(".//{*}channel") is not None}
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


def id_of(element: Element) -> str | None:
    return element.get("{http://www.w3.org/XML/1998/namespace}id") or element.get("id")


def _points(text: str, columns: list[int]) -> Array:
    points = _values(text, columns)
    if not np.isfinite(points).all():
        raise ValueError("an InkML point is not finite")
    return points


def _values(text: str, columns: list[int]) -> Array:
    if _PLAIN.fullmatch(text):  # the usual kind of trace, read ten times as fast
        with suppress(ValueError, IndexError):
            return np.array([point.split() for point in text.split(",")], float)[:, columns]
    rows = [_VALUE.findall(point) for point in text.split(",") if point.strip()]
    if not rows or min(map(len, rows)) <= max(columns):
        raise ValueError("an InkML point lacks its X or Y")
    return np.array([_integrate([row[column] for row in rows]) for column in columns]).T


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
