"""The labelled symbols of an InkML file, as CROHME and FC_A mark them."""

from __future__ import annotations

from xml.etree.ElementTree import Element

from runtime.geometry import Array
from runtime.inputs.inkml import id_of, read_traces


def read_groups(ink: Element) -> tuple[list[Array], dict[Element, list[int]]]:
    """All strokes, and for each symbol's `traceGroup` the numbers of its own."""
    traces = read_traces(ink)
    numbers, groups = {id_of(trace): number for number, trace in enumerate(traces)}, {}
    for group in ink.iterfind("{*}traceGroup/{*}traceGroup"):
        names = (view.get("traceDataRef") for view in group.iterfind("{*}traceView"))
        if own := [numbers[name] for name in names if name in numbers]:
            groups[group] = own
    return list(traces.values()), groups


def label_of(group: Element) -> str:
    label = group.findtext("{*}annotation", "")
    return "," if label == "COMMA" else label
