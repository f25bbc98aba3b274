"""Chooses the backend for a model file and a device. GPU backends are imported only when tried."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from runtime.backends.batching import Batching
from runtime.backends.model import SHIPPED_MODEL, Model, Network
from runtime.errors import DeviceError, InputError, ModelError

_log = logging.getLogger("drawnnet")

# name: its module, the extra that installs its needs, and the kinds of file that it runs
BACKENDS = {
    "tensorrt": ("runtime.backends.tensorrt_backend", "gpu", (".onnx", ".engine", ".plan")),
    "onnxruntime": ("runtime.backends.onnx_backend", "", (".onnx",)),
    "torch": ("runtime.backends.torch_backend", "train", (".pth", ".pt")),
}


def load_model(model: str | os.PathLike[str] | None, device: str) -> Model:
    path = SHIPPED_MODEL if model is None else Path(model)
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
    shapes = model.card.input_shapes
    networks: dict[str, Network] = {
        name: Batching(n, shapes[name][2][0]) for name, n in model.networks.items()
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
