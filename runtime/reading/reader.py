"""The built-in reader. Any function from line pictures to strings can take its place."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

import numpy as np

from runtime.backends import load_task
from runtime.backends.model import SHIPPED_READER, Model
from runtime.card import MOST_ROWS, ReaderCard
from runtime.geometry import Array
from runtime.reading.rows import line_ink, pack_rows
from runtime.reading.spelling import spell

# Upright (H, W, 3) BGR uint8 pictures, one line of text each, to one string each.
ReadLines = Callable[[list[Array]], Sequence[str]]


class Reader:
    """Reads handwritten and printed Latin text and code, with no word list."""

    def __init__(self, model: str | os.PathLike[str] | Model | None = None, device: str = "auto") -> None:
        self.card, loaded = load_task(model or SHIPPED_READER, device, ReaderCard)
        self._network = loaded.networks["reader"]

    def __call__(self, lines: list[Array]) -> list[str]:
        if not lines:
            return []
        rows, slots = pack_rows([line_ink(line) for line in lines])
        batches = (rows[start : start + MOST_ROWS] for start in range(0, len(rows), MOST_ROWS))
        logits = np.concatenate([self._network(batch)["characters"] for batch in batches])
        return spell([logits[slot.row, slot.start : slot.end] for slot in slots], self.card.alphabet)
