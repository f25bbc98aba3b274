"""DrawnNet's runtime: a picture of a hand-drawn diagram in, a graph out."""

from runtime.diagram import Diagram, Edge, Node, Text
from runtime.errors import DeviceError, DrawnNetError, InputError, ModelError
from runtime.reading.reader import Reader
from runtime.recognizer import Recognizer

__all__ = [
    "DeviceError",
    "Diagram",
    "DrawnNetError",
    "Edge",
    "InputError",
    "ModelError",
    "Node",
    "Reader",
    "Recognizer",
    "Text",
]
