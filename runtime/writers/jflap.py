"""JFLAP's finite automaton."""

from __future__ import annotations

from xml.etree.ElementTree import Element

from runtime.diagram import Diagram
from runtime.geometry import box_centres
from runtime.semantics.automaton import symbols_on
from runtime.writers.layout import tidy
from runtime.writers.markup import child, document


def write_jflap(diagram: Diagram) -> str:
    layout = tidy(diagram)
    root = Element("structure")
    child(root, "type", "fa")
    automaton = child(root, "automaton")
    numbers = {shape.id: str(number) for number, shape in enumerate(layout.shapes)}
    starts = list(dict.fromkeys(route.target.id for route in layout.routes if route.source is None))
    moves = [
        (numbers[route.source.id], numbers[route.target.id], symbol)
        # An empty `read` would mean "without input", which a missing label does not say.
        for route in layout.routes
        if route.source
        for symbol in symbols_on(route.edge) or ["?"]
    ]
    for shape in layout.shapes:
        state = _add_state(automaton, numbers[shape.id], shape.label.text, *box_centres(shape.box))
        if starts == [shape.id]:
            child(state, "initial")
        if shape.node.kind == "final_state":
            child(state, "final")
    if len(starts) > 1:  # JFLAP has one initial state
        child(_add_state(automaton, str(len(numbers)), "start", 20, 20), "initial")
        moves += [(str(len(numbers)), numbers[start], "") for start in starts]
    for move in moves:
        transition = child(automaton, "transition")
        for tag, value in zip(("from", "to", "read"), move):
            child(transition, tag, value)
    return document(root)


def _add_state(automaton: Element, number: str, name: str, x: float, y: float) -> Element:
    state = child(automaton, "state", id=number, name=name or f"q{number}")
    child(state, "x", f"{x:.1f}")
    child(state, "y", f"{y:.1f}")
    return state
