"""Inputs that the benchmarks draw for themselves."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from runtime.geometry import Array
from training.config import MaterialConfig, SourceConfig
from training.synthesis.generator import synthetic_source
from training.synthesis.hand import Hand
from training.synthesis.lettering import write
from training.synthesis.material import Material
from training.synthesis.sample import draw_sample, on_squared_paper


def framed(picture: Array, size: tuple[int, int], turn: float = 0, shift: Array | float = 0) -> Array:
    """The picture in the middle of a frame, on more of its own paper."""
    height, width = picture.shape[:2]
    view = cv2.getRotationMatrix2D(
        (width / 2, height / 2), turn, 0.95 * min(size[0] / width, size[1] / height)
    )
    view[:, 2] += np.array(size) / 2 - [width / 2, height / 2] + shift
    return cv2.warpAffine(picture, view, size, borderValue=np.median(picture[::9, ::9], (0, 1)).tolist())


def with_grain(picture: Array, seed: int = 0) -> Array:
    cv2.setRNGSeed(seed)
    grain = np.empty(picture.shape, np.int8)
    cv2.randn(grain.reshape(len(grain), -1), np.zeros(1), np.full(1, 3.0))
    return cv2.add(picture, grain, dtype=cv2.CV_8U)


def shaky_frames(
    picture: Array, count: int, shake: float = 1, size: tuple[int, int] = (1920, 1080)
) -> Iterator[Array]:
    """A hand-held video: the view wanders, and the exposure and the focus with it."""
    rng, pose = np.random.default_rng(0), np.zeros(5)
    for number in range(count):
        pose = 0.85 * pose + shake * rng.normal(0, [0.4, 6, 6, 0.015, 0.4])
        frame = cv2.convertScaleAbs(framed(picture, size, pose[0], pose[1:3]), alpha=1 + pose[3])
        yield with_grain(cv2.GaussianBlur(frame, (7, 7), 0.3 + abs(pose[4])), number)


def write_inputs(folder: Path) -> dict[str, Path]:
    ink = draw_sample(seed=5).ink
    draw_process = synthetic_source(SourceConfig(notation="bpmn"), Material(MaterialConfig()))
    process = max(
        (draw_process(np.random.default_rng(seed)) for seed in range(900, 920)), key=lambda d: len(d.symbols)
    )
    pictures = {
        "scan.png": 255 - cv2.resize(ink, None, fx=1333 / max(ink.shape), fy=1333 / max(ink.shape)),
        "1080p.jpg": with_grain(framed(on_squared_paper(ink), (1920, 1080))),
        "12mp.jpg": with_grain(framed(on_squared_paper(ink), (3000, 4000))),
        "bpmn.jpg": with_grain(framed(on_squared_paper(process.ink), (2000, 1400))),
    }
    for name, picture in pictures.items():
        cv2.imwrite(str(folder / name), picture, [cv2.IMWRITE_JPEG_QUALITY, 90] * name.endswith("jpg"))
    return {name: folder / name for name in pictures}


def write_pdf(scan: Path, pages: int) -> Path:
    with Image.open(scan) as page:
        page.save(
            scan.with_name("long.pdf"), save_all=True, append_images=[page] * (pages - 1), resolution=150
        )
    return scan.with_name("long.pdf")


def write_formula(folder: Path) -> Path:
    strokes = write("(a+b)(a-b)=2x+7", 40, Hand(np.random.default_rng(4))).lines
    traces = (",".join(f"{x:.1f} {y:.1f}" for x, y in stroke) for stroke in strokes)
    (file := folder / "formula.inkml").write_text(
        f"<ink><trace>{'</trace><trace>'.join(traces)}</trace></ink>"
    )
    return file
