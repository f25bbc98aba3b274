"""Compiles the pooling kernels with NVRTC, once for each CUDA context, and launches them."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from functools import cache
from typing import Any

from cuda.bindings import driver, nvrtc

from plugins.cuda import CudaError, call
from plugins.operators import KERNEL_SOURCE, Pooling

_ARGUMENT_TYPES = (ctypes.c_void_p,) * 3 + (ctypes.c_int,) * 4


@cache
def compile_kernels(architecture: int) -> bytes:
    """The cubin for a compute capability, such as 87 for Jetson Orin. Needs no GPU."""
    program = call(nvrtc.nvrtcCreateProgram, KERNEL_SOURCE.read_bytes(), b"pooling.cu", 0, [], [])
    try:
        if int(nvrtc.nvrtcCompileProgram(program, 1, [b"--gpu-architecture=sm_%d" % architecture])[0]):
            log = b" " * call(nvrtc.nvrtcGetProgramLogSize, program)
            call(nvrtc.nvrtcGetProgramLog, program, log)
            raise CudaError(f"NVRTC: {log.decode().strip(chr(0))}")
        cubin = b" " * call(nvrtc.nvrtcGetCUBINSize, program)
        call(nvrtc.nvrtcGetCUBIN, program, cubin)
        return cubin
    finally:
        call(nvrtc.nvrtcDestroyProgram, program)


@cache
def _module(context: int) -> Any:
    device, attributes = call(driver.cuCtxGetDevice), driver.CUdevice_attribute
    major = call(driver.cuDeviceGetAttribute, attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device)
    minor = call(driver.cuDeviceGetAttribute, attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device)
    return call(driver.cuModuleLoadData, compile_kernels(10 * major + minor))


@cache
def _function(context: int, name: str) -> Any:
    return call(driver.cuModuleGetFunction, _module(context), name.encode())


def launch(
    pooling: Pooling, inputs: Sequence[int], output: int, shape: tuple[int, ...], half: bool, stream: int
) -> None:
    """Run one operator on device pointers, in the current context. Do so once before a graph capture."""
    plan = pooling.launch(shape, half)
    function = _function(int(call(driver.cuCtxGetCurrent)), plan.kernel)
    arguments = (inputs[0], inputs[-1], output, *plan.integers), _ARGUMENT_TYPES
    call(driver.cuLaunchKernel, function, plan.blocks, 1, 1, plan.threads, 1, 1, 0, stream, arguments, 0)
