"""The entry point for handwritten math."""

from __future__ import annotations

import math
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from runtime.backends import load_task
from runtime.backends.model import SHIPPED_MATH, Model
from runtime.card import CELL, MOST_CANDIDATES, MathCard
from runtime.errors import InputError
from runtime.formulas.candidates import Candidates, Votes, find_candidates, inked_cells, loose_iou, read_votes
from runtime.formulas.canvas import READING_SIZE, Trail, symbol_size
from runtime.formulas.mathml import to_mathml
from runtime.formulas.result import Alternative, Formula, Symbol
from runtime.formulas.search import Reading, Search
from runtime.formulas.sheets import PictureSheet, StrokeSheet, View
from runtime.formulas.tree import symbol_class, to_latex, written_atoms
from runtime.geometry import Array, bounding_box
from runtime.inputs import Page, Source, open_page

MOST_SYMBOLS = 128
_MOST_STROKES = 8 * MOST_SYMBOLS
_MOST_LOOKS = 3
_SIZE_TOLERANCE = 0.12  # of the log of the symbols' size
_SURE = 0.6
_STRAY = -0.5
_ALTERNATIVES = 5
_TOO_LONG = f"the formula is longer than the limit of {MOST_SYMBOLS} symbols"


@dataclass(frozen=True)
class _Sight:
    view: View
    votes: Votes
    features: Array  # of the votes
    candidates: Candidates


class MathRecognizer:
    """Turns one handwritten formula into LaTeX. One instance may serve many threads.

    model: an ONNX file, a TensorRT engine or a checkpoint; None for the shipped model.
    device: as for `Recognizer`.
    """

    def __init__(self, model: str | os.PathLike[str] | Model | None = None, device: str = "auto") -> None:
        self.card, loaded = load_task(model or SHIPPED_MATH, device, MathCard)
        self.backend, self._networks = loaded.backend, loaded.networks

    def __call__(self, source: Source, crop: Sequence[float] | None = None) -> Formula:
        """The formula in a list of strokes, in InkML or in a picture. `crop` is its box in a picture."""
        return self.recognize_page(open_page(source), crop)

    def recognize_page(self, page: Page, crop: Sequence[float] | None = None) -> Formula:
        sheet: StrokeSheet | PictureSheet
        if page.strokes is None or crop is not None:
            sheet = PictureSheet(page, None if crop is None else _within(crop, page))
            if sheet.is_blank:
                return Formula(page.source)
        elif not page.strokes:
            return Formula(page.source)
        else:
            sheet = StrokeSheet(page.strokes)
        try:
            sight = self._find_symbols(sheet)
        except InputError as error:
            raise InputError(f"{page.source}: {error}" if page.source else str(error)) from error
        if not len(sight.candidates.boxes):
            return Formula(page.source)
        features = sight.candidates.shares @ sight.features
        readings = Search(sight.candidates, features, self._networks, self.card).readings()
        alternatives = _alternatives(readings)
        best, symbols = alternatives[0], _symbols(readings[0], sight, sheet)
        return Formula(page.source, best.latex, best.score, symbols, alternatives)

    def _find_symbols(self, sheet: StrokeSheet | PictureSheet) -> _Sight:
        """Strokes and marks give a guess at the size of the writing, and the symbols found correct it."""
        if isinstance(sheet, StrokeSheet) and len(sheet.strokes) > _MOST_STROKES:
            raise InputError(_TOO_LONG)
        scale = READING_SIZE / sheet.symbol_size
        for _ in range(_MOST_LOOKS):
            sight = self._look(sheet.view(scale))
            sure = sight.candidates.boxes[sight.candidates.evidence[:, 0] > _SURE]
            error = math.log(max(symbol_size(sure), 4) / READING_SIZE) if len(sure) else 0
            if abs(error) < _SIZE_TOLERANCE:
                break
            scale *= math.exp(-error)
        if len(sure) > MOST_SYMBOLS or len(sight.candidates.boxes) >= MOST_CANDIDATES:
            raise InputError(_TOO_LONG)
        return sight

    def _look(self, view: View) -> _Sight:
        maps = self._networks["encoder"](np.ascontiguousarray(view.canvas.transpose(2, 0, 1))[None])
        rows, columns = inked_cells(np.ascontiguousarray(view.canvas[..., 0]))
        votes = read_votes(maps["votes"][0][:, rows, columns].T, rows, columns)
        return _Sight(view, votes, maps["features"][0][:, rows, columns].T, find_candidates(votes))


def _within(crop: Sequence[float], page: Page) -> Array:
    box = np.array(crop, float)
    if box.shape == (4,) and np.isfinite(box).all():
        box = box.clip(0, [page.width, page.height] * 2)
        if (box[2:] - box[:2] >= 1).all():
            return box
    raise InputError(f"a crop is x0, y0, x1, y1 within the picture's {page.width} x {page.height} pixels")


def _alternatives(readings: list[Reading]) -> list[Alternative]:
    unique: dict[str, Reading] = {}
    for reading in readings:
        unique.setdefault(to_latex(reading.tree), reading)
    best = list(unique.items())[:_ALTERNATIVES]
    return [Alternative(latex, round(math.exp(r.score), 4), to_mathml(r.tree)) for latex, r in best]


def _symbols(reading: Reading, sight: _Sight, sheet: StrokeSheet | PictureSheet) -> list[Symbol]:
    atoms = list(written_atoms(reading.tree))
    boxes = sight.candidates.boxes[[atom.mark - 1 for atom in atoms]]
    owners = (
        _stroke_owners(sight.view.trail, sight.votes, boxes) if sight.view.trail and atoms else np.zeros(0)
    )
    symbols, strokes_of = [], defaultdict(list)
    for stroke, owner in enumerate(owners.tolist()):
        strokes_of[owner].append(stroke)
    for index, (atom, box) in enumerate(zip(atoms, sight.view.to_source(boxes))):
        strokes = strokes_of[index]
        if strokes and isinstance(sheet, StrokeSheet):
            box = (
                sheet.boxes[strokes[0]]
                if len(strokes) == 1
                else bounding_box(sheet.boxes[strokes].reshape(-1, 2))
            )
        x0, y0, x1, y1 = box.tolist() if strokes else (float(f"{side:.6g}") for side in box)
        symbols.append(
            Symbol(symbol_class(atom.label), (x0, y0, x1, y1), round(reading.chances[atom.mark], 4), strokes)
        )
    return symbols


def _stroke_owners(trail: Trail, votes: Votes, boxes: Array) -> Array:
    """Each stroke goes to the symbol whose box holds it, and for which the cells along it voted, or to -1."""
    cells, passed = (
        (points * (1 / CELL)).astype(int) @ [1, 1 << 16] for points in (votes.centres, trail.points)
    )
    agreement = loose_iou(votes.boxes[:, None], boxes)[
        np.searchsorted(cells, passed).clip(max=len(cells) - 1)
    ]
    (x, y), (x0, y0, x1, y1) = trail.points.T[..., None].astype(np.float32), boxes.T
    outside = np.maximum(np.maximum(np.maximum(x0 - x, x - x1), np.maximum(y0 - y, y - y1)), 0)
    starts = np.flatnonzero(np.diff(trail.strokes, prepend=-1))
    fits = np.add.reduceat(agreement - 0.15 * outside, starts) / np.bincount(trail.strokes)[:, None]
    return np.where(fits.max(1) > _STRAY, fits.argmax(1), -1)
