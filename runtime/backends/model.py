"""The interface that every backend gives the pipeline."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from runtime.card import Card, read_card
from runtime.errors import DeviceError, ModelError
from runtime.geometry import Array

INPUT_NAME = "ink"
SHIPPED_MODEL = Path(__file__).parent.parent / "models" / "drawnnet.onnx"
SHIPPED_READER = SHIPPED_MODEL.with_name("reader.onnx")

# (batch, 1, H, W) uint8 in; float32 arrays by name out. Safe to call from several threads.
Network = Callable[[Array], dict[str, Array]]


@dataclass(frozen=True)
class Model:
    card: Card
    backend: str
    networks: dict[str, Network]  # by the names in the card


def part_path(path: Path, part: str, card: Card) -> Path:
    """The main network is `name.onnx`, and another lies beside it, as `name.refiner.onnx`."""
    is_main = part == next(iter(card.input_shapes))
    return path if is_main else path.with_suffix(f".{part}{path.suffix}")


def load_parts(path: Path, backend: str, load: Callable[[Path], tuple[Card, Network]]) -> Model:
    card, main = load(path)
    networks = {}
    for part in card.input_shapes:
        file = part_path(path, part, card)
        own_card, networks[part] = (card, main) if file == path else load(file)
        if own_card.weights_id != card.weights_id:
            raise ModelError(f"{file}: belongs to another model than {path.name}")
    return Model(card, backend, networks)


def read_model_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from error


def card_in_onnx(contents: bytes, origin: Path) -> Card:
    """Protobuf stores the metadata's text as it is, so no ONNX library is needed to find it."""
    text = contents[contents.rfind(b'{"format_version"') :].decode("latin-1")
    try:
        end = json.JSONDecoder().raw_decode(text)[1]
    except ValueError:
        end = 0
    return read_card(text[:end], origin)


def refuse_after_fork(network: Network) -> Network:
    """CUDA cannot be used in a forked child, and fails there in obscure ways."""
    owner = os.getpid()

    def run(batch: Array) -> dict[str, Array]:
        if os.getpid() != owner:
            raise DeviceError("CUDA does not survive a fork: use the 'spawn' start method")
        return network(batch)

    return run
