"""The GPU backends' own logic and the frame kernels, on stand-ins."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from unittest.mock import MagicMock

import cv2
import numpy as np
import pytest

from benchmarks.scenes import with_grain
from runtime import DeviceError, MathRecognizer, ModelError, Recognizer
from runtime.backends import load_model
from runtime.backends.batching import Batching
from runtime.backends.model import SHIPPED_MODEL
from runtime.cli.doctor import same_graph
from runtime.crops import close_grids, crop_grids
from runtime.ink import to_grey
from runtime.inputs import open_page
from runtime.view import HostViewer
from tests.formulas import SAMPLE_LATEX, SAMPLE_STROKES
from tests.gpu_stand_ins import DEVICE, HostWorkspace, OnGpu, deserialize


@pytest.fixture
def builds(monkeypatch, tmp_path, launch_on_cpu):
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
    for module in ("runtime.backends.on_device", "runtime.backends.device_viewer", "plugins.frames"):
        monkeypatch.setattr(f"{module}.Workspace", HostWorkspace)
    for module in ("runtime.backends.device_viewer", "plugins.frames"):
        monkeypatch.setattr(f"{module}.run_kernel", launch_on_cpu)
        monkeypatch.setattr(f"{module}.wait_for_producer", lambda interface: None)
    for name in ("runtime.backends.on_device.Device", "plugins.frames._device", "plugins.frames.device_of"):
        monkeypatch.setattr(name, lambda _: DEVICE)
    monkeypatch.setattr("runtime.backends.on_device._PROGRAMS_KEPT", 2)
    yield built
    del sys.modules[build.__name__], sys.modules[backend.__name__]


def test_engines_are_built_once_and_buffers_are_bounded(builds, recognizer, photo):
    Recognizer(device="cuda")
    on_gpu, before = Recognizer(), HostWorkspace.live
    assert (on_gpu.backend, builds) == (
        "tensorrt",
        ["drawnnet.onnx", "drawnnet.refiner.onnx", "drawnnet.inspector.onnx", "reader.onnx", "lines.onnx"],
    )
    for picture in (photo, photo[:400], photo[:, :480], np.pad(photo, ((0, 900), (0, 0), (0, 0)), "edge")):
        assert same_graph(on_gpu(picture), recognizer(picture))
    assert [node.text for node in on_gpu(photo).nodes] == [node.text for node in recognizer(photo).nodes]
    assert HostWorkspace.live - before <= 5 * 2


@pytest.mark.parametrize("kind", ["photo", "chalk", "scan", "strided"])
def test_the_kernels_see_what_the_host_sees(builds, photo, ink, kind):
    photo = with_grain(photo)
    large = cv2.resize(photo, None, fx=2.5, fy=2.5)
    frame = {
        "photo": large,
        "chalk": 255 - photo,
        "scan": 255 - ink,
        "strided": np.dstack([photo, photo])[::-1, :, :4],
    }[kind]
    model = load_model(SHIPPED_MODEL, "cuda")
    host = HostViewer(open_page(frame[..., :3] if frame.ndim == 3 else frame), model.card, model.networks)
    with model.viewers(open_page(OnGpu(frame))) as device:
        for region in (host.whole, host.whole * 0.6 + 30):
            views = [viewer.fitting(region) for viewer in (host, device)]
            maps, boxes = device.maps(), np.array([[40, 40, 120, 90], [-5, 100, 60, 300.0]])
            seen, expected = (
                cv2.blur(v.tensor(), (3, 3)) for v in (device, host)
            )  # they resample differently
            assert cv2.absdiff(seen, expected).mean() < 2
            whole = model.networks["detector"](device.tensor()[None, None])
            for name in ("paths", "centre"):
                warm = whole[name][0, 0] > -3
                assert warm.any() and (maps[name][:, warm] == whole[name][0][:, warm]).all()
            assert (maps["paths"][0] > -30).mean() < 0.5
            host._ink = device._look.fetch(device._look.ink, views[1].ink_size)
            for part, cut in (("refiner", crop_grids), ("inspector", close_grids)):
                grids = cut(boxes * views[1].pixel, views[1].pixel)
                sides = [viewer.on_crops(part, grids)["sides"] for viewer in (device, host)]
                assert np.abs(sides[0] - sides[1]).mean() < 0.05
        assert device.is_clean() == (kind == "scan")


def test_a_frame_on_the_gpu_stays_there_and_another_crosses_once(builds, recognizer, photo):
    on_gpu, frame = Recognizer(read_text=False), with_grain(cv2.resize(photo, None, fx=1.5, fy=1.5))
    for given, crossings in ((OnGpu(frame), 0), (frame, 1)):
        on_gpu(given)
        HostWorkspace.uploaded = HostWorkspace.downloaded = 0
        assert same_graph(on_gpu(given), recognizer(frame))
        assert round(HostWorkspace.uploaded / frame.nbytes, 1) == crossings
        assert HostWorkspace.downloaded < 0.05 * frame.nbytes


def test_a_cpu_backend_gets_a_small_grey_copy_of_a_gpu_frame(builds):
    frame = np.random.default_rng(0).integers(0, 256, (24, 36, 3), np.uint8)
    means = to_grey(frame).reshape(8, 3, 12, 3).mean((1, 3))
    assert np.abs(open_page(OnGpu(frame)).picture(1 / 3) - means).max() <= 1


def test_the_math_networks_run_as_engines(builds):
    assert MathRecognizer(device="cuda")(SAMPLE_STROKES).latex == SAMPLE_LATEX
    assert builds == ["math.onnx", "math.context.onnx", "math.decoder.onnx"]


def test_a_foreign_engine_is_rebuilt_or_refused(builds, tmp_path):
    for part in ("", ".refiner", ".inspector"):
        (tmp_path / f"m{part}.engine").write_bytes(b"another GPU")
    with pytest.raises(ModelError, match=r"TensorRT 10\.3 on Orin.*m\.onnx"):
        Recognizer(tmp_path / "m.engine", read_text=False)
    for part in ("", ".refiner", ".inspector"):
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


def test_cuda_after_a_fork_is_a_clear_error(builds, photo, monkeypatch):
    on_gpu = Recognizer(read_text=False)
    monkeypatch.setattr("os.getpid", lambda: -1)
    with pytest.raises(DeviceError, match="fork"):
        on_gpu(photo)
