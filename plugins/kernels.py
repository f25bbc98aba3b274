"""Compiles the kernels with NVRTC, once for each CUDA context, and launches them."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from functools import cache
from typing import Any

from cuda.bindings import driver, nvrtc

from plugins.cuda import CudaError, call
from plugins.operators import Launch, Pooling, kernel_source


@cache
def compile_kernels(architecture: int) -> bytes:
    """The cubin for a compute capability, such as 87 for Jetson Orin. Needs no GPU."""
    program = call(nvrtc.nvrtcCreateProgram, kernel_source(), b"drawnnet.cu", 0, [], [])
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
    run_kernel(pooling.launch(shape, half), (inputs[0], inputs[-1], output), stream)


def run_kernel(plan: Launch, pointers: tuple[int, ...], stream: int) -> None:
    function = _function(int(call(driver.cuCtxGetCurrent)), plan.kernel)
    types = (ctypes.c_void_p,) * len(pointers) + (ctypes.c_int,) * len(plan.integers)
    arguments = (*pointers, *plan.integers), types
    call(driver.cuLaunchKernel, function, plan.blocks, 1, 1, plan.threads, 1, 1, 0, stream, arguments, 0)
