"""The math model's batches. A batch's formulas share one sheet, so that little of it is padding."""

from __future__ import annotations

from collections import Counter
from itertools import count
from pathlib import Path

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from torch.utils.data import Dataset

from runtime.card import CANVAS_CHANNELS, CELL
from runtime.errors import InputError
from runtime.formulas.canvas import symbol_size
from runtime.formulas.grammar import to_moves
from runtime.formulas.steps import Vocabulary
from runtime.formulas.tree import Row, to_latex, with_marks, written_atoms
from runtime.geometry import Array, simplified
from training.config import MathConfig
from training.formulas.datasets import LabelledFormula, read_formulas
from training.formulas.looks import Look, look_at
from training.formulas.pieces import Ink, box_of
from training.formulas.recombine import Recombiner
from training.losses import Tensors

_SHEET_WIDTH, _SHEET_STEP = 768, 16
_GAP_X = 16

Example = tuple[Row, list[Ink] | None]  # with its strokes apart if the atoms are not marked


class FormulaBatches(Dataset[Tensors]):
    """Indexed by (batch number, rank)."""

    def __init__(self, config: MathConfig) -> None:
        self.config = config
        self._examples: list[Example] = []
        weights: list[float] = []
        for source, share in zip(config.sources, config.shares):
            # Where symbols are marked but do not match the LaTeX, one of the two is wrong.
            usable = [f for f in read_formulas(Path(source.path)) if f.is_marked or not f.symbols]
            examples = [_example(formula) for formula in usable if formula.truth and formula.strokes]
            if not examples:
                raise InputError(f"{source.path}: has no formulas with LaTeX that can be read")
            # Some formulas were copied by dozens of writers, and would be learnt by heart.
            names = [to_latex(row) for row, _ in examples]
            copies = Counter(names)
            own = np.array([copies[name] ** -0.4 for name in names])
            self._examples += examples
            weights += list(share * own / own.sum())
        self._shares = np.cumsum(weights)
        self.labels = sorted({atom.label for row, _ in self._examples for atom in written_atoms(row)})
        self._vocabulary = Vocabulary(self.labels)
        marked = [row for row, strokes in self._examples if strokes is None]
        self._recombiner = Recombiner(marked) if marked else None

    def __getitem__(self, key: tuple[int, int]) -> Tensors:
        rng = np.random.default_rng([self.config.seed, *key])
        examples = [self._draw(rng) for _ in range(self.config.batch_size)]
        looks = [
            look_at(
                inks or [atom.mark for atom in written_atoms(row)], rng.random() < self.config.pictures, rng
            )
            for row, inks in examples
        ]
        sheet, corners = _pack(looks)
        cells, boxes, moves = [], [], []
        for number, ((row, loose), look, corner) in enumerate(zip(examples, looks, corners)):
            own = look.cells + [*corner[::-1] // CELL, 0]
            cells.append(np.insert(own, 0, number, 1))
            if not loose:
                boxes.append(np.insert(look.boxes + np.tile(corner, 2), 0, number, 1))
            moves += [
                (number, self._vocabulary.number(m), m.candidate) for m in to_moves(_numbered(row), False)
            ]
        # Each table's first column is the formula's number.
        return {
            "encoder": torch.from_numpy(sheet[None]).permute(0, 3, 1, 2),
            "cells": torch.from_numpy(np.concatenate(cells)),
            "boxes": torch.from_numpy(np.concatenate([np.zeros((0, 5)), *boxes])).float(),
            "moves": torch.tensor(moves),
        }

    def _draw(self, rng: Generator) -> Example:
        row, strokes = self._examples[np.searchsorted(self._shares, rng.random() * self._shares[-1])]
        if self._recombiner and strokes is None and self.config.recombined:
            if rng.random() < self.config.recombined:
                row = self._recombiner.formula(rng)
            for _ in range(rng.integers(3)):
                row = self._recombiner.with_other_symbols(row, rng)
        return row, strokes


def _numbered(row: Row) -> Row:
    numbers = count(1)
    return with_marks(row, lambda _: next(numbers))


def _example(formula: LabelledFormula) -> Example:
    """With symbols about 1 large, and no more points than their shapes need."""
    unit = max(symbol_size(np.array([box_of([stroke]) for stroke in formula.strokes])), 1e-9)
    strokes = [simplified((stroke - formula.strokes[0][0]) / unit, 0.006) for stroke in formula.strokes]
    if not formula.is_marked:
        return formula.truth or [], [[stroke] for stroke in strokes]
    return with_marks(formula.truth or [], lambda atom: [strokes[number] for number in atom.mark]), None


def _pack(looks: list[Look]) -> tuple[Array, Array]:
    """The sheet, and the x and y of each look's corner on it. The tallest go first, each as high as it fits."""
    corners, skyline = np.zeros((len(looks), 2), int), np.zeros((_SHEET_WIDTH + _GAP_X) // CELL, int)
    for index in sorted(range(len(looks)), key=lambda index: -len(looks[index].canvas)):
        height, width = looks[index].canvas.shape[:2]
        span = (width + _GAP_X) // CELL
        tops = sliding_window_view(skyline, span).max(1)
        left = int(tops.argmin())
        corners[index] = left * CELL, tops[left]
        skyline[left : left + span] = tops[left] + height
    sheet = np.zeros(
        (-(-skyline.max() // _SHEET_STEP) * _SHEET_STEP, _SHEET_WIDTH, CANVAS_CHANNELS), np.uint8
    )
    for look, (x, y) in zip(looks, corners):
        sheet[y : y + look.canvas.shape[0], x : x + look.canvas.shape[1]] = look.canvas
    return sheet, corners
