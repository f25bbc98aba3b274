"""The stream of training batches. Batch `i` depends on the seed and on `i` alone."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.utils.data import Dataset

from runtime.card import DiagramCard
from runtime.geometry import Array
from training.config import Config
from training.data.augment import Sample, augment
from training.data.crop_targets import inspector_targets, refiner_targets
from training.data.drawing import Drawing
from training.data.sources import FileSource
from training.data.targets import regression_targets
from training.paper.targets import embedding_targets
from training.synthesis.generator import synthetic_source
from training.synthesis.material import Material

_GOLDEN_RATIO = (5**0.5 - 1) / 2


class Batches(Dataset[dict[str, Tensor]]):
    """Indexed by (batch number, rank). Pages keep their own shape, so a batch has one source."""

    def __init__(
        self,
        config: Config,
        card: DiagramCard,
        files: dict[int, FileSource],
        refiner: nn.Module | None = None,
    ) -> None:
        """`refiner` is a trained one, whose doubts choose the inspector's crops."""
        self.config, self.card, self._refiner = config, card, refiner
        self.material = Material(config.material)
        self.sources: list[Callable[[Generator], Drawing]] = [
            files.get(i) or synthetic_source(source, self.material) for i, source in enumerate(config.sources)
        ]
        self._shares = np.cumsum(config.shares)

    def samples(self, number: int, rng: Generator) -> list[Sample]:
        # An even sequence gives each step nearly the whole mix, and every rank the same work.
        index = int(np.searchsorted(self._shares, number * _GOLDEN_RATIO % 1))
        source, draw = self.config.sources[index], self.sources[index]
        return [
            augment(draw(rng), source, self.card, self.material.papers, rng)
            for _ in range(self.config.batch_size)
        ]

    def __getitem__(self, key: tuple[int, int]) -> dict[str, Tensor]:
        rng = np.random.default_rng([self.config.seed, *key])
        samples = self.samples(key[0], rng)
        batch = self._pages(samples) if "detector" in self.config.parts else {}
        count = self.config.crops_per_page
        if self.card.has_refiner and "refiner" in self.config.parts:
            crops, rows = zip(*(refiner_targets(sample, self.card, count, rng) for sample in samples))
            batch |= {"refiner": np.concatenate(crops), "sides": np.concatenate(rows)}
        if self._refiner and "inspector" in self.config.parts:
            parts = [
                own for sample in samples if (own := inspector_targets(sample, self._refiner, count, rng))
            ]
            batch |= {
                name: np.concatenate([own[name] for own in parts]) for first in parts[:1] for name in first
            }
        return {name: torch.from_numpy(array) for name, array in batch.items()}

    def _pages(self, samples: list[Sample]) -> dict[str, Array]:
        height, width = np.max([sample.view.shape for sample in samples], 0).tolist()
        pages = np.zeros((len(samples), 1, height, width), np.uint8)
        for page, sample in zip(pages, samples):
            page[0, : sample.view.shape[0], : sample.view.shape[1]] = sample.view
        make = embedding_targets if self.card.decoding == "embedding" else regression_targets
        symbols = np.array(sum(len(sample.symbols) for sample in samples))
        return {"detector": pages, "symbols": symbols, **make(samples, self.card, (height, width)).arrays()}
