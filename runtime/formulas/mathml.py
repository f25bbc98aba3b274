"""A formula's tree as MathML, which browsers typeset with no script or font of ours."""

from __future__ import annotations

import unicodedata
from functools import cache
from html import escape

from runtime.formulas.tree import ACCENTS, MATRIX, NEXT_COLUMN, NEXT_ROW, Atom, Row

_SIGNS = dict(
    zip(
        "times div pm leq geq neq rightarrow in forall exists infty sum prod int ldots cdots cdot prime partial nabla approx propto".split(),  # noqa: SIM905
        "×÷±≤≥≠→∈∀∃∞∑∏∫…⋯⋅′∂∇≈∝",  # noqa: RUF001
    )
)
_TAKES_LIMITS = (r"\sum", r"\prod", r"\lim")
_SCRIPT_TAGS = {"_": ("msub", "munder"), "^": ("msup", "mover"), "_^": ("msubsup", "munderover")}


def to_mathml(row: Row) -> str:
    return f'<math xmlns="http://www.w3.org/1998/Math/MathML" display="block">{_row(row)}</math>'


def _tag(name: str, *children: str) -> str:
    return f"<{name}>{''.join(children)}</{name}>"


def _row(row: Row) -> str:
    return _tag("mrow", *map(_atom, row))


def _atom(atom: Atom) -> str:
    if atom.is_bare:
        return _symbol(atom.label)
    parts = {role: _row(part) for role, part in atom.parts() if role != "cells"}
    if atom.label == r"\frac":
        base = _tag("mfrac", parts["above"], parts["below"])
    elif atom.label == r"\sqrt":
        base = _tag("mroot", parts["inside"], parts["["]) if "[" in parts else _tag("msqrt", parts["inside"])
    elif atom.label in ACCENTS:
        base = _tag(
            "munder" if atom.label == r"\underline" else "mover",
            parts["inside"],
            _tag("mo", ACCENTS[atom.label]),
        )
    else:
        base = _table(atom.rows["cells"]) if atom.label == MATRIX else _symbol(atom.label)
    if roles := "".join(role for role in "_^" if role in parts):
        base = _tag(_SCRIPT_TAGS[roles][atom.label in _TAKES_LIMITS], base, *(parts[role] for role in roles))
    return base


def _table(cells: Row) -> str:
    rows: list[list[Row]] = [[[]]]
    for atom in cells:
        if atom.label == NEXT_ROW:
            rows.append([[]])
        elif atom.label == NEXT_COLUMN:
            rows[-1].append([])
        else:
            rows[-1][-1].append(atom)
    return _tag("mtable", *(_tag("mtr", *(_tag("mtd", _row(cell)) for cell in row)) for row in rows))


@cache
def _symbol(label: str) -> str:
    name = label.removeprefix("\\")
    try:
        case = "CAPITAL" if name[:1].isupper() else "SMALL"
        text = unicodedata.lookup(f"GREEK {case} LETTER {name.replace('ambda', 'amda')}")
    except KeyError:
        text = _SIGNS.get(name, "−" if name == "-" else name)
    if len(text) > 1:
        return f'<mo lspace="0.1em" rspace="0.15em">{escape(text)}</mo>'
    if text.isalnum() or text == ".":
        return _tag("mi" if text.isalpha() else "mn", text)
    return f'<mo stretchy="false">{escape(text)}</mo>'
