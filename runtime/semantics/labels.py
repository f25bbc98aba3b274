"""A flowchart's labels as statements and conditions. What does not parse becomes a comment."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, field

from runtime.semantics.expressions import parse_expression, variables_in

_INPUT = re.compile(r"(?:input|read|enter|get|scan|leer|lee|ingresar|lire|saisir|eingabe)\b[\s:]*(.+)", re.I)
_OUTPUT = re.compile(
    r"(?:output|print|display|disp|show|write|imprimir|mostrar|escribir|afficher|ausgabe)\b[\s:]*(.+)", re.I
)
_ASSIGNMENT = re.compile(r"(?:(?:let|set)\s+)?(.+?)\s*(:=|←|<-|[-+*/%]=|(?<![<>=!])=(?!=))\s*(.+)", re.I)
_STEP = re.compile(r"(.+?)\s*(\+\s*\+|-\s*-)")
_YES = {"yes", "y", "true", "t", "then", "1", "si", "sí", "s", "sim", "ja", "j", "oui", "vrai", "verdadero"}
_NO = {"no", "n", "false", "f", "else", "0", "não", "nein", "non", "faux", "falso"}


@dataclass
class Variables:
    """What the labels parsed so far do with each name."""

    used: dict[str, None] = field(default_factory=dict)
    assigned: set[str] = field(default_factory=set)
    indexed: set[str] = field(default_factory=set)

    def use(self, expression: ast.expr) -> str:
        self.used |= dict.fromkeys(variables_in(expression))
        return ast.unparse(expression)

    def assign(self, target: ast.expr) -> str:
        if isinstance(target, ast.Subscript):
            self.indexed.update(variables_in(target.value))
            self.use(target.slice)
        else:
            self.assigned.update(variables_in(target))
        return ast.unparse(target)


def comment(text: str) -> str:
    return "# " + "".join(character if character.isprintable() else " " for character in text).strip()


def branch_truth(label: str | None) -> bool | None:
    """Whether an exit's label means yes, no, or neither."""
    word = (label or "").strip(" .!\n").lower()
    return True if word in _YES else False if word in _NO else None


def parse_condition(label: str, variables: Variables) -> str | None:
    text = re.sub(r"^(?:is|if|while|si)\s+", "", " ".join(label.strip("¿? \n").split()), flags=re.I)
    expression = parse_expression(text)
    is_flag = isinstance(expression, ast.Name) and expression.id in variables.assigned
    is_test = isinstance(expression, (ast.Compare, ast.BoolOp, ast.UnaryOp, ast.BinOp, ast.Subscript))
    return variables.use(expression) if expression and (is_flag or is_test) else None


def parse_statements(label: str, kind: str, variables: Variables) -> list[str]:
    """Lines of Python for a node's label. A label may run over several lines, or hold one a line."""
    rows = [row.strip() for row in re.split(r"[\n;]", label) if row.strip()]
    if kind in ("terminator", "connection"):
        return [comment(" ".join(rows))] * bool(rows)
    one_statement = kind != "process" and not any(
        _INPUT.match(r) or _OUTPUT.match(r) or "=" in r for r in rows[1:]
    )
    lines = []
    for row in [" ".join(rows)] if rows and one_statement else rows:
        # "a=1, b=2" is two assignments
        for part in (
            re.split(r",\s*(?=\w+\s*=(?!=))", row) if _ASSIGNMENT.match(row) and '"' not in row else [row]
        ):
            lines += _statement(part, kind, variables) or [comment(part)]
    return lines


def _statement(text: str, kind: str, variables: Variables) -> list[str] | None:
    if match := _ASSIGNMENT.fullmatch(text):
        target, value = _targets(match[1]), parse_expression(match[3])
        if target and len(target) == 1 and value:
            operator = match[2] if match[2][0] in "-+*/%" else "="
            return [f"{variables.assign(target[0])} {operator} {variables.use(value)}"]
    if (match := _STEP.fullmatch(text)) and (target := _targets(match[1])) and len(target) == 1:
        return [f"{variables.use(target[0])} {match[2][0]}= 1"]
    if match := _INPUT.fullmatch(text):
        return _reading(_targets(match[1]), variables)
    if match := _OUTPUT.fullmatch(text):
        return _printing(match[1], variables)
    if kind == "data":  # a bare name is asked for, unless it has a value already
        target = _targets(text)
        is_new = target and not any(set(variables_in(t)) & variables.assigned for t in target)
        return _reading(target, variables) if is_new else _printing(text, variables)
    return _printing(text, variables) if kind == "document" else None


def _targets(text: str) -> list[ast.expr] | None:
    expression = parse_expression(text)
    items = expression.elts if isinstance(expression, ast.Tuple) else [expression]
    targets = [
        item
        for item in items
        if isinstance(item, ast.Name)
        or (isinstance(item, ast.Subscript) and isinstance(item.value, ast.Name))
    ]
    return list(targets) if targets and len(targets) == len(items) else None


def _reading(targets: list[ast.expr] | None, variables: Variables) -> list[str] | None:
    return targets and [f"{variables.assign(t)} = read({ast.unparse(t)!r})" for t in targets]  # type: ignore[return-value]


def _printing(text: str, variables: Variables) -> list[str]:
    """Words that name no variable are printed as words."""
    expression = parse_expression(text)
    is_word = isinstance(expression, ast.Name) and len(expression.id) > 2
    if expression is None or (is_word and variables_in(expression)[0] not in variables.assigned):
        return [f"print({text.strip(chr(34))!r})"]
    items = expression.elts if isinstance(expression, ast.Tuple) else [expression]
    return [f"print({', '.join(map(variables.use, items))})"]
