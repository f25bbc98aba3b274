"""TensorRT's part of a GPU backend: opening an engine, and binding it to a stream."""

from __future__ import annotations

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tensorrt as trt

from plugins.cuda import Device, Workspace
from plugins.tensorrt_plugins import register_plugins
from runtime.backends.batching import Shapes
from runtime.backends.device_viewer import with_viewers
from runtime.backends.model import Model, Network, inputs_of, load_parts, read_model_file
from runtime.backends.on_device import Binding, DeviceNetwork, open_device
from runtime.backends.tensorrt_build import LOGGER, cached_engine
from runtime.card import Card, Input, read_card
from runtime.errors import DeviceError, ModelError


def load(path: Path, gpu: int) -> Model:
    device = open_device(gpu, "tensorrt")

    def load_part(file: Path) -> tuple[Card, Network]:
        runtime = trt.Runtime(LOGGER)
        engine = _open_engine(file, runtime, device)
        card = read_card(engine.name, file)
        inputs = inputs_of(file, card)
        return card, DeviceNetwork(device, partial(_bind, engine, runtime, inputs), inputs)

    with device.current():
        register_plugins()
        return with_viewers(load_parts(path, "tensorrt", load_part))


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


def _bind(
    engine: Any, runtime: Any, inputs: dict[str, Input], shapes: Shapes, workspace: Workspace
) -> Binding:
    """`runtime` is only held: an engine needs it alive. A captured graph is valid with its own context only."""
    # By default a context takes the memory for the largest shape that the engine allows.
    context = engine.create_execution_context(trt.ExecutionContextAllocationStrategy.USER_MANAGED)
    for name, shape in zip(inputs, shapes):
        if not context.set_input_shape(name, shape):
            raise ModelError(f"the engine was not built for an input of shape {shape}")
    size = context.update_device_memory_size_for_shapes()
    context.set_device_memory(workspace.allocate(size), size)
    tensors = {}
    for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
        shape, dtype = (
            tuple(context.get_tensor_shape(name)),
            inputs[name].dtype if name in inputs else "float32",
        )
        tensors[name] = workspace.allocate(math.prod(shape) * np.dtype(dtype).itemsize), shape
        context.set_tensor_address(name, tensors[name][0])

    def enqueue() -> None:
        if not context.execute_async_v3(workspace.stream):
            raise DeviceError("TensorRT failed to run the engine; its log above says why")

    return Binding([tensors.pop(name)[0] for name in inputs], tensors, enqueue, workspace.capture)
