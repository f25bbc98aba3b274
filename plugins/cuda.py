"""The few CUDA driver calls that DrawnNet makes, on each device's primary context.

torch, CuPy and TensorRT use that context too, so device pointers pass between them freely.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from cuda.bindings import driver
from numpy.typing import NDArray

_DEFAULT_STREAM = 1  # CU_STREAM_LEGACY


class CudaError(RuntimeError):
    pass


def call(function: Callable[..., tuple[Any, ...]], *arguments: Any) -> Any:
    """Call a cuda-bindings function: raise on its status, and return its result if it has one."""
    try:
        status, *results = function(*arguments)
    except (RuntimeError, OSError) as error:  # the library itself is missing
        raise CudaError(f"no CUDA driver or NVRTC: {str(error).splitlines()[0]}") from error
    if int(status):
        raise CudaError(f"{function.__name__}: {status.name}")
    return results[0] if results else None


def device_of(pointer: int) -> int:
    call(driver.cuInit, 0)
    ordinal = driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
    return int(call(driver.cuPointerGetAttribute, ordinal, pointer))


def wait_for_producer(interface: dict[str, Any]) -> None:
    """Until an array is written. Where it names no stream, as torch's do not, that is the default one.

    Waiting for the whole device would spoil a graph that another thread is recording.
    """
    call(driver.cuStreamSynchronize, interface.get("stream") or _DEFAULT_STREAM)


class Device:
    def __init__(self, index: int) -> None:
        call(driver.cuInit, 0)
        self._index = index
        self._handle = call(driver.cuDeviceGet, index)
        self._context = call(driver.cuDevicePrimaryCtxRetain, self._handle)
        self.name = call(driver.cuDeviceGetName, 128, self._handle).split(b"\0")[0].decode()

    def holds(self, pointer: int) -> bool:
        return device_of(pointer) == self._index

    @contextmanager
    def current(self) -> Iterator[None]:
        """Use this device on this thread, and leave the caller's own context as it was."""
        call(driver.cuCtxPushCurrent, self._context)
        try:
            yield
        finally:
            call(driver.cuCtxPopCurrent)


class Workspace:
    """A stream, with the memory and the graph that belong to it. Use it with its device current."""

    def __init__(self) -> None:
        self.stream = int(call(driver.cuStreamCreate, driver.CUstream_flags.CU_STREAM_NON_BLOCKING))
        self._releases: list[tuple[Any, Any]] = [(driver.cuStreamDestroy, self.stream)]
        self._kept: list[object] = []

    def keep(self, thing: object) -> None:
        """Alive until the workspace is closed."""
        self._kept.append(thing)

    def allocate(self, size: int) -> int:
        pointer = int(call(driver.cuMemAlloc, max(size, 1)))
        self._releases.append((driver.cuMemFree, pointer))
        return pointer

    def pinned(self, shape: tuple[int, ...], dtype: type) -> NDArray[Any]:
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        pointer = int(call(driver.cuMemAllocHost, size))
        self._releases.append((driver.cuMemFreeHost, pointer))
        ctypes.memset(pointer, 0, size)
        return np.ctypeslib.as_array((ctypes.c_byte * size).from_address(pointer)).view(dtype).reshape(shape)

    def clear(self, pointer: int, size: int) -> None:
        call(driver.cuMemsetD8Async, pointer, 0, size, self.stream)

    def upload(self, pointer: int, array: NDArray[Any]) -> None:
        call(driver.cuMemcpyHtoDAsync, pointer, array.ctypes.data, array.nbytes, self.stream)

    def download(self, array: NDArray[Any], pointer: int) -> None:
        call(driver.cuMemcpyDtoHAsync, array.ctypes.data, pointer, array.nbytes, self.stream)

    def wait(self) -> None:
        call(driver.cuStreamSynchronize, self.stream)

    def capture(self, work: Callable[[], None]) -> Callable[[], None]:
        """Record what `work` puts on the stream; the result replays it."""
        mode = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
        call(driver.cuStreamBeginCapture, self.stream, mode)
        try:
            work()
        finally:
            graph = call(driver.cuStreamEndCapture, self.stream)
            self._releases.append((driver.cuGraphDestroy, graph))
        runnable = call(driver.cuGraphInstantiate, graph, 0)
        self._releases.append((driver.cuGraphExecDestroy, runnable))
        return lambda: call(driver.cuGraphLaunch, runnable, self.stream)

    def close(self) -> None:
        self._kept.clear()
        while self._releases:
            call(*self._releases.pop())
