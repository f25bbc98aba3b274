"""Graphviz DOT, with each node pinned where it was drawn. Remove `layout` for Graphviz's own."""

from __future__ import annotations

from runtime.diagram import Diagram
from runtime.geometry import Array, box_centres, box_sizes
from runtime.writers.layout import tidy

_SHAPES = {
    "rounded": "box, style=rounded",
    "stadium": "ellipse",
    "diamond": "diamond",
    "parallelogram": "parallelogram",
    "circle": "circle",
    "bold_circle": "circle, penwidth=3",
    "double_circle": "doublecircle",
    "cylinder": "cylinder",
    "subroutine": "box, peripheries=2",
    "document": "note",
    "note": "note",
    "bracket": "plaintext",
}
_HEADS = {"hollow": "empty", "open": "vee", "none": "none"}
_POINTS_PER_INCH = 72


def write_dot(diagram: Diagram) -> str:
    layout = tidy(diagram)

    def pinned(point: Array) -> str:
        return (
            f'pos="{point[0] / _POINTS_PER_INCH:.2f},{(layout.size[1] - point[1]) / _POINTS_PER_INCH:.2f}!"'
        )

    # Graphviz cannot route around nodes that lie within nodes.
    nested = any(shape.parent for shape in layout.shapes)
    lines = [
        f"layout=neato; splines={'false' if nested else 'true'};",
        'node [fontname="Helvetica", fontsize=12, fixedsize=shape]; edge [fontname="Helvetica", fontsize=12];',
    ]
    for shape in layout.shapes:
        kind, (width, height) = shape.kind, box_sizes(shape.box) / _POINTS_PER_INCH
        label = f"label={_quoted(shape.label.text)}" + ", labelloc=t" * kind.container
        if kind.label_outside:
            label = f"label={_quoted(kind.mark)}, x{label}"
        geometry = f"{pinned(box_centres(shape.box))}, width={width:.2f}, height={height:.2f}"
        lines.append(f"{shape.id} [{label}, shape={_SHAPES.get(kind.shape, 'box')}, {geometry}];")
    for route in layout.routes:
        source = route.source.id if route.source else f"{route.id}_start"
        if route.source is None:
            lines.append(f"{source} [shape=point, style=invis, {pinned(route.points[0])}];")
        attributes = [f"label={_quoted(route.label.text)}"] * bool(route.label.text)
        attributes += [f"style={_quoted(route.kind.line)}"] * (route.kind.line != "solid")
        attributes += [f"arrowhead={_HEADS.get(route.kind.head)}"] * (route.kind.head in _HEADS)
        lines.append(
            f"{source} -> {route.target.id}" + f" [{', '.join(attributes)}]" * bool(attributes) + ";"
        )
    for index, note in enumerate(layout.notes, 1):
        lines.append(f"t{index} [label={_quoted(note.text)}, shape=plaintext, {pinned(note.centre)}];")
    return "digraph diagram {\n" + "".join(f"    {line}\n" for line in lines) + "}\n"


def _quoted(text: str) -> str:
    """Graphviz reads backslash escapes and HTML entities inside a label."""
    return '"' + text.translate(str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "&": "&amp;"})) + '"'
