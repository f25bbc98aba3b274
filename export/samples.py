"""Network inputs, made as the runtime makes them, for calibration and for parity checks."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from PIL import Image

from runtime.card import ModelCard
from runtime.crops import crop_windows, cut_crops
from runtime.errors import InputError
from runtime.geometry import Array
from runtime.pages import Page, open_page, read_pages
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


def network_inputs(pages: list[Page], card: ModelCard) -> dict[str, list[Array]]:
    """For the detector and the refiner, one batch for each page."""
    rng = np.random.default_rng(0)
    inputs: dict[str, list[Array]] = {"detector": [], "refiner": []}
    for page in pages:
        viewer = Viewer(page, card)
        view = viewer.fitting(viewer.whole)
        strokes = np.argwhere(view.ink >= view.ink.max() // 2)[:, ::-1]
        centres, reach = rng.choice(strokes, _CROPS), rng.uniform(5, 45, (_CROPS, 2)) * view.pixel
        windows = crop_windows(np.hstack([centres - reach, centres + reach]), view.pixel)
        inputs["detector"].append(view.tensor[None, None])
        inputs["refiner"].append(cut_crops(view.ink, windows))
    return inputs
