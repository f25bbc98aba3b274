"""Network inputs, made as the runtime makes them, for calibration and for parity checks."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image

from runtime.card import Card, DiagramCard, MathCard
from runtime.crops import Cropper, close_grids, crop_grids
from runtime.errors import InputError
from runtime.formulas.sheets import StrokeSheet
from runtime.formulas.steps import ages
from runtime.geometry import Array
from runtime.ink import extract_ink
from runtime.inputs import Page, open_page, read_pages
from runtime.reading.lines import block_ink
from runtime.reading.rows import line_ink, pack_rows
from runtime.view import HostViewer
from training.config import MaterialConfig, SourceConfig
from training.data.camera import photograph
from training.reader.handwriting import ComposedSymbols
from training.reader.phrases import Phrases
from training.synthesis.generator import synthetic_source
from training.synthesis.hand import Hand
from training.synthesis.lettering import random_phrase, write
from training.synthesis.material import Material

_CROPS = 16
Batch = tuple[Array, ...]  # a network's inputs, in order


def synthetic_pages(count: int, seed: int) -> list[Page]:
    rng, material = np.random.default_rng(seed), Material(MaterialConfig())
    sources = [
        synthetic_source(SourceConfig(notation=n), material) for n in ("flowchart", "bpmn", "automaton")
    ]
    inks = [sources[i % len(sources)](rng).ink for i in range(count)]
    return [open_page(255 - (photograph(ink, 1.5, [], rng) if i % 2 else ink)) for i, ink in enumerate(inks)]


def folder_pages(folder: Path, most: int) -> list[Page]:
    files = sorted(f for f in folder.rglob("*") if f.suffix.lower() in Image.registered_extensions())
    if not files:
        raise InputError(f"{folder}: holds no images to calibrate on")
    return [next(read_pages(file)) for file in files[:: -(-len(files) // most)]]


def network_inputs(pages: list[Page], card: Card) -> dict[str, list[Batch]]:
    """For each of the model's networks, one batch for each page. Only a diagram model's show the page."""
    rng = np.random.default_rng(0)
    inputs: dict[str, list[Batch]] = defaultdict(list)
    for page in pages:
        if isinstance(card, DiagramCard):
            batches = _diagram_inputs(page, card, rng)
        else:
            batches = _math_inputs(card, rng) if isinstance(card, MathCard) else _text_inputs(rng)
        for part in card.inputs:
            inputs[part].append(batches[part])
    return dict(inputs)


def _diagram_inputs(page: Page, card: DiagramCard, rng: Generator) -> dict[str, Batch]:
    ink, viewer = extract_ink(page.picture(1)), HostViewer(page, card, {})
    viewer.fitting(viewer.whole)
    pixel, cropper = np.sqrt(ink.size) / card.first_look, Cropper(ink)
    centres = rng.choice(np.argwhere(ink >= ink.max() // 2)[:, ::-1], _CROPS)
    reach = rng.uniform(5, 45, (_CROPS, 2)) * pixel
    boxes = np.hstack([centres - reach, centres + reach])
    return {
        "detector": (viewer.tensor()[None, None],),
        "refiner": (cropper(crop_grids(boxes, pixel)),),
        "inspector": (cropper(close_grids(boxes, pixel)),),
    }


def _text_inputs(rng: Generator) -> dict[str, Batch]:
    draw = ComposedSymbols(None, Phrases([]))
    lines = [draw(rng)[0] for _ in range(_CROPS // 2)]
    return {
        "reader": (pack_rows([line_ink(line) for line in lines])[0],),
        "lines": (np.stack([block_ink(line) for line in lines])[:, None],),
    }


def _math_inputs(card: MathCard, rng: Generator) -> dict[str, Batch]:
    """A written phrase for the encoder, and random states of the right form for the rest."""
    points = write(random_phrase(rng), 20, Hand(rng)).lines
    canvas = StrokeSheet(points).view(1).canvas.transpose(2, 0, 1)
    count, moves, past = 9, 2, 6

    def normal(*shape: int) -> Array:
        return rng.normal(size=(1, *shape)).astype(np.float32)

    layout = np.abs(normal(count, 7))
    layout[..., 2:4] += layout[..., :2]
    layout[..., 6] = 1
    memory, steps = normal(count, card.feature_width), rng.integers(0, count, (1, moves, 4), np.int32)
    coverage, cache = (normal(moves, count, 2) > 0).astype(np.float32), normal(past, card.cache_width)
    return {
        "encoder": (np.ascontiguousarray(canvas[None]),),
        "context": (np.abs(memory), layout),
        "decoder": (steps, coverage, memory, layout, cache, ages(moves, past, 4)[None]),
    }
