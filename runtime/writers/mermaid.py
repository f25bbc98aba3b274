"""Mermaid. It has no coordinates, so only the direction of the drawing carries over."""

from __future__ import annotations

import re
from collections import defaultdict

import numpy as np

from runtime.diagram import Diagram
from runtime.writers.layout import Shape, tidy

_SHAPES = {
    "rounded": "({})",
    "stadium": "([{}])",
    "diamond": "{{{}}}",
    "parallelogram": "[/{}/]",
    "circle": "(({}))",
    "bold_circle": "(({}))",
    "double_circle": "((({})))",
    "cylinder": "[({})]",
    "subroutine": "[[{}]]",
    "document": ">{}]",  # the wavy shape needs Mermaid 11.3; this one renders everywhere
    "note": ">{}]",
}


def write_mermaid(diagram: Diagram) -> str:
    layout = tidy(diagram)
    across, down = np.bincount(
        [np.abs(r.points[-1] - r.points[0]).argmax() for r in layout.routes] or [1], minlength=2
    )
    members = defaultdict(list)
    for shape in layout.shapes:
        members[shape.parent.id if shape.parent else ""].append(shape)
    lines = [f"flowchart {'LR' if across > down else 'TD'}", *_nodes(members, "", 1)]
    for route in layout.routes:
        if route.source is None:
            lines += [f'    {route.id}_start[" "]', f"    style {route.id}_start fill:none,stroke:none"]
        link = ("--" if route.kind.line == "solid" else "-.-") + (">" if route.kind.head != "none" else "")
        label = f"|{_quoted(route.label.text)}|" if route.label.text.strip() else ""
        source = route.source.id if route.source else f"{route.id}_start"
        lines.append(f"    {source} {'---' if link == '--' else link}{label} {route.target.id}")
    return "\n".join(lines) + "\n"


def _nodes(members: dict[str, list[Shape]], parent: str, depth: int) -> list[str]:
    lines, indent = [], "    " * depth
    for shape in members[parent]:
        label = _quoted(shape.label.text or shape.kind.mark)
        if members[shape.id]:
            lines += [
                f"{indent}subgraph {shape.id}[{label}]",
                *_nodes(members, shape.id, depth + 1),
                f"{indent}end",
            ]
        else:
            lines.append(indent + shape.id + _SHAPES.get(shape.kind.shape, "[{}]").format(label))
    return lines


def _quoted(text: str) -> str:
    """Labels are Markdown, HTML and KaTeX to Mermaid, so what could be syntax becomes an entity."""
    syntax = r"[^\w \n=,?!()/+-]|_|^ *[+=-]|^\d+\)|(?<=direction) "
    escaped = re.sub(syntax, lambda m: "".join(f"#{ord(c)};" for c in m[0]), text, flags=re.MULTILINE)
    return '"' + (escaped.replace("\n", "<br>") or " ") + '"'
