"""Network inputs, made as the runtime makes them, for calibration and for parity checks."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

from runtime.card import Card, DiagramCard
from runtime.crops import Cropper, crop_grids
from runtime.errors import InputError
from runtime.geometry import Array
from runtime.ink import extract_ink
from runtime.inputs import Page, open_page, read_pages
from runtime.reading.rows import line_ink, pack_rows
from runtime.view import Viewer
from training.config import MaterialConfig, SourceConfig
from training.data.camera import photograph
from training.synthesis.generator import synthetic_source
from training.synthesis.material import Material

_CROPS = 16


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


def network_inputs(pages: list[Page], card: Card) -> dict[str, list[Array]]:
    """For each of the model's networks, one batch for each page."""
    rng = np.random.default_rng(0)
    inputs: dict[str, list[Array]] = defaultdict(list)
    for page in pages:
        ink = extract_ink(page.picture(1))
        pixel = np.sqrt(ink.size) / 448
        centres = rng.choice(np.argwhere(ink >= ink.max() // 2)[:, ::-1], _CROPS)
        reach = rng.uniform(5, 45, (_CROPS, 2)) * pixel
        if isinstance(card, DiagramCard):
            viewer = Viewer(page, card)
            inputs["detector"].append(viewer.fitting(viewer.whole).tensor[None, None])
            inputs["refiner"].append(
                Cropper(ink)(crop_grids(np.hstack([centres - reach, centres + reach]), pixel))
            )
        else:
            boxes = np.hstack([centres - [40 * pixel, 9 * pixel], centres + [40 * pixel, 9 * pixel]])
            lines = [255 - ink[y0 : y1 + 1, x0 : x1 + 1] for x0, y0, x1, y1 in boxes.clip(0).astype(int)]
            inputs["reader"].append(pack_rows([line_ink(line) for line in lines])[0])
    return {part: inputs[part] for part in card.input_shapes}
