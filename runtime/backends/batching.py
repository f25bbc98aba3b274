"""Turns calls from several threads into batches, which a GPU needs to be kept busy."""

from __future__ import annotations

import threading
from dataclasses import dataclass

import numpy as np

from runtime.backends.model import Network
from runtime.geometry import Array


@dataclass(eq=False)
class _Request:
    batch: Array
    outputs: dict[str, Array] | None = None


class Batching:
    """Nobody waits for a batch to fill: what arrived while the network was busy goes in together."""

    def __init__(self, network: Network, most: int) -> None:
        self._network, self._most = network, most
        self._waiting: list[_Request] = []
        self._turn = threading.Lock()

    def __call__(self, batch: Array) -> dict[str, Array]:
        own = _Request(batch)
        self._waiting.append(own)
        with self._turn:
            try:
                return own.outputs or self._run_with_others(own)
            finally:
                self._waiting.remove(own)

    def _run_with_others(self, own: _Request) -> dict[str, Array]:
        group, size = [own], len(own.batch)
        for other in list(self._waiting):
            fits = other.batch.shape[1:] == own.batch.shape[1:] and size + len(other.batch) <= self._most
            if other is not own and other.outputs is None and fits:
                group.append(other)
                size += len(other.batch)
        outputs = self._network(np.concatenate([request.batch for request in group]))
        for request in group:
            request.outputs = {name: output[: len(request.batch)] for name, output in outputs.items()}
            outputs = {name: output[len(request.batch) :] for name, output in outputs.items()}
        return own.outputs or {}
