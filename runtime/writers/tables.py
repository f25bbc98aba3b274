"""The result JSON, and CSV with a row for each node and edge."""

from __future__ import annotations

import csv
import io

from runtime.diagram import Diagram
from runtime.writers.markup import printable


def write_json(diagram: Diagram) -> str:
    return diagram.to_json() + "\n"


def write_csv(diagram: Diagram) -> str:
    rows: list[tuple[object, ...]] = [
        ("id", "kind", "text", "source", "target", "score", "x0", "y0", "x1", "y1")
    ]
    rows += [(n.id, n.kind, n.text, None, None, n.score, *n.box) for n in diagram.nodes]
    rows += [(e.id, e.kind, e.text, e.source, e.target, e.score, *e.box) for e in diagram.edges]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(spreadsheet_cell, row) for row in rows)
    return text.getvalue()


def spreadsheet_cell(value: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
