"""A GPU in host memory: the real kernels on the CPU, and ONNX Runtime in place of a TensorRT engine."""

import ctypes
import subprocess
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from plugins.operators import kernel_source
from runtime.backends.model import card_in_onnx
from runtime.backends.onnx_backend import OnnxNetwork
from tests.helpers import program

DEVICE = SimpleNamespace(name="Orin", current=nullcontext, holds=lambda pointer: True)
_GUARD = 64


def compile_for_cpu(folder):
    """Returns what stands in for `run_kernel`."""
    (folder / "kernels.cu").write_bytes(kernel_source())
    host = Path(__file__).with_name("cuda_on_cpu.cpp")
    flags = ["-std=c++20", "-O2", "-shared", "-fPIC", "-pthread", f"-I{folder}"]
    subprocess.run([program("g++"), *flags, host, "-o", folder / "kernels.so"], check=True)
    library = ctypes.CDLL(folder / "kernels.so")

    def run_kernel(plan, pointers, stream=0):
        synchronises = plan.kernel.endswith(("fp16", "fp32"))
        blocks = plan.blocks if synchronises else 3  # the others stride over their work
        arguments = (ctypes.c_long * 8)(*pointers, *plan.integers)
        library.launch(getattr(library, plan.kernel), blocks, plan.threads, synchronises, arguments)

    return run_kernel


class HostWorkspace:
    """Counts the bytes that cross, and checks that nothing writes past its memory."""

    stream, live, uploaded, downloaded = 0, 0, 0, 0

    def __init__(self):
        self.blocks, self.keep = [], [].append
        HostWorkspace.live += 1

    def allocate(self, size):
        self.blocks.append(np.full(size + _GUARD, 7, np.uint8))
        return self.blocks[-1].ctypes.data

    def upload(self, pointer, array):
        HostWorkspace.uploaded += array.nbytes
        ctypes.memmove(pointer, array.ctypes.data, array.nbytes)

    def download(self, array, pointer):
        HostWorkspace.downloaded += array.nbytes
        ctypes.memmove(array.ctypes.data, pointer, array.nbytes)

    def wait(self):
        assert all((block[-_GUARD:] == 7).all() for block in self.blocks)

    def close(self):
        HostWorkspace.live -= 1

    pinned = staticmethod(np.zeros)
    clear = staticmethod(lambda pointer, size: ctypes.memset(pointer, 0, size))
    capture = staticmethod(lambda work: work)


class OnGpu:
    """A host array that says that it is on the GPU."""

    def __init__(self, array):
        self.array, self.__cuda_array_interface__ = array, array.__array_interface__


class Context:
    def __init__(self, network, inputs):
        self.network, self.inputs, self.pointers, self.shapes = network, inputs, {}, {}
        self.set_tensor_address, self.get_tensor_shape = self.pointers.__setitem__, self.shapes.get

    def set_input_shape(self, name, shape):
        self.shapes[name] = shape
        axes = zip(self.inputs[name].shape("least"), shape, self.inputs[name].shape("most"))
        return all(least <= size <= most for least, size, most in axes)

    def update_device_memory_size_for_shapes(self):
        zeros = (np.zeros(self.shapes[name], given.dtype) for name, given in self.inputs.items())
        self.shapes |= {name: output.shape for name, output in self.network(*zeros).items()}
        return 16

    def execute_async_v3(self, stream):
        arrays = [np.empty(self.shapes[name], given.dtype) for name, given in self.inputs.items()]
        for name, array in zip(self.inputs, arrays):
            ctypes.memmove(array.ctypes.data, self.pointers[name], array.nbytes)
        for name, output in self.network(*arrays).items():
            ctypes.memmove(self.pointers[name], output.ctypes.data, output.nbytes)
        return True

    set_device_memory = staticmethod(lambda pointer, size: None)


def deserialize(contents):
    if not contents.startswith(b"this GPU"):
        return None
    network, card = OnnxNetwork(contents[8:], "engine"), card_in_onnx(contents, "engine")
    inputs = next(own for own in card.inputs.values() if list(own) == network._inputs)
    if "sides" in network._names:
        inputs = card.inputs["refiner" if "fit" in network._names else "inspector"]
    names = [*network._names, *inputs]
    return SimpleNamespace(
        name=card.to_json(),
        num_io_tensors=len(names),
        get_tensor_name=names.__getitem__,
        create_execution_context=lambda strategy: Context(network, inputs),
    )
