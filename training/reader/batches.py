"""The reader's batches, packed as the runtime packs them, and its loss."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch.nn import functional
from torch.utils.data import Dataset

from runtime.card import ROW_WIDTH
from runtime.geometry import Array
from runtime.reading.rows import STEP, line_ink, pack_rows
from training.config import ReaderConfig
from training.losses import Tensors
from training.reader.fonts import TypesetPhrases
from training.reader.handwriting import ComposedSymbols, InkWords, Line, PenLabels, PhotographedWords
from training.reader.phrases import Phrases

_WIDEST_LINE = 2 * ROW_WIDTH


class LineBatches(Dataset[Tensors]):
    """Indexed by (batch number, rank)."""

    def __init__(self, config: ReaderConfig) -> None:
        self.config = config
        real: dict[int, PhotographedWords | InkWords] = {
            i: (PhotographedWords if source.format == "hdbpmn" else InkWords)(Path(source.path))
            for i, source in enumerate(config.sources)
            if source.format in ("hdbpmn", "imadoc")
        }
        phrases = Phrases(word for source in real.values() for word in source.words)
        self.sources: list[Callable[[Generator], Line]] = []
        for i, source in enumerate(config.sources):
            if source.format == "fonts":
                self.sources.append(TypesetPhrases(Path(source.path), config.alphabet, phrases))
            elif source.format == "fc_a":
                self.sources.append(PenLabels(Path(source.path), source.hold_out))
            else:
                self.sources.append(
                    real.get(i) or ComposedSymbols(Path(source.path) if source.path else None, phrases)
                )

    def __getitem__(self, key: tuple[int, int]) -> Tensors:
        rng, alphabet = np.random.default_rng([self.config.seed, *key]), self.config.alphabet
        inks, texts = list[Array](), list[str]()
        while len(inks) < self.config.batch_size:
            picture, text = self.sources[rng.choice(len(self.sources), p=self.config.shares)](rng)
            ink = line_ink(picture)
            if set(text) <= set(alphabet) and len(text) * STEP <= ink.shape[1] + STEP <= _WIDEST_LINE:
                inks.append(ink)
                texts.append(text)
        rows, slots = pack_rows(inks)
        return {
            "reader": torch.from_numpy(rows),
            "slots": torch.tensor([[slot.row, slot.start, slot.end] for slot in slots]),
            "characters": torch.tensor([alphabet.index(c) + 1 for c in "".join(texts)]),
            "lengths": torch.tensor([len(text) for text in texts]),
        }


def reading_losses(outputs: Tensors, batch: Tensors) -> Tensors:
    rows, starts, ends = batch["slots"].unbind(1)
    chances = outputs["characters"].log_softmax(2)
    steps = starts + torch.arange(int((ends - starts).max()), device=starts.device)[:, None]
    lines = chances[rows, steps.clamp(max=chances.shape[1] - 1)]
    loss = functional.ctc_loss(
        lines, batch["characters"], ends - starts, batch["lengths"], reduction="sum", zero_infinity=True
    )
    return {"ctc": loss / batch["lengths"].sum()}
