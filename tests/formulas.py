"""Formulas in the project's own stroke alphabet."""

import numpy as np

from runtime.geometry import resample
from training.synthesis.lettering import glyph


def written(text, x=0.0, y=0.0, size=40.0):
    """A list of (label, strokes)."""
    symbols = []
    for character in text:
        strokes = [resample(stroke * size + [x, y], 3) for stroke in glyph(character)]
        symbols.append((character, strokes))
        x = max(stroke[:, 0].max() for stroke in strokes) + 0.35 * size
    return symbols


def strokes_of(symbols):
    return [stroke for _, strokes in symbols for stroke in strokes]


SAMPLE_LATEX = r"a^{2} + 3 = \frac{7}{5}"
SAMPLE_SYMBOLS = [
    *written("a"),
    *written("2", 30, -14, 24),
    *written("+3=", 62),
    ("-", [np.linspace([190, 24], [238, 25], 9)]),
    *written("7", 200, -28),
    *written("5", 200, 36),
]
SAMPLE_STROKES = strokes_of(SAMPLE_SYMBOLS)


def as_inkml(strokes, notes=""):
    traces = (
        f'<trace id="{i}">{",".join(f"{x} {y}" for x, y in stroke)}</trace>'
        for i, stroke in enumerate(strokes)
    )
    return f"<ink>{''.join(traces)}{notes}</ink>".encode()


def as_crohme(symbols, latex):
    groups, first = [], 0
    for label, strokes in symbols:
        views = "".join(f'<traceView traceDataRef="{first + i}"/>' for i in range(len(strokes)))
        groups.append(f"<traceGroup><annotation>{label}</annotation>{views}</traceGroup>")
        first += len(strokes)
    truth = f'<annotation type="truth">${latex}$</annotation><traceGroup>{"".join(groups)}</traceGroup>'
    return as_inkml(strokes_of(symbols), truth)
