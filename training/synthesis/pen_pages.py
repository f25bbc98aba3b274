"""Labelled pages together with the pen strokes of each symbol, as FC_A has them."""

from __future__ import annotations

import tarfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from runtime.geometry import best_matches, bounding_box, box_centres, box_gaps, box_sizes, iou
from training.config import SourceConfig
from training.data.drawing import PEN_REACH, LabelledPage, Symbol, boxes_of
from training.data.ink_groups import read_groups
from training.data.sources import training_pages
from training.data.tracing import load_drawing
from training.synthesis.hand import Strokes


@dataclass(frozen=True)
class PenPage:
    labelled: LabelledPage
    strokes: dict[int, Strokes]  # by the symbol's index, in the picture's pixels

    @cached_property
    def symbols(self) -> list[Symbol]:
        """With paths that follow the ink."""
        return load_drawing(self.labelled, follow_ink=True).symbols

    @cached_property
    def has_junction(self) -> bool:
        """Whether a connector ends on another, which is rare and hard."""
        edges = [s for s in self.labelled.symbols if s.path is not None and s.target is not None]
        return any(
            box_gaps(np.asarray(edge.path)[-1], other.box) < 3 and other.target == edge.target
            for edge in edges
            for other in edges
            if other is not edge
        )


def read_pen_pages(source: SourceConfig) -> list[PenPage]:
    labelled = {page.file.stem: page for page in training_pages(source)}
    pages = []
    with tarfile.open(Path(source.path).with_name("inkml.tar.xz")) as archive:
        for member in archive:
            if (page := labelled.get(Path(member.name).stem)) and (file := archive.extractfile(member)):
                pages.append(PenPage(page, _strokes_by_symbol(page, ElementTree.parse(file).getroot())))
    return pages


def _strokes_by_symbol(page: LabelledPage, ink: ElementTree.Element) -> dict[int, Strokes]:
    lines, numbers = read_groups(ink)
    groups = [Strokes(tuple(lines[number] for number in own)) for own in numbers.values()]
    boxes = boxes_of(page.symbols)
    drawn = bounding_box(np.concatenate([group.points for group in groups]))
    labelled = bounding_box(boxes.reshape(-1, 2)) - PEN_REACH
    scale = box_sizes(labelled).max() / box_sizes(drawn).max()
    groups = [group.placed(scale, box_centres(labelled) - box_centres(drawn) * scale) for group in groups]
    overlaps = iou(boxes[:, None], np.array([bounding_box(group.points) + PEN_REACH for group in groups]))
    return {symbol: groups[group] for symbol, group in best_matches(overlaps, 0.5).items()}
