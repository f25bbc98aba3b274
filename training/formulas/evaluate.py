"""Scores a math model through the runtime: the expression rate, and the symbols' average precision."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from tqdm import tqdm

from runtime import Formula, InputError, MathRecognizer
from runtime.formulas.tree import to_latex
from runtime.geometry import bounding_box, box_sizes
from runtime.inputs.strokes import render_strokes
from training.average_precision import Found, Precisions, at_least, describe
from training.formulas.datasets import LabelledFormula, read_formulas

_DETECTION_SIDE, _LEAST_SIDE = (
    768,
    3,
)  # as in the symbol detection paper: a box is 3 pixels or more at that size


def recognize(recognizer: MathRecognizer, formula: LabelledFormula, as_picture: bool) -> Formula:
    try:
        return recognizer(render_strokes(formula.strokes) if as_picture else formula.strokes)
    except InputError:
        return Formula(None)


def score_formulas(recognizer: MathRecognizer, folder: Path, as_picture: bool) -> tuple[str, list[str]]:
    """The summary, and a line for each wrong formula. One whose truth cannot be read counts as wrong."""
    formulas, precisions, wrong, listed = read_formulas(folder), Precisions(), [], 0
    for formula in tqdm(formulas, unit="formula", disable=None):
        result = recognize(recognizer, formula, as_picture)
        truth = None if formula.truth is None else to_latex(formula.truth)
        listed += truth in [other.latex for other in result.alternatives]
        if result.latex != truth:
            wrong.append(f"{formula.file.name}\t{truth}\t{result.latex}")
        if formula.symbols and not as_picture:
            least = (
                box_sizes(bounding_box(np.concatenate(formula.strokes))).max() * _LEAST_SIDE / _DETECTION_SIDE
            )
            true = [
                (label, bounding_box(np.concatenate([formula.strokes[i] for i in own])))
                for label, own in formula.symbols
            ]
            precisions.add(
                [(label, at_least(box, least)) for label, box in true],
                [Found(s.label, at_least(np.array(s.box), least), s.score) for s in result.symbols],
            )
    count, right = len(formulas), len(formulas) - len(wrong)
    summary = f"expression rate: {100 * right / count:.1f}% ({right} of {count})\n"
    summary += f"among the alternatives: {100 * listed / count:.1f}%"
    return f"{summary}\n\n{describe(precisions)}".strip(), wrong
