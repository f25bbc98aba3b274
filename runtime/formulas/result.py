"""What `MathRecognizer` returns. Boxes are x0, y0, x1, y1 in the ink's own units, or the picture's pixels."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from runtime.diagram import Box
from runtime.versioned import read_versioned

FORMULA_VERSION = 1


@dataclass
class Symbol:
    label: str
    box: Box
    score: float
    strokes: list[int] = field(default_factory=list)  # their numbers in the input, from 0; none for a picture


@dataclass
class Alternative:
    latex: str
    score: float
    mathml: str


@dataclass
class Formula:
    source: str | None
    latex: str = ""
    score: float = 1.0
    symbols: list[Symbol] = field(default_factory=list)
    alternatives: list[Alternative] = field(default_factory=list)  # the best first, which is `latex`

    def to_json(self) -> str:
        """One line."""
        return json.dumps({"version": FORMULA_VERSION, **asdict(self)})

    @classmethod
    def from_json(cls, text: str | bytes) -> Formula:
        def build(fields: dict[str, Any]) -> Formula:
            fields["symbols"] = [Symbol(**{**s, "box": tuple(s["box"])}) for s in fields["symbols"]]
            fields["alternatives"] = [Alternative(**other) for other in fields["alternatives"]]
            return cls(**fields)

        return read_versioned(text, "formula", FORMULA_VERSION, build)

    def _repr_latex_(self) -> str:
        return f"$${self.latex}$$"
