"""The entry point of the library."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial

import numpy as np

from runtime.backends import load_task
from runtime.backends.model import SHIPPED_MODEL, Model, Network
from runtime.card import DiagramCard
from runtime.detect import detect
from runtime.diagram import Diagram
from runtime.errors import InputError
from runtime.graph.build import build_diagram
from runtime.graph.pen import in_pen_terms
from runtime.inputs import Page, Source, is_frame, open_page, read_pages
from runtime.machine import PAGES_AT_ONCE_ON_GPU
from runtime.reading.labels import read_labels
from runtime.reading.lines import LineFinder
from runtime.reading.reader import Reader, ReadLines
from runtime.timing import lap
from runtime.video.tracker import Tracker
from runtime.view import HostViewer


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
        self.card, loaded = load_task(model or SHIPPED_MODEL, device, DiagramCard)
        self.backend = loaded.backend
        self._viewers = loaded.viewers or partial(_host_viewer, self.card, loaded.networks)
        names = [known.name for known in self.card.notations]
        if notation not in ("auto", *names):
            raise InputError(f"this model knows the notations {', '.join(names)}, not {notation!r}")
        self._notation = None if notation == "auto" else self.card.notation(notation)
        self.on_gpu = not self.backend.endswith("cpu")
        self.reader: ReadLines | None = None
        if read_text:
            reader_device = "cpu" if not self.on_gpu else device
            self.reader = reader if callable(reader) else Reader(reader, reader_device)
            self._find_lines = LineFinder(device=reader_device)

    def __call__(self, source: Source) -> Diagram:
        """The diagram in a path, a file's bytes, a PIL image, a list of strokes, or a uint8 array."""
        return self.recognize_page(open_page(source))

    def stream(self, sources: Iterable[Source], video: bool = True) -> Iterator[Diagram]:
        """A diagram for every page or frame, in order, with only a few in memory at a time.

        Files are decoded and recognised a few ahead. Arrays are the frames of a video: each is
        answered at once, and one that shows the same drawing as the last keeps its graph and ids.
        With `video=False` they are separate pictures.
        """
        if isinstance(sources, (str, bytes, os.PathLike)):
            sources = [sources]
        ahead = PAGES_AT_ONCE_ON_GPU if self.on_gpu else 2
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
        lap("decode")
        with self._viewers(page) as viewer:
            findings = detect(viewer, self._notation)
        diagram = build_diagram(page, findings, self.card)
        lap("graph")
        if self.reader:
            read_labels(diagram, page, self._find_lines, self.reader)
            lap("labels")
        return diagram if page.strokes is None else in_pen_terms(diagram, page.strokes, findings.pixel)


def _host_viewer(card: DiagramCard, networks: dict[str, Network], page: Page) -> nullcontext[HostViewer]:
    return nullcontext(HostViewer(page, card, networks))
