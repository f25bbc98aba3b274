"""New formulas from the symbols and subexpressions of real ones."""

from __future__ import annotations

from collections import defaultdict
from string import ascii_letters, digits

import numpy as np
from numpy.random import Generator

from runtime.formulas.tree import Atom, Row, with_marks, written_atoms
from runtime.geometry import Array, box_centres, box_sizes
from training.formulas.pieces import Habits, Ink, box_of, extent_of, fitted, moved, rows_in

_GREEK = [rf"\{name}" for name in "alpha beta gamma theta pi phi sigma mu lambda Delta".split()]  # noqa: SIM905
_RELATIONS = ["=", "<", ">", r"\leq", r"\geq", r"\neq", r"\rightarrow", r"\in"]
_OPERATORS = ["+", "-", r"\times", r"\pm", r"\div", "/", r"\cdot"]
_LETTERS = [*ascii_letters, *_GREEK]
_FAMILIES = (_LETTERS, [*digits], _RELATIONS, _OPERATORS, [r"\sin", r"\cos", r"\tan", r"\log"])
_JOINTS = {*_RELATIONS, *_OPERATORS, ","}
_LOOSE_ENDS = {*_JOINTS, *_FAMILIES[-1], ".", r"\sum", r"\int", r"\lim"}
_BRACKETS = {"(": ")", "[": "]", r"\{": r"\}", "|": "|"}
_ROOM = np.array([-1, -1, 1, 1])


class Recombiner:
    """Works on straightened rows: see `Habits`."""

    def __init__(self, formulas: list[Row]) -> None:
        self.habits = Habits(formulas[:: 1 + len(formulas) // 3000])
        self._rows = [row for formula in formulas for row in rows_in(formula) if row]
        self._row_shares = np.cumsum([len(row) for row in self._rows])
        self._samples: dict[str, list[Ink]] = defaultdict(list)
        for formula in formulas:
            for atom in written_atoms(formula):
                self._samples[atom.label].append(atom.mark)
        self._samples = dict(self._samples)

    def formula(self, rng: Generator) -> Row:
        row = self._term(rng, 0)
        for _ in range(rng.choice([0, 1, 2, 3], p=[0.25, 0.4, 0.25, 0.1])):
            family = (_RELATIONS, _OPERATORS, [","], [])[rng.choice(4, p=[0.33, 0.42, 0.05, 0.2])]
            row = _joined(rng, row, self._symbol(family, rng, 0.8), self._term(rng, 0))
        return row

    def with_other_symbols(self, row: Row, rng: Generator) -> Row:
        """One label is renamed throughout, to a rare one more often than its share."""
        labels = [atom.label for atom in written_atoms(row)]
        old = labels[rng.integers(len(labels))]
        new = self._pick(next((family for family in _FAMILIES if old in family), []), rng, 0.15)
        if not new or old in ("-", r"\cdot"):  # also a sign, or too small to give a size
            return row
        sample, result = self._sample(new, rng), with_marks(row, lambda atom: atom.mark)
        for atom in (atom for atom in written_atoms(result) if atom.label == old):
            box, habits = box_of(atom.mark), self.habits
            unit = box_sizes(box).max() / habits.size[old]
            size = self._natural_size(new, sample, rng) * unit
            room = box_sizes(box)[0] + 0.25 * unit
            if size[0] > 1.5 * room:
                return row
            centre = box_centres(box) + [0, unit * (habits.drop[new] - habits.drop[old])]
            atom.label, atom.mark = new, fitted(sample, centre, np.minimum(size, [room, np.inf]))
        return result

    def _term(self, rng: Generator, depth: int) -> Row:
        form = rng.random() * (1 + depth)
        if form < 0.13:
            return self._fraction(self._term(rng, depth + 1), self._term(rng, depth + 1), rng)
        if form < 0.17:
            return self._root(self._term(rng, depth + 1), rng)
        if form < 0.40:
            return self._scripted(self._symbol(_LETTERS, rng), rng, depth)
        if form < 0.50:
            inner = self._bracketed(self._term(rng, depth + 1), rng)
            name = self._symbol(_LETTERS if rng.random() < 0.4 else [], rng)
            return _joined(rng, name, self._scripted(inner, rng, depth) if rng.random() < 0.3 else inner)
        if form < 0.56:
            return _joined(rng, *(self._symbol([*digits], rng) for _ in range(rng.integers(1, 4))))
        if form < 0.65 and (term := self._with_rare_sign(rng, depth)):
            return term
        return self._real_run(rng, 7 if depth == 0 else 4)

    def _with_rare_sign(self, rng: Generator, depth: int) -> Row:
        letter, number = self._symbol(_LETTERS, rng), self._symbol([*digits], rng)
        forms = (
            lambda: (self._symbol([r"\forall", r"\exists"], rng, 0), letter),
            lambda: (letter if rng.random() < 0.6 else number, self._symbol(["!"], rng)),
            lambda: (self._symbol([r"\ldots", r"\cdots"], rng),),
            lambda: (number, self._symbol(["."], rng), self._symbol([*digits], rng)),
            lambda: (self._scripted(letter, rng, depth, primed=True),),
        )
        return _joined(rng, *forms[rng.choice(5, p=[0.1, 0.2, 0.3, 0.15, 0.25])]())

    def _real_run(self, rng: Generator, longest: int) -> Row:
        """Neighbours in a real row, which neither end in an operator nor cut a pair of brackets."""
        for _ in range(30):
            row = self._rows[np.searchsorted(self._row_shares, rng.integers(self._row_shares[-1]), "right")]
            start = rng.integers(len(row))
            run = row[start : start + rng.integers(1, longest + 1)]
            labels = [atom.label for atom in run]
            depths = np.cumsum([(x in _BRACKETS) - (x in _BRACKETS.values()) for x in labels])
            is_whole = depths.min() >= 0 == depths[-1] and labels.count("|") % 2 == 0
            dangles = labels[-1] in _LOOSE_ENDS or (labels[0] in _JOINTS | {"."} and labels[0] != "-")
            if is_whole and not dangles and len(list(written_atoms(run))) <= 2 * longest:
                break
        return self.habits.straightened(run)

    def _scripted(self, base: Row, rng: Generator, depth: int, primed: bool = False) -> Row:
        if not base or base[-1].rows:
            return base or self._real_run(rng, 3)
        box, atom = box_of(base[-1].mark), Atom(base[-1].label, base[-1].mark)
        for role in "^" if primed else ("_", "^", "_^")[rng.choice(3, p=[0.42, 0.4, 0.18])]:
            script = self._symbol([r"\prime"] * primed, rng) or self._script(rng, depth)
            size = rng.uniform(0.45, 0.8)
            x0, y0, _, y1 = extent_of(script) * size
            # A script hangs from its near edge, so that a tall one does not reach into the line.
            if role == "^":
                y = min(box[1] + rng.uniform(-0.15, 0.35), rng.uniform(-0.3, -0.05)) - y1
            else:
                y = max(min(box[3], 0.2 * box[3] + 0.4) - rng.uniform(-0.05, 0.35), 0.1) - y0
            atom.rows[role] = moved(script, size, [box[2] + rng.uniform(-0.03, 0.25) - x0, y])
        return [*base[:-1], atom]

    def _script(self, rng: Generator, depth: int) -> Row:
        form, script = rng.random(), []
        if form < 0.65:
            family = [*digits] if rng.random() < 0.45 else _LETTERS
            script = _joined(rng, *(self._symbol(family, rng) for _ in range(1 + (form > 0.5))))
        elif form < 0.68:
            script = self._symbol(["+", "-"], rng)
        return script or self._term(rng, depth + 2)

    def _fraction(self, above: Row, below: Row, rng: Generator) -> Row:
        if r"\frac" not in self._samples:
            return above
        size, rows, width = rng.uniform(0.7, 1), {}, 0.0
        for role, row, side in (("above", above, -1), ("below", below, 1)):
            box = extent_of(row) * size
            y = side * rng.uniform(0.15, 0.45) - box[2 - side]
            rows[role] = moved(row, size, [rng.normal(0, 0.12) - box_centres(box)[0], y])
            width = max(width, box_sizes(box)[0])
        bar, width = self._sample(r"\frac", rng), width + rng.uniform(-0.1, 0.7)
        flatness = box_sizes(box_of(bar))[1] / max(box_sizes(box_of(bar))[0], 1e-6)
        return [
            Atom(r"\frac", fitted(bar, np.zeros(2), np.array([width, min(flatness * width, 0.25)])), rows)
        ]

    def _root(self, inside: Row, rng: Generator) -> Row:
        if r"\sqrt" not in self._samples:
            return inside
        sign, box = (
            self._sample(r"\sqrt", rng),
            extent_of(inside) + rng.uniform(0, [0.2, 0.3, 0.3, 0.2]) * _ROOM,
        )
        own, points = box_of(sign), np.concatenate(sign)
        lower = points[points[:, 1] >= 0.75 * own[1] + 0.25 * own[3]]
        # The hook keeps its shape, and only the roof is stretched.
        knee = min(lower[:, 0].max(), 0.4 * own[0] + 0.6 * own[2])
        top, hook = box[1] - 0.25, rng.uniform(0.45, 0.9)
        xs, ys = ([own[0], knee, own[2]], [box[0] - hook, box[0], box[2]]), (own[1::2], [top, box[3]])
        ink = [np.column_stack([np.interp(s[:, 0], *xs), np.interp(s[:, 1], *ys)]) for s in sign]
        rows = {"inside": inside}
        if index := self._symbol([*"345n"] if rng.random() < 0.12 else [], rng):
            rows["["] = moved(index, 0.5, [box[0] - hook, top + 0.15])
        return [Atom(r"\sqrt", ink, rows)]

    def _bracketed(self, inner: Row, rng: Generator) -> Row:
        opening = str(rng.choice(list(_BRACKETS), p=[0.7, 0.13, 0.07, 0.1]))
        if not {opening, _BRACKETS[opening]} <= set(self._samples):
            return inner
        box, sides = extent_of(inner), []
        for label in (opening, _BRACKETS[opening]):
            sample = self._sample(label, rng)
            size = self._natural_size(label, sample, rng)
            size[1] = max(size[1], box_sizes(box)[1] * rng.uniform(0.9, 1.2))
            sides.append([Atom(label, fitted(sample, box_centres(box) * 0.7, size))])
        return _joined(rng, sides[0], inner, sides[1])

    def _symbol(self, family: list[str], rng: Generator, fairness: float = 0.4) -> Row:
        if not (label := self._pick(family, rng, fairness)):
            return []
        sample, centre = (
            self._sample(label, rng),
            np.array([0, self.habits.drop[label] + rng.normal(0, 0.05)]),
        )
        return [Atom(label, fitted(sample, centre, self._natural_size(label, sample, rng)))]

    def _pick(self, family: list[str], rng: Generator, fairness: float) -> str | None:
        """At a `fairness` of 1 each label has its real share, and at 0 all have the same."""
        known = [label for label in family if label in self._samples]
        shares = np.cumsum([len(self._samples[label]) ** fairness for label in known])
        return known[np.searchsorted(shares, rng.random() * shares[-1])] if known else None

    def _sample(self, label: str, rng: Generator) -> Ink:
        return self._samples[label][rng.integers(len(self._samples[label]))]

    def _natural_size(self, label: str, sample: Ink, rng: Generator) -> Array:
        size = box_sizes(box_of(sample))
        return size / max(size.max(), 1e-6) * self.habits.size[label] * np.exp(rng.normal(0, 0.08))


def _joined(rng: Generator, *rows: Row) -> Row:
    joined: Row = []
    spacing, x = rng.uniform(0.1, 0.5), 0.0
    for row in filter(None, rows):
        x0, _, x1, _ = extent_of(row)
        joined += moved(row, 1, [x - x0, rng.normal(0, 0.04)])
        x += x1 - x0 + spacing * rng.uniform(0.5, 1.5)
    return joined
