"""Written rows as material. An atom's mark is its strokes, which move with it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from runtime.formulas.tree import ARGUMENTS, Atom, Row, with_marks, written_atoms
from runtime.geometry import Array, bounding_box, box_centres, box_sizes

Ink = list[Array]
_STRETCHED = {*ARGUMENTS, ".", ",", r"\cdot"}  # their size says nothing of the writing's


def box_of(ink: Ink) -> Array:
    return bounding_box(np.concatenate(ink))


def extent_of(row: Row) -> Array:
    return box_of([stroke for atom in written_atoms(row) for stroke in atom.mark])


def moved(row: Row, scale: float, shift: Array | list[float]) -> Row:
    offset = np.asarray(shift)
    return with_marks(row, lambda atom: [stroke * scale + offset for stroke in atom.mark])


def fitted(ink: Ink, centre: Array, size: Array) -> Ink:
    box = box_of(ink)
    scale, own_centre = size / np.maximum(box_sizes(box), 1e-6), box_centres(box)
    return [(stroke - own_centre) * scale + centre for stroke in ink]


def rows_in(row: Row) -> Iterator[Row]:
    yield row
    for atom in row:
        for _, part in atom.parts():
            yield from rows_in(part)


class Habits:
    """How large people write each label, and how far below the line's axis, learnt from `rows`."""

    def __init__(self, rows: list[Row]) -> None:
        self.size: dict[str, float] = defaultdict(lambda: 1.0)
        self.drop: dict[str, float] = defaultdict(float)
        measured = [[(atom, box_of(atom.mark)) for atom in row] for row in rows if len(row) > 2]
        for _ in range(3):
            seen = defaultdict(list)
            for row in measured:
                unit, axis = self._line(row)
                for atom, box in row:
                    seen[atom.label].append(
                        (box_sizes(box).max() / unit, (box_centres(box)[1] - axis) / unit)
                    )
            for label, values in seen.items():
                size, self.drop[label] = np.median(values, 0)
                self.size[label] = max(size, 0.05)

    def line_of(self, row: Row) -> tuple[float, float]:
        """The size of the row's writing, and the y of its axis."""
        return self._line([(atom, box_of(atom.mark)) for atom in row])

    def _line(self, row: list[tuple[Atom, Array]]) -> tuple[float, float]:
        sizes = [
            max(b[2] - b[0], b[3] - b[1]) / self.size[a.label] for a, b in row if a.label not in _STRETCHED
        ]
        inner = next((part for atom, _ in row for _, part in atom.parts() if part), None)
        unit = sorted(sizes)[len(sizes) // 2] if sizes else self.line_of(inner)[0] if inner else 1.0
        unit = max(unit, 1e-3)
        return unit, sum((b[1] + b[3]) / 2 - unit * self.drop[a.label] for a, b in row) / len(row)

    def straightened(self, row: Row) -> Row:
        """At size 1, with its axis at y = 0."""
        unit, axis = self.line_of(row)
        return moved(row, 1 / unit, [0, -axis / unit])
