"""Synthetic sources of drawings, by notation."""

from __future__ import annotations

from collections.abc import Callable

from numpy.random import Generator

from runtime.errors import InputError
from training.config import SourceConfig
from training.data.drawing import Drawing
from training.synthesis.automata import draw_automaton
from training.synthesis.flowcharts import draw_flowchart
from training.synthesis.material import Material
from training.synthesis.no_diagram import draw_no_diagram
from training.synthesis.processes import draw_process
from training.synthesis.redrawing import redraw
from training.synthesis.sketch import Sketch

_PAINTERS = {"flowchart": draw_flowchart, "automaton": draw_automaton, "bpmn": draw_process}


def synthetic_source(source: SourceConfig, material: Material) -> Callable[[Generator], Drawing]:
    if source.format == "no_diagram":
        return lambda rng: draw_no_diagram(Sketch("", material, rng))
    if source.format == "redrawn" and not material.pages:
        raise InputError("a `redrawn` source needs `material.strokes`")
    painter = redraw if source.format == "redrawn" else _PAINTERS.get(source.notation)
    if painter is None:
        raise InputError(f"synthesis draws {', '.join(_PAINTERS)}, not {source.notation!r}")

    def draw(rng: Generator) -> Drawing:
        sketch = Sketch(source.notation, material, rng)
        painter(sketch)
        return sketch.finish()

    return draw
