"""Chooses the backend for a model file and a device. GPU backends are imported only when tried."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TypeVar

from runtime.backends.batching import Batching
from runtime.backends.model import Model, Network
from runtime.card import Card
from runtime.errors import DeviceError, InputError, ModelError

_log = logging.getLogger("drawnnet")
AnyCard = TypeVar("AnyCard", bound=Card)

# name: its module, the extra that installs its needs, and the kinds of file that it runs
BACKENDS = {
    "tensorrt": ("runtime.backends.tensorrt_backend", "gpu", (".onnx", ".engine", ".plan")),
    "onnxruntime": ("runtime.backends.onnx_backend", "", (".onnx",)),
    "torch": ("runtime.backends.torch_backend", "train", (".pth", ".pt")),
}


def load_task(
    model: str | os.PathLike[str] | Model, device: str, kind: type[AnyCard]
) -> tuple[AnyCard, Model]:
    """A model that must be of one kind, with its card."""
    loaded = model if isinstance(model, Model) else load_model(model, device)
    if not isinstance(loaded.card, kind):
        name = "the model" if isinstance(model, Model) else f"{model}:"
        raise ModelError(f"{name} is {loaded.card.title}, not {kind.title}")
    return loaded.card, loaded


def load_model(model: str | os.PathLike[str], device: str) -> Model:
    path = Path(model)
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
        raise InputError(f"the device is 'auto', 'cpu', 'cuda' or 'cuda:N', not {device!r}")
    names = [name for name, (_, _, suffixes) in BACKENDS.items() if path.suffix.lower() in suffixes]
    if not path.is_file():
        raise ModelError(f"{path}: no such file")
    if not names:
        raise ModelError(f"{path}: a model is an .onnx file, an .engine or a .pth checkpoint")
    gpus: list[int | None] = [] if device == "cpu" else [int(device.partition(":")[2] or 0)]
    if not device.startswith("cuda"):
        gpus.append(None)
    reasons = []
    for gpu in gpus:
        for name in names:
            try:
                loaded = load_backend(name, path, gpu)
            except DeviceError as error:
                reasons.append(str(error))
            else:
                _log.info("running on %s", loaded.backend)
                return loaded if gpu is None else _batched(loaded)
    raise DeviceError(f"cannot run {path.name} on {device}: {'; '.join(dict.fromkeys(reasons))}")


def _batched(model: Model) -> Model:
    networks: dict[str, Network] = {
        part: Batching(model.networks[part], next(iter(inputs.values())).shape("most")[0])
        for part, inputs in model.card.inputs.items()
    }
    return replace(model, networks=networks)


def load_backend(name: str, path: Path, gpu: int | None) -> Model:
    """One backend on one GPU, or on the CPU for None. A `DeviceError` says what is missing."""
    module, extra, _ = BACKENDS[name]
    if name == "tensorrt" and gpu is None:
        raise DeviceError("TensorRT needs a GPU")
    try:
        load: Callable[[Path, int | None], Model] = import_module(module).load
        return load(path, gpu)
    except ImportError as error:
        hint = f" (the `{extra}` extra of drawnnet installs it)" if extra else ""
        raise DeviceError(f"{name}: {error}{hint}") from error
