"""The pooling layers against the paper's formulas, and the CUDA kernels against the layers."""

import ctypes
import itertools
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch

from plugins.kernels import compile_kernels
from plugins.operators import Pooling, frame_launch, kernel_source
from runtime.ink import to_grey
from tests.helpers import program
from training.network.pooling import CICP, MICP, SCP

POOLINGS = [Pooling(name, value) for name in ("MICP", "CICP") for value in (0, 1)] + [
    Pooling("SCP", r) for r in (1, 3)
]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def layer_result(pooling, a, b):
    if pooling.name == "SCP":
        return SCP(a.shape[1], pooling.value)(a)
    return {"MICP": MICP, "CICP": CICP}[pooling.name](bool(pooling.value))(a, b)


def formula(pooling, a, b, i, j):
    if pooling.name == "SCP":
        rays = [
            (p * n, q * n)
            for n in range(1, pooling.value + 1)
            for p in (-1, 0, 1)
            for q in (-1, 0, 1)
            if p or q
        ]
        inside = [
            (i + p, j + q) for p, q in [(0, 0), *rays] if 0 <= i + p < a.shape[0] and 0 <= j + q < a.shape[1]
        ]
        return sum(max(0, a[cell]) for cell in inside)
    column, row = (a[i:, j], b[i, j:]) if pooling.value else (a[: i + 1, j], b[i, : j + 1])
    if pooling.name == "MICP":
        return max(column) + max(row)
    return sum(max(0, value) for value in (*column, *row))


@pytest.mark.parametrize("pooling", POOLINGS, ids=str)
def test_layer_follows_the_formula(pooling):
    a, b = torch.randn(2, 1, 1, 6, 9, generator=torch.Generator().manual_seed(0))
    result = layer_result(pooling, a, b)[0, 0]
    for i, j in itertools.product(range(6), range(9)):
        assert result[i, j] == pytest.approx(
            formula(pooling, a[0, 0].numpy(), b[0, 0].numpy(), i, j), abs=1e-5
        )


@pytest.fixture(scope="module")
def launch_on_cpu(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernels")
    (folder / "kernels.cu").write_bytes(kernel_source())
    host = Path(__file__).with_name("cuda_on_cpu.cpp")
    flags = ["-std=c++20", "-O1", "-shared", "-fPIC", "-pthread", f"-I{folder}"]
    subprocess.run([program("g++"), *flags, host, "-o", folder / "kernels.so"], check=True)
    library = ctypes.CDLL(folder / "kernels.so")

    def launch(plan, *pointers):
        run = library.launch_frame if plan.kernel == "reduce_frame" else library.launch_pooling
        run(
            getattr(library, plan.kernel),
            plan.blocks,
            plan.threads,
            *map(ctypes.c_void_p, pointers),
            *plan.integers,
        )

    return launch


SHAPES = [(1, 1, 1, 1), (2, 3, 7, 5), (1, 1, 131, 3), (1, 2, 2, 140)]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize("pooling", POOLINGS, ids=str)
def test_kernel_logic_matches_torch(launch_on_cpu, pooling, dtype):
    for shape in SHAPES:
        a, b = torch.randn(2, *shape, generator=torch.Generator().manual_seed(1)).to(dtype)
        guarded = torch.full((a.numel() + 512,), 7.0, dtype=dtype)
        out = guarded[256:-256].view(shape)
        launch_on_cpu(
            pooling.launch(shape, dtype == torch.float16), a.data_ptr(), b.data_ptr(), out.data_ptr()
        )
        tolerance = 2e-3 if dtype == torch.float16 else 1e-5
        torch.testing.assert_close(
            out.float(), layer_result(pooling, a.float(), b.float()), rtol=tolerance, atol=tolerance
        )
        assert (guarded[:256] == 7).all() and (guarded[-256:] == 7).all()


@pytest.mark.parametrize(
    "view", [np.s_[:], np.s_[:, :, 0], np.s_[::-1, ::2, :3]], ids=["bgra", "grey", "strided"]
)
def test_frame_kernel_matches_the_host(launch_on_cpu, view):
    frame = np.random.default_rng(0).integers(0, 256, (24, 36, 4), np.uint8)[view]
    out = np.zeros((frame.shape[0] // 3, frame.shape[1] // 3), np.uint8)
    launch_on_cpu(frame_launch(frame.__array_interface__, 3), frame.ctypes.data, out.ctypes.data)
    grey = to_grey(np.ascontiguousarray(frame if frame.ndim == 2 else frame[..., :3]))
    assert np.abs(out - grey.reshape(len(out), 3, -1, 3).mean((1, 3))).max() <= 1


@pytest.mark.parametrize("architecture", [87, 90])
def test_kernels_compile_for_jetson_and_hopper(architecture):
    cubin = compile_kernels(architecture)
    for pooling, half in itertools.product(POOLINGS, (False, True)):
        assert pooling.launch((1, 1, 1, 1), half).kernel.encode() in cubin


@needs_gpu
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize("pooling", POOLINGS, ids=str)
def test_kernel_matches_torch_on_the_gpu(pooling, dtype):
    from plugins.torch_pooling import KernelPooling

    for shape in [*SHAPES, (4, 16, 256, 256)]:
        a, b = torch.randn(2, *shape).to(dtype)
        out = KernelPooling(pooling)(a.cuda(), b.cuda()).float().cpu()
        torch.testing.assert_close(out, layer_result(pooling, a.float(), b.float()), rtol=2e-3, atol=2e-3)


@needs_gpu
def test_a_frame_on_the_gpu_gives_the_same_graph(recognizer, photo):
    from runtime.cli.doctor import same_graph

    assert same_graph(recognizer(torch.tensor(photo).cuda()), recognizer(photo))
