"""Folders of formulas as InkML: CROHME, which marks every symbol, and MathWriting, which marks none."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element

from runtime.errors import InputError
from runtime.formulas.tree import Row, symbol_class, written_atoms
from runtime.geometry import Array
from runtime.inputs.inkml import id_of, parse_inkml
from training.data.ink_groups import label_of, read_groups
from training.formulas.latex import parse_latex


@dataclass(frozen=True)
class LabelledFormula:
    file: Path
    strokes: list[Array]
    truth: Row | None  # None if the LaTeX cannot be read. An atom's mark is its strokes' numbers, if known
    symbols: list[tuple[str, list[int]]]  # each one's class and strokes

    @property
    def is_marked(self) -> bool:
        return bool(self.truth) and all(atom.mark for atom in written_atoms(self.truth or []))


def read_formulas(folder: Path) -> list[LabelledFormula]:
    """Files that are not InkML are left out: CROHME has an empty one and a malformed one."""
    formulas = []
    for file in sorted(folder.rglob("*.inkml")):
        try:
            formulas.append(_read_formula(file))
        except ValueError:
            continue
    if not formulas:
        raise InputError(f"{folder}: holds no InkML files")
    return formulas


def _read_formula(file: Path) -> LabelledFormula:
    ink = parse_inkml(file.read_bytes())
    strokes, groups = read_groups(ink)
    order = {id_of(element): rank for rank, element in enumerate(ink.iterfind("{*}annotationXML//*"))}

    def rank(group: Element) -> int:
        link = group.find("{*}annotationXML")
        return order.get("" if link is None else link.get("href"), 0)

    symbols = [(symbol_class(label_of(group)), groups[group]) for group in sorted(groups, key=rank)]
    notes = {note.get("type"): note.text or "" for note in ink.iterfind("{*}annotation")}
    try:
        truth = parse_latex(notes.get("normalizedLabel") or notes.get("truth") or notes.get("label", ""))
    except ValueError:
        return LabelledFormula(file, strokes, None, symbols)
    _mark_atoms(truth, symbols)
    return LabelledFormula(file, strokes, truth, symbols)


def _mark_atoms(truth: Row, symbols: list[tuple[str, list[int]]]) -> None:
    """The MathML, which orders `symbols`, names those of one class in the same order as the tree."""
    atoms = list(written_atoms(truth))
    if sorted(symbol_class(atom.label) for atom in atoms) == sorted(label for label, _ in symbols):
        waiting = defaultdict(list)
        for label, strokes in reversed(symbols):
            waiting[label].append(strokes)
        for atom in atoms:
            atom.mark = waiting[symbol_class(atom.label)].pop()
