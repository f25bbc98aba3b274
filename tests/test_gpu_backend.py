"""The TensorRT backend's own logic, on stand-ins: host memory for the GPU, ONNX Runtime for the engine."""

import ctypes
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from importlib import import_module
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest

from runtime import DeviceError, ModelError, Recognizer
from runtime.backends.batching import Batching
from runtime.backends.model import SHIPPED_MODEL, card_in_onnx, refuse_after_fork
from runtime.backends.onnx_backend import OnnxNetwork


class HostWorkspace:
    stream, live = 0, 0

    def __init__(self):
        self.blocks = []
        HostWorkspace.live += 1

    def allocate(self, size):
        self.blocks.append(np.zeros(size, np.uint8))
        return self.blocks[-1].ctypes.data

    def upload(self, pointer, array):
        ctypes.memmove(pointer, array.ctypes.data, array.nbytes)

    def download(self, array, pointer):
        ctypes.memmove(array.ctypes.data, pointer, array.nbytes)

    def close(self):
        HostWorkspace.live -= 1

    pinned = staticmethod(np.empty)
    capture = staticmethod(lambda work: work)
    wait = staticmethod(lambda: None)


class Context:
    def __init__(self, network):
        self.network, self.pointers = network, {}
        self.set_tensor_address = self.pointers.__setitem__

    def set_input_shape(self, name, shape):
        self.shapes = {
            name: shape,
            **{k: v.shape for k, v in self.network(np.zeros(shape, np.uint8)).items()},
        }
        self.get_tensor_shape = self.shapes.get
        return True

    def execute_async_v3(self, stream):
        ink = np.ctypeslib.as_array(
            ctypes.cast(self.pointers["ink"], ctypes.POINTER(ctypes.c_uint8)), self.shapes["ink"]
        )
        for name, output in self.network(ink).items():
            ctypes.memmove(self.pointers[name], output.ctypes.data, output.nbytes)
        return True

    update_device_memory_size_for_shapes = staticmethod(lambda: 16)
    set_device_memory = staticmethod(lambda pointer, size: None)


def deserialize(contents):
    if not contents.startswith(b"this GPU"):
        return None
    network, card = OnnxNetwork(contents[8:], "engine"), card_in_onnx(contents, "engine")
    names = [*network._names, "ink"]
    return SimpleNamespace(
        name=card.to_json(),
        num_io_tensors=len(names),
        get_tensor_name=names.__getitem__,
        create_execution_context=lambda strategy: Context(network),
    )


@pytest.fixture
def builds(monkeypatch, tmp_path):
    """Installs the stand-ins, and returns the list of files that engines were built from."""
    built, trt = [], MagicMock(__version__="10.3", ILogger=object)
    trt.Runtime.return_value.deserialize_cuda_engine = deserialize
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setitem(sys.modules, "tensorrt", trt)
    monkeypatch.setitem(sys.modules, "plugins.tensorrt_plugins", MagicMock())
    build, backend = (import_module(f"runtime.backends.tensorrt_{name}") for name in ("build", "backend"))
    monkeypatch.setattr(
        build, "build_engine", lambda file: built.append(file.name) or b"this GPU" + file.read_bytes()
    )
    monkeypatch.setattr(backend, "Device", lambda index: SimpleNamespace(name="Orin", current=nullcontext))
    monkeypatch.setattr(backend, "Workspace", HostWorkspace)
    monkeypatch.setattr(backend, "_SHAPES_KEPT", 2)
    yield built
    del sys.modules[build.__name__], sys.modules[backend.__name__]


def test_engines_are_built_once_and_buffers_are_bounded(builds, recognizer, photo):
    Recognizer(device="cuda")
    on_gpu = Recognizer()
    assert (on_gpu.backend, builds) == ("tensorrt", ["drawnnet.onnx", "drawnnet.refiner.onnx", "reader.onnx"])
    for picture in (photo, photo[:400], photo[:, :480], photo):
        result, expected = on_gpu(picture), recognizer(picture)
        assert [(n.kind, n.text) for n in result.nodes] == [(n.kind, n.text) for n in expected.nodes]
    assert HostWorkspace.live <= 3 * 2


def test_a_foreign_engine_is_rebuilt_or_refused(builds, tmp_path):
    for part in ("", ".refiner"):
        (tmp_path / f"m{part}.engine").write_bytes(b"another GPU")
    with pytest.raises(ModelError, match=r"TensorRT 10\.3 on Orin.*m\.onnx"):
        Recognizer(tmp_path / "m.engine", read_text=False)
    for part in ("", ".refiner"):
        (tmp_path / f"m{part}.onnx").write_bytes(SHIPPED_MODEL.with_suffix(f"{part}.onnx").read_bytes())
    assert Recognizer(tmp_path / "m.engine", read_text=False).backend == "tensorrt"


def test_calls_that_wait_together_run_as_one_batch():
    sizes, release = [], threading.Event()

    def network(batch):
        sizes.append(len(batch))
        release.wait()
        return {"out": batch * 2}

    batching = Batching(network, 4)
    with ThreadPoolExecutor(6) as pool:
        futures = [pool.submit(batching, np.full((1, 2 + i // 5), i)) for i in range(6)]
        while len(batching._waiting) < 6:
            release.wait(0.01)
        release.set()
    assert [future.result()["out"][0, 0] for future in futures] == [0, 2, 4, 6, 8, 10]
    assert sum(sizes) == 6 and 1 < max(sizes) <= 4


def test_cuda_after_a_fork_is_a_clear_error(monkeypatch):
    network = refuse_after_fork(lambda batch: {})
    monkeypatch.setattr("os.getpid", lambda: -1)
    with pytest.raises(DeviceError, match="fork"):
        network(np.zeros(1))
