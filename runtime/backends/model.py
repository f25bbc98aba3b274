"""The interface that every backend gives the pipeline."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runtime.card import Card, Input, read_card
from runtime.errors import DeviceError, ModelError
from runtime.geometry import Array

SHIPPED_MODEL = Path(__file__).parent.parent / "models" / "drawnnet.onnx"
SHIPPED_READER = SHIPPED_MODEL.with_name("reader.onnx")
SHIPPED_LINES = SHIPPED_MODEL.with_name("lines.onnx")
SHIPPED_MATH = SHIPPED_MODEL.with_name("math.onnx")
CPU_FOLDER = "cpu"  # beside those: their heaviest networks in 8 bits, which no GPU engine reads

# The card's inputs in order, to float32 arrays by name. Safe to call from several threads.
Network = Callable[..., dict[str, Array]]


@dataclass(frozen=True)
class Model:
    card: Card
    backend: str
    networks: dict[str, Network]  # by the names in the card
    viewers: Callable[[Any], AbstractContextManager[Any]] | None = (
        None  # for a page, one that works on the GPU
    )


def part_path(path: Path, part: str, card: Card) -> Path:
    """The main network is `name.onnx`, and another lies beside it, as `name.refiner.onnx`."""
    is_main = part == next(iter(card.inputs))
    return path if is_main else path.with_suffix(f".{part}{path.suffix}")


def inputs_of(file: Path, card: Card) -> dict[str, Input]:
    """Those of the network that a file of this name holds."""
    return card.inputs.get(file.stem.rpartition(".")[2]) or next(iter(card.inputs.values()))


def load_parts(path: Path, backend: str, load: Callable[[Path], tuple[Card, Network]]) -> Model:
    card, main = load(path)
    networks = {}
    for part in card.inputs:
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


def refuse_after_fork(owner: int) -> None:
    """CUDA cannot be used in a child of the process `owner`, and fails there in obscure ways."""
    if os.getpid() != owner:
        raise DeviceError("CUDA does not survive a fork: use the 'spawn' start method")
