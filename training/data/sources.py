"""The places that training drawings come from, and the notations that they use."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.random import Generator

from runtime.errors import InputError
from runtime.notation import EdgeKind, NodeKind, Notation, built_in_notations
from training.config import Config, SourceConfig
from training.data.coco import read_coco, split_off
from training.data.drawing import Drawing, LabelledPage
from training.data.hdbpmn import read_hdbpmn
from training.data.tracing import load_drawing

_DRAWINGS_IN_MEMORY = 600  # for each source and worker; about a megabyte each
_MOST_REPEATS = 3


def training_pages(source: SourceConfig) -> list[LabelledPage]:
    if source.format == "hdbpmn":
        pages = read_hdbpmn(Path(source.path), source.split)
    else:
        images = Path(source.images) if source.images else None
        pages = split_off(read_coco(Path(source.path), source.notation, images), source.hold_out)[0]
    if not pages:
        raise InputError(f"{source.path}: has no pages to train on")
    for page in pages:
        if not page.file.is_file():
            raise InputError(f"{source.path}: its image {page.file} is missing")
    return pages


class FileSource:
    """A data set on disk. Pages that hold a rare kind of symbol come up more often."""

    def __init__(self, source: SourceConfig) -> None:
        self.pages = training_pages(source)
        kinds = [{symbol.kind for symbol in page.symbols} for page in self.pages]
        counts = Counter(kind for own in kinds for kind in own)
        rarest = np.array([min((counts[kind] for kind in own), default=len(kinds)) for own in kinds])
        weights = np.sqrt(np.clip(0.6 * len(kinds) / rarest, 1, _MOST_REPEATS**2))
        self._chances = weights / weights.sum()
        self._follow_ink = source.format == "coco"
        self.drawing = lru_cache(_DRAWINGS_IN_MEMORY)(self._load)

    def __call__(self, rng: Generator) -> Drawing:
        return self.drawing(int(rng.choice(len(self.pages), p=self._chances)))

    def _load(self, index: int) -> Drawing:
        return load_drawing(self.pages[index], self._follow_ink)


def notations_of(config: Config, pages: list[LabelledPage]) -> tuple[Notation, ...]:
    """The notations that the sources name, each with any further kinds that their data holds."""
    known = built_in_notations() | {notation.name: notation for notation in config.notations}
    names = [
        "bpmn" if source.format == "hdbpmn" else source.notation
        for source in config.sources
        if source.format != "no_diagram"
    ]
    notations = []
    for name in dict.fromkeys(names):
        notation = known.get(name, Notation(name, (), ()))
        symbols = [symbol for page in pages if page.notation == name for symbol in page.symbols]
        new_nodes = {s.kind for s in symbols if s.role == "node"} - {k.name for k in notation.nodes}
        new_edges = {s.kind for s in symbols if s.role == "edge"} - {k.name for k in notation.edges}
        notation = replace(
            notation,
            nodes=(*notation.nodes, *map(NodeKind, sorted(new_nodes))),
            edges=(*notation.edges, *map(EdgeKind, sorted(new_edges))) or (EdgeKind("arrow"),),
        )
        if name not in known:
            edges = [symbol for symbol in symbols if symbol.role == "edge"]
            starts_nowhere = any(e.source is None and e.target is not None for e in edges)
            notation = replace(notation, initial_arrows=starts_nowhere)
        if not notation.nodes:
            raise InputError(f"the notation {name!r} has no kind of node")
        notations.append(notation)
    return tuple(notations)
