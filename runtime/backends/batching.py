"""Turns calls from several threads into batches, which a GPU needs to be kept busy."""

from __future__ import annotations

import threading
from dataclasses import dataclass

import numpy as np

from runtime.backends.model import Network
from runtime.geometry import Array

Shapes = tuple[tuple[int, ...], ...]


def padded_shapes(inputs: tuple[Array, ...]) -> Shapes:
    """With the batch raised to a power of two: each shape costs a CUDA graph."""
    count = 1 << (len(inputs[0]) - 1).bit_length()
    return tuple((count, *array.shape[1:]) for array in inputs)


@dataclass(eq=False)
class _Request:
    inputs: tuple[Array, ...]
    outputs: dict[str, Array] | None = None

    def __len__(self) -> int:
        return len(self.inputs[0])

    def is_like(self, other: _Request) -> bool:
        return all(a.shape[1:] == b.shape[1:] for a, b in zip(self.inputs, other.inputs))


class Batching:
    """Nobody waits for a batch to fill: what arrived while the network was busy goes in together."""

    def __init__(self, network: Network, most: int) -> None:
        self._network, self._most = network, most
        self._waiting: list[_Request] = []
        self._turn = threading.Lock()

    def __call__(self, *inputs: Array) -> dict[str, Array]:
        own = _Request(inputs)
        self._waiting.append(own)
        with self._turn:
            try:
                return own.outputs or self._run_with_others(own)
            finally:
                self._waiting.remove(own)

    def _run_with_others(self, own: _Request) -> dict[str, Array]:
        group, size = [own], len(own)
        for other in list(self._waiting):
            fits = other.is_like(own) and size + len(other) <= self._most
            if other is not own and other.outputs is None and fits:
                group.append(other)
                size += len(other)
        outputs = self._network(*map(np.concatenate, zip(*(request.inputs for request in group))))
        for request in group:
            request.outputs = {name: output[: len(request)] for name, output in outputs.items()}
            outputs = {name: output[len(request) :] for name, output in outputs.items()}
        return own.outputs or {}
