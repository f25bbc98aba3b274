"""ONNX Runtime, on the CPU or through CUDA."""

from __future__ import annotations

import os
from pathlib import Path

import onnxruntime

from runtime.backends.model import (
    CPU_FOLDER,
    SHIPPED_MODEL,
    Model,
    Network,
    card_in_onnx,
    load_parts,
    read_model_file,
    refuse_after_fork,
)
from runtime.card import Card
from runtime.errors import DeviceError, ModelError
from runtime.geometry import Array
from runtime.machine import usable_cores

_CUDA = "CUDAExecutionProvider"


def load(path: Path, gpu: int | None) -> Model:
    if gpu is not None and _CUDA not in onnxruntime.get_available_providers():
        raise DeviceError("onnxruntime: this build has no CUDA provider (onnxruntime-gpu has)")

    def load_part(file: Path) -> tuple[Card, Network]:
        for_cpu = file.parent / CPU_FOLDER / file.name
        contents = read_model_file(
            for_cpu if gpu is None and path.parent == SHIPPED_MODEL.parent and for_cpu.exists() else file
        )
        card = card_in_onnx(contents, file)
        return card, OnnxNetwork(contents, file, gpu, card.is_light)

    return load_parts(path, "onnxruntime-cpu" if gpu is None else "onnxruntime-cuda", load_part)


class OnnxNetwork:
    def __init__(self, contents: bytes, origin: Path, gpu: int | None = None, is_light: bool = False) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # failures arrive as exceptions
        options.intra_op_num_threads = 1 if is_light else _thread_count()
        # Threads that spin on between runs would take the cores from decoding.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.enable_mem_pattern = False  # it plans anew, and keeps the plan, for every input shape
        cuda = [] if gpu is None else [(_CUDA, {"device_id": gpu, "cudnn_conv_algo_search": "HEURISTIC"})]
        try:
            self._session = onnxruntime.InferenceSession(
                contents, options, [*cuda, "CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:  # its exceptions share no other base
            if cuda:
                raise DeviceError(f"onnxruntime: {error}") from error
            raise ModelError(f"{origin}: ONNX Runtime cannot load it: {error}") from error
        # A GPU build lists the provider even where it then falls back to the CPU.
        if cuda and _CUDA not in self._session.get_providers():
            raise DeviceError("onnxruntime: CUDA did not start: no GPU, driver, CUDA or cuDNN")
        self._names = [output.name for output in self._session.get_outputs()]
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._cuda_owner = os.getpid() if cuda else None

    def __call__(self, *inputs: Array) -> dict[str, Array]:
        if self._cuda_owner:
            refuse_after_fork(self._cuda_owner)
        return dict(zip(self._names, self._session.run(self._names, dict(zip(self._inputs, inputs)))))


def _thread_count() -> int:
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return int(wanted) if wanted.isdigit() else min(usable_cores(), 8)
