"""The reader's input. Lines of all widths are packed into rows, so that one batch wastes little."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from runtime.card import ROW_HEIGHT, ROW_WIDTH, WIDEST_ROW
from runtime.geometry import Array
from runtime.ink import extract_ink, shrink, stretch_contrast

STEP = 8  # pixels to one step of the reader's output
_WIDENING = 1.5  # narrow letters need a step each, and a blank between two of a kind
_GAP = 2 * STEP


@dataclass(frozen=True)
class Slot:
    row: int
    start: int  # in steps
    end: int


def line_ink(line: Array) -> Array:
    """A grey or colour picture of one line, as ink of the reader's height."""
    height, width = line.shape[:2]
    scaled = int(np.clip(round(_WIDENING * width * ROW_HEIGHT / height), STEP, WIDEST_ROW - _GAP))
    return stretch_contrast(extract_ink(shrink(line, (scaled, ROW_HEIGHT))))


def pack_rows(inks: list[Array]) -> tuple[Array, list[Slot]]:
    """(rows, 1, height, width) uint8, and where each line lies in it."""
    spans = [-(-(ink.shape[1] + _GAP) // STEP) for ink in inks]
    steps = max(ROW_WIDTH // STEP, -(-max(spans) // 16) * 16)
    used: list[int] = []
    slots = {}
    for index in sorted(range(len(inks)), key=lambda index: -spans[index]):
        row = next((row for row, taken in enumerate(used) if taken + spans[index] <= steps), len(used))
        used += [0] * (row == len(used))
        slots[index] = Slot(row, used[row], used[row] + spans[index])
        used[row] += spans[index]
    rows = np.zeros((len(used), 1, ROW_HEIGHT, steps * STEP), np.uint8)
    for index, slot in slots.items():
        left = slot.start * STEP + _GAP // 2
        rows[slot.row, 0, :, left : left + inks[index].shape[1]] = inks[index]
    return rows, [slots[index] for index in range(len(inks))]
