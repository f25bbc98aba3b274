"""A formula as a tree: a row of atoms, each with rows of its own. Any tree is well-formed LaTeX."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

MATRIX, NEXT_COLUMN, NEXT_ROW = r"\begin{matrix}", "&", r"\\"
INKLESS = (MATRIX, NEXT_COLUMN, NEXT_ROW)
ACCENTS = {r"\hat": "^", r"\tilde": "~", r"\vec": "→", r"\dot": "˙", r"\overline": "‾", r"\underline": "_"}
# The roles of the rows that a label must have.
ARGUMENTS: dict[str, tuple[str, ...]] = {
    r"\frac": ("above", "below"),
    r"\sqrt": ("inside",),
    MATRIX: ("cells",),
    **dict.fromkeys(ACCENTS, ("inside",)),
}
ATTACHMENTS = ("[", "_", "^")  # the roles of the rows that it may have: a root's index, and scripts
# Labels that are written alike are one class of symbol, under CROHME's name for it.
_SYMBOL_CLASSES = {r"\frac": "-", r"\cdot": ".", r"\cdots": r"\ldots", "<": r"\lt", ">": r"\gt"}


@dataclass
class Atom:
    label: str
    mark: Any = None  # what stands for it on the page: a candidate's number, or strokes
    rows: dict[str, list[Atom]] = field(default_factory=dict)

    @property
    def is_bare(self) -> bool:
        return not self.rows and self.label not in ARGUMENTS

    def parts(self) -> list[tuple[str, list[Atom]]]:
        """Its rows with their roles, in a fixed order."""
        if self.is_bare:
            return []
        arguments = [(role, self.rows.get(role, [])) for role in ARGUMENTS.get(self.label, ())]
        return arguments + [(role, self.rows[role]) for role in ATTACHMENTS if self.rows.get(role)]


Row = list[Atom]


def symbol_class(label: str) -> str:
    return _SYMBOL_CLASSES.get(label, label)


def written_atoms(row: Row) -> Iterator[Atom]:
    """Every atom that has ink, each before those of its rows."""
    for atom in row:
        if atom.label not in INKLESS:
            yield atom
        for _, part in atom.parts():
            yield from written_atoms(part)


def with_marks(row: Row, mark_of: Callable[[Atom], Any]) -> Row:
    """A copy with new marks, asked for in the order of `written_atoms`."""
    return [
        Atom(
            atom.label,
            None if atom.label in INKLESS else mark_of(atom),
            {role: with_marks(part, mark_of) for role, part in atom.parts()},
        )
        for atom in row
    ]


def to_latex(row: Row) -> str:
    return " ".join(map(_atom_latex, row))


def _atom_latex(atom: Atom) -> str:
    if atom.is_bare:
        return atom.label
    parts = {role: to_latex(part) for role, part in atom.parts()}
    latex = atom.label
    if index := parts.pop("[", ""):
        latex += f"[{{{index}}}]" if "]" in index else f"[{index}]"
    if atom.label == MATRIX:
        # LaTeX takes a bracket after a line break for the break's own option.
        cells = parts.pop("cells").replace(f"{NEXT_ROW} [", f"{NEXT_ROW} {{}}[")
        latex += rf" {cells} \end{{matrix}}"
    return latex + "".join(f"{role * (role in ATTACHMENTS)}{{{part}}}" for role, part in parts.items())
