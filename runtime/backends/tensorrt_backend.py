"""TensorRT, with pinned buffers and one CUDA graph for each input shape."""

from __future__ import annotations

import threading
import weakref
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np
import tensorrt as trt

from plugins.cuda import CudaError, Device, Workspace
from plugins.tensorrt_plugins import register_plugins
from runtime.backends.model import (
    INPUT_NAME,
    Model,
    Network,
    load_parts,
    read_model_file,
    refuse_after_fork,
)
from runtime.backends.tensorrt_build import LOGGER, cached_engine
from runtime.card import Card, read_card
from runtime.errors import DeviceError, ModelError
from runtime.geometry import Array

_SHAPES_KEPT = 12


def open_device(gpu: int) -> Device:
    """Call before any other use of TensorRT, which can crash where there is no GPU."""
    try:
        return Device(gpu)
    except CudaError as error:
        raise DeviceError(f"tensorrt: {error}") from error


def load(path: Path, gpu: int) -> Model:
    device = open_device(gpu)

    def load_part(file: Path) -> tuple[Card, Network]:
        runtime = trt.Runtime(LOGGER)
        engine = _open_engine(file, runtime, device)
        return read_card(engine.name, file), refuse_after_fork(_Engine(engine, runtime, device))

    with device.current():
        register_plugins()
        return load_parts(path, "tensorrt", load_part)


def _open_engine(file: Path, runtime: Any, device: Device) -> Any:
    onnx = file if file.suffix.lower() == ".onnx" else file.with_suffix(".onnx")
    if file != onnx and (engine := runtime.deserialize_cuda_engine(read_model_file(file))) is not None:
        return engine
    for rebuild in (False, True) if onnx.exists() else ():
        if (engine := runtime.deserialize_cuda_engine(cached_engine(onnx, device.name, rebuild))) is not None:
            return engine
    raise ModelError(
        f"{file}: no engine for TensorRT {trt.__version__} on {device.name}. An engine fits one "
        f"version and one GPU model: run export.to_trt here, or put {onnx.name} beside it"
    )


class _Engine:
    def __init__(self, engine: Any, runtime: Any, device: Device) -> None:
        self._engine, self._runtime, self._device = (
            engine,
            runtime,
            device,
        )  # an engine needs its runtime alive
        self._lock = threading.Lock()
        self._bindings: OrderedDict[tuple[int, ...], _Binding] = OrderedDict()
        weakref.finalize(self, _release, device, self._bindings).atexit = False

    def __call__(self, batch: Array) -> dict[str, Array]:
        count = len(batch)
        shape = (1 << (count - 1).bit_length(), *batch.shape[1:])  # few shapes, however many crops
        with self._lock, self._device.current():
            if shape not in self._bindings:
                if len(self._bindings) == _SHAPES_KEPT:
                    self._bindings.popitem(last=False)[1].workspace.close()
                self._bindings[shape] = _Binding(self._engine, shape)
            self._bindings.move_to_end(shape)
            return self._bindings[shape].run(batch)


def _release(device: Device, bindings: dict[tuple[int, ...], _Binding]) -> None:
    with device.current():
        for binding in bindings.values():
            binding.workspace.close()


class _Binding:
    """Everything for one input shape. A captured graph is only valid with its own context."""

    def __init__(self, engine: Any, shape: tuple[int, ...]) -> None:
        # By default a context takes the memory for the largest shape that the engine allows.
        self._context = engine.create_execution_context(trt.ExecutionContextAllocationStrategy.USER_MANAGED)
        if not self._context.set_input_shape(INPUT_NAME, shape):
            raise ModelError(f"the engine was not built for an input of shape {shape}")
        self.workspace = Workspace()
        size = self._context.update_device_memory_size_for_shapes()
        self._context.set_device_memory(self.workspace.allocate(size), size)
        self._host: dict[str, Array] = {}
        self._pointers: dict[str, int] = {}
        for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
            dtype = np.uint8 if name == INPUT_NAME else np.float32
            self._host[name] = self.workspace.pinned(tuple(self._context.get_tensor_shape(name)), dtype)
            self._pointers[name] = self.workspace.allocate(self._host[name].nbytes)
            self._context.set_tensor_address(name, self._pointers[name])
        self._outputs = [name for name in self._host if name != INPUT_NAME]
        self._host[INPUT_NAME][:] = 0
        self._enqueue()  # TensorRT finishes a change of shape on the next call, which cannot be captured
        self.workspace.wait()
        self._replay = self.workspace.capture(self._enqueue)

    def run(self, batch: Array) -> dict[str, Array]:
        self._host[INPUT_NAME][: len(batch)] = batch
        self._replay()
        self.workspace.wait()
        return {name: self._host[name][: len(batch)].copy() for name in self._outputs}

    def _enqueue(self) -> None:
        self.workspace.upload(self._pointers[INPUT_NAME], self._host[INPUT_NAME])
        if not self._context.execute_async_v3(self.workspace.stream):
            raise DeviceError("TensorRT failed to run the engine; its log above says why")
        for name in self._outputs:
            self.workspace.download(self._host[name], self._pointers[name])
