"""DrawnNet's runtime: a hand-drawn diagram to a graph, and a handwritten formula to LaTeX."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from runtime.errors import DeviceError, DrawnNetError, InputError, ModelError

if TYPE_CHECKING:
    from runtime.diagram import Diagram, Edge, Node, Text
    from runtime.formulas.recognizer import MathRecognizer
    from runtime.formulas.result import Formula
    from runtime.reading.reader import Reader
    from runtime.recognizer import Recognizer

__all__ = [
    "DeviceError",
    "Diagram",
    "DrawnNetError",
    "Edge",
    "Formula",
    "InputError",
    "MathRecognizer",
    "ModelError",
    "Node",
    "Reader",
    "Recognizer",
    "Text",
]
# Each is imported when first used, so that a program pays only for what it needs.
_MODULES = {
    **dict.fromkeys(("Diagram", "Edge", "Node", "Text"), "diagram"),
    "Formula": "formulas.result",
    "MathRecognizer": "formulas.recognizer",
    "Reader": "reading.reader",
    "Recognizer": "recognizer",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
