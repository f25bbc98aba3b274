"""What synthesis takes from real training data: pen strokes, empty paper and automaton layouts."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from runtime.geometry import Array, box_centres, box_sizes, lengths, resample, typical_size
from training.config import MaterialConfig, SourceConfig
from training.data.drawing import Drawing, LabelledPage, Symbol, boxes_of
from training.data.sources import training_pages
from training.data.tracing import load_drawing
from training.synthesis.hand import Strokes, normal
from training.synthesis.lettering import centred
from training.synthesis.pen_pages import PenPage, read_pen_pages

AutomatonLayout = tuple[Array, list[tuple[int, int]]]  # states' centres, and transitions
_PAPER_PAGES = 120


class Material:
    """`strokes` holds nodes by kind, centred; `word`, `phrase` and `answer`, centred and about one
    unit to a line; and straight `arrow`s from (0, 0) to (1, 0)."""

    def __init__(self, config: MaterialConfig) -> None:
        pages = read_pen_pages(config.strokes) if config.strokes else []
        self.pages = [page for page in pages if len(page.strokes) == len(page.labelled.symbols)]
        self.strokes = _stroke_library(pages)
        self.papers = _read_papers(config.paper) if config.paper else []
        self.automata = _read_layouts(Path(config.automata.path)) if config.automata else []


def _stroke_library(pages: list[PenPage]) -> dict[str, list[Strokes]]:
    library = defaultdict(list)
    for page in pages:
        symbols = page.labelled.symbols
        heights = box_sizes(boxes_of([s for s in symbols if s.role == "text"]))[:, 1]
        line_height = np.percentile(heights, 35) if len(heights) else 1
        for index, drawn in page.strokes.items():
            for kind, strokes in _normalised(drawn, symbols[index], page.labelled, line_height):
                library[kind].append(strokes)
    return {**library, "state": library["connection"]}


def _normalised(
    strokes: Strokes, symbol: Symbol, page: LabelledPage, line_height: float
) -> Iterator[tuple[str, Strokes]]:
    if symbol.role == "node":
        yield symbol.kind, centred(Strokes(tuple(resample(line, 5) for line in strokes.lines)))
    elif symbol.role == "text":
        owner = "" if symbol.owner is None else page.symbols[symbol.owner].kind
        kind = {"arrow": "answer", "terminator": "word"}.get(owner, "phrase")
        yield kind, centred(strokes).placed(1.3 / line_height, np.zeros(2))
    elif symbol.path is not None:
        along = symbol.path[-1] - symbol.path[0]
        frame = np.array([along, normal(along) * lengths(along)]).T / max(along @ along, 1)
        arrow = Strokes(tuple((line - symbol.path[0]) @ frame for line in strokes.lines))
        if (np.abs(arrow.points - [0.5, 0]) < [0.58, 0.35]).all():
            yield "arrow", arrow


def _read_papers(source: SourceConfig) -> list[Array]:
    pages = training_pages(source)
    chosen = pages[:: max(1, len(pages) // _PAPER_PAGES)]
    patches = (_empty_patch(load_drawing(page, follow_ink=False)) for page in chosen)
    return [patch for patch in patches if min(patch.shape) >= 120]


def _empty_patch(drawing: Drawing) -> Array:
    """The largest square of the page on which nothing is labelled."""
    free = np.full_like(drawing.ink, 255)
    for symbol in drawing.symbols:
        x0, y0, x1, y1 = symbol.box.astype(int).tolist()
        if symbol.path is not None:
            cv2.polylines(free, [symbol.path.astype(np.int32)], False, (0,), 50)
        else:
            cv2.rectangle(free, (x0, y0), (x1, y1), (0,), 70 if symbol.kind in ("pool", "lane") else -1)
    free[[0, -1]] = free[:, [0, -1]] = 0
    _, reach, _, (x, y) = cv2.minMaxLoc(cv2.distanceTransform(free, cv2.DIST_C, 3))
    half = max(int(reach) - 14, 0)
    return drawing.ink[y - half : y + half, x - half : x + half].copy()


def _read_layouts(folder: Path) -> list[AutomatonLayout]:
    layouts = []
    for file in sorted(folder.glob("*.json")):
        layout = json.loads(file.read_bytes())
        index = {node["id"]: i for i, node in enumerate(layout["nodes"])}
        boxes = np.array([node["bbox"] for node in layout["nodes"]], float)
        ends = [(edge["tail"], edge["head"]) for edge in layout["relations"]]
        pairs = [(index[tail], index[head]) for tail, head in ends if tail in index and head in index]
        layouts.append((box_centres(boxes) * 80 / typical_size(boxes), pairs))
    return layouts
