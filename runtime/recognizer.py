"""The entry point of the library."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from runtime.backends import load_model
from runtime.backends.model import Model
from runtime.card import DiagramCard
from runtime.detect import detect
from runtime.diagram import Diagram
from runtime.errors import InputError, ModelError
from runtime.graph.build import build_diagram
from runtime.inputs import Page, Source, is_frame, open_page, read_pages
from runtime.reading.labels import read_labels
from runtime.reading.reader import Reader, ReadLines
from runtime.video.tracker import Tracker
from runtime.view import Viewer

_PAGES_AT_ONCE = {"cpu": 2, "gpu": 8}


class Recognizer:
    """Turns pictures of diagrams into graphs. One instance may serve many threads.

    model: an ONNX file, a TensorRT engine or a checkpoint; None for the shipped model.
    device: "cpu", "cuda", "cuda:N", or "auto" for a GPU if one works. `backend` says what was chosen.
    notation: one of the model's, or "auto" to find it on each page.
    read_text: False locates the labels and ties them to their owners, but does not read them.
    reader: a reader's model file, or a function from a list of BGR line pictures to their strings.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | Model | None = None,
        device: str = "auto",
        notation: str = "auto",
        read_text: bool = True,
        reader: str | os.PathLike[str] | ReadLines | None = None,
    ) -> None:
        loaded = model if isinstance(model, Model) else load_model(model, device)
        if not isinstance(loaded.card, DiagramCard):
            raise ModelError(f"{model}: is a reader, not a diagram model")
        self.card, self.backend, self._networks = loaded.card, loaded.backend, loaded.networks
        names = [known.name for known in self.card.notations]
        if notation not in ("auto", *names):
            raise InputError(f"this model knows the notations {', '.join(names)}, not {notation!r}")
        self._notation = None if notation == "auto" else self.card.notation(notation)
        self.on_gpu = not self.backend.endswith("cpu")
        self.reader: ReadLines | None = None
        if read_text:
            reader_device = "cpu" if not self.on_gpu else device
            self.reader = reader if callable(reader) else Reader(reader, reader_device)

    def __call__(self, source: Source) -> Diagram:
        """The diagram in a path, a file's bytes, a PIL image, or a uint8 array: grey, BGR or BGRA."""
        return self.recognize_page(open_page(source))

    def stream(self, sources: Iterable[Source], video: bool = True) -> Iterator[Diagram]:
        """A diagram for every page or frame, in order, with only a few in memory at a time.

        Files are decoded and recognised a few ahead. Arrays are the frames of a video: each is
        answered at once, and one that shows the same drawing as the last keeps its graph and ids.
        With `video=False` they are separate pictures.
        """
        if isinstance(sources, (str, bytes, os.PathLike)):
            sources = [sources]
        ahead = _PAGES_AT_ONCE["gpu" if self.on_gpu else "cpu"]
        pending: deque[Future[Diagram]] = deque()
        tracker = Tracker(self.recognize_page)

        def finished(leave: int = 0) -> Iterator[Diagram]:
            while len(pending) > leave:
                yield pending.popleft().result()

        with ThreadPoolExecutor(ahead) as pool:
            for source in sources:
                # A camera may write its next frame into the same buffer.
                if is_frame(source) and (video or not isinstance(source, np.ndarray)):
                    yield from finished()
                    yield (tracker.update if video else self.recognize_page)(open_page(source))
                    continue
                pages = read_pages(source.copy() if isinstance(source, np.ndarray) else source)
                while True:
                    try:
                        page = next(pages, None)
                    except InputError:  # the pages before a bad file still come out
                        yield from finished()
                        raise
                    if page is None:
                        break
                    pending.append(pool.submit(self.recognize_page, page))
                    yield from finished(ahead)
            yield from finished()

    def recognize_page(self, page: Page) -> Diagram:
        findings = detect(Viewer(page, self.card), self._networks, self._notation)
        diagram = build_diagram(page, findings, self.card)
        if self.reader:
            read_labels(diagram, page, self.reader)
        return diagram
