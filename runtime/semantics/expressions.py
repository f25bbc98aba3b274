"""A label's arithmetic as Python. Text is parsed, checked against a short list of forms, and written anew."""

from __future__ import annotations

import ast
import re
import warnings

MATH_FUNCTIONS = ("sqrt", "floor", "ceil", "sin", "cos", "tan", "log", "exp", "gcd", "factorial")
_FUNCTIONS = {name: name for name in ("abs", "min", "max", "round", "int", "len", "pow")}
_FUNCTIONS |= {name: f"math.{name}" for name in MATH_FUNCTIONS} | {"length": "len"}
# Names that the generated program needs for itself.
_RESERVED = {*_FUNCTIONS, "math", "print", "input", "float", "read", "ask", "main", "step"}
_SPELLINGS = {"≤": "<=", "≥": ">=", "≠": "!=", "<>": "!=", "=<": "<=", "=>": ">=", "^": "**", "²": "**2"}
_SPELLINGS |= {"×": "*", "·": "*", "÷": "/", "−": "-", "&&": " and ", "||": " or "}
_WORDS = {"mod": "%", "div": "//", "true": "True", "false": "False", "and": "and", "or": "or", "not": "not"}
_PLAIN = (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.Subscript, ast.Tuple, ast.List, ast.Load)
_OPERATORS = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow, ast.USub, ast.UAdd)
_TESTS = (ast.Not, ast.boolop, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_LONGEST = 300


class _NotAnExpression(ValueError):
    pass


def parse_expression(text: str) -> ast.expr | None:
    """None unless the text is arithmetic, comparison and known functions only. `=` compares."""
    if len(text) > _LONGEST:
        return None
    pieces = re.split(r'("[^"]*")', text.replace("“", '"').replace("”", '"'))
    code = "".join(repr(piece[1:-1]) if i % 2 else _as_python(piece) for i, piece in enumerate(pieces))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _Checker().visit(ast.parse(code.strip(), mode="eval").body)  # type: ignore[no-any-return]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def variables_in(expression: ast.AST) -> list[str]:
    return [node.id for node in ast.walk(expression) if isinstance(node, ast.Name) and not _is_function(node)]


def _is_function(name: ast.Name) -> bool:
    return name.id in _FUNCTIONS.values()


def _as_python(text: str) -> str:
    for written, meant in _SPELLINGS.items():
        text = text.replace(written, meant)
    text = re.sub(r"[^\W\d]\w*", lambda word: _WORDS.get(word[0].lower(), word[0]), text)
    text = re.sub(r"(?<![\w.])(\d+)(?![eE][-+]?\d)(?=[A-Za-z(])", r"\1*", text)  # 2a
    return re.sub(r"(?<![<>=!])=(?!=)", "==", text).replace("#", "?")


class _Checker(ast.NodeTransformer):
    def generic_visit(self, node: ast.AST) -> ast.AST:
        if not isinstance(node, _PLAIN + _OPERATORS + _TESTS):
            raise _NotAnExpression
        return super().generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if not isinstance(node.value, (int, float, str)):
            raise _NotAnExpression
        return node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id.startswith("_"):
            raise _NotAnExpression
        return ast.Name(node.id + "_" * (node.id.rstrip("_") in _RESERVED), ast.Load())

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = node.func.id.lower() if isinstance(node.func, ast.Name) else ""
        if name not in _FUNCTIONS or node.keywords:
            raise _NotAnExpression
        return ast.Call(ast.Name(_FUNCTIONS[name], ast.Load()), [self.visit(a) for a in node.args], [])
