"""The entry point of the library."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator

from runtime.backends import load_model
from runtime.backends.model import Model
from runtime.detect import detect
from runtime.diagram import Diagram
from runtime.errors import InputError
from runtime.graph.build import build_diagram
from runtime.pages import Page, Source, open_page, read_pages


class Recognizer:
    """Turns pictures of diagrams into graphs. One instance may serve many threads.

    model: an ONNX file, a TensorRT engine or a checkpoint; None for the shipped model.
    device: "cpu", "cuda", "cuda:N", or "auto" for a GPU if one works. `backend` says what was chosen.
    notation: one of the model's, or "auto" to find it on each page.
    read_text: reserved. Labels are located and tied to their owners, but not read.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | Model | None = None,
        device: str = "auto",
        notation: str = "auto",
        read_text: bool = True,
    ) -> None:
        self._model = model if isinstance(model, Model) else load_model(model, device)
        self.card, self.backend = self._model.card, self._model.backend
        self.read_text = read_text
        names = [known.name for known in self.card.notations]
        if notation not in ("auto", *names):
            raise InputError(f"this model knows the notations {', '.join(names)}, not {notation!r}")
        self._notation = None if notation == "auto" else self.card.notation(notation)

    def __call__(self, source: Source) -> Diagram:
        """The diagram in a path, bytes, a PIL image, or a uint8 array: grey, BGR or BGRA."""
        return self.recognize_page(open_page(source))

    def stream(self, sources: Iterable[Source]) -> Iterator[Diagram]:
        """A diagram for every page of every source, in order, holding one page at a time."""
        if isinstance(sources, (str, bytes, os.PathLike)):
            sources = [sources]
        for source in sources:
            yield from map(self.recognize_page, read_pages(source))

    def recognize_page(self, page: Page) -> Diagram:
        return build_diagram(page, detect(page, self._model, self._notation), self.card)
