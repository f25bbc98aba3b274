"""What the TensorRT and torch backends share on a GPU: all but the call of the network itself."""

from __future__ import annotations

import os
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from plugins.cuda import CudaError, Device, Workspace
from runtime.backends.batching import Shapes, padded_shapes
from runtime.backends.model import refuse_after_fork
from runtime.card import Input
from runtime.errors import DeviceError
from runtime.geometry import Array

Work = Callable[[], None]
_PROGRAMS_KEPT = 12


@dataclass(frozen=True)
class Binding:
    """A network on one stream, with device memory for one set of input shapes."""

    inputs: list[int]
    outputs: dict[str, tuple[int, tuple[int, ...]]]  # float32, contiguous: the pointer and the shape
    enqueue: Work
    capture: Callable[[Work], Work]  # records work that includes `enqueue` as one CUDA graph


Bind = Callable[[Shapes, Workspace], Binding]


def open_device(gpu: int, backend: str) -> Device:
    """Call before any other use of TensorRT, which can crash where there is no GPU."""
    try:
        return Device(gpu)
    except CudaError as error:
        raise DeviceError(f"{backend}: {error}") from error


class _HasWorkspace(Protocol):
    workspace: Workspace


Program = TypeVar("Program", bound=_HasWorkspace)


class Programs(Generic[Program]):
    """A program for each of the shapes that were last used. Use it with the device current."""

    def __init__(self, device: Device, make: Callable[[Any], Program]) -> None:
        self._make = make
        self._kept: OrderedDict[Hashable, Program] = OrderedDict()
        weakref.finalize(self, _release, device, self._kept).atexit = False

    def __getitem__(self, key: Hashable) -> Program:
        if key not in self._kept:
            if len(self._kept) == _PROGRAMS_KEPT:
                self._kept.popitem(last=False)[1].workspace.close()
            self._kept[key] = self._make(key)
        self._kept.move_to_end(key)
        return self._kept[key]


def _release(device: Device, programs: dict[Hashable, Program]) -> None:
    with device.current():
        for program in programs.values():
            program.workspace.close()


class DeviceNetwork:
    """A `Network` for arrays in host memory. `bind` serves those whose inputs are on the device already."""

    def __init__(self, device: Device, bind: Bind, inputs: dict[str, Input]) -> None:
        self.device, self.bind, dtypes = device, bind, [given.dtype for given in inputs.values()]
        self._programs = Programs(device, lambda shapes: _RoundTrip(bind, shapes, dtypes))
        self._lock, self._process = threading.Lock(), os.getpid()

    @contextmanager
    def current(self) -> Iterator[None]:
        refuse_after_fork(self._process)
        try:
            with self.device.current():
                yield
        except CudaError as error:
            raise DeviceError(str(error)) from error

    def __call__(self, *inputs: Array) -> dict[str, Array]:
        with self.current(), self._lock:
            return self._programs[padded_shapes(inputs)].run(inputs)


class Downloads:
    """A binding's outputs in pinned memory."""

    def __init__(self, binding: Binding, workspace: Workspace) -> None:
        self._outputs, self._workspace = binding.outputs, workspace
        self._host = {
            name: workspace.pinned(shape, np.float32) for name, (_, shape) in binding.outputs.items()
        }

    def enqueue(self) -> None:
        for name, (pointer, _) in self._outputs.items():
            self._workspace.download(self._host[name], pointer)

    def first(self, count: int) -> dict[str, Array]:
        self._workspace.wait()
        return {name: array[:count].copy() for name, array in self._host.items()}


def recorded(binding: Binding, workspace: Workspace, work: Work) -> Work:
    """Libraries set themselves up on a first call, which cannot be captured."""
    work()
    workspace.wait()
    workspace.keep(binding)  # a graph does not hold on to the context or the tensors that it uses
    return binding.capture(work)


class _RoundTrip:
    def __init__(self, bind: Bind, shapes: Shapes, dtypes: list[str]) -> None:
        self.workspace = workspace = Workspace()
        binding = bind(shapes, workspace)
        self._inputs = [workspace.pinned(shape, np.dtype(dtype).type) for shape, dtype in zip(shapes, dtypes)]
        self._downloads = Downloads(binding, workspace)

        def work() -> None:
            for pointer, array in zip(binding.inputs, self._inputs):
                workspace.upload(pointer, array)
            binding.enqueue()
            self._downloads.enqueue()

        self._replay = recorded(binding, workspace, work)

    def run(self, inputs: tuple[Array, ...]) -> dict[str, Array]:
        for pinned, array in zip(self._inputs, inputs):
            pinned[: len(array)] = array
        self._replay()
        return self._downloads.first(len(inputs[0]))
