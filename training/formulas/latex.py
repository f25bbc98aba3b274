"""Reads the LaTeX of a data set's truth. Spellings that typeset alike give the same tree."""

from __future__ import annotations

import re

from runtime.formulas.tree import ARGUMENTS, MATRIX, Atom, Row

_TOKEN = re.compile(r"\\(?:begin|end|mathbb)\{\w+\}|\\[lg]t(?=[A-Z])|\\[a-zA-Z]+|\\.|\S")
_END = r"\end{matrix}"
_SIZES = [rf"\{name}{side}" for name in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "r")]
_IGNORED = {
    "$",
    "~",
    "\\",
    "\\ ",
    r"\,",
    r"\;",
    r"\:",
    r"\!",
    r"\quad",
    r"\qquad",
    r"\left",
    r"\right",
    *_SIZES,
}
_IGNORED |= {r"\limits", r"\nolimits", r"\displaystyle", r"\mbox", r"\mathrm", r"\text", r"\rm"}
_SYNONYMS = {
    r"\lt": "<",
    r"\gt": ">",
    r"\le": r"\leq",
    r"\ge": r"\geq",
    r"\ne": r"\neq",
    r"\to": r"\rightarrow",
}
_SYNONYMS |= {r"\lbrack": "[", r"\rbrack": "]", r"\lbrace": r"\{", r"\rbrace": r"\}", r"\dots": r"\ldots"}
_SYNONYMS |= {r"\vert": "|", r"\mid": "|", r"\dfrac": r"\frac", r"\tfrac": r"\frac", r"\bar": r"\overline"}


def parse_latex(latex: str) -> Row:
    """Raises `ValueError` for what is malformed, or has no tree."""
    tokens = [_SYNONYMS.get(token, token) for token in _TOKEN.findall(latex) if token not in _IGNORED]
    if any(token.startswith((r"\begin", r"\binom")) and token != MATRIX for token in tokens):
        raise ValueError(f"only matrices are known of the stacked forms: {latex}")
    stack = ["", *tokens[::-1]]
    try:
        return _row(stack, "")
    except (IndexError, RecursionError) as error:
        raise ValueError(f"malformed LaTeX: {latex}") from error


def _row(stack: list[str], end: str) -> Row:
    row: Row = []
    while stack[-1] != end:
        if stack[-1] in ("_", "^", "'"):
            token = stack.pop()
            script = [Atom(r"\prime")] if token == "'" else _argument(stack)
            row[-1].rows.setdefault("_" if token == "_" else "^", []).extend(script)
        else:
            row += _argument(stack)
    stack.pop()
    return row


def _argument(stack: list[str]) -> Row:
    token = stack.pop()
    if token in ("", "}", "_", "^", _END):
        raise IndexError(token)
    if token == "{":
        return _row(stack, "}")
    if token == MATRIX:
        return [Atom(MATRIX, rows={"cells": _row(stack, _END)})]
    atom = Atom(r"\prime" if token == "'" else token)
    if token == r"\sqrt" and stack[-1] == "[":
        stack.pop()
        atom.rows["["] = _row(stack, "]")
    atom.rows |= {role: _argument(stack) for role in ARGUMENTS.get(token, ())}
    return [atom]
