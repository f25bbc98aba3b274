"""The line finder's batches: hdBPMN's labels, and stacks of the lines that the reader trains on."""

from __future__ import annotations

from functools import lru_cache

import cv2
import numpy as np
import torch
from numpy.random import Generator

from runtime.card import BLOCK_HEIGHT
from runtime.geometry import Array, bounding_box, box_centres, box_sizes
from runtime.ink import extract_ink, stretch_contrast
from runtime.reading.lines import ROW_STEP, TURNS, block_ink, window_around
from training.config import ReaderConfig
from training.losses import Tensors
from training.reader.batches import LineBatches
from training.reader.handwriting import PhotographedWords

_LINES_KEPT = 3000  # of each source; making one takes longer than training on it
_HEIGHT = 36


class BlockBatches(LineBatches):
    def __init__(self, config: ReaderConfig) -> None:
        super().__init__(config)
        self._line = lru_cache(None)(self._make_line)

    def __getitem__(self, key: tuple[int, int]) -> Tensors:
        rng = np.random.default_rng([self.config.seed, *key])
        examples = zip(*(self._example(rng) for _ in range(self.config.batch_size)))
        return {
            name: torch.from_numpy(np.stack(own)) for name, own in zip(("lines", "rows", "turns"), examples)
        }

    def _example(self, rng: Generator) -> tuple[Array, Array, int]:
        index = int(rng.choice(len(self.sources), p=self.config.shares))
        source = self.sources[index]
        is_real = isinstance(source, PhotographedWords)
        picture, lines = (
            source.label(rng) if isinstance(source, PhotographedWords) else self._stack(index, rng)
        )
        box, line_height = bounding_box(lines.reshape(-1, 2)), box_sizes(lines)[:, 1].mean()
        spread = np.minimum(0.035 * box_sizes(box) + 0.06 * line_height, 0.07 * box_sizes(box))
        if is_real and rng.random() < 0.15:  # the detector took in a part of what lies beside the text
            side = rng.integers(4)
            box[side] += (-1 if side < 2 else 1) * rng.uniform(0, 0.22) * box_sizes(box)[side % 2]
        window, corner = window_around(picture, box + rng.standard_t(4, 4).clip(-3, 3) * np.tile(spread, 2))
        lines = (lines - np.tile(corner, 2)) / np.tile(window.shape[1::-1], 2)
        # A lone character on its side is as likely another character.
        turn = rng.choice(3, p=[0.86, 0.09, 0.05]) * (
            box_sizes(box)[0] > (1.3 if is_real else 2) * line_height
        )
        if not turn and rng.random() < 0.1:
            window = 255 - window
        return block_ink(np.ascontiguousarray(np.rot90(window, TURNS[turn])))[None], _row_targets(lines), turn

    def _make_line(self, source: int, number: int) -> Array:
        picture = self.sources[source](np.random.default_rng([source, number]))[0]
        width = max(4, picture.shape[1] * _HEIGHT // len(picture))
        return stretch_contrast(
            extract_ink(cv2.resize(picture, (width, _HEIGHT), interpolation=cv2.INTER_AREA))
        )

    def _stack(self, source: int, rng: Generator) -> tuple[Array, Array]:
        count = rng.choice([1, 2, 3, 4, int(rng.integers(5, 11))], p=[0.5, 0.28, 0.12, 0.05, 0.05])
        inks = [self._line(source, int(number)) for number in rng.integers(_LINES_KEPT, size=count)]
        if count == 1 and rng.random() < 0.5:  # the labels of automata are a character or two
            others = (self._line(source, int(number)) for number in rng.integers(_LINES_KEPT, size=8))
            inks = [min(others, key=lambda ink: ink.shape[1])]
        widest, pitch, align = max(ink.shape[1] for ink in inks), rng.uniform(0.8, 1.45), rng.choice([0, 0.5])
        sheet = np.zeros((int(_HEIGHT * (1.5 * count + 2)), widest + 2 * _HEIGHT), np.uint8)
        boxes = []
        for row, ink in enumerate(inks):
            x = int(_HEIGHT + align * (widest - ink.shape[1]) + rng.uniform(-8, 8))
            y = int(_HEIGHT * (1 + pitch * row + rng.uniform(-0.07, 0.07)))
            place = sheet[y : y + _HEIGHT, x : x + ink.shape[1]]
            np.maximum(place, ink, out=place)
            boxes.append([x + 2.5, y + 1.5, x + ink.shape[1] - 2.5, y + _HEIGHT - 1.5])
        if rng.random() < 0.4:  # the node's own outline
            x0, y0, x1, y1 = bounding_box(np.reshape(boxes, (-1, 2))) + rng.uniform(0, 18, 4) * [-1, -1, 1, 1]
            centre, size = ((x0 + x1) / 2, (y0 + y1) / 2), (1.25 * (x1 - x0), 1.25 * (y1 - y0))
            if rng.random() < 0.5:
                cv2.ellipse(sheet, (centre, size, 0), (230,), 2)
            else:
                cv2.rectangle(sheet, (int(x0), int(y0)), (int(x1), int(y1)), (230,), 2)
        return 255 - sheet, np.array(boxes)


def _row_targets(lines: Array) -> Array:
    """(5, rows), as the runtime reads them. `lines` are boxes in shares of the window."""
    step = ROW_STEP / BLOCK_HEIGHT
    centres = np.arange(step / 2, 1, step)
    spreads = np.maximum(0.11 * box_sizes(lines)[:, 1:], 0.5 * step)
    distances = ((centres - box_centres(lines)[:, 1:]) / spreads) ** 2
    heat = np.exp((distances.min(1, keepdims=True) - distances) / 2)
    boxes = lines[heat.argmax(0)].clip(0, 1) - centres[:, None] * [0, 1, 0, 1]
    return np.vstack([heat.max(0), boxes.T]).astype(np.float32)
