"""DrawnNet's runtime: a hand-drawn diagram to a graph, and a handwritten formula to LaTeX."""

from runtime.diagram import Diagram, Edge, Node, Text
from runtime.errors import DeviceError, DrawnNetError, InputError, ModelError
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
