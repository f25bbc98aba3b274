"""The time for a formula, beside the same weights and the same search in eager torch without a cache."""

from __future__ import annotations

import argparse
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from runtime import MathRecognizer
from runtime.backends import load_backend
from runtime.backends.model import Model
from runtime.card import MOST_CANDIDATES, MathCard
from runtime.formulas.steps import ages
from runtime.geometry import Array
from runtime.inputs.strokes import render_strokes
from runtime.timing import time_stages
from training.checkpoint import SHIPPED_CHECKPOINTS
from training.formulas.datasets import read_formulas

_TURN = 25


def without_cache(model: Model) -> Model:
    """The search's cache carries each beam's earlier inputs instead, and every step decodes them all again."""
    assert isinstance(model.card, MathCard)
    decoder, width = model.networks["decoder"], model.card.cache_width

    def decode(
        steps: Array, coverage: Array, memory: Array, layout: Array, cache: Array, age: Array
    ) -> dict[str, Array]:
        beams, moves, candidates = coverage.shape[:3]
        rows = np.concatenate([steps, coverage.reshape(beams, moves, -1)], 2, dtype=np.float32)
        every = np.concatenate([cache[:, age[0, 0, : cache.shape[1]] > 0, : rows.shape[2]], rows], 1)
        outputs = decoder(
            every[..., :4].astype(np.int32),
            every[..., 4:].reshape(beams, -1, candidates, 2),
            memory,
            layout,
            np.zeros((beams, 0, width), np.float32),
            ages(every.shape[1])[None],
        )
        kept = np.zeros((beams, moves, cache.shape[2]), np.float32)
        kept[..., : rows.shape[2]] = rows
        return {name: output[:, -moves:] for name, output in outputs.items()} | {"rows": kept}

    card = replace(model.card, cache_width=4 + 2 * MOST_CANDIDATES)
    return Model(card, model.backend, model.networks | {"decoder": decode})


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.formulas", description=__doc__)
    parser.add_argument("folder", type=Path, help="of InkML files, such as CROHME's test2014")
    parser.add_argument("--every", type=int, default=5, help="use every nth formula")
    arguments = parser.parse_args()
    strokes = [formula.strokes for formula in read_formulas(arguments.folder)[:: arguments.every]]
    eager = MathRecognizer(without_cache(load_backend("torch", SHIPPED_CHECKPOINTS["math"], None)))
    systems = {"shipped": MathRecognizer(device="cpu"), "eager torch": eager}
    for name, inputs in (("strokes", strokes), ("pictures", [render_strokes(own) for own in strokes])):
        seconds: dict[str, list[float]] = {system: [] for system in systems}
        # They take turns, so that a machine whose speed drifts is fair to both.
        for first, system in product(range(0, len(inputs), _TURN), systems):
            for given in inputs[first : first + _TURN]:
                seconds[system] += time_stages(partial(systems[system], given), 1)[0]
        for system, own in seconds.items():
            median, slowest = 1000 * np.percentile(own, [50, 99])
            print(f"{name}, {system}: median {median:.1f} ms, 99th percentile {slowest:.1f} ms")
        print(f"{name}: a share of {np.median(seconds['shipped']) / np.median(seconds['eager torch']):.2f}")


if __name__ == "__main__":
    main()
