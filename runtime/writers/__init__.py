"""The file formats. Each writer is a function from a diagram to text, imported when first used."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from runtime.errors import InputError

if TYPE_CHECKING:
    from runtime.diagram import Diagram

# name: its module and function, and its suffixes with the usual one first
FORMATS = {
    "json": ("tables", "write_json", (".json", ".jsonl")),
    "mermaid": ("mermaid", "write_mermaid", (".mmd", ".mermaid")),
    "dot": ("dot", "write_dot", (".dot", ".gv")),
    "drawio": ("drawio", "write_drawio", (".drawio",)),
    "excalidraw": ("excalidraw", "write_excalidraw", (".excalidraw",)),
    "svg": ("svg", "write_svg", (".svg",)),
    "bpmn": ("bpmn", "write_bpmn", (".bpmn",)),
    "jflap": ("jflap", "write_jflap", (".jff",)),
    "python": ("python", "write_python", (".py",)),
    "coco": ("coco", "write_coco", (".coco.json",)),
    "csv": ("tables", "write_csv", (".csv",)),
}
ONLY_FOR = {"bpmn": "bpmn", "jflap": "automaton", "python": "flowchart"}


def text_writer(format: str) -> Callable[[Diagram], str]:
    if format not in FORMATS:
        raise InputError(f"the formats are {', '.join(FORMATS)}, not {format!r}")
    module, function, _ = FORMATS[format]

    def write(diagram: Diagram) -> str:
        if not suits(format, diagram):
            raise InputError(f"{format} is for {ONLY_FOR[format]} diagrams, and this is {diagram.notation}")
        # Tables give the input's own coordinates; drawings need sizes that suit a screen.
        shown = diagram if module == "tables" else diagram.in_pixels()
        return str(getattr(import_module(f"{__name__}.{module}"), function)(shown))

    return write


def suits(format: str, diagram: Diagram) -> bool:
    return not diagram.nodes or ONLY_FOR.get(format, diagram.notation) == diagram.notation


def suffix_of(format: str) -> str:
    return FORMATS[format][2][0]


def format_of(path: Path) -> str:
    known = {suffix: name for name, (_, _, suffixes) in FORMATS.items() for suffix in suffixes}
    matching = [suffix for suffix in known if path.name.lower().endswith(suffix)]
    if not matching:
        raise InputError(f"{path}: the suffix names no format; use one of {' '.join(known)}")
    return known[max(matching, key=len)]
